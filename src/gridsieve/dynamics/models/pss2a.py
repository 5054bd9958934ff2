from gridsieve.dynamics.blocks import NEGLIGIBLE_TIME, lag, lead_lag, limit, ordered, washout
from gridsieve.dynamics.declaration import STABILISER, Place, model, param, place, require, seconds
from gridsieve.dynamics.signals import Signal, where
from gridsieve.dynamics.stabilising import Stabiliser

_MOST_POLES = 8


@model("PSS2A", STABILISER)
class DualInputStabiliser(Stabiliser):
    """Two inputs, usually speed and power, joined by a ramp-tracking filter ahead of two lead-lags.

    A washout whose time constant is zero is bypassed.
    """

    first_code = param("ICS1", "")
    first_bus = place("REMBUS1", "first_input")
    second_code = param("ICS2", "")
    second_bus = place("REMBUS2", "second_input")
    poles = param("M", "", at_least=0)
    repeats = param("N", "", at_least=0)
    t_w1 = seconds("Tw1")
    t_w2 = seconds("Tw2")
    t_6 = seconds("T6")
    t_w3 = seconds("Tw3")
    t_w4 = seconds("Tw4")
    t_7 = seconds("T7")
    k_2 = param("Ks2")
    k_3 = param("Ks3")
    t_8 = seconds("T8")
    t_9 = seconds("T9")
    gain = param("Ks1")
    t_1 = seconds("T1")
    t_2 = seconds("T2")
    t_3 = seconds("T3")
    t_4 = seconds("T4")
    output_max = param("VSTMAX")
    output_min = param("VSTMIN")

    def inputs(self) -> list[tuple[Signal, Place]]:
        return [(self.first_code, self.first_bus), (self.second_code, self.second_bus)]

    def shaped(self, signals: list[Signal], v_terminal: Signal) -> Signal:
        first = lag("first_sensor", _washed(signals[0], self.t_w1, self.t_w2), self.t_6)
        second = self.k_2 * lag("second_sensor", _washed(signals[1], self.t_w3, self.t_w4), self.t_7)
        signal = self.ramp_tracked(first + self.k_3 * second) - second
        led = lead_lag("first_lead", self.gain * signal, self.t_1, self.t_2)
        led = lead_lag("second_lead", led, self.t_3, self.t_4)
        return limit("output", led, ordered(self.output_min, self.output_max))

    def ramp_tracked(self, signal: Signal) -> Signal:
        """((1 + sT8) / (1 + sT9)**M)**N, as a chain whose spare stages are bypassed."""
        poles = self.poles * self.repeats
        require(poles <= _MOST_POLES, f"M times N must be at most {_MOST_POLES}")
        for stage in range(_MOST_POLES):
            t_lead, t_lag = where(self.repeats > stage, self.t_8, 0.0), where(poles > stage, self.t_9, 0.0)
            signal = lead_lag("ramp_filter", signal, t_lead, t_lag)
        return signal


def _washed(signal: Signal, *times: Signal) -> Signal:
    for t in times:
        signal = where(t < NEGLIGIBLE_TIME, signal, washout("washout", signal, t, t))
    return signal
