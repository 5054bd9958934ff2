"""Minimum redundancy, maximum relevance."""

import numpy as np

from gridsieve.errors import check_choice, check_whole
from gridsieve.selection.base import Floats, Indices, Selector, unit_scaled
from gridsieve.selection.binned_information import BinnedTable

# Keeps the quotient finite for a column that shares nothing with those chosen.
_LEAST_REDUNDANCY = 1e-9


class MRMRSelector(Selector):
    """Choose `k` columns in turn, each relevant to the class and unlike those already chosen.

    mRMR (Peng, Long and Ding, "Feature selection based on mutual information", 2005). A column's merit is
    its mutual information with the class, minus (`criterion="difference"`) or over (`"quotient"`) its
    mean mutual information with the columns chosen so far. Columns are cut into 20 bins of equal width.
    Constant columns, and those whose bins merely repeat a chosen column's, come last.

    `scores_` is each column's mutual information with the class, in nats, and `merits_` the merit of each
    of `selected_` when it was chosen. Time is O(knd) for n rows and d columns.
    """

    merits_: Floats

    def __init__(self, k: int = 10, criterion: str = "difference", *, workers: int | None = None) -> None:
        self.k = k
        self.criterion = criterion
        self.workers = workers

    def _select(self, table: Floats, labels: Indices) -> tuple[Indices, Floats]:
        check_whole("k", self.k)
        check_choice("criterion", self.criterion, ("difference", "quotient"))
        binned = BinnedTable(unit_scaled(table), self.workers)
        relevance = binned.information(labels)
        merit = relevance
        shared_total = np.zeros(len(relevance))
        # A constant's merit of 0 would beat useful columns, and a mean hides one exact repeat among many.
        constant = binned.entropies == 0
        repeated = np.zeros(len(relevance), bool)
        chosen: list[int] = []
        merits = []
        for _ in range(min(self.k, len(relevance))):
            if chosen:
                shared = binned.information(binned.columns[chosen[-1]].astype(np.intp))
                larger_entropy = np.maximum(binned.entropies, binned.entropies[chosen[-1]])
                repeated |= larger_entropy - shared < 1e-12
                shared_total += shared
                merit = self._merit(relevance, shared_total / len(chosen))
            order = np.lexsort((-merit.round(12), repeated, constant))
            chosen.append(int(order[~np.isin(order, chosen)][0]))
            merits.append(merit[chosen[-1]])
        self.merits_ = np.array(merits)
        return np.array(chosen, np.intp), relevance

    def _merit(self, relevance: Floats, redundancy: Floats) -> Floats:
        if self.criterion == "difference":
            return relevance - redundancy
        return relevance / np.maximum(redundancy, _LEAST_REDUNDANCY)
