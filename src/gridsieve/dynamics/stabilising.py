"""The inputs and the cut-out that stabilisers share."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, reduce

from gridsieve.dynamics.blocks import UNLIMITED, washout
from gridsieve.dynamics.declaration import Model, Place, State, require, tracing
from gridsieve.dynamics.phasors import ANGLE_FILTER, magnitude, phasor
from gridsieve.dynamics.signals import Signal, Value, Varies, initial, maximum, where

_NONE, _SPEED, _FREQUENCY, _POWER, _ACCELERATING_POWER, _VOLTAGE, _VOLTAGE_RATE = _CODES = range(7)
_DIFFERENTIATING_TIME = 0.01
_LEAST_SQUARE = 1e-4


class Stabiliser(ABC):
    """A stabiliser whose record chooses its inputs by PSS/E's codes."""

    reads_buses = False
    """Only the variant that `bus_reading` gives does, so that the others do not pay for it."""

    @abstractmethod
    def inputs(self) -> list[tuple[Signal, Place]]:
        """The code and the remote bus of each."""

    @abstractmethod
    def shaped(self, signals: list[Signal], v_terminal: Signal) -> Signal:
        """The output, from the change of each input since the start."""

    def v_stabiliser(self, speed: Signal, p_elec: Signal, p_mech: Signal, v_terminal: Signal) -> Signal:
        signals = []
        for code, bus in self.inputs():
            require(
                reduce(operator.or_, map(code.equals, _CODES)),
                f"{code.name} must be 1 (speed), 2 (bus frequency), 3 (electrical power), "
                "4 (accelerating power), 5 (voltage), 6 (its rate) or 0 (none)",
            )
            voltage, frequency = _at_bus(bus, code) if self.reads_buses else (v_terminal, 0.0)
            rated, accelerating = _switch(code, _VOLTAGE_RATE), _switch(code, _ACCELERATING_POWER)
            signal = (
                _switch(code, _SPEED) * speed
                + frequency
                + (_switch(code, _POWER) - accelerating) * p_elec
                + accelerating * p_mech
                + _switch(code, _VOLTAGE) * voltage
                + washout("voltage_rate", voltage, rated, rated * _DIFFERENTIATING_TIME)
            )
            signals.append(signal - initial(signal))
        return self.shaped(signals, v_terminal)


def reads_a_bus(model: Model, values: Mapping[Signal, float]) -> bool:
    """Whether a record with these values needs more than its own machine can tell."""
    return issubclass(model.declaration, Stabiliser) and any(
        values[code] == _FREQUENCY or (values[code] in (_VOLTAGE, _VOLTAGE_RATE) and values[bus] != 0)
        for code, bus in model.declaration().inputs()
    )


@cache
def bus_reading(model: Model) -> Model:
    return replace(model, declaration=type("BusReading", (model.declaration,), {"reads_buses": True}))


def cut_out(output: Signal, voltage: Signal, below: Signal, above: Signal) -> Signal:
    """Zero while `voltage` is beyond a threshold. A threshold of zero is switched off."""
    lowest, highest = where(below.equals(0), -UNLIMITED, below), where(above.equals(0), UNLIMITED, above)
    return where((voltage < lowest) | (voltage > highest), 0.0, output)


def _switch(code: Signal, number: int) -> Signal:
    return where(code.equals(number), 1.0, 0.0)


def _at_bus(bus: Place, code: Signal) -> tuple[Signal, Value]:
    """The voltage, and if `code` asks for it the frequency's deviation in per unit.

    That is how fast a lag of the voltage's direction turns: s / (1 + sT) of its angle, with no wrapping.
    """
    real, imag = phasor(bus.site)
    voltage, speed = magnitude(real, imag), _switch(code, _FREQUENCY) / ANGLE_FILTER
    bus_cos, bus_sin = real / voltage, imag / voltage
    cos, sin = State("lagging_cos", bus_cos), State("lagging_sin", bus_sin)
    cos.rate, sin.rate = (bus_cos - cos) * speed, (bus_sin - sin) * speed
    turning = (cos * sin.rate - sin * cos.rate) / maximum(cos * cos + sin * sin, _LEAST_SQUARE)
    return voltage, turning / tracing().input("radians_per_second", Varies.BY_DEVICE)
