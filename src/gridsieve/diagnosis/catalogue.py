"""The classes of event to tell apart, and random instances of each."""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np

from gridsieve.dynamics.events import Event, parse_events
from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Case, Floats, Indices
from gridsieve.grid.powerflow import base_solution

NORMAL = "normal"
KINDS = ("load", "gen", "fault", "bus-fault", "line-trip", "line-fault")
MOST_CLASSES = 600

FAULT_OHMS = (0.2, 20.0)
FAULT_RADIANS = (-math.pi / 4, math.pi / 2)  # of the impedance. Below 0 it is a resistance.
FAULT_SECONDS = (0.04, 0.17)
TRIP_SECONDS = (0.05, 0.4)
TEMPORARY_SHARE = 0.25
_USUAL_KV = 138.0  # also for ohms at a bus without a base voltage


@dataclass(frozen=True)
class EventClass:
    name: str
    """As `identify` says it."""
    forms: tuple[Event, ...] = ()
    """A line can be faulted at either end. Normal operation has no form."""
    buses: tuple[int, ...] = ()

    @property
    def is_fault(self) -> bool:
        return self.name.startswith("fault")

    def instance(
        self,
        case: Case,
        start: float,
        rng: np.random.Generator,
        *,
        duration: float | None = None,
        ohms: float | None = None,
    ) -> tuple[Event, ...]:
        """Draw what is not given. A trip lasts, or else is temporary."""
        if not self.forms:
            return ()
        event = replace(self.forms[rng.integers(len(self.forms))], start=start, duration=duration)
        if event.fault_bus is None:
            temporary = duration is None and rng.random() < TEMPORARY_SHARE
            return (replace(event, duration=rng.uniform(*TRIP_SECONDS)) if temporary else event,)
        kv, (least, most) = case.buses.base_kv[event.fault_bus] or _USUAL_KV, FAULT_OHMS
        # At a generator's terminals that least is far from bolted, so it stays the same in per unit.
        least *= min(kv / _USUAL_KV, 1) ** 2
        impedance = ohms or cmath.rect(
            math.exp(rng.uniform(*np.log([least, most]))), max(rng.uniform(*FAULT_RADIANS), 0)
        )
        duration = duration or rng.uniform(*FAULT_SECONDS)
        return (
            replace(event, duration=duration, fault_admittance=complex(kv**2 / case.base_mva / impedance)),
        )


@dataclass(frozen=True)
class Catalogue:
    """Which events there are. The defaults give the fault paper's 70 classes on ieee118."""

    kinds: tuple[str, ...] = ("load", "gen", "fault")
    loads: int = 31
    """How many of the buses with the most load can lose it."""
    units: int = 19
    """How many of the buses with the most generation can lose it, or be faulted."""

    def __post_init__(self) -> None:
        if not self.kinds or not set(self.kinds) <= set(KINDS):
            raise InputError(f"The kinds of event are {listed(KINDS)}, not {listed(self.kinds) or 'none'}.")
        if min(self.loads, self.units) < 0:
            raise InputError("The numbers of load and unit events cannot be negative.")

    def classes(self, case: Case) -> list[EventClass]:
        """Normal operation first."""
        base, number = base_solution(case), case.buses.number
        loads = _largest(case, case.loads.bus, base.consumption.real[:, 0], self.loads)
        units = _largest(case, case.generators.bus, base.generation.real[:, 0], self.units)
        wording: dict[str, list[tuple[str, tuple[int, ...]]]] = {
            "load": [(f"trip load {number[bus]}", (bus,)) for bus in loads],
            "gen": [(f"trip gen {number[bus]}", (bus,)) for bus in units],
            "fault": [(f"fault bus {number[bus]}", (bus,)) for bus in units],
            "bus-fault": [(f"fault bus {number[bus]}", (bus,)) for bus in real_buses(case).tolist()],
            "line-trip": [(f"trip line {line}", ends) for line, ends in _lines(case)],
            "line-fault": [(f"fault line {line}", ends) for line, ends in _lines(case)],
        }
        named = dict(entry for kind in KINDS if kind in self.kinds for entry in wording[kind])
        if not 1 <= len(named) < MOST_CLASSES:
            raise InputError(
                f"These kinds give {len(named):,} events on {case.name}, not 1 to {MOST_CLASSES - 1}."
            )
        classes = [EventClass(NORMAL)]
        for name, buses in named.items():
            texts = (
                [f"{name} near {number[bus]}" for bus in buses] if name.startswith("fault line") else [name]
            )
            classes.append(EventClass(name, parse_events(case, ";".join(texts), open_faults=True), buses))
        return classes


def real_buses(case: Case) -> Indices:
    """All but the star points of transformers."""
    return np.flatnonzero(~np.isin(case.buses.number, list(case.star_buses)))


def _largest(case: Case, bus: Indices, power: Floats, count: int) -> list[int]:
    at_bus = np.bincount(bus, power, len(case.buses.number)).round(6)
    return sorted(np.argsort(-at_bus, kind="stable")[: min(count, np.count_nonzero(at_bus > 0))].tolist())


def _lines(case: Case) -> list[tuple[str, tuple[int, ...]]]:
    """One circuit stands for each corridor, since PMUs at buses cannot tell parallel ones apart."""
    branches, number = case.branches, case.buses.number
    corridors: dict[frozenset[int], list[int]] = {}
    for branch, ends in enumerate(zip(branches.from_bus.tolist(), branches.to_bus.tolist(), strict=True)):
        corridors.setdefault(frozenset(ends), []).append(branch)
    lines: list[tuple[str, tuple[int, ...]]] = []
    for first, *parallel in corridors.values():
        a, b = int(branches.from_bus[first]), int(branches.to_bus[first])
        lines.append(
            (f"{number[a]}-{number[b]}" + (f" circuit {branches.circuit[first]}" if parallel else ""), (a, b))
        )
    return lines
