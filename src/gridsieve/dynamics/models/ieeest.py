from gridsieve.dynamics.blocks import NEGLIGIBLE_TIME, lead_lag, limit, low_pass, ordered, washout
from gridsieve.dynamics.declaration import STABILISER, Place, model, param, place, require, seconds
from gridsieve.dynamics.signals import Signal, as_signal, where
from gridsieve.dynamics.stabilising import Stabiliser, cut_out


@model("IEEEST", STABILISER)
class IeeeStabiliser(Stabiliser):
    """A notch filter, two lead-lags and a washout. A voltage beyond VCL or VCU cuts the output."""

    input_code = param("ICS", "")
    remote_bus = place("IB", "first_input")
    a_1 = seconds("A1")
    a_2 = param("A2", "s^2", at_least=0)
    a_3 = seconds("A3")
    a_4 = param("A4", "s^2", at_least=0)
    a_5 = param("A5", "s")
    a_6 = param("A6", "s^2")
    t_1 = param("T1", "s")
    t_2 = seconds("T2")
    t_3 = param("T3", "s")
    t_4 = seconds("T4")
    t_5 = param("T5", "s")
    t_6 = param("T6", "s", above=NEGLIGIBLE_TIME)
    gain = param("KS")
    output_max = param("LSMAX")
    output_min = param("LSMIN")
    cut_out_above = param("VCU")
    cut_out_below = param("VCL")

    def inputs(self) -> list[tuple[Signal, Place]]:
        return [(self.input_code, self.remote_bus)]

    def shaped(self, signals: list[Signal], v_terminal: Signal) -> Signal:
        led = lead_lag("first_lead", self.filtered(*signals), self.t_1, self.t_2)
        led = lead_lag("second_lead", led, self.t_3, self.t_4)
        washed = washout("washout", led, self.gain * self.t_5, self.t_6)
        output = limit("output", washed, ordered(self.output_min, self.output_max))
        return cut_out(output, v_terminal, self.cut_out_below, self.cut_out_above)

    def filtered(self, signal: Signal) -> Signal:
        poles = _degree(self.a_1, self.a_2) + _degree(self.a_3, self.a_4)
        require(
            _degree(self.a_5, self.a_6) <= poles, "A5 and A6 give the filter more zeros than it has poles"
        )
        first = low_pass("first_filter", (signal, as_signal(0.0), as_signal(0.0)), self.a_1, self.a_2)
        value, slope, curvature = low_pass("second_filter", first, self.a_3, self.a_4)
        return value + self.a_5 * slope + self.a_6 * curvature


def _degree(linear: Signal, quadratic: Signal) -> Signal:
    return where(quadratic.equals(0), where(linear.equals(0), 0.0, 1.0), 2.0)
