"""The table and the labels that a scikit-learn estimator of ours is given, as checked arrays."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from gridsieve.errors import InputError, as_input_error, listed


def checked_table(
    estimator: BaseEstimator, X: ArrayLike, *, fitting: bool, least_rows: int = 1
) -> NDArray[np.float64]:
    """`X` as finite numbers. When `fitting`, the estimator records its columns; later they must match."""
    if issparse(X):
        raise InputError("A sparse table is not supported. Convert it with .toarray().")
    if isinstance(X, pd.DataFrame):
        _check_frame(X)
    with as_input_error():
        table: NDArray[np.float64] = validate_data(
            estimator,
            X,
            reset=fitting,
            dtype=np.float64,
            ensure_all_finite=False,
            ensure_min_samples=least_rows,
        )
    if (incomplete := ~np.isfinite(table).all(axis=0)).any():
        names = column_names(X)[incomplete]
        raise InputError(
            f"These columns have missing or infinite values (NaN or inf): {listed(names)}. "
            "Fill them in, or leave out those rows or columns."
        )
    return table


def column_names(X: ArrayLike) -> NDArray[Any]:
    """A DataFrame's, which need not be text, or else the positions."""
    return X.columns.to_numpy() if isinstance(X, pd.DataFrame) else np.arange(np.asarray(X).shape[1])


def checked_target(estimator: BaseEstimator, y: ArrayLike | None, table: NDArray[Any]) -> NDArray[Any]:
    """A value for each row of `table`, and at least two that differ."""
    if y is None:
        raise InputError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    with as_input_error():
        # In a list of text, NumPy would turn NaN into the label "nan".
        values = np.asarray(y, object if isinstance(y, list | tuple) else None)
        target = values if values.ndim == 1 else column_or_1d(values, warn=True)
    if target.dtype.kind not in "biuf":
        target = pd.Series(target).infer_objects().to_numpy()
    if len(target) != len(table):
        raise InputError(f"The table has {len(table):,} rows, but the target has {len(target):,}.")
    if missing := np.count_nonzero(~np.isfinite(target) if target.dtype.kind == "f" else pd.isna(target)):
        raise InputError(
            f"The target is missing (NaN) or infinite in {missing} of the rows. Leave those out."
        )
    if (target == target[0]).all():
        raise InputError(
            f"The target has one class only ({target[0]}), so there is nothing to tell apart. "
            "Give rows of at least two."
        )
    return target


def checked_classes(
    estimator: BaseEstimator, y: ArrayLike | None, table: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes in order, and each row's place among them."""
    labels = checked_target(estimator, y, table)
    if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("The labels mix text with other values. Make them all text or all whole numbers.")
    classes, numbers = np.unique(labels, return_inverse=True)
    # It refuses a quantity, and warns of a class for nearly every row. On other labels it only takes time.
    if labels.dtype.kind == "f" or 2 * len(classes) > len(labels):
        with as_input_error():
            check_classification_targets(labels)
    return classes, numbers


def _check_frame(frame: pd.DataFrame) -> None:
    if len({isinstance(name, str) for name in frame.columns}) > 1:
        raise InputError("The column names mix text with other values. Use X.rename(columns=str).")
    complaints = {}
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        try:
            column.astype(np.float64)
        except (TypeError, ValueError) as error:
            complaints[name] = error
    if complaints:
        raise InputError(
            f"These columns do not hold numbers: {listed(complaints)} ({next(iter(complaints.values()))}). "
            "Correct them or leave them out."
        )
