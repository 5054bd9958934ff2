"""The Fisher score."""

import numpy as np

from gridsieve.errors import check_whole
from gridsieve.selection.base import Floats, Indices, Selector, best_columns, sorted_by_class

# A column that is constant within each class would score infinity. It scores this instead.
_PERFECT = 1e12


class FisherSelector(Selector):
    """Keep the `k` columns with the most variance between classes for their variance within them.

    The score is Σ n_c (mean_c - mean)² / Σ n_c variance_c over the classes c (Duda, Hart and Stork,
    "Pattern Classification", 2001). It judges each column alone, in O(nd) time for n rows and d columns.
    """

    def __init__(self, k: int = 10) -> None:
        self.k = k

    def _select(self, table: Floats, labels: Indices) -> tuple[Indices, Floats]:
        check_whole("k", self.k)
        values, bounds = sorted_by_class(table, labels)
        scores = fisher_scores(values, bounds)
        return best_columns(scores, self.k, values), scores


def fisher_scores(values: Floats, bounds: Indices) -> Floats:
    """The score of each column of a table whose classes lie between `bounds`. Constant columns score 0."""
    classes = np.split(values, bounds[1:-1])
    mean = values.mean(axis=0)
    between = np.sum([len(rows) * (rows.mean(axis=0) - mean) ** 2 for rows in classes], axis=0)
    within = np.sum([len(rows) * rows.var(axis=0) for rows in classes], axis=0)
    return np.divide(
        between, np.maximum(within, between / _PERFECT), out=np.zeros(len(mean)), where=between > 0
    )
