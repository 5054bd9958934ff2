"""The Fisher score."""

import numpy as np

from gridsieve.errors import check_whole
from gridsieve.jobs.compiled import kernel
from gridsieve.selection.base import Floats, Indices, Selector, best_columns, ranges

# A column that is constant within each class would score infinity. It scores this instead.
_PERFECT = 1e12
_BLOCK_ROWS = 256  # a DataFrame is stored by columns, and this many rows of it turn within the cache


class FisherSelector(Selector):
    """Keep the `k` columns with the most variance between classes for their variance within them.

    The score is Σ n_c (mean_c - mean)² / Σ n_c variance_c over the classes c (Duda, Hart and Stork,
    "Pattern Classification", 2001). It judges each column alone, in O(nd) time for n rows and d columns.
    """

    def __init__(self, k: int = 10) -> None:
        self.k = k

    def _select(self, table: Floats, labels: Indices) -> tuple[Indices, Floats]:
        check_whole("k", self.k)
        _, span = ranges(table)
        scores = fisher_scores(table, labels, 1 / span)
        return best_columns(scores, self.k, np.isfinite(span)), scores


def fisher_scores(table: Floats, labels: Indices, factors: Floats) -> Floats:
    """The score of each column, once multiplied by its factor. Constant columns score 0."""
    members = np.empty_like(sizes := np.bincount(labels))
    members[labels] = np.arange(len(labels))
    # Measuring from a row of the same class keeps the digits of a small spread.
    origins = np.ascontiguousarray(table[members])
    sums, squares = np.zeros(origins.shape), np.zeros(len(factors))
    for start in range(0, len(table), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        _add_moments(np.array(table[block], order="C"), labels[block], origins, factors, sums, squares)
    offsets = sums / sizes[:, None]
    means = (origins - origins[0]) * factors + offsets
    between = sizes @ (means - sizes @ means / len(table)) ** 2
    within = np.maximum(squares - sizes @ offsets**2, between / _PERFECT)
    return np.divide(between, within, out=np.zeros(len(factors)), where=between > 0)


@kernel
def _add_moments(
    rows: Floats, labels: Indices, origins: Floats, factors: Floats, sums: Floats, squares: Floats
) -> None:
    for row, label in enumerate(labels):
        for column in range(len(factors)):
            step = (rows[row, column] - origins[label, column]) * factors[column]
            sums[label, column] += step
            squares[column] += step * step
