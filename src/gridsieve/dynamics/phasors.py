"""Voltages and currents of the network, as a model reads them."""

from gridsieve.dynamics.declaration import tracing
from gridsieve.dynamics.signals import Signal, Varies, maximum, sqrt

ANGLE_FILTER = 0.04
"""Seconds over which a bus's angle is filtered for its frequency, as is usual in PSS/E."""
_LEAST_VOLTAGE = 1e-6


def phasor(name: str, varies: Varies = Varies.IN_TIME) -> tuple[Signal, Signal]:
    return tracing().input(f"{name}_real", varies), tracing().input(f"{name}_imag", varies)


def magnitude(real: Signal, imag: Signal) -> Signal:
    """Never zero, so that it can divide."""
    return maximum(sqrt(real * real + imag * imag), _LEAST_VOLTAGE)
