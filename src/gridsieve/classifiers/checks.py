"""Checks on what the classifiers are given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gridsieve.errors import InputError, as_input_error, listed


def training_data(estimator: Any, X: ArrayLike, y: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The rows and their class numbers. The estimator gets its `classes_` and column names."""
    with as_input_error():
        rows, labels = validate_data(estimator, X, y, dtype=np.float64)
        check_classification_targets(labels)
    estimator.classes_, numbers = np.unique(labels, return_inverse=True)
    require_two_classes(estimator.classes_)
    return rows, numbers


def query_rows(estimator: Any, X: ArrayLike) -> NDArray[np.float64]:
    """Rows with the columns that the estimator was fitted on."""
    check_is_fitted(estimator)
    with as_input_error():
        return validate_data(estimator, X, dtype=np.float64, reset=False)


def require_two_classes(classes: NDArray[Any]) -> None:
    """Refuse a sample with nothing to tell apart."""
    if len(classes) < 2:
        raise InputError(f"The sample has one class only ({classes[0]}). A classifier needs rows of two.")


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
