"""What the stepper is told about a system: where things are in the workspace, and what never changes."""

from typing import NamedTuple

from gridsieve.dynamics.declaration import PORTS
from gridsieve.grid.case import Complexes, Floats, Indices

PORT_COUNT = len(PORTS)
DELTA, SPEED, OUTAGES, DELTA_BEFORE = map(PORTS.index, ("delta", "speed", "outages", "delta_before"))
ISLAND, INJECTED = map(PORTS.index, ("island", "injected_real"))


class Layout(NamedTuple):
    """First rows in the workspace. Those before `exchanged` come from and return to the caller's table."""

    step: int
    time: int
    next_action: int
    deadline: int
    window: int
    window_end: int
    outcome: int
    outcome_time: int
    ports: int
    load_admittance: int
    terminal: int
    """Each converter's voltage at the last step."""
    load_voltage: int
    """Squared magnitude before any event."""
    exchanged: int

    finished: int
    refined_until: int
    faults_on: int
    diverged: int
    time_unsettled: int
    near_limit: int
    """Whether a load was near the voltage limit at the last step."""
    swing_peak: int
    swing_reference: int
    angle_peak: int
    angle_reference: int
    running_on: int
    branch_outages: int
    load_outages: int
    fault_admittance: int
    time_low: int
    depth: int
    """Of each load's squared voltage under the limit, at the last step."""
    load_current: int
    converter_current: int
    terminal_slope: int
    machine_currents: int
    """What forward substitution has carried to the iterated buses."""
    voltage: int
    matrix: int
    end: int


class Network(NamedTuple):
    shunt: Complexes
    branch_admittance: Complexes
    machine_bus: Indices
    machine_admittance: Complexes
    machine_inertia: Floats
    """On the system base."""
    machine_rating: Floats
    synchronous: Indices
    converters: Indices
    """Both are positions among the machines."""
    converter_tolerance: float
    shortest_slope_step: float
    load_bus: Indices
    watched_loads: Indices
    current_share: complex
    power_share: complex
    """Of each load's P as the real part, and of its Q as the imaginary part."""


class Calls(NamedTuple):
    """The model kernels of each phase, as rows for `call_all`."""

    predict: Indices
    inject: Indices
    follow: Indices
    measure: Indices
    advance: Indices
    correct: Indices


class Limits(NamedTuple):
    """The criteria in radians, per unit and seconds."""

    angle: float
    squared_voltage: float
    voltage_time: float
    speed: float
    growing_swings: bool
    early_stop: bool
    islands: int
    """The most that there are at any time."""


class Steps(NamedTuple):
    """In seconds."""

    usual: float
    faulted: float
    """While a fault is on. If it is shorter, some machine is stiff but for the network that it feeds."""


class Actions(NamedTuple):
    """At `time`, add `amount` to `row`. A contingency's actions are in order, and end at infinity."""

    time: Floats
    row: Indices
    amount: Floats


class Recorder(NamedTuple):
    rows: Indices
    interval: float
    values: Floats
    """[scenario, time, row]"""
