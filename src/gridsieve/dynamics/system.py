"""A case made ready for the stepper: its devices laid out in rows, with their coefficients and kernels."""

import math
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from gridsieve.dynamics.binding import Group, bind
from gridsieve.dynamics.codegen import STEP_ROW, Program, program
from gridsieve.dynamics.converter import is_converter
from gridsieve.dynamics.declaration import MACHINE, MODELS, PORTS, Model, trace
from gridsieve.dynamics.equilibrium import Equilibrium, equilibrium
from gridsieve.dynamics.kernels import call_row
from gridsieve.dynamics.layout import PORT_COUNT, Calls, Layout, Network, Steps
from gridsieve.dynamics.meters import SITES
from gridsieve.dynamics.outages import without
from gridsieve.dynamics.pace import divisions, substeps
from gridsieve.dynamics.settings import Settings
from gridsieve.dynamics.signals import evaluate
from gridsieve.errors import GridsieveError, InputError
from gridsieve.grid.case import Case, Complexes, Floats, Indices
from gridsieve.grid.powerflow import Solution, base_solution
from gridsieve.grid.sparse import Pattern, grid_pattern
from gridsieve.grid.workspace import RowCounter, write_complex
from gridsieve.jobs.packing import digest_of

_FEWEST_TO_SPECIALISE = 8  # fewer devices do not repay the compiling of a kernel of their own
# Times the squared step, the error allowed in a converter's current: 0.0001 pu at the usual step.
_CONVERTER_TOLERANCE = 1.5


class System:
    def __init__(self, case: Case, settings: Settings) -> None:
        self.case, self.settings = case, settings
        self.binding = bind(case, settings.allow_unmodelled)
        self.netted = np.setdiff1d(np.arange(len(case.generators.bus)), self.binding.units)
        """Units without a machine. They follow the case's loads in the stepper's list of loads."""
        self.rating = case.generators.base_mva[self.binding.units] / case.base_mva
        self.is_converter = np.zeros(len(self.binding.units), bool)
        for group in self.binding.groups:
            self.is_converter[group.machines] |= is_converter(group.model)
        self.base = self._equilibrium(base_solution(case))
        machines = {group: known for group, known in self.base.known.items() if group.model.role is MACHINE}
        self.divisions = divisions(case, self.binding.units, machines, settings.step)
        self.steps = Steps(*(settings.step / parts for parts in self.divisions))
        self.substeps = {
            group: substeps(group, known, self.steps.usual)
            for group, known in self.base.known.items()
            if group not in machines
        }
        self.programs = {group: self._program(group) for group in self.binding.groups}
        self.own_rows: dict[Group, Indices] = {}
        self.network = self._network()
        self.pattern = self._pattern()
        self.rows = self._layout()
        self._arrays = {
            group: (self._coefficients(group, generated), self._links(group))
            for group, generated in self.programs.items()
        }
        self.calls = Calls(*map(self._calls, Calls._fields))

    def __reduce__(self) -> tuple[Any, ...]:
        """Kernels are reached by address, so another process builds the system anew."""
        return _rebuilt, (self.case, self.settings, self._equations)

    @property
    def _equations(self) -> str:
        sources = sorted(generated.source for generated in self.programs.values())
        return digest_of("".join(sources).encode())

    def port_rows(self, port: str) -> Indices:
        return self.rows.ports + PORT_COUNT * np.arange(len(self.binding.units)) + PORTS.index(port)

    def machine_values(self, name: str) -> Floats:
        """A machine output that depends on parameters alone, on each machine's own base."""
        values = np.empty((len(self.binding.units), 1))
        for group, known in self.base.known.items():
            if group.model.role is MACHINE:
                values[group.machines] = evaluate(trace(group.model).outputs[name], known)
        return values[:, 0]

    def initial_table(self, solution: Solution) -> Floats:
        """The exchanged rows, at rest at each solved point."""
        start = self._equilibrium(solution)
        table = np.zeros((self.rows.exchanged, len(solution.solved)))
        for port, values in start.ports.items():
            table[self.port_rows(port)] = values
        for group, known in start.known.items():
            for offset, signal in enumerate(self.programs[group].rows):
                table[self.own_rows[group] + offset] = evaluate(signal, known)
        network = self.network
        table[self.port_rows("island")] = self.case.buses.island[network.machine_bus, None]
        write_complex(table, self.rows.terminal, solution.voltage[network.machine_bus[network.converters]])
        write_complex(table, self.rows.load_admittance, self.load_admittance(solution))
        table[self.rows.load_voltage : self.rows.exchanged] = np.abs(solution.voltage[network.load_bus]) ** 2
        return table

    def load_admittance(self, solution: Solution) -> Complexes:
        drawn = np.concatenate([solution.consumption, -solution.generation[self.netted]])
        return np.conj(drawn) / np.abs(solution.voltage[self.network.load_bus]) ** 2

    def _equilibrium(self, solution: Solution) -> Equilibrium:
        """The steady state, with what controls measure away from their terminals."""
        with np.errstate(all="ignore"):  # a device with no steady state is refused by name later
            start = equilibrium(self.case, self.binding, solution)
        for group, known in start.known.items():
            if group.meters is not None:
                metered: dict[str, Any] = {"branch_outages": 0.0}
                for site, voltage in zip(SITES, solution.voltage[group.meters.buses.T], strict=True):
                    metered |= {f"{site}_real": voltage.real, f"{site}_imag": voltage.imag}
                inputs = trace(group.model).inputs
                known |= {inputs[name]: value for name, value in metered.items() if name in inputs}
        return start

    def _pattern(self) -> Pattern:
        network = self.network
        iterated = network.machine_bus[network.converters].tolist()
        if network.current_share or network.power_share:
            iterated += network.load_bus.tolist()
        pattern, mutual = grid_pattern(self.case, tuple(iterated)), network.branch_admittance
        shifts_phase = (mutual[:, 0, 1] != mutual[:, 1, 0]).any()
        return pattern if shifts_phase else pattern.symmetric()

    def _layout(self) -> Layout:
        case, counter = self.case, RowCounter()
        buses, loads = len(case.buses.number), len(case.loads.bus) + len(self.netted)
        converters = int(self.is_converter.sum())
        sizes = {
            "ports": PORT_COUNT * len(self.binding.units),
            "branch_outages": len(case.branches.from_bus),
            "machine_currents": 2 * (buses - self.pattern.first_iterated),
            "matrix": 2 * self.pattern.slots,
            **dict.fromkeys(("exchanged", "end"), 0),
            **dict.fromkeys(("load_voltage", "load_outages", "time_low", "depth"), loads),
            **dict.fromkeys(("load_admittance", "load_current"), 2 * loads),
            **dict.fromkeys(("fault_admittance", "voltage"), 2 * buses),
            **dict.fromkeys(("terminal", "terminal_slope", "converter_current"), 2 * converters),
        }
        first = {}
        for name in Layout._fields:
            first[name] = counter.take(sizes.get(name, 1))
            for group in self.binding.groups if name == "ports" else ():
                width, devices = len(self.programs[group].rows), len(group.machines)
                self.own_rows[group] = counter.take(width * devices) + width * np.arange(devices)
        assert first["step"] == STEP_ROW
        return Layout(**first)

    def _network(self) -> Network:
        case = self.case
        machine_bus = case.generators.bus[self.binding.units]
        admittance: Any = self.machine_values("conductance") + 1j * self.machine_values("susceptance")
        inertia = self.machine_values("inertia") * self.rating
        _, current_share, power_share = self.settings.load_shares()
        load_bus = np.concatenate([case.loads.bus, case.generators.bus[self.netted]])
        return Network(
            shunt=case.buses.shunt.copy(),
            branch_admittance=case.branches.admittance.copy(),
            machine_bus=machine_bus,
            machine_admittance=admittance * self.rating,
            machine_inertia=np.where(inertia > 0, inertia, 1e12),  # an infinite bus holds the frequency
            machine_rating=self.rating,
            synchronous=np.flatnonzero(~self.is_converter),
            converters=np.flatnonzero(self.is_converter),
            converter_tolerance=_CONVERTER_TOLERANCE * self.settings.step**2,
            shortest_slope_step=self.settings.step / 100,
            load_bus=load_bus,
            watched_loads=np.flatnonzero(base_solution(case).consumption[:, 0] != 0),
            current_share=current_share,
            power_share=power_share,
        )

    def _program(self, group: Group) -> Program:
        general = program(group.model)
        if len(group.machines) < _FEWEST_TO_SPECIALISE:
            return general
        columns = zip(general.coefficients, self._coefficients(group, general).T, strict=True)
        facts = [
            (signal, value) for signal, column in columns for value in (0.0, 1.0) if (column == value).all()
        ]
        return program(group.model, frozenset(facts))

    def _coefficients(self, group: Group, generated: Program) -> Floats:
        known = dict(group.by_device)
        extras = {
            "radians_per_second": 2 * math.pi * self.case.frequency,
            "rating": self.rating[group.machines, None],
            "substeps": self.substeps.get(group, np.ones(1))[:, None],
        }
        known |= {
            signal: extras[name] for name, signal in generated.equations.inputs.items() if name in extras
        }
        values = np.empty((len(group.machines), len(generated.coefficients)))
        for column, signal in enumerate(generated.coefficients):
            values[:, column : column + 1] = evaluate(signal, known)
        return values

    def _links(self, group: Group) -> Indices:
        ports = self.rows.ports + PORT_COUNT * group.machines
        bus = self.rows.voltage + 2 * self.network.machine_bus[group.machines]
        links = [self.own_rows[group], ports, bus]
        if group.meters is not None:
            branch = np.maximum(group.meters.branch, 0)
            links += [self.rows.voltage + 2 * group.meters.buses, self.rows.branch_outages + branch]
        return np.column_stack(links)

    def _calls(self, phase: str) -> Indices:
        rows = [
            call_row(self.programs[group], phase, *arrays)
            for group, arrays in self._arrays.items()
            if phase in self.programs[group].kernels
        ]
        return np.array(rows, np.int64).reshape(-1, 4)


def prepare(case: Case, settings: Settings) -> System:
    """The system's own `case` is without what `settings.out` names, so positions in it may differ."""
    return _prepared(without(case, settings.out), settings, tuple(MODELS.values()))


def _rebuilt(case: Case, settings: Settings, equations: str) -> System:
    with suppress(InputError):
        if (system := prepare(case, settings))._equations == equations:
            return system
    raise GridsieveError(
        "A worker has other models than this command. Start each with --preload for your own."
    )


@lru_cache(maxsize=4)
def _prepared(case: Case, settings: Settings, models: tuple[Model, ...]) -> System:
    """`models` keeps a system from outliving a model that a user declares again."""
    return System(case, settings)
