"""Sparse LDU over lanes: the ordering and pattern once per grid, the numbers per lane.

The same code factors the complex network matrix and the power flow's Jacobian of 2 x 2 blocks. Both have the
pattern of the grid and a strong diagonal, so there is no pivoting.
"""

import heapq
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridsieve.grid.case import Case
from gridsieve.grid.lanes import Lanes, Rows, broadcast, inverse, less_product
from gridsieve.jobs.compiled import inner

Unsigned = NDArray[np.uint32]  # spares every look-up Python's test for a negative index


class Pattern(NamedTuple):
    """Where the factors' entries live.

    Slot `bus` is a diagonal entry. A link joins a pivot to a bus that is eliminated later: its lower entry
    is in slot `buses + link` and its upper entry in `buses + links + link`.
    """

    order: Unsigned
    first_link: Unsigned
    """For each place in `order`, and one past the end."""
    pivot: Unsigned
    later: Unsigned
    updated: Unsigned
    """The slot that each pair of a pivot's links changes, in the order of elimination."""
    branch_slots: Unsigned
    """[branch, 2, 2], like the branch's admittance."""
    first_fed: int
    """No current that a unit injects reaches the places before this one."""
    first_iterated: int
    """Nor does one that is iterated reach those before this one."""
    first_upper: int
    """The slot from which substitution reads the upper factor."""

    @property
    def slots(self) -> int:
        return len(self.order) + 2 * len(self.pivot)

    def symmetric(self) -> "Pattern":
        """For matrices whose two factors are equal. Reading one for both keeps more of it in the cache."""
        return self._replace(first_upper=len(self.order))


@lru_cache(maxsize=8)
def grid_pattern(case: Case, iterated: tuple[int, ...] = ()) -> Pattern:
    """`iterated` are the buses whose currents depend on their voltages."""
    buses, eliminated = len(case.buses.number), _least_fill(case)
    fed, last = (
        _reached(eliminated, [*case.generators.bus.tolist(), *iterated]),
        _reached(eliminated, iterated),
    )
    depth: dict[int, int] = {}
    for pivot, later in reversed(eliminated.items()):
        depth[pivot] = max((depth[bus] + 1 for bus in later), default=0)
    # Each bus stays ahead of its later ones, so this adds no fill. Buses of one depth do not wait for each
    # other, and with as many links as the last one, the processor foresees where the loop over them ends.
    order = sorted(eliminated, key=lambda bus: (bus in fed, bus in last, -depth[bus], len(eliminated[bus])))
    eliminated = {pivot: eliminated[pivot] for pivot in order}
    links = [(pivot, bus) for pivot, later in eliminated.items() for bus in later]
    slot = {(bus, bus): bus for bus in range(buses)}
    for link, (pivot, bus) in enumerate(links):
        slot[bus, pivot] = buses + link
        slot[pivot, bus] = buses + len(links) + link
    branch_slots = [slot[i, j] for pair in _ends(case) for i in pair for j in pair]
    return Pattern(
        order=np.array(list(eliminated), np.uint32),
        first_link=np.cumsum([0, *map(len, eliminated.values())]).astype(np.uint32),
        pivot=np.array([pivot for pivot, _ in links], np.uint32),
        later=np.array([bus for _, bus in links], np.uint32),
        updated=np.array(
            [slot[i, j] for later in eliminated.values() for i in later for j in later], np.uint32
        ),
        branch_slots=np.array(branch_slots, np.uint32).reshape(-1, 2, 2),
        first_fed=buses - len(fed),
        first_iterated=buses - len(last),
        first_upper=buses + len(links),
    )


def _ends(case: Case) -> Iterable[tuple[int, int]]:
    return zip(case.branches.from_bus.tolist(), case.branches.to_bus.tolist(), strict=True)


def _reached(eliminated: dict[int, list[int]], sources: Iterable[int]) -> set[int]:
    """The buses that elimination carries the sources' currents to."""
    reached = set(sources)
    for pivot, later in eliminated.items():
        reached.update(later if pivot in reached else ())
    return reached


@lru_cache(maxsize=8)
def _least_fill(case: Case) -> dict[int, list[int]]:
    """Each bus, in the order of elimination, with the neighbours that it has by then."""
    buses = len(case.buses.number)
    neighbours: list[set[int]] = [set() for _ in range(buses)]
    for a, b in _ends(case):
        neighbours[a].add(b)
        neighbours[b].add(a)

    def cost(bus: int) -> tuple[int, int, int]:
        """The links that eliminating the bus would add, twice over, and then those that it has."""
        around = neighbours[bus]
        return sum(len(around - neighbours[other]) - 1 for other in around), len(around), bus

    costs = [cost(bus) for bus in range(buses)]
    queue = sorted(costs)
    eliminated: dict[int, list[int]] = {}
    while queue:
        entry = heapq.heappop(queue)
        if (pivot := entry[-1]) in eliminated or entry != costs[pivot]:
            continue
        eliminated[pivot] = sorted(neighbours[pivot] - {pivot})
        for bus in eliminated[pivot]:
            neighbours[bus] |= neighbours[pivot]
            neighbours[bus] -= {bus, pivot}
        for bus in eliminated[pivot]:
            costs[bus] = cost(bus)
            heapq.heappush(queue, costs[bus])
    return eliminated


@inner
def factor(pattern: Pattern, matrix: Rows) -> None:
    """Replace `matrix` with its factors. The diagonal is left inverted."""
    lower = len(pattern.order)
    upper = lower + len(pattern.pivot)
    update = 0
    for place in range(len(pattern.order)):
        pivot = pattern.order[place]
        reciprocal = inverse(matrix[pivot])
        matrix[pivot] = reciprocal
        first, end = pattern.first_link[place], pattern.first_link[place + 1]
        for link in range(first, end):
            multiplier = matrix[lower + link] * reciprocal
            matrix[lower + link] = multiplier
            for other in range(first, end):
                slot = pattern.updated[update]
                matrix[slot] = less_product(matrix[slot], multiplier, matrix[upper + other])
                update += 1
        for link in range(first, end):
            matrix[upper + link] = reciprocal * matrix[upper + link]


@inner
def substitute(pattern: Pattern, factors: Rows, vector: Rows, first: int = 0) -> None:
    """Replace the right-hand side `vector` with the solution, from the place `first` in the order on.

    `forward` must have passed the places before it, unless their right-hand side is zero.
    """
    forward(pattern, factors, vector, first, len(pattern.order))
    backward(pattern, factors, vector, first, len(pattern.order))


@inner
def forward(pattern: Pattern, factors: Rows, vector: Rows, first: int, end: int) -> None:
    lower = len(pattern.order)
    for place in range(first, end):
        value = vector[pattern.order[place]]
        for link in range(pattern.first_link[place], pattern.first_link[place + 1]):
            bus = pattern.later[link]
            vector[bus] = less_product(vector[bus], factors[lower + link], value)


@inner
def backward(pattern: Pattern, factors: Rows, vector: Rows, first: int, end: int) -> None:
    for place in range(end - 1, first - 1, -1):
        pivot = pattern.order[place]
        vector[pivot] = factors[pivot] * vector[pivot] - _row_product(pattern, factors, vector, place)


@inner
def backward_unfed(pattern: Pattern, factors: Rows, vector: Rows, end: int) -> None:
    """Like `backward`, for the places before `end`, whose right-hand side is zero."""
    for place in range(end - 1, -1, -1):
        vector[pattern.order[place]] = -_row_product(pattern, factors, vector, place)


@inner
def _row_product(pattern: Pattern, factors: Rows, vector: Rows, place: int) -> Lanes:
    """Links are read downward, like the places, so that the processor fetches them ahead."""
    total = broadcast(0j)
    for link in range(
        np.int64(pattern.first_link[place + 1]) - 1, np.int64(pattern.first_link[place]) - 1, -1
    ):
        total += factors[pattern.first_upper + link] * vector[pattern.later[np.uint64(link)]]
    return total
