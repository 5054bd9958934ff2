"""The nearest rows by Manhattan distance, for kernels.

Distances in 12 bits cost a third of those in 32, and settle most cases. Where rounding leaves a doubt, the
rows are measured in full, so the answer is always that of the 32 bits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridsieve.jobs.compiled import helper, inner, kernel
from gridsieve.selection.base import Floats, Indices

Integers = NDArray[np.int32]
Shorts = NDArray[np.uint16]

QUERIES = 256  # rows whose neighbours are sought together, one in each lane of the vectors
_SLAB, _COARSEST = 16, 4095  # this many columns of coarse codes add up within 16 bits
_TILE = 16  # rows that meet a slab of the queries while it is in the first-level cache
_FARTHEST = 2**31 - 1
_BEYOND_COARSE = _FARTHEST // 2


class CodedTable(NamedTuple):
    """A table in whole numbers, whose sums vectorise and come out the same in any order."""

    codes: Integers
    scale: int
    """The code of 1. No distance between rows can overflow."""
    coarse: Shorts
    totals: Integers
    """Of each row of `coarse`."""
    errors: Integers
    """More than all that rounding moved each row of `coarse` by."""


@kernel
def coded(values: Floats) -> CodedTable:
    """From columns scaled to [0, 1]. Numba's arrays, unlike NumPy's, are aligned for vectors."""
    rows, width = values.shape
    shape, scale = (rows, width + -width % _SLAB), (_FARTHEST - 1) // width
    codes, coarse = np.zeros(shape, np.int32), np.zeros(shape, np.uint16)
    totals, errors = np.empty(rows, np.int32), np.empty(rows, np.int32)
    unit = scale // _COARSEST + 4  # at least 4, which keeps distances under _BEYOND_COARSE
    for row in range(rows):
        total, moved = 0, np.int64(0)
        for column in range(width):
            codes[row, column] = code = np.int32(np.rint(values[row, column] * scale))
            coarse[row, column] = steps = np.int32(code * (1 / unit) + 0.5)
            total, moved = total + int(steps), moved + abs(code - steps * unit)
        totals[row], errors[row] = total, moved // unit + 1
    return CodedTable(codes, scale, coarse, totals, errors)


@helper
def in_lanes(table: CodedTable, first: int) -> Shorts:
    """The queries from row `first` on, as [slab, column and query]."""
    queries = table.coarse[first : first + QUERIES]
    lanes = np.zeros((queries.shape[1] // _SLAB, _SLAB * QUERIES), np.uint16)
    for query in range(len(queries)):
        for column in range(queries.shape[1]):
            lanes[column // _SLAB, column % _SLAB * QUERIES + query] = queries[query, column]
    return lanes


@helper
def find_nearest(
    table: CodedTable, first: int, lanes: Shorts, start: int, stop: int, nearest: Indices
) -> None:
    """Fill `nearest[query]` with the nearest other rows from `start` to `stop`, as far as there are any."""
    queries, neighbors = nearest.shape
    codes, errors = table.codes, table.errors[start:stop]
    rough = np.empty((stop - start, QUERIES), np.int32)
    _fill_rough(
        table.coarse[start:stop], table.totals[start:stop], lanes, np.empty(QUERIES, np.uint16), rough
    )
    for own in range(max(first, start), min(first + queries, stop)):
        rough[own - start, own - first] = _FARTHEST - errors[own - start]
    reach, rivals = _reach(rough, errors, table.errors[first : first + queries], neighbors)
    distances = np.full(nearest.shape, _FARTHEST)
    for row in range(len(rough)):
        error = errors[row]
        for query in range(queries):
            if rough[row, query] - error > reach[query]:
                continue
            if rivals[query] > neighbors:
                _insert(distances, nearest, query, _distance(codes, first + query, start + row), start + row)
            else:
                rivals[query] -= 1
                nearest[query, rivals[query]] = start + row


@inner
def _fill_rough(rows: Shorts, totals: Integers, lanes: Shorts, overlaps: Shorts, rough: Integers) -> None:
    """Distances [row, query], less the query's total. |a - b| = a + b - 2 min(a, b) saves an operation."""
    for tile in range(0, len(rows), _TILE):
        for slab in range(len(lanes)):
            for row in range(tile, min(tile + _TILE, len(rows))):
                own, others, line = rows[row, slab * _SLAB :], lanes[slab], rough[row]
                if slab == 0:
                    line.fill(totals[row])
                # In one loop, the 32 bits of the second would halve the lanes of the first.
                for query in range(QUERIES):
                    total = np.uint16(0)
                    for column in range(_SLAB):
                        total = np.uint16(total + min(own[column], others[column * QUERIES + query]))
                    overlaps[query] = total
                for query in range(QUERIES):
                    line[query] -= 2 * np.int32(overlaps[query])


@helper
def _reach(
    rough: Integers, errors: Integers, own_errors: Integers, neighbors: int
) -> tuple[Integers, Integers]:
    """For each query, the rough distance past which no row is a neighbour, and the rows within it."""
    least, passed = np.full((neighbors, QUERIES), np.int32(_BEYOND_COARSE)), np.empty(QUERIES, np.int32)
    for row in range(len(rough)):
        error = errors[row]
        for query in range(QUERIES):
            passed[query] = rough[row, query] + error
        # An insertion sort without branches, for all queries at once.
        for place in range(neighbors):
            for query in range(QUERIES):
                held, offered = least[place, query], passed[query]
                least[place, query], passed[query] = min(held, offered), max(held, offered)
    reach, rivals = least[neighbors - 1], np.zeros(QUERIES, np.int32)
    for query in range(len(own_errors)):
        reach[query] += 2 * own_errors[query]
    for row in range(len(rough)):
        error = errors[row]
        for query in range(QUERIES):
            rivals[query] += np.int32(rough[row, query] - error) <= reach[query]
    return reach, rivals


@inner
def _distance(codes: Integers, x: int, y: int) -> int:
    total = np.int32(0)
    for column in range(codes.shape[1]):
        total = np.int32(total + difference(codes, x, y, column))
    return int(total)


@inner
def difference(codes: Integers, x: int, y: int, column: int) -> np.int32:
    """How far rows x and y are apart in one column."""
    return np.int32(abs(np.int32(codes[x, column] - codes[y, column])))


@inner
def _insert(distances: Indices, nearest: Indices, query: int, distance: int, row: int) -> None:
    """Put `row` in a query's sorted list, if it is nearer than the last. Earlier rows win ties."""
    place = distances.shape[1] - 1
    if distance < distances[query, place]:
        while place > 0 and distances[query, place - 1] > distance:
            distances[query, place] = distances[query, place - 1]
            nearest[query, place] = nearest[query, place - 1]
            place -= 1
        distances[query, place], nearest[query, place] = distance, row
