"""Say what is modelled in a case, and where the model departs from the files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

import numpy as np

from gridsieve.dynamics.binding import Group
from gridsieve.dynamics.declaration import MODELS, trace
from gridsieve.dynamics.outages import without
from gridsieve.dynamics.own_models import is_built_in
from gridsieve.dynamics.settings import Settings, SimulationOptions
from gridsieve.dynamics.signals import evaluate
from gridsieve.dynamics.system import System, prepare
from gridsieve.errors import listed
from gridsieve.grid.case import Case, Flags
from gridsieve.grid.loading import load_case
from gridsieve.grid.names import unit_label
from gridsieve.grid.powerflow import base_solution

_SOLVED_AS_STORED = 1e-3
_AT_REST = 1e-6
RESTLESS = "does not start at rest"


@dataclass(frozen=True)
class CaseCheck:
    case: str
    buses: int
    branches: int
    loads: int
    machines: int
    """Units in service."""
    load_mw: float
    generation_mw: float
    max_voltage_change: float
    """The most by which the power flow moves a voltage from the file's, in per unit, before `out` applies."""
    models: dict[str, int] = field(default_factory=dict)
    unmodelled: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check(
    case: Case | str | Path, *, dyr: str | Path | None = None, **options: Unpack[SimulationOptions]
) -> CaseCheck:
    """Read, solve and initialise a case. One without dynamic data is checked as far as its power flow."""
    settings = Settings(**options)
    whole = load_case(case, dyr)
    change = float(np.abs(np.abs(base_solution(whole).voltage[:, 0]) - np.abs(whole.buses.voltage)).max())
    case = without(whole, settings.out)
    solution, units = base_solution(case), range(len(case.generators.bus))
    models: dict[str, int] = {}
    if case.records:
        system = prepare(case, settings)
        models = dict(system.binding.models)
        unmodelled, notes = list(system.binding.unmodelled), notes_on(system)
    else:
        unmodelled = [f"{unit_label(case, unit)} has no record" for unit in units]
        notes = [*case.notes, "The case has no dynamic data. Give a file with --dyr to simulate it."]
    if change > _SOLVED_AS_STORED:
        notes.append("The file's voltages are not a solution. Simulations start from the solved power flow.")
    return CaseCheck(
        case=case.name,
        buses=len(case.buses.number),
        branches=len(case.branches.from_bus),
        loads=len(case.loads.bus),
        machines=len(units),
        load_mw=float(solution.consumption.real.sum() * case.base_mva),
        generation_mw=float(solution.generation.real.sum() * case.base_mva),
        max_voltage_change=change,
        models=models,
        unmodelled=unmodelled,
        notes=notes,
    )


def notes_on(system: System) -> list[str]:
    case, units = system.case, system.binding.units
    notes = [*case.notes, *system.binding.notes]

    def note(statement: str, machines: np.ndarray) -> None:
        if len(machines):
            notes.append(f"{statement}: {', '.join(unit_label(case, unit) for unit in units[machines])}.")

    source = case.generators.source_impedance.imag[units]
    differs = (
        (source > 0)
        & ~system.is_converter
        & ~np.isclose(system.machine_values("reactance"), source, rtol=0.01, atol=1e-4)
    )
    note("X''d differs from ZSORCE, and X''d is used", np.flatnonzero(differs))
    for group, known in system.base.known.items():
        for condition, message in trace(group.model).remarks:
            met = np.broadcast_to(evaluate(condition, known), (len(group.machines), 1))
            note(f"In {group.model.record}, {message}", group.machines[met[:, 0]])
        for name, *signals in trace(group.model).limits:
            value, low, high = (evaluate(signal, known) for signal in signals)
            beyond = np.broadcast_to((value < low - 1e-4) | (value > high + 1e-4), (len(group.machines), 1))
            what = f"The {name.replace('_', ' ')} of {group.model.record}"
            note(
                f"{what} starts beyond a limit, which is moved out to that start",
                group.machines[beyond[:, 0]],
            )
        note(f"{group.model.record} {RESTLESS}", group.machines[_restless(system, group)])
    if own := [record for record in system.binding.models if not is_built_in(MODELS[record])]:
        notes.append(f"These models are the user's own: {listed(own)}.")
    if system.divisions.faulted > 1:
        usual, faulted = (f"{1000 * step:.3g} ms" for step in system.steps)
        notes.append(f"For the fastest machine the step is {usual}, and {faulted} during a fault.")
    return notes


def _restless(system: System, group: Group) -> Flags:
    equations, known, port = trace(group.model), system.base.known[group], group.model.role.method
    errors = [evaluate(state.rate, known) for state in equations.states]
    if port in system.base.ports:
        errors.append(evaluate(equations.outputs[port], known) - system.base.ports[port][group.machines])
    shape = (len(group.machines), 1)
    return ~np.all([np.broadcast_to(np.abs(error) < _AT_REST, shape)[:, 0] for error in errors], axis=0)
