"""ReliefF."""

import numpy as np
from numpy.typing import NDArray

from gridsieve.errors import check_whole
from gridsieve.jobs import run_tasks
from gridsieve.jobs.compiled import inner, kernel
from gridsieve.selection.base import Floats, Indices, Selector, best_columns, sorted_by_class

Integers = NDArray[np.int32]

_QUERIES = 16  # rows whose neighbours are sought together; they stay in the first-level cache
_TASK_ROWS = 16 * _QUERIES
_PADDING = 16  # columns in a turn of the vector loop
_FARTHEST = 2**31 - 1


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
        rows, width = values.shape
        # Sums of integers vectorise, and come out the same in any order. This scale cannot overflow them.
        scale = (_FARTHEST - 1) // width
        codes = np.zeros((-(-rows // _QUERIES) * _QUERIES, -(-width // _PADDING) * _PADDING), np.int32)
        np.rint(values * scale, out=codes[:rows, :width], casting="unsafe")
        totals = codes.sum(axis=1, dtype=np.intp)
        sorted_labels = np.sort(labels)

        def score_rows(start: int) -> Floats:
            sums = np.zeros(codes.shape[1])
            distances, nearest = np.empty((2, _QUERIES, min(self.neighbors, rows)), np.intp)
            for first in range(start, min(start + _TASK_ROWS, rows), _QUERIES):
                _add_scores(codes, totals, sorted_labels, bounds, first, distances, nearest, sums)
            return sums[:width]

        shares = run_tasks(score_rows, range(0, rows, _TASK_ROWS), self.workers)
        scores = np.sum(shares, axis=0) / (rows * scale)
        return best_columns(scores, self.k, values), scores


@inner
def _insert(distances: Indices, nearest: Indices, query: int, distance: int, row: int) -> None:
    """Put `row` in a query's sorted list of neighbours, in place of the last. Earlier rows win ties."""
    place = distances.shape[1] - 1
    while place > 0 and distances[query, place - 1] > distance:
        distances[query, place] = distances[query, place - 1]
        nearest[query, place] = nearest[query, place - 1]
        place -= 1
    distances[query, place] = distance
    nearest[query, place] = row


@inner
def _find_neighbors(
    codes: Integers, totals: Indices, first: int, start: int, stop: int, distances: Indices, nearest: Indices
) -> None:
    """For the queries from row `first` on, list the nearest rows between `start` and `stop`."""
    last = distances.shape[1] - 1
    for query in range(_QUERIES):
        for place in range(last + 1):
            distances[query, place] = _FARTHEST
    for y in range(start, stop):
        for group in range(0, _QUERIES, 4):
            # |a - b| = a + b - 2 min(a, b) saves an operation, and four queries share each load of y.
            x = first + group
            a = b = c = d = np.int32(0)
            for column in range(codes.shape[1]):
                value = codes[y, column]
                a = np.int32(a + min(value, codes[x, column]))
                b = np.int32(b + min(value, codes[x + 1, column]))
                c = np.int32(c + min(value, codes[x + 2, column]))
                d = np.int32(d + min(value, codes[x + 3, column]))
            for offset, overlap in enumerate((a, b, c, d)):
                distance = totals[x + offset] + totals[y] - 2 * overlap
                if distance < distances[group + offset, last] and x + offset != y:
                    _insert(distances, nearest, group + offset, distance, y)


@kernel
def _add_scores(
    codes: Integers,
    totals: Indices,
    labels: Indices,
    bounds: Indices,
    first: int,
    distances: Indices,
    nearest: Indices,
    sums: Floats,
) -> None:
    """Add to `sums` the misses less the hits of the queries from row `first` on."""
    rows = labels.shape[0]
    for label in range(bounds.shape[0] - 1):
        size = bounds[label + 1] - bounds[label]
        _find_neighbors(codes, totals, first, bounds[label], bounds[label + 1], distances, nearest)
        for x in range(first, min(first + _QUERIES, rows)):
            own = labels[x]
            found = min(distances.shape[1], size - 1 if label == own else size)
            weight = -1.0 if label == own else size / (rows - (bounds[own + 1] - bounds[own]))
            for place in range(found):
                y = nearest[x - first, place]
                for column in range(codes.shape[1]):
                    sums[column] += weight / found * abs(np.int32(codes[x, column] - codes[y, column]))
