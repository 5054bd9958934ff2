"""Each control's answer to a small step, against the transfer function of its block diagram."""

import cmath
import math
from types import SimpleNamespace

import numpy as np
import pytest

from tests.dynamics.bench import FIELD, POWER, REACTIVE_POWER, VOLTAGE, Bench, step_response
from tests.dynamics.records import RECORDS, fields

ROOT_3 = math.sqrt(3)


def lag(s, t):
    return 1 / (1 + s * t)


def lead(s, t_lead, t_lag):
    return (1 + s * t_lead) / (1 + s * t_lag)


def washout(s, t):
    return s * t / (1 + s * t)


def closed(forward, feedback):
    return forward / (1 + forward * feedback)


def saturation_slope(voltage):
    """Of the parabola through the records' points (3, 3 * 0.1) and (4, 4 * 0.3)."""
    root_b = math.sqrt(1.2) - math.sqrt(0.3)
    return 2 * root_b * max(math.sqrt(0.3) + root_b * (voltage - 3), 0)


def supply(p, k_voltage, k_current):
    current = complex(POWER, -REACTIVE_POWER) / VOLTAGE
    return abs(k_voltage * VOLTAGE + 1j * k_current * current) - p.KC * FIELD / ROOT_3


def compound_supply(p):
    k_voltage = cmath.rect(p.KP, math.radians(p.THETAP))
    return supply(p, k_voltage, p.KI + k_voltage * p.XL)


def dc_machine(p, s):
    return 1 / (p.KE + saturation_slope(FIELD) + s * p.TE)


def sexs(p, s):
    return p.K * lead(s, vars(p)["TA/TB"] * p.TB, p.TB) * lag(s, p.TE)


def ieeet1(p, s):
    return closed(p.KA * lag(s, p.TA) * dc_machine(p, s), p.KF * s * lag(s, p.TF))


def ieeet2(p, s):
    return closed(p.KA * lag(s, p.TA), p.KF * s * lag(s, p.TF1) * lag(s, p.TF2)) * dc_machine(p, s)


def ieeex1(p, s):
    return closed(lead(s, p.TC, p.TB) * p.KA * lag(s, p.TA) * dc_machine(p, s), p.KF * s * lag(s, p.TF1))


def alternator(p, s):
    """The field current for each unit of its voltage, and its voltage for each unit of field voltage."""
    current = p.KE + saturation_slope(FIELD + p.KC * FIELD / ROOT_3)
    return current, 1 / (current + s * p.TE)


def exac1(p, s):
    current, machine = alternator(p, s)
    return closed(lead(s, p.TC, p.TB) * p.KA * lag(s, p.TA) * machine, current * p.KF * s * lag(s, p.TF))


def exac2(p, s):
    current, machine = alternator(p, s)
    forward = lead(s, p.TC, p.TB) * p.KA * lag(s, p.TA) * closed(p.KB * machine, p.KH * current)
    return closed(forward, current * p.KF * s * lag(s, p.TF))


def esac6a(p, s):
    current, machine = alternator(p, s)
    limiter = p.KH * lead(s, p.TJ, p.TH) * current if p.VFELIM < FIELD else 0
    return p.KA * lead(s, p.TK, p.TA) * lead(s, p.TC, p.TB) * closed(machine, limiter)


def exst1(p, s, second_lead=1):
    return closed(lead(s, p.TC, p.TB) * second_lead * p.KA * lag(s, p.TA), p.KF * s * lag(s, p.TF))


def esst1a(p, s):
    forward = lead(s, p.TC, p.TB) * lead(s, p.TC1, p.TB1) * p.KA * lag(s, p.TA)
    return exst1(p, s, lead(s, p.TC1, p.TB1)) / (forward if p.VOS == 2 else 1)


def esst3a(p, s):
    return lead(s, p.TC, p.TB) * p.KA * lag(s, p.TA) * closed(p.KM * lag(s, p.TM) * compound_supply(p), p.KG)


def esst4b(p, s):
    return (p.KPR + p.KIR / s) * lag(s, p.TA) * closed((p.KPM + p.KIM / s) * compound_supply(p), p.KG)


def expic1(p, s):
    forward = p.KA * (1 + s * p.TA1) / s * lag(s, p.TA2) * lead(s, p.TA3, p.TA4)
    regulator = closed(forward, p.KF * s * lag(s, p.TF1) * lag(s, p.TF2))
    return regulator * (supply(p, p.KP, p.KI) if p.KP else 1) * (dc_machine(p, s) if p.TE else 1)


def ieeeg1(p, s):
    stages = p.K1 + lag(s, p.T5) * (p.K3 + lag(s, p.T6) * (p.K5 + lag(s, p.T7) * p.K7))
    return -p.K * lead(s, p.T2, p.T1) * lag(s, p.T3) * lag(s, p.T4) * stages


def ieesgo(p, s):
    stages = 1 - p.K2 + p.K2 * lag(s, p.T5) * (1 - p.K3 + p.K3 * lag(s, p.T6))
    return -p.K1 * lead(s, p.T2, p.T1) * lag(s, p.T3) * lag(s, p.T4) * stages


def hygov(p, s):
    flow = POWER / p.At + p.qNL
    gate = -closed(lag(s, p.Tf) * (1 + s * p.Tr) / (p.r * p.Tr * s), p.R) * lag(s, p.Tg)
    turbine = p.At * (1 - (flow - p.qNL) * p.TW * s) / (1 + flow * p.TW / 2 * s)
    return gate * turbine - p.Dturb * flow


def ggov1_parts(p, s):
    """From the error to the valve, and from the fuel to the power."""
    pid, actuator = p.Kpgov + p.Kigov / s + p.Kdgov * s * lag(s, p.Tdgov), lag(s, p.Tact)
    valve = closed(pid, p.R * {-2: 1, -1: actuator}.get(p.Rselect, 0)) * actuator
    return valve, p.Kturb * lead(s, -p.Teng / 2, p.Teng / 2) * lead(s, p.Tc, p.Tb)


def ggov1(p, s):
    (valve, turbine), base = ggov1_parts(p, s), p.Trate / 100 or 1
    return base * (turbine * (p.Flag * (POWER / base / p.Kturb + p.Wfnl) - valve) - p.Dm)


def ggov1_from_power(p, s):
    return -(p.R + p.Kimw / s) * lag(s, p.Tpelec) * math.prod(ggov1_parts(p, s))


def ieeest(p, s):
    notch = (1 + p.A5 * s + p.A6 * s**2) / (1 + p.A1 * s + p.A2 * s**2) / (1 + p.A3 * s + p.A4 * s**2)
    return notch * lead(s, p.T1, p.T2) * lead(s, p.T3, p.T4) * p.KS * p.T5 * s * lag(s, p.T6)


def pss2a_parts(p, s):
    """The ramp-tracking filter, and all that follows the second sum."""
    return ((1 + s * p.T8) * lag(s, p.T9) ** p.M) ** p.N, p.Ks1 * lead(s, p.T1, p.T2) * lead(s, p.T3, p.T4)


def pss2a(p, s):
    return washout(s, p.Tw1) * washout(s, p.Tw2) * lag(s, p.T6) * math.prod(pss2a_parts(p, s))


def pss2a_from_power(p, s):
    ramp, leads = pss2a_parts(p, s)
    return washout(s, p.Tw3) * washout(s, p.Tw4) * p.Ks2 * lag(s, p.T7) * (p.Ks3 * ramp - 1) * leads


def st2cut(p, s):
    return (
        (p.T3 * s if p.T3 else 1)
        * lag(s, p.T4)
        * lead(s, p.T5, p.T6)
        * lead(s, p.T7, p.T8)
        * lead(s, p.T9, p.T10)
    )


def stab2a(p, s):
    return -((p.K2 * washout(s, p.T2)) ** 3) * (p.K3 * lag(s, p.T3) + p.K4) * (p.K5 * lag(s, p.T5)) ** 2


SIGNAL, SPEED = "v_stabiliser", "speed"
STEPS = [
    ("SEXS", SIGNAL, sexs, {}),
    ("SCRX", SIGNAL, lambda p, s: VOLTAGE * sexs(p, s), {}),
    ("SCRX", SIGNAL, sexs, {"CSWITCH": 1, "TE": 0}),
    ("IEEET1", SIGNAL, ieeet1, {}),
    ("IEEET1", "v_terminal", lambda p, s: -lag(s, p.TR) * ieeet1(p, s), {}),
    ("IEEET2", SIGNAL, ieeet2, {}),
    ("IEEET2", SIGNAL, ieeet2, {"TA": 0}),
    *((name, SIGNAL, ieeex1, {}) for name in ("IEEEX1", "EXDC2", "ESDC1A", "ESDC2A")),
    ("EXDC2", SPEED, lambda p, s: FIELD, {}),
    ("EXAC1", SIGNAL, exac1, {}),
    ("ESAC1A", SIGNAL, exac1, {}),
    ("EXAC2", SIGNAL, exac2, {}),
    ("EXAC2", SIGNAL, exac2, {"KL": 0}),
    ("ESAC6A", SIGNAL, esac6a, {}),
    ("ESAC6A", SIGNAL, esac6a, {"VFELIM": 1.5}),
    ("EXST1", SIGNAL, exst1, {}),
    ("EXST1", SIGNAL, exst1, {"TA": 0}),
    ("EXST1", SIGNAL, exst1, {"TA": 0, "KF": 0}),
    ("ESST1A", SIGNAL, esst1a, {}),
    ("ESST1A", SIGNAL, esst1a, {"VOS": 2, "ILR": 1.5}),
    ("ESST3A", SIGNAL, esst3a, {}),
    ("ESST4B", SIGNAL, esst4b, {}),
    ("ESST4B", SIGNAL, esst4b, {"KIM": 0, "TA": 0}),
    ("ESST4B", SIGNAL, esst4b, {"KIR": 0, "KIM": 0, "KG": 0}),
    ("EXPIC1", SIGNAL, expic1, {}),
    ("EXPIC1", SIGNAL, expic1, {"TE": 0, "KP": 0, "KI": 0, "TA4": 0}),
    ("TGOV1", SPEED, lambda p, s: -lag(s, p.T1) * lead(s, p.T2, p.T3) / p.R - p.Dt, {}),
    ("IEEEG1", SPEED, ieeeg1, {}),
    ("IEEEG1", SPEED, ieeeg1, {"K1": 1, "T5": 0, "T7": 0}),
    ("IEESGO", SPEED, ieesgo, {}),
    ("IEESGO", SPEED, ieesgo, {"T1": 0}),
    ("GAST", SPEED, lambda p, s: -lag(s, p.T1) * lag(s, p.T2) / p.R - p.Dturb, {}),
    ("HYGOV", SPEED, hygov, {}),
    *(("GGOV1", SPEED, ggov1, {"Rselect": choice}) for choice in (1, 0, -1, -2)),
    ("GGOV1", SPEED, ggov1, {"Trate": 120, "Flag": 0}),
    ("GGOV1", "p_elec", ggov1_from_power, {"Trate": 120}),
    ("IEEEST", SPEED, ieeest, {}),
    ("IEEEST", SPEED, ieeest, {"A2": 0, "A4": 0}),
    ("IEEEST", SPEED, ieeest, {"A1": 0, "A2": 0, "A4": 0, "A6": 0}),
    ("IEEEST", "p_elec", ieeest, {"ICS": 3}),
    ("IEEEST", "p_mech", ieeest, {"ICS": 4}),
    ("IEEEST", "p_elec", lambda p, s: -ieeest(p, s), {"ICS": 4}),
    ("IEEEST", "v_terminal", ieeest, {"ICS": 5}),
    ("IEEEST", "v_terminal", lambda p, s: s * lag(s, 0.01) * ieeest(p, s), {"ICS": 6}),
    ("PSS2A", SPEED, pss2a, {}),
    ("PSS2A", "p_elec", pss2a_from_power, {"M": 5, "N": 1}),
    ("ST2CUT", SPEED, lambda p, s: p.K1 * lag(s, p.T1) * st2cut(p, s), {}),
    ("ST2CUT", "p_elec", lambda p, s: p.K2 * lag(s, p.T2) * st2cut(p, s), {"T3": 0}),
    ("STAB2A", "p_elec", stab2a, {}),
]


@pytest.mark.parametrize(("name", "port", "transfer", "changes"), STEPS)
def test_small_step(name, port, transfer, changes):
    bench, size, dt = Bench(name, **changes), 1e-5, 0.002
    actual = (bench.step(2, dt, **{port: size}) - bench.start)[25::25] / size
    parameters = SimpleNamespace(**fields(name, **changes))
    expected = step_response(lambda s: transfer(parameters, s), 25 * dt * np.arange(1, len(actual) + 1))
    np.testing.assert_allclose(actual, expected, atol=0.005 * np.abs(expected).max())


def test_every_control_has_a_step():
    assert {name for name, *_ in STEPS} == set(RECORDS)
