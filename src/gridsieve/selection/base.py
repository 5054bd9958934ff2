"""What all selectors share: checking the input, scaling it, and turning an order into a mask."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from gridsieve.storage.arrays import checked_classes, checked_table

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
        table = checked_table(self, X, fitting=True)
        supervised = self.__sklearn_tags__().target_tags.required
        labels = checked_classes(self, y, table)[1] if supervised else np.zeros(len(table), np.intp)
        self.selected_, self.scores_ = self._select(table, labels)
        return self

    @abstractmethod
    def _select(self, table: Floats, labels: Indices) -> tuple[Indices, Floats]:
        """The chosen columns, best first, and all columns' scores. Labels count from 0 without gaps."""

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def ranges(table: Floats) -> tuple[Floats, Floats]:
    """Each column's least value and its span, which is infinite for a constant column."""
    low, high = table.min(axis=0), table.max(axis=0)
    span = high - low
    span[span <= _ROUNDING * np.maximum(np.abs(low), np.abs(high))] = np.inf
    return low, span


def unit_scaled(table: Floats) -> Floats:
    """A row-major copy with each column scaled to [0, 1]. Constant columns become 0."""
    low, span = ranges(table)
    scaled: Floats = np.subtract(table, low, order="C")
    scaled /= span
    return scaled


def sorted_by_class(table: Floats, labels: Indices) -> tuple[Floats, Indices]:
    """The scaled table with its rows grouped by class, and the bounds of the groups."""
    bounds = np.concatenate([[0], np.cumsum(np.bincount(labels))])
    return unit_scaled(table[np.argsort(labels, kind="stable")]), bounds


def best_columns(scores: Floats, k: int, varying: ArrayLike) -> Indices:
    """The `k` columns that score highest. Ties go to the left, and constant columns last."""
    return np.lexsort((-scores, np.logical_not(varying)))[:k]
