from gridsieve.dynamics.blocks import NEGLIGIBLE_TIME, lag, lead_lag, limit, ordered
from gridsieve.dynamics.declaration import STABILISER, Place, model, param, place, seconds
from gridsieve.dynamics.signals import Signal, initial, where
from gridsieve.dynamics.stabilising import Stabiliser, cut_out


@model("ST2CUT", STABILISER)
class SummingStabiliser(Stabiliser):
    """The sum of two inputs, a washout and three lead-lags. T3 = 0 turns the washout into a lag.

    The output is cut while the voltage has moved from its start by more than VCL (negative) or VCU.
    """

    first_code = param("ICS1", "")
    first_bus = place("IB1", "first_input")
    second_code = param("ICS2", "")
    second_bus = place("IB2", "second_input")
    k_1 = param("K1")
    k_2 = param("K2")
    t_1 = seconds("T1")
    t_2 = seconds("T2")
    t_3 = seconds("T3")
    t_4 = param("T4", "s", above=NEGLIGIBLE_TIME)
    t_5 = seconds("T5")
    t_6 = seconds("T6")
    t_7 = seconds("T7")
    t_8 = seconds("T8")
    t_9 = seconds("T9")
    t_10 = seconds("T10")
    output_max = param("LSMAX")
    output_min = param("LSMIN")
    cut_out_above = param("VCU")
    cut_out_below = param("VCL")

    def inputs(self) -> list[tuple[Signal, Place]]:
        return [(self.first_code, self.first_bus), (self.second_code, self.second_bus)]

    def shaped(self, signals: list[Signal], v_terminal: Signal) -> Signal:
        first = lag("first_sensor", signals[0], self.t_1)
        second = lag("second_sensor", signals[1], self.t_2)
        signal = self.k_1 * first + self.k_2 * second
        slow = lag("washout", signal, self.t_4)
        signal = where(self.t_3 > 0, self.t_3 / self.t_4 * (signal - slow), slow)
        for t_lead, t_lag in ((self.t_5, self.t_6), (self.t_7, self.t_8), (self.t_9, self.t_10)):
            signal = lead_lag("lead", signal, t_lead, t_lag)
        output = limit("output", signal, ordered(self.output_min, self.output_max))
        return cut_out(output, v_terminal - initial(v_terminal), self.cut_out_below, self.cut_out_above)
