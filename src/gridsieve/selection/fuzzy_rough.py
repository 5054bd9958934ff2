"""Fuzzy-rough feature selection."""

from gridsieve.errors import check_whole
from gridsieve.selection.base import Floats, Indices, Selector
from gridsieve.selection.reduct import find_reduct


class FuzzyRoughSelector(Selector):
    """Keep a reduct: columns that hold every row as far from the other classes as all columns do.

    Follows section 3.2 of "Distributed Feature Selection for Power System Dynamic Security Region Based
    on Grid-Partition and Fuzzy-Rough Sets". With columns scaled to [0, 1] and Pos(x) the Chebyshev
    distance from x to another class, column a discerns x and y when |a(x) - a(y)| >= max(Pos(x), Pos(y)).
    The reduct discerns all pairs of different classes, and none of its columns can be left out.

    `k` keeps only the reduct's first k columns. `scores_` is the share of the pairs that a column
    discerns and no column before it does, and is 0 outside the reduct. Past 64,000 pairs the order and
    the scores, but never the reduct, come from an even sample of them.

    Time is O(n²d) at worst for n rows and d columns. Beside the table, memory holds only the pairs that
    the core leaves undiscerned. At most 100,000 rows.
    """

    def __init__(self, k: int | None = None, *, workers: int | None = None) -> None:
        self.k = k
        self.workers = workers

    def _select(self, table: Floats, labels: Indices) -> tuple[Indices, Floats]:
        if self.k is not None:
            check_whole("k", self.k)
        reduct, scores = find_reduct(table, labels, self.workers)
        return reduct[: self.k], scores
