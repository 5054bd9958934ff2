"""Checks on what the classifiers are given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from gridsieve.errors import InputError, listed
from gridsieve.storage.arrays import checked_classes, checked_table


def training_data(estimator: Any, X: ArrayLike, y: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The rows and their class numbers. The estimator gets its `classes_` and column names."""
    rows = checked_table(estimator, X, fitting=True)
    estimator.classes_, numbers = checked_classes(estimator, y, rows)
    return rows, numbers


def query_rows(estimator: Any, X: ArrayLike) -> NDArray[np.float64]:
    """Rows with the columns that the estimator was fitted on."""
    check_is_fitted(estimator)
    return checked_table(estimator, X, fitting=False)


def positive_values(name: str, values: ArrayLike) -> NDArray[np.float64]:
    """A number or a sequence of numbers as a vector."""
    try:
        numbers = np.atleast_1d(np.asarray(values, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be made of numbers, not {values!r}.") from error
    if numbers.ndim != 1 or numbers.size == 0:
        raise InputError(f"{name} must be a number or a flat sequence of at least one number.")
    wrong = numbers[~(np.isfinite(numbers) & (numbers > 0))]
    if wrong.size:
        raise InputError(f"{name} must be positive and finite, not {listed(wrong)}.")
    return numbers


def positive_value(name: str, value: float) -> float:
    """One number."""
    first, *others = positive_values(name, value)
    if others:
        raise InputError(f"{name} must be one number, not {1 + len(others)}.")
    return float(first)
