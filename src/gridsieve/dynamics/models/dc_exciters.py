from functools import cached_property

from gridsieve.dynamics.blocks import (
    UNLIMITED,
    Limits,
    brief,
    integrator,
    lag,
    lag_gain,
    lead_lag,
    ordered,
    scaled,
)
from gridsieve.dynamics.declaration import EXCITER, State, model, param, seconds, steady_output, tracing
from gridsieve.dynamics.excitation import Exciter
from gridsieve.dynamics.signals import Signal, initial, maximum, where


class DcExciter(Exciter):
    """A regulator that drives a saturating DC machine, with rate feedback."""

    gain: Signal
    t_regulator: Signal
    vr_max: Signal
    vr_min: Signal
    k_exciter: Signal
    t_exciter: Signal

    def efd(self, v_terminal: Signal, v_stabiliser: Signal) -> Signal:
        efd = State("field_voltage", steady_output())
        saturation = self.saturation().current(efd)
        # PSS/E reads KE = 0 as a rheostat trimmed so that the regulator starts at a tenth of its ceiling.
        trimmed = initial((0.1 * self.rated_limits[1] - saturation) / efd)
        k_exciter = where(self.k_exciter.equals(0), trimmed, self.k_exciter)
        error = self.voltage_error(v_terminal) + v_stabiliser
        regulator = self.regulator(error, efd, self.regulator_limits(v_terminal))
        self.drive(efd, (regulator - k_exciter * efd - saturation) / brief(self.t_exciter))
        return efd

    def regulator_limits(self, v_terminal: Signal) -> Limits:
        return self.rated_limits

    @cached_property
    def rated_limits(self) -> Limits:
        """PSS/E reads VRMAX = 0 as a ceiling that just reaches E2."""
        ceiling = (self.s_2 + maximum(self.k_exciter, 0.0)) * self.e_2
        automatic, (low, high) = self.vr_max.equals(0), ordered(self.vr_min, self.vr_max)
        return where(automatic, -ceiling, low), where(automatic, ceiling, high)

    def regulator(self, error: Signal, efd: Signal, limits: Limits) -> Signal:
        return self.amplified(error - self.rate_feedback(efd), limits)

    def amplified(self, error: Signal, limits: Limits) -> Signal:
        return lag("regulator", self.gain * error, self.t_regulator, limits)

    def drive(self, efd: State, rate: Signal) -> None:
        efd.rate = rate


@model("IEEET1", EXCITER)
class Type1Exciter(DcExciter):
    """The IEEE type 1 excitation system of 1968: a regulator, a DC exciter and rate feedback.

    KE = 0 is set so that the regulator starts at a tenth of VRMAX, and VRMAX = 0 so that the ceiling is E2.
    The other DC exciters read them alike.
    """

    t_sensor = seconds("TR")
    gain = param("KA", above=0)
    t_regulator = seconds("TA")
    vr_max = param("VRMAX")
    vr_min = param("VRMIN")
    k_exciter = param("KE")
    t_exciter = seconds("TE")
    k_feedback = param("KF")
    t_feedback = seconds("TF")
    unused_switch = param("SWITCH", "")
    e_1 = param("E1", at_least=0)
    s_1 = param("SE(E1)", at_least=0)
    e_2 = param("E2", at_least=0)
    s_2 = param("SE(E2)", at_least=0)


@model("IEEET2", EXCITER)
class Type2Exciter(DcExciter):
    """The type 2 system of 1968, whose rate feedback comes from the regulator, through a second lag."""

    t_sensor = seconds("TR")
    gain = param("KA", above=0)
    t_regulator = seconds("TA")
    vr_max = param("VRMAX")
    vr_min = param("VRMIN")
    k_exciter = param("KE")
    t_exciter = seconds("TE")
    k_feedback = param("KF")
    t_feedback = seconds("TF1")
    t_feedback_filter = seconds("TF2")
    e_1 = param("E1", at_least=0)
    s_1 = param("SE(E1)", at_least=0)
    e_2 = param("E2", at_least=0)
    s_2 = param("SE(E2)", at_least=0)

    def regulator(self, error: Signal, efd: Signal, limits: Limits) -> Signal:
        feedback = State("feedback", 0.0)
        regulator = self.amplified(error - feedback, limits)
        self.filter_feedback(feedback, regulator, self.gain * lag_gain(self.t_regulator))
        return regulator


@model("IEEEX1", EXCITER)
class CompensatedType1Exciter(DcExciter):
    """The type 1 system of 1979, which adds a lead-lag ahead of the regulator."""

    t_sensor = seconds("TR")
    gain = param("KA", above=0)
    t_regulator = seconds("TA")
    t_lag = seconds("TB")
    t_lead = seconds("TC")
    vr_max = param("VRMAX")
    vr_min = param("VRMIN")
    k_exciter = param("KE")
    t_exciter = seconds("TE")
    k_feedback = param("KF")
    t_feedback = seconds("TF1")
    unused_switch = param("SWITCH", "")
    e_1 = param("E1", at_least=0)
    s_1 = param("SE(E1)", at_least=0)
    e_2 = param("E2", at_least=0)
    s_2 = param("SE(E2)", at_least=0)

    def amplified(self, error: Signal, limits: Limits) -> Signal:
        return super().amplified(lead_lag("compensator", error, self.t_lead, self.t_lag), limits)


@model("EXDC2", EXCITER)
class BusFedDcExciter(CompensatedType1Exciter):
    """Type DC2 of 1981: IEEEX1 with regulator limits in proportion to the terminal voltage.

    Its output is in proportion to the speed.
    """

    def regulator_limits(self, v_terminal: Signal) -> Limits:
        return scaled(self.rated_limits, v_terminal)

    def efd(self, v_terminal: Signal, v_stabiliser: Signal) -> Signal:
        return tracing().input("speed") * super().efd(v_terminal, v_stabiliser)


@model("ESDC1A", EXCITER)
class Dc1aExciter(CompensatedType1Exciter):
    """Type DC1A of 1992: IEEEX1 with a field voltage that cannot reverse."""

    def drive(self, efd: State, rate: Signal) -> None:
        integrator(efd, rate, (0.0, UNLIMITED))


@model("ESDC2A", EXCITER)
class Dc2aExciter(Dc1aExciter):
    """Type DC2A of 1992: ESDC1A with regulator limits in proportion to the terminal voltage."""

    def regulator_limits(self, v_terminal: Signal) -> Limits:
        return scaled(self.rated_limits, v_terminal)
