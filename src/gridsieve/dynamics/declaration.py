"""How a model is declared, and the equations that tracing it yields.

A model is a class with parameters in the order of its .dyr record and one method that wires blocks together.
The method's arguments name the machine's signals that it reads.
"""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from gridsieve.dynamics.signals import Constant, Signal, Value, Varies, as_signal

PORTS = (
    "delta",
    "speed",
    "efd",
    "p_mech",
    "p_elec",
    "q_elec",
    "v_terminal",
    "i_field",
    "v_stabiliser",
    "outages",
    "delta_before",
    "island",
    "injected_real",
    "injected_imag",
)
"""The rows that a machine shares with its controls and with the stepper, on the machine's base."""


@dataclass(frozen=True)
class Role:
    name: str
    method: str
    """For a synchronous machine's control, also the port that it drives."""
    setup: str | None = None
    """A method that runs before it."""


MACHINE = Role("machine", "windings")
STABILISER = Role("stabiliser", "v_stabiliser")
EXCITER = Role("exciter", "efd")
GOVERNOR = Role("governor", "p_mech")
ELECTRICAL_CONTROL = Role("electrical control", "commands", setup="references_at_rest")
PLANT_CONTROL = Role("plant control", "references")
ROLES = (MACHINE, STABILISER, EXCITER, GOVERNOR, ELECTRICAL_CONTROL, PLANT_CONTROL)
"""Each reads what those before it have written. The last two belong to converters."""


class Parameter(Signal):
    def __init__(self, name: str, unit: str, above: float | None, at_least: float | None) -> None:
        super().__init__("parameter", name=name, varies=Varies.BY_DEVICE)
        self.unit, self.above, self.at_least = unit, above, at_least


def param(
    name: str, unit: str = "pu", *, above: float | None = None, at_least: float | None = None
) -> Signal:
    """A field of the record, under its name on PSS/E's data sheet."""
    return Parameter(name, unit, above, at_least)


class Place(Parameter):
    def __init__(self, name: str, site: str) -> None:
        super().__init__(name, "id" if site == "circuit" else "bus", None, None)
        self.site = site


def place(name: str, site: str) -> Place:
    """A field that says where a control measures. `site` is one of `meters.SITES`, or `circuit`."""
    return Place(name, site)


def seconds(name: str) -> Signal:
    """A time constant that may be zero."""
    return param(name, "s", at_least=0)


def setpoint(name: str) -> Signal:
    """The reference, which starts at whatever value keeps the model at rest."""
    return Signal("setpoint", name=name, varies=Varies.IN_TIME)


@dataclass(frozen=True)
class Model:
    record: str
    role: Role
    declaration: type
    parameters: tuple[Parameter, ...]
    setpoint: Signal | None


MODELS: dict[str, Model] = {}
_Declaration = TypeVar("_Declaration", bound=type)


def model(record: str, role: Role) -> Callable[[_Declaration], _Declaration]:
    """Declare the decorated class as the model of a .dyr record."""

    def register(declaration: _Declaration) -> _Declaration:
        fields = (
            tuple(value for value in vars(owner).values() if isinstance(value, Parameter))
            for owner in declaration.__mro__
        )
        parameters = next(filter(None, fields), ())  # a variant that declares none keeps its parent's record
        members = inspect.getmembers(declaration, lambda value: isinstance(value, Signal))
        reference = next((signal for _, signal in members if signal.operation == "setpoint"), None)
        MODELS[record] = Model(record, role, declaration, parameters, reference)
        return declaration

    return register


class State(Signal):
    def __init__(self, name: str, at_rest: Value) -> None:
        super().__init__("state", name=name, varies=Varies.IN_TIME)
        self.at_rest = as_signal(at_rest)
        self.rate: Signal = Constant(0.0)
        self.limits: tuple[Signal, Signal] | None = None
        self.top_rate: Signal | None = None
        """In 1/s, for a state that a limiter or saturation can make faster than it is at rest."""
        self.single_stage: Signal | None = None
        """For a converter's state, the devices in which it acts on its own rate through the network.

        The one network solution of a step has not seen a correction, which halves the gain that such a loop
        may have. So these go without one.
        """
        tracing().states.append(self)


@dataclass
class Equations:
    """What one run of a model's method recorded."""

    inputs: dict[str, Signal] = field(default_factory=dict)
    """Leaves that come from outside: ports, and for a machine what it knows of the network."""
    outputs: dict[str, Signal] = field(default_factory=dict)
    states: list[State] = field(default_factory=list)
    requirements: list[tuple[Signal, str]] = field(default_factory=list)
    remarks: list[tuple[Signal, str]] = field(default_factory=list)
    omissions: list[tuple[Signal, str]] = field(default_factory=list)
    limits: list[tuple[str, Signal, Signal, Signal]] = field(default_factory=list)
    """Name, value, and the lower and upper limit as the record gives them."""

    def input(self, name: str, varies: Varies = Varies.IN_TIME) -> Signal:
        return self.inputs.setdefault(name, Signal("input", name=name, varies=varies))


_tracing: ContextVar[Equations] = ContextVar("tracing")


def tracing() -> Equations:
    return _tracing.get()


def require(condition: Signal, message: str) -> None:
    """Refuse a record whose parameters fail `condition`."""
    tracing().requirements.append((condition, message))


def remark(condition: Signal, message: str) -> None:
    """Tell the user how a record that meets `condition` was read."""
    tracing().remarks.append((condition, message))


def omit(condition: Signal, part: str) -> None:
    """Count `part` of a record that meets `condition` as unmodelled."""
    tracing().omissions.append((condition, part))


def steady_output() -> Signal:
    """What the machine needs from this control before any event."""
    return tracing().input("steady_output", Varies.BY_SCENARIO)


@cache
def trace(declared: Model) -> Equations:
    equations = Equations()
    token = _tracing.set(equations)
    try:
        instance: Any = declared.declaration()
        if declared.role is MACHINE:
            instance.connect()
        else:
            for name in filter(None, (declared.role.setup, declared.role.method)):
                method = getattr(instance, name)
                output = method(*map(equations.input, inspect.signature(method).parameters))
            equations.outputs[declared.role.method] = output
    finally:
        _tracing.reset(token)
    return equations
