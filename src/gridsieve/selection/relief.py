"""ReliefF."""

from functools import partial

import numpy as np

from gridsieve.errors import check_whole
from gridsieve.jobs import run_tasks
from gridsieve.jobs.compiled import inner, kernel
from gridsieve.selection.base import Floats, Indices, Selector, best_columns, sorted_by_class
from gridsieve.selection.nearest_rows import (
    QUERIES,
    CodedTable,
    Integers,
    coded,
    difference,
    find_nearest,
    in_lanes,
)


class ReliefSelector(Selector):
    """Keep the `k` columns that differ most between near rows of different classes, and least within one.

    ReliefF (Kononenko, "Estimating attributes: analysis and extensions of RELIEF", 1994). Every row is
    compared with its `neighbors` nearest rows in each class, by Manhattan distance over columns scaled to
    [0, 1], and misses are weighted by their class's prior. A smaller class gives the rows that it has.
    One neighbour and two classes is the original Relief of Kira and Rendell (1992).

    Time is O(n²d) and memory O(nd) for n rows and d columns.
    """

    def __init__(self, k: int = 10, neighbors: int = 10, *, workers: int | None = None) -> None:
        self.k = k
        self.neighbors = neighbors
        self.workers = workers

    def _select(self, table: Floats, labels: Indices) -> tuple[Indices, Floats]:
        check_whole("k", self.k)
        check_whole("neighbors", self.neighbors)
        values, bounds = sorted_by_class(table, labels)
        coding, neighbors = coded(values), int(min(self.neighbors, np.diff(bounds).max()))
        score_rows = partial(_score_rows, coding, np.sort(labels), bounds, neighbors)
        shares = run_tasks(score_rows, range(0, len(values), QUERIES), self.workers)
        scores = np.sum(shares, axis=0)[: values.shape[1]] / (len(values) * coding.scale)
        return best_columns(scores, self.k, values.any(axis=0)), scores


@kernel
def _score_rows(table: CodedTable, labels: Indices, bounds: Indices, neighbors: int, first: int) -> Floats:
    """The sum of the misses less the hits of the queries from row `first` on."""
    lanes, sums = in_lanes(table, first), np.zeros(table.codes.shape[1])
    nearest = np.empty((min(QUERIES, len(labels) - first), neighbors), np.intp)
    for label in range(len(bounds) - 1):
        size = bounds[label + 1] - bounds[label]
        find_nearest(table, first, lanes, bounds[label], bounds[label + 1], nearest)
        for query in range(len(nearest)):
            own = labels[first + query]
            found = min(neighbors, size - 1 if label == own else size)
            weight = -1.0 if label == own else size / (len(labels) - (bounds[own + 1] - bounds[own]))
            for place in range(found):
                _add_differences(table.codes, first + query, nearest[query, place], weight / found, sums)
    return sums


@inner
def _add_differences(codes: Integers, x: int, y: int, weight: float, sums: Floats) -> None:
    for column in range(len(sums)):
        sums[column] += weight * difference(codes, x, y, column)
