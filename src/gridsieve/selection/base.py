"""What all selectors share: checking the input, scaling it, and turning an order into a mask."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gridsieve.errors import InputError, as_input_error, listed

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# A column whose range is this small beside its values differs by rounding alone.
_ROUNDING = 16 * np.finfo(np.float64).eps


class Selector(SelectorMixin, BaseEstimator):
    """A scikit-learn selector that puts the columns it keeps in order.

    After `fit`, `selected_` holds their indices, best first, and `scores_` a score for every column.
    """

    selected_: Indices
    scores_: Floats

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Choose columns of `X` that tell the classes in `y` apart."""
        with as_input_error():
            table, labels = self._validated(X, y)
        self.selected_, self.scores_ = self._select(table, labels)
        return self

    @abstractmethod
    def _select(self, table: Floats, labels: Indices) -> tuple[Indices, Floats]:
        """The chosen columns, best first, and all columns' scores. Labels count from 0 without gaps."""

    def _validated(self, X: ArrayLike, y: ArrayLike | None) -> tuple[Floats, Indices]:
        settings: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": False}
        if self.__sklearn_tags__().target_tags.required:
            if y is not None and (missing := np.count_nonzero(pd.isna(np.asarray(y)))):
                raise InputError(
                    f"The label is missing (NaN) in {missing} of the rows. Leave those rows out."
                )
            table, target = validate_data(self, X, y, **settings)
            labels = _class_numbers(target)
        else:
            table = validate_data(self, X, **settings)
            labels = np.zeros(len(table), np.intp)
        incomplete = np.flatnonzero(~np.isfinite(table).all(axis=0))
        if len(incomplete):
            names = self.feature_names_in_[incomplete] if hasattr(self, "feature_names_in_") else incomplete
            raise InputError(
                f"These columns have missing or infinite values (NaN or inf): {listed(names)}. "
                "Fill them in, or leave out those rows or columns."
            )
        return table, labels

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _class_numbers(target: NDArray[Any]) -> Indices:
    if target.dtype == object and len({isinstance(label, str) for label in target}) > 1:
        raise InputError("The labels mix text with other values. Make them all text or all whole numbers.")
    check_classification_targets(target)
    classes, labels = np.unique(target, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"The labels hold only one class ({classes[0]}), so there is nothing to tell apart. "
            "Give rows of at least two classes."
        )
    return labels


def unit_scaled(table: Floats) -> Floats:
    """A row-major copy with each column scaled to [0, 1]. Constant columns become 0."""
    low, high = table.min(axis=0), table.max(axis=0)
    span = high - low
    span[span <= _ROUNDING * np.maximum(np.abs(low), np.abs(high))] = np.inf
    scaled: Floats = np.subtract(table, low, order="C")
    scaled /= span
    return scaled


def sorted_by_class(table: Floats, labels: Indices) -> tuple[Floats, Indices]:
    """The scaled table with its rows grouped by class, and the bounds of the groups."""
    bounds = np.concatenate([[0], np.cumsum(np.bincount(labels))])
    return unit_scaled(table[np.argsort(labels, kind="stable")]), bounds


def best_columns(scores: Floats, k: int, table: Floats) -> Indices:
    """The `k` columns of a scaled table that score highest. Ties go to the left, constant columns last."""
    return np.lexsort((-scores, ~table.any(axis=0)))[:k]
