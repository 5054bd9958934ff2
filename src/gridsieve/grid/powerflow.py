"""Solve many operating points of one case. Arrays are `[equipment, point]`, in per unit."""

from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gridsieve.errors import PowerFlowError
from gridsieve.grid.balance import branch_flows as branch_flows
from gridsieve.grid.balance import stored_shortfall
from gridsieve.grid.case import Case, Complexes, Flags, Floats, Indices
from gridsieve.grid.newton import Equations, Layout, RemoteControls, solve_table
from gridsieve.grid.sparse import Pattern, grid_pattern
from gridsieve.grid.workspace import RowCounter, add_complex, new_workspace, read_complex, write_complex

# The equations have further solutions, at voltages that no grid runs at.
_LOWEST_VOLTAGE = 0.4


@dataclass(frozen=True)
class _ByPoint:
    def take(self, points: slice | Indices | Flags) -> Self:
        return type(self)(*(getattr(self, field.name)[..., points] for field in fields(self)))


@dataclass(frozen=True)
class SetPoints(_ByPoint):
    generation: Floats
    demand: Complexes
    """Each load at 1 pu voltage. Its constant power, current and impedance parts keep their proportions."""

    def __len__(self) -> int:
        return self.generation.shape[1]


@dataclass(frozen=True)
class VoltagePoints(SetPoints):
    voltage: Floats
    """[bus, point], for `regulated_buses`."""


@dataclass(frozen=True)
class Solution(_ByPoint):
    solved: Flags
    voltage: Complexes
    generation: Complexes
    consumption: Complexes


def stored_set_points(case: Case) -> SetPoints:
    loads = case.loads
    return SetPoints(
        case.generators.power.real[:, None], (loads.power + loads.current + loads.impedance)[:, None]
    )


@lru_cache(maxsize=8)
def regulated_buses(case: Case) -> tuple[Indices, Floats]:
    """The buses whose voltage some unit holds, and the case's set points for them."""
    units, holding = case.generators, _regulating(case)
    buses, first = np.unique(units.regulated_bus[holding], return_index=True)
    return buses, units.v_set[holding][first]


@lru_cache(maxsize=8)
def base_solution(case: Case) -> Solution:
    """The case's own operating point, solved."""
    solution = _solve_stored(case, reactive_limits=True)
    if solution.solved[0]:
        return solution
    if _solve_stored(case, reactive_limits=False).solved[0]:
        remedy = "It solves without the units' reactive limits: check those, or add reactive support."
    else:
        shortfall = np.abs(stored_shortfall(case)) * case.base_mva
        remedy = (
            "Check that the network can carry its load. At the stored voltages bus "
            f"{case.buses.number[shortfall.argmax()]} is most out of balance, by {shortfall.max():.4g} MVA."
        )
    raise PowerFlowError(f"{case.network_file or case.name}: the power flow does not converge. {remedy}")


def with_solution(case: Case) -> Case:
    """The case with its base solution as its stored voltages and outputs."""
    solution = base_solution(case)
    return replace(
        case,
        buses=replace(case.buses, voltage=solution.voltage[:, 0]),
        generators=replace(case.generators, power=solution.generation[:, 0]),
    )


def _solve_stored(case: Case, reactive_limits: bool) -> Solution:
    solution = solve(case, stored_set_points(case), case.buses.voltage, reactive_limits=reactive_limits)
    if solution.solved[0]:
        return solution
    # Few cases need it, and SciPy is slow to load.
    from gridsieve.grid.cold_start import cold_start

    return solve(case, stored_set_points(case), cold_start(case), reactive_limits=reactive_limits)


def solve(
    case: Case, points: SetPoints, start: Complexes | None = None, *, reactive_limits: bool = True
) -> Solution:
    """Solve each point from the voltages `start`, or from the base solution. Unsolved points hold NaN."""
    at_limit = _base_limits(case) if start is None and reactive_limits else 0.0
    start = base_solution(case).voltage[:, 0] if start is None else start
    buses, units = len(start), case.generators
    pattern, remote = _pattern(case), _remote_controls(case, reactive_limits)
    rows = _layout(case, len(remote.bus))
    parts = _load_parts(case, points.demand)
    scheduled = points.generation + 1j * np.where(_regulating(case), 0.0, units.power.imag)[:, None]

    table = np.zeros((rows.solved + 1, len(points)))
    write_complex(table, rows.voltage, start[:, None])
    v_set = points.voltage if isinstance(points, VoltagePoints) else regulated_buses(case)[1][:, None]
    table[rows.v_set : rows.at_limit], table[rows.at_limit : rows.solved] = v_set, at_limit
    add_complex(table, rows.fixed_demand, units.bus, np.ascontiguousarray(scheduled), -1.0)
    for row, part in zip(
        (rows.fixed_demand, rows.current_demand, rows.impedance_demand), parts, strict=False
    ):
        add_complex(table, row, case.loads.bus, np.ascontiguousarray(part, complex), 1.0)
    solve_table(pattern, _equations(case, reactive_limits), remote, rows, table, new_workspace(rows.end))

    voltage = read_complex(table, rows.voltage, buses)
    magnitude = np.abs(voltage)
    solved = (table[rows.solved] == 1) & (magnitude.min(axis=0) > _LOWEST_VOLTAGE)
    supplied = table[rows.supplied + 2 * units.bus], table[rows.supplied + 2 * units.bus + 1]
    generation = scheduled + _unit_shares(case, *supplied)
    consumption = parts[0].astype(complex)
    for exponent, part in enumerate(parts[1:], 1):
        consumption += part * magnitude[case.loads.bus] ** exponent
    for values in (voltage, generation, consumption):
        values[:, ~solved] = complex(np.nan, np.nan)
    return Solution(solved, voltage, generation, consumption)


def sum_by(group: Indices, values: NDArray[Any], groups: int) -> NDArray[Any]:
    """Add up the rows of `values` that belong to each group."""
    totals = np.zeros((groups, *values.shape[1:]), values.dtype)
    order = np.argsort(group, kind="stable")
    present, first = np.unique(group[order], return_index=True)
    if len(group):
        totals[present] = np.add.reduceat(values[order], first)
    return totals


def _base_limits(case: Case) -> Floats:
    """Units that cannot hold their own bus in the base solution mostly cannot near it either."""
    held, v_set = regulated_buses(case)
    lack = v_set - np.abs(base_solution(case).voltage[held, 0])
    return (np.sign(lack.round(6)) * _equations(case, True).regulated[held])[:, None]


def _regulating(case: Case) -> Flags:
    return case.generators.regulates | case.buses.is_slack[case.generators.bus]


def _load_parts(case: Case, demand: Complexes) -> list[Complexes]:
    """Split each load's demand into constant power, current and impedance, as the case does."""
    if not (case.loads.current.any() or case.loads.impedance.any()):
        return [demand]
    stored = stored_set_points(case).demand

    def scaled(part: Floats, total: Floats, wanted: Floats) -> Floats:
        return np.where(total == 0, part, wanted * (part / np.where(total == 0, 1.0, total)))

    current, impedance = (
        scaled(part.real, stored.real, demand.real) + 1j * scaled(part.imag, stored.imag, demand.imag)
        for part in (case.loads.current[:, None], case.loads.impedance[:, None])
    )
    return [demand - current - impedance, current, impedance]


def _reactive_dispatch(case: Case) -> tuple[Floats, Floats, Floats]:
    """The stored output of the regulating units, and their room below and above it as weights above zero."""
    units = case.generators
    stored = np.clip(units.power.imag, units.q_min, units.q_max) * _regulating(case)
    below, above = (
        np.minimum(np.abs([stored - units.q_min, units.q_max - stored]), 1e6) + 1e-12 * units.base_mva
    )
    return stored, below, above


def _unit_shares(case: Case, active: Floats, reactive: Floats) -> Complexes:
    """Divide the power that each unit's bus supplies among the units there.

    The slack's active power goes by rating. Reactive power starts from the stored dispatch and moves in
    proportion to the room that each unit has left, so that all reach their limits together.
    """
    units, regulating = case.generators, _regulating(case)

    def at_bus(values: Floats) -> Floats:
        return sum_by(units.bus, values * regulating, len(case.buses.number))[units.bus]

    def share(weight: Floats) -> Floats:
        return (regulating * weight / np.where(regulating, at_bus(weight), 1.0))[:, None]

    stored, room_below, room_above = _reactive_dispatch(case)
    change = reactive - at_bus(stored)[:, None]
    shares = np.where(change > 0, share(room_above), share(room_below))
    slack_share = share(units.base_mva) * case.buses.is_slack[units.bus, None]
    return slack_share * active + 1j * (stored[:, None] + shares * change)


def _in_remote_control(case: Case) -> Flags:
    """The units that regulate a bus that any unit regulates from elsewhere."""
    units, regulating = case.generators, _regulating(case)
    return regulating & np.isin(
        units.regulated_bus, units.regulated_bus[regulating & (units.regulated_bus != units.bus)]
    )


@lru_cache(maxsize=8)
def _pattern(case: Case) -> Pattern:
    """The grid's pattern, with a further branch from each unit in remote control to the bus it regulates."""
    units, branches, remote = case.generators, case.branches, _in_remote_control(case)
    if not remote.any():
        return grid_pattern(case, ())  # as the simulator asks for it, so that the cache serves both
    from_bus = np.concatenate([branches.from_bus, units.bus[remote]])
    to_bus = np.concatenate([branches.to_bus, units.regulated_bus[remote]])
    return grid_pattern(replace(case, branches=replace(branches, from_bus=from_bus, to_bus=to_bus)))


def _layout(case: Case, controls: int) -> Layout:
    buses, held, rows = len(case.buses.number), len(regulated_buses(case)[0]), RowCounter()
    return Layout(
        voltage=rows.take(2 * buses),
        fixed_demand=rows.take(2 * buses),
        current_demand=rows.take(2 * buses),
        impedance_demand=rows.take(2 * buses),
        supplied=rows.take(2 * buses),
        v_set=rows.take(held),
        at_limit=rows.take(held),
        solved=rows.take(),
        remote_change=rows.take(controls),
        correction=rows.take(2 * buses),
        jacobian=rows.take(4 * _pattern(case).slots),
        end=rows.used,
    )


@lru_cache(maxsize=8)
def _equations(case: Case, reactive_limits: bool) -> Equations:
    pattern, units, buses = _pattern(case), case.generators, len(case.buses.number)
    slots = np.concatenate([np.arange(buses), pattern.branch_slots[: len(case.branches.from_bus)].ravel()])
    admittance = np.concatenate([case.buses.shunt, case.branches.admittance.ravel()])
    used = np.unique(slots)
    diagonal = np.arange(buses, dtype=np.uint32)

    remote = _in_remote_control(case)
    local = _regulating(case) & ~remote
    held = units.bus[local]
    unlimited = case.buses.is_slack | (not reactive_limits)
    return Equations(
        row=np.concatenate([diagonal, pattern.later, pattern.pivot])[used],
        column=np.concatenate([diagonal, pattern.pivot, pattern.later])[used],
        slot=used.astype(np.uint32),
        admittance=sum_by(slots, admittance, pattern.slots)[used],
        is_slack=case.buses.is_slack.copy(),
        regulated=np.isin(diagonal, held),
        in_remote_control=np.isin(diagonal, units.bus[remote]),
        set_point=np.searchsorted(regulated_buses(case)[0], diagonal).astype(np.uint32),
        q_min=np.where(unlimited, -np.inf, sum_by(held, units.q_min[local], buses)),
        q_max=np.where(unlimited, np.inf, sum_by(held, units.q_max[local], buses)),
    )


@lru_cache(maxsize=8)
def _remote_controls(case: Case, reactive_limits: bool) -> RemoteControls:
    """Plants share a control as the units on a bus do, so that all reach their limits together."""
    units, remote = case.generators, np.flatnonzero(_in_remote_control(case))
    pairs = np.column_stack([units.regulated_bus[remote], units.bus[remote]])
    pairs, first_unit, plant_of = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    buses, first_plant, control_of = np.unique(pairs[:, 0], return_index=True, return_inverse=True)
    stored, *rooms = (
        sum_by(plant_of.ravel(), values[remote], len(pairs)) for values in _reactive_dispatch(case)
    )
    # A slack has no reactive limits, so that the control it is part of has none.
    unlimited = np.isin(buses, units.regulated_bus[case.buses.is_slack[units.bus]]) | (not reactive_limits)
    below, above = (sum_by(control_of, room, len(buses)) for room in rooms)
    return RemoteControls(
        bus=buses.astype(np.uint32),
        set_point=_equations(case, reactive_limits).set_point[buses],
        least_change=np.where(unlimited, -np.inf, -below),
        most_change=np.where(unlimited, np.inf, above),
        first_plant=np.append(first_plant, len(pairs)).astype(np.uint32),
        plant_bus=pairs[:, 1].astype(np.uint32),
        slot=_pattern(case).branch_slots[len(case.branches.from_bus) + first_unit, 0, 1].copy(),
        stored=stored,
        share_of_fall=rooms[0] / below[control_of],
        share_of_rise=rooms[1] / above[control_of],
    )
