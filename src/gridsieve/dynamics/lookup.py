"""Find the equipment that an event names, by position in the case."""

import numpy as np

from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Case, Indices


def find_bus(case: Case, number: str) -> int:
    found = np.flatnonzero(case.buses.number.astype(str) == number.lstrip("0"))
    if not len(found):
        raise InputError(f"{case.name} has no bus {number} in service.")
    return int(found[0])


def find_branch(case: Case, bus: int, other: int, circuit: str | None, how: str = "with 'circuit'") -> int:
    number, (touching, far_ends) = case.buses.number, _branches_at(case, bus)
    circuits = {case.branches.circuit[branch].lower(): int(branch) for branch in touching[far_ends == other]}
    if not circuits:
        stars = sorted(case.star_buses.intersection(number[far_ends].tolist()))
        raise InputError(
            f"No branch in service joins buses {number[bus]} and {number[other]}. "
            f"Bus {number[bus]} is joined to {listed(np.unique(number[far_ends]))}."
            + (f" For a star point ({listed(stars)}) name three buses: 'transformer 1-2-3'." if stars else "")
        )
    return circuits[_circuit(list(circuits), circuit, how)]


def find_windings(case: Case, bus: int, numbers: list[str], circuit: str | None) -> tuple[int, ...]:
    """The branches of the three-winding transformer at `bus` that joins these bus numbers, if any."""
    number, named = case.buses.number, {text.lstrip("0") for text in numbers}
    circuits = {}
    for star in _branches_at(case, bus)[1]:
        if number[star] in case.star_buses:
            legs, ends = _branches_at(case, star)
            if named.issuperset(number[ends].astype(str)):
                circuits[case.branches.circuit[legs[0]].lower()] = tuple(legs.tolist())
    return circuits[_circuit(list(circuits), circuit, "with 'circuit'")] if circuits else ()


def find_loads(case: Case, bus: int, name: str | None) -> tuple[int, ...]:
    return _by_id(case, "load", bus, case.loads.id, np.flatnonzero(case.loads.bus == bus), name)


def find_units(case: Case, bus: int, name: str | None) -> tuple[int, ...]:
    """A unit that has moved behind the step-up in its record is still found at the record's bus."""
    number, units = case.buses.number, case.generators
    moved = [terminal for (high, _), terminal in case.terminal_buses.items() if high == number[bus]]
    here = np.flatnonzero(np.isin(number[units.bus], [number[bus], *moved]))
    return _by_id(case, "unit", bus, units.id, here, name)


def _branches_at(case: Case, bus: int) -> tuple[Indices, Indices]:
    """Those that touch the bus, and the far end of each."""
    branches = case.branches
    touching = np.flatnonzero((branches.from_bus == bus) | (branches.to_bus == bus))
    return touching, branches.from_bus[touching] + branches.to_bus[touching] - bus


def _circuit(in_service: list[str], named: str | None, how: str) -> str:
    if named is None and len(in_service) == 1:
        return in_service[0]
    if named is None or named not in in_service:
        raise InputError(f"Name one of the circuits in service, {listed(in_service)}, {how}.")
    return named


def _by_id(
    case: Case, noun: str, bus: int, all_ids: tuple[str, ...], here: Indices, name: str | None
) -> tuple[int, ...]:
    ids = {all_ids[device].lower(): int(device) for device in here}
    if not ids:
        raise InputError(f"Bus {case.buses.number[bus]} has no {noun} in service.")
    if name is not None and name not in ids:
        raise InputError(f"Bus {case.buses.number[bus]} has no {noun} with id {name}, only {listed(ids)}.")
    return tuple(ids.values()) if name is None else (ids[name],)
