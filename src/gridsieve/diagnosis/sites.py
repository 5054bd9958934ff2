"""The buses at which PMUs may stand."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from gridsieve.diagnosis.catalogue import EventClass, real_buses
from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Case, Indices

USUAL_PMUS, MOST_SITES = 20, 250


def sites_for(
    case: Case,
    classes: Sequence[EventClass],
    pmus: int | Literal["all"] | None,
    pmus_at: Sequence[int] | None,
) -> tuple[Indices, int]:
    """The positions of the buses to choose from, and how many to choose."""
    real = real_buses(case)
    buses = len(real)
    if pmus_at is not None:
        if pmus is not None:
            raise InputError("Give the number of PMUs or their buses, not both.")
        position = {number: index for index, number in enumerate(case.buses.number.tolist())}
        if unknown := [number for number in pmus_at if number not in position]:
            raise InputError(f"{case.name} has no bus {listed(unknown)} in service. Check --pmus-at.")
        sites = np.array(sorted({position[number] for number in pmus_at}), np.int64)
        count = len(sites)
    else:
        sites = _nearest_to_events(case, classes, real)
        count = buses if pmus == "all" else min(USUAL_PMUS, buses) if pmus is None else pmus
    if not 1 <= count <= min(buses, MOST_SITES):
        raise InputError(
            f"A diagnoser of {case.name} takes from 1 to {min(buses, MOST_SITES)} PMUs, not {count:,}."
        )
    return sites, count


def _nearest_to_events(case: Case, classes: Sequence[EventClass], among: Indices) -> Indices:
    branches, buses = case.branches, len(case.buses.number)
    graph = coo_array((np.ones(len(branches.from_bus)), (branches.from_bus, branches.to_bus)), (buses, buses))
    events = sorted({bus for each in classes for bus in each.buses})
    hops = dijkstra(graph.tocsr(), directed=False, indices=events, unweighted=True, min_only=True)
    return np.sort(among[np.argsort(hops[among], kind="stable")[:MOST_SITES]])
