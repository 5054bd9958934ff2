"""What wind and solar plants share: a converter's link to the network, and the chain of its controls.

A converter is a current that follows the angle of its terminal voltage. Its controls act within a cycle, so
a plant's records are traced together and integrated as one device.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from gridsieve.dynamics.declaration import MACHINE, Equations, Model, State, tracing
from gridsieve.dynamics.phasors import ANGLE_FILTER, magnitude, phasor
from gridsieve.dynamics.signals import Signal, Varies, as_signal, initial, where

_FREQUENCY_FILTER = ANGLE_FILTER / 4  # damps the frequency meter critically


class Currents(NamedTuple):
    active: Signal
    reactive: Signal
    """Positive where it supplies reactive power."""


class References(NamedTuple):
    p: Signal
    q: Signal
    """A voltage, where the electrical control is set to hold one."""


class Converter(ABC):
    electrical_control: Any = None
    plant_control: Any = None

    @abstractmethod
    def currents(self, v_terminal: Signal, start: Currents) -> tuple[Currents, Currents]:
        """Return the currents injected, which begin at `start`, and the commands that keep them there."""

    @abstractmethod
    def follow(self, command: Currents) -> None:
        """Set the rates of the states that `currents` declared."""

    def connect(self) -> None:
        """Trace the whole plant. `speed` and `delta` are the frequency and angle that it measures."""
        equations = tracing()
        speed = State("speed", 1.0)
        v_real, v_imag = phasor("v")
        v = magnitude(v_real, v_imag)
        cos, sin = v_real / v, v_imag / v
        _measure_frequency(equations, speed, cos, sin)

        i_real, i_imag = phasor("i")
        start = Currents(initial(i_real * cos + i_imag * sin), initial(i_real * sin - i_imag * cos))
        injected, at_rest = self.currents(v, start)
        own_states = equations.states[1:]
        online = where(equations.input("outages") > 0, 0.0, 1.0)
        active, reactive = online * injected.active, online * injected.reactive
        terminal = {"v_terminal": v, "p_elec": v * active, "q_elec": v * reactive}
        equations.outputs.update(
            terminal,
            injected_real=active * cos + reactive * sin,
            injected_imag=active * sin - reactive * cos,
            **dict.fromkeys(("conductance", "susceptance", "inertia", "reactance"), as_signal(0.0)),
        )
        self.follow(self._command(terminal | {"frequency": speed}, at_rest))
        for state in own_states:
            state.single_stage = getattr(self.electrical_control, "unfiltered", None)

    def _command(self, signals: dict[str, Signal], at_rest: Currents) -> Currents:
        if self.electrical_control is None:
            return at_rest
        signals |= {"active_start": at_rest.active, "reactive_start": at_rest.reactive}
        signals["v_controlled"] = magnitude(*phasor("controlled"))
        references = _called(self.electrical_control.references_at_rest, signals)
        if self.plant_control is not None:
            signals |= _metered(tracing()) | {"p_start": references.p, "q_start": references.q}
            references = _called(self.plant_control.references, signals)
        signals |= {"p_reference": references.p, "q_reference": references.q}
        return _called(self.electrical_control.commands, signals)


def is_converter(model: Model) -> bool:
    return issubclass(model.declaration, Converter)


@cache
def plant_model(converter: Model, *controls: Model) -> Model:
    """A converter under its electrical control, and that under its plant control if there is one."""
    parts = (converter, *controls)
    members = {control.role.name.replace(" ", "_"): control.declaration() for control in controls}
    return Model(
        record="+".join(part.record for part in parts),
        role=MACHINE,
        declaration=type("Plant", (converter.declaration,), members),
        parameters=tuple(parameter for part in parts for parameter in part.parameters),
        setpoint=None,
    )


def _called(method: Callable[..., Any], signals: dict[str, Signal]) -> Any:
    return method(*(signals[name] for name in inspect.signature(method).parameters))


def _measure_frequency(equations: Equations, speed: State, cos: Signal, sin: Signal) -> None:
    tracked_cos, tracked_sin = equations.input("cos_delta"), equations.input("sin_delta")
    tracked_cos.at_rest, tracked_sin.at_rest = cos, sin
    equations.outputs["delta"] = Signal("arctan2", sin, cos)
    lead = sin * tracked_cos - cos * tracked_sin
    turn = equations.input("radians_per_second", Varies.BY_DEVICE)
    speed.rate = (lead / (turn * ANGLE_FILTER) - (speed - 1)) / _FREQUENCY_FILTER


def _metered(equations: Equations) -> dict[str, Signal]:
    """The voltage at the regulated bus, and the flow in the metered branch or else at the terminal."""
    v_real, v_imag = phasor("regulated")
    near, far = phasor("near"), phasor("far")
    own, mutual = (phasor(name, Varies.BY_DEVICE) for name in ("own", "mutual"))
    closed = where(equations.input("branch_outages") > 0, 0.0, 1.0)
    i_real = closed * (own[0] * near[0] - own[1] * near[1] + mutual[0] * far[0] - mutual[1] * far[1])
    i_imag = closed * (own[0] * near[1] + own[1] * near[0] + mutual[0] * far[1] + mutual[1] * far[0])
    has_branch = equations.input("has_branch", Varies.BY_DEVICE) > 0
    i_real = where(has_branch, i_real, equations.outputs["injected_real"])
    i_imag = where(has_branch, i_imag, equations.outputs["injected_imag"])
    v = magnitude(v_real, v_imag)
    return {
        "v_regulated": v,
        "p_branch": near[0] * i_real + near[1] * i_imag,
        "q_branch": near[1] * i_real - near[0] * i_imag,
        "i_in_phase": (i_real * v_real + i_imag * v_imag) / v,
        "i_lagging": (i_real * v_imag - i_imag * v_real) / v,
    }
