"""Turn events into the stepper's timed actions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from gridsieve.dynamics.declaration import EXCITER
from gridsieve.dynamics.events import Event, Events
from gridsieve.dynamics.faults import fault_shunts
from gridsieve.dynamics.islands import island_actions, most_islands, unnamed_loss
from gridsieve.dynamics.layout import Actions
from gridsieve.dynamics.signals import Signal
from gridsieve.dynamics.system import System
from gridsieve.errors import InputError
from gridsieve.grid.case import Floats, Indices
from gridsieve.grid.names import unit_label

DEFAULT_UNTIL = 5.0
MOST_STEPS = 2_000_000
_SHORTEST_WINDOW, _LONGEST_WINDOW = 1.5, 2.5  # long enough to hold a peak of an inter-area swing


@dataclass(frozen=True)
class Schedule:
    """The actions of several contingencies, and for each of them when it starts and is judged."""

    actions: Actions
    first_action: Indices
    start: Floats
    deadline: Floats
    window: Floats
    split: tuple[str, ...]
    """Why the contingency is unstable whatever the operating point, or empty."""
    islands: int


def make_schedule(system: System, contingencies: Sequence[Events]) -> Schedule:
    settings = system.settings
    actions: list[tuple[float, int, float]] = []
    first_action = []
    for events in contingencies:
        first_action.append(len(actions))
        actions += sorted(_actions(system, events), key=lambda action: action[0])
        actions.append((math.inf, 0, 0.0))
    time, row, amount = map(np.array, zip(*actions, strict=True))

    last = np.array(
        [max((event.last_switching for event in events), default=0.0) for events in contingencies]
    )
    settled = last + 2 * _SHORTEST_WINDOW
    deadline = (
        np.maximum(DEFAULT_UNTIL, settled) if settings.until is None else np.full(len(last), settings.until)
    )
    if settings.early_stop and settings.criteria.growing_swings:
        deadline = np.maximum(deadline, settled)
    if (steps := deadline.max() / settings.step) > MOST_STEPS:
        raise InputError(
            f"A scenario takes at most {MOST_STEPS:,} steps, not {steps:,.0f}. "
            "Simulate a shorter time, or raise --step and --interval."
        )
    # Nothing moves before the first event, so a run that may stop early may also start late.
    start = np.minimum(time[first_action], deadline) * settings.early_stop
    window = np.clip((deadline - last) / 2, _SHORTEST_WINDOW, _LONGEST_WINDOW)
    split = tuple(
        unnamed_loss(system.case, events) if settings.criteria.splitting else "" for events in contingencies
    )
    islands = max(most_islands(system.case, events) for events in contingencies)
    return Schedule(
        Actions(time, row, amount), np.array(first_action), start, deadline, window, split, islands
    )


def _actions(system: System, events: Events) -> Iterator[tuple[float, int, float]]:
    for begin, end, row, amount in _spans(system, events):
        yield begin, row, amount
        yield end, row, -amount
    yield from island_actions(system, events)


def _spans(system: System, events: Events) -> Iterator[tuple[float, float, int, float]]:
    """From when until when each row is raised, and by how much."""
    rows = system.rows
    for event in events:
        changes = [(rows.load_outages + load, 1.0) for load in event.loads]
        changes += [(_outage_row(system, unit), 1.0) for unit in event.units]
        changes += [(_reference_row(system, event, unit), event.change) for unit in event.regulators]
        for row, amount in changes:
            yield event.start, event.end, row, amount
        for branch, (begin, end) in product(event.branches, event.branch_outages):
            yield begin, end, rows.branch_outages + branch, 1.0
    for begin, end, bus, admittance, _ in fault_shunts(system, events):
        yield begin, end, rows.faults_on, 1.0
        yield begin, end, rows.fault_admittance + 2 * bus, admittance.real
        yield begin, end, rows.fault_admittance + 2 * bus + 1, admittance.imag


def _outage_row(system: System, unit: int) -> int:
    if unit in system.netted:
        return (
            system.rows.load_outages + len(system.case.loads.bus) + int(np.searchsorted(system.netted, unit))
        )
    return system.port_rows("outages")[np.searchsorted(system.binding.units, unit)]


def _reference_row(system: System, event: Event, unit: int) -> int:
    for group, own_rows in system.own_rows.items():
        mine = own_rows[system.binding.units[group.machines] == unit]
        rows: list[Signal | None] = list(system.programs[group].rows)
        if group.model.role is EXCITER and group.model.setpoint in rows and len(mine):
            return mine[0] + rows.index(group.model.setpoint)
    raise InputError(
        f"Event {event.text!r}: {unit_label(system.case, unit)} has no exciter whose reference could step."
    )
