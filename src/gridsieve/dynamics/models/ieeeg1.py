from gridsieve.dynamics.blocks import brief, integrator, lag, lead_lag, limit, ordered
from gridsieve.dynamics.declaration import (
    GOVERNOR,
    State,
    model,
    omit,
    param,
    place,
    remark,
    require,
    seconds,
    setpoint,
    steady_output,
)
from gridsieve.dynamics.signals import Signal


@model("IEEEG1", GOVERNOR)
class StagedSteamGovernor:
    """The IEEE type 1 governor of 1981: a servo of limited speed and travel, and four turbine stages.

    It drives one machine, through K1, K3, K5 and K7. A second, low-pressure machine at JBUS is not driven,
    because programs differ on the base of such a pair.
    """

    second_bus = param("JBUS", "")
    second_id = place("M", "circuit")
    gain = param("K", at_least=0)
    t_lag = seconds("T1")
    t_lead = seconds("T2")
    t_servo = seconds("T3")
    opening_rate = param("Uo", "pu/s")
    closing_rate = param("Uc", "pu/s")
    valve_max = param("PMAX")
    valve_min = param("PMIN")
    t_chest = seconds("T4")
    k_1 = param("K1")
    k_2 = param("K2")
    t_reheater = seconds("T5")
    k_3 = param("K3")
    k_4 = param("K4")
    t_third = seconds("T6")
    k_5 = param("K5")
    k_6 = param("K6")
    t_fourth = seconds("T7")
    k_7 = param("K7")
    k_8 = param("K8")
    p_ref = setpoint("p_ref")

    def p_mech(self, speed: Signal) -> Signal:
        total = self.k_1 + self.k_3 + self.k_5 + self.k_7
        omit(self.second_bus * self.second_bus > 0, "the drive of a second, low-pressure machine")
        require(total > 0, "K1, K3, K5 and K7 must add up to more than 0")
        remark(self.k_2 + self.k_4 + self.k_6 + self.k_8 > 0, "K2, K4, K6 and K8 have no machine to drive")

        valve = State("valve", steady_output() / total)
        demand = self.p_ref - self.gain * lead_lag("compensator", speed - 1, self.t_lead, self.t_lag)
        rates = ordered(self.closing_rate, self.opening_rate)
        rate = limit("valve_speed", (demand - valve) / brief(self.t_servo), rates)
        integrator(valve, rate, ordered(self.valve_min, self.valve_max))

        first = lag("steam_chest", valve, self.t_chest)
        second = lag("reheater", first, self.t_reheater)
        third = lag("third_stage", second, self.t_third)
        fourth = lag("fourth_stage", third, self.t_fourth)
        return self.k_1 * first + self.k_3 * second + self.k_5 * third + self.k_7 * fourth
