"""Each control's limits under large steps, against values worked out from its block diagram."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridsieve.dynamics.excitation import rectified, supply_for
from gridsieve.dynamics.signals import Constant, evaluate
from tests.dynamics.bench import FIELD, POWER, VOLTAGE, Bench

UP, DOWN, DIP = {"v_stabiliser": 0.6}, {"v_stabiliser": -0.6}, {"v_terminal": 0.5 - VOLTAGE}
SLOW, FAST = {"speed": -0.05}, {"speed": 0.05}
LINEAR = {"SE(E1)": 0, "KF": 0}
# With KE = 0.8 and SE(4) = 0.3, a regulator at 4.4 holds a DC exciter at 4.
DC_CEILING = {"VRMAX": 4.4, "KF": 0}
DROP, DEMAGNETISING = 0.2 * FIELD / math.sqrt(3), 0.38 * FIELD
SOURCE = {"KI": 0, "XL": 0}
SUPPLY = 5 * VOLTAGE - DROP


def alternator(regulator):
    """The field voltage of the AC records, without saturation."""
    return (regulator - DEMAGNETISING) / 0.9 - DROP


def hydro(gate):
    return 1.25 * (gate - 0.08)


def gas(valve):
    return 1.5 * (valve - 0.2)


PLAIN_GAS = {"Flag": 0, "Dm": 0}
FINAL_VALUES = [
    ("SEXS", {}, UP, 6),
    ("SEXS", {"EMIN": 6, "EMAX": -5}, DOWN, -5),
    ("SCRX", {}, DIP, 0.5 * 6),
    ("SCRX", {"CSWITCH": 1}, DIP, 6),
    ("SCRX", {}, {"i_field": -FIELD - 0.3}, 10 * 0.3),
    ("SCRX", {"rc/rfd": 0}, {"i_field": -FIELD - 0.3}, FIELD),
    *((name, DC_CEILING, DIP, 4) for name in ("IEEET1", "IEEET2", "IEEEX1", "ESDC1A")),
    *((name, {"VRMAX": 8.8, "KF": 0}, DIP, 4) for name in ("EXDC2", "ESDC2A")),
    *((name, {"KF": 0}, DOWN, -8 / 0.8) for name in ("IEEET1", "IEEET2", "IEEEX1")),
    ("EXDC2", {"KF": 0}, DOWN, -8 * VOLTAGE / 0.8),
    *((name, {}, DOWN, 0) for name in ("ESDC1A", "ESDC2A", "EXAC1", "ESAC1A", "EXAC2", "ESAC6A")),
    ("IEEET1", {"VRMAX": 0, "KF": 0}, UP, 4),
    # Unsaturated, an exciter whose regulator starts at a tenth of VRMAX can reach ten times its start.
    ("IEEET1", {"KE": 0, "KF": 0, "TE": 0.1, "SE(E1)": 0}, UP, 10 * FIELD),
    ("ESDC1A", {"VRMAX": 0, "KE": 0, "KF": 0, "TE": 0.05, "SE(E1)": 0}, UP, 10 * FIELD),
    ("IEEET1", {"SE(E1)": 0.5, "KF": 0}, UP, 9 / 0.8),
    ("EXAC1", LINEAR, UP, alternator(12)),
    ("ESAC1A", LINEAR, UP, alternator(12)),
    ("ESAC1A", LINEAR | {"VAMAX": 7}, UP, alternator(7)),
    ("EXAC2", LINEAR | {"VRMAX": 9}, UP, alternator(9)),
    ("EXAC2", LINEAR | {"VAMAX": 6}, UP, alternator(6 * 4 / (1 + 4 * 0.5))),
    ("EXAC2", LINEAR | {"VLR": 6}, UP, alternator(6 * 4 * 2 / (1 + 4 * 2))),
    ("EXAC2", LINEAR | {"VLR": 1}, UP, FIELD),
    ("ESAC6A", {"SE(E1)": 0}, DIP, alternator(0.5 * 12)),
    ("ESAC6A", {"SE(E1)": 0, "VAMAX": 7}, UP, alternator(7)),
    ("ESAC6A", {"SE(E1)": 0, "VFELIM": 8}, UP, alternator((14 + 2 * 8) / (1 + 2))),
    ("ESAC6A", {"SE(E1)": 0, "VFELIM": 4}, UP, alternator(14 - 5)),
    ("EXST1", {}, DIP, 0.5 * 7 - 0.1 * FIELD),
    ("EXST1", {}, DOWN, -6 * VOLTAGE - 0.1 * FIELD),
    ("EXST1", {"VIMAX": 0.1, "TB": 1, "KF": 0}, UP, 0.1 * 50),
    ("ESST1A", {}, DIP, 0.5 * 7 - 0.1 * FIELD),
    ("ESST1A", {}, DOWN, -6 * VOLTAGE),
    ("ESST1A", {"VIMAX": 0.1, "TB": 1, "KF": 0}, UP, 0.1 * 50),
    ("ESST1A", {}, UP | {"i_field": 7 - FIELD}, 9 - 2 * (7 - 5)),
    ("ESST3A", SOURCE | {"VMMAX": 1}, UP, SUPPLY),
    ("ESST3A", {"VBMAX": 3}, DOWN, -2 * 3),
    ("ESST3A", SOURCE | {"VRMAX": 4}, UP, 4 * 2 * SUPPLY / (1 + 2 * SUPPLY * 0.9)),
    ("ESST3A", SOURCE | {"VRMAX": 4, "VGMAX": 3}, UP, (4 - 3) * 2 * SUPPLY),
    ("ESST4B", SOURCE, DIP, 3 * (5 * 0.5 - DROP)),
    ("ESST4B", {}, UP, 9 / 0.9),
    ("ESST4B", {"VBMAX": 3}, DOWN, -2 * 3),
    ("EXPIC1", {"TE": 0}, UP, 9),
    ("EXPIC1", {"TE": 0, "KI": 0}, DIP, 2.5 * (5 * 0.5 - DROP)),
    ("EXPIC1", {"TE": 0, "KI": 0, "VR1": 1}, UP, SUPPLY),
    ("EXPIC1", {"EFDMAX": 4.4}, UP, 4),
    ("TGOV1", {"T3": 1}, SLOW, 1 + 0.5 * 0.05),
    ("TGOV1", {"T3": 1, "VMAX": 0.5}, SLOW, POWER + 0.5 * 0.05),
    ("IEEEG1", {"T5": 1}, SLOW, 1),
    ("IEEEG1", {"T5": 1}, FAST, 0.1),
    ("IEESGO", {"T5": 1}, SLOW, 1),
    ("IEESGO", {"T5": 1}, FAST, 0.1),
    ("GAST", {"T3": 1}, SLOW, 1.1 + 0.3 * 0.05),
    ("GAST", {"AT": 1.5}, SLOW, 1.2 + 0.3 * 0.05),
    ("GAST", {"AT": 0.5}, SLOW, POWER + 0.3 * 0.05),
    ("GAST", {}, FAST, 0.1 - 0.3 * 0.05),
    ("HYGOV", {"Dturb": 0, "Tr": 1}, SLOW, hydro(1)),
    ("HYGOV", {"Dturb": 0, "Tr": 1}, {"speed": 0.1}, hydro(0.02)),
    ("HYGOV", {"Dturb": 0, "Tr": 1, "GMIN": 0}, {"speed": 0.1}, hydro(0.001)),
    ("GGOV1", PLAIN_GAS, SLOW, gas(1)),
    ("GGOV1", PLAIN_GAS, FAST, gas(0.15)),
    ("GGOV1", PLAIN_GAS | {"Ldref": 0.9, "Tfload": 0.5, "Tsb": 4, "Kiload": 3}, SLOW, 0.9),
    ("GGOV1", PLAIN_GAS | {"Ldref": 0.5}, SLOW, POWER),
    ("GGOV1", PLAIN_GAS | {"db": 0.002}, {"speed": 0.001}, POWER),
    ("GGOV1", PLAIN_GAS | {"Kigov": 0, "maxerr": 0.01}, SLOW, POWER + 1.5 * 8 * 0.01),
]


@pytest.mark.parametrize(("name", "changes", "step", "expected"), FINAL_VALUES)
def test_the_output_settles_where_the_limit_holds_it(name, changes, step, expected):
    assert Bench(name, **changes).step(12, 0.01, **step)[-1] == pytest.approx(expected, abs=1e-3)


DIRECT_STEAM = {"T4": 0, "T5": 0, "T6": 0, "T7": 0}
DIRECT_GAS = PLAIN_GAS | {"Tb": 0, "Teng": 0}


@pytest.mark.parametrize(
    ("name", "changes", "step", "rate"),
    [
        ("IEEEG1", DIRECT_STEAM, SLOW, 0.3),
        ("IEEEG1", DIRECT_STEAM, FAST, -0.4),
        ("HYGOV", {"Tg": 0, "TW": 0, "Dturb": 0, "Tr": 0.1}, FAST, -1.25 * 0.15),
        ("GGOV1", DIRECT_GAS | {"Rclose": -0.1}, FAST, -1.5 * 0.1),
        ("GGOV1", DIRECT_GAS | {"Ropen": 0.1}, SLOW, 1.5 * 0.1),
        ("GGOV1", DIRECT_GAS | {"Aset": 0.01, "Tact": 0.02, "Ta": 0.02}, {"p_elec": -2}, 1.5 * 10 * 0.01),
    ],
)
def test_a_valve_moves_at_its_rate_limit(name, changes, step, rate):
    output = Bench(name, **changes).step(0.5, 0.005, **step)
    assert (output[-1] - output[-41]) / 0.2 == pytest.approx(rate, rel=0.01)


@pytest.mark.parametrize(
    ("name", "changes", "port", "size"),
    [
        ("SEXS", {"TB": 0}, "v_stabiliser", 0.6),
        ("ESST1A", {"TB": 0, "TB1": 0, "KF": 0}, "v_stabiliser", 0.6),
        ("ESST4B", {"KG": 0, "KIM": 0, "VRMAX": 3}, "v_stabiliser", 0.6),
        ("EXPIC1", {"TE": 0, "VR1": 1, "KF": 0}, "v_stabiliser", 0.6),
        ("IEEEG1", DIRECT_STEAM | {"T1": 0}, "speed", -0.05),
        ("GGOV1", DIRECT_GAS | {"Kdgov": 0}, "speed", -0.05),
    ],
)
def test_a_control_leaves_its_limit_as_soon_as_the_error_reverses(name, changes, port, size):
    bench = Bench(name, **changes)
    held = bench.step(5, 0.01, **{port: size})[-1]
    assert bench.step(0.1, 0.01, **{port: -1.1 * size})[-1] < held - 0.01


@pytest.mark.parametrize(
    ("name", "port", "highest", "lowest"),
    [
        ("IEEEST", "speed", 0.1, -0.08),
        ("PSS2A", "speed", 0.1, -0.08),
        ("ST2CUT", "speed", 0.1, -0.08),
        ("STAB2A", "p_elec", 0.04, -0.04),
    ],
)
def test_a_stabiliser_is_clipped(name, port, highest, lowest):
    outputs = [Bench(name).step(0.5, **{port: size}) for size in (-0.2, 0.2)]
    assert (np.max(outputs), np.min(outputs)) == (highest, lowest)


@pytest.mark.parametrize(
    ("name", "inside", "beyond"),
    [("IEEEST", 0.27, 0.29), ("IEEEST", -0.31, -0.33), ("ST2CUT", 0.29, 0.31), ("ST2CUT", -0.19, -0.21)],
)
def test_a_stabiliser_is_cut_out_by_the_voltage(name, inside, beyond):
    assert Bench(name).step(0.2, speed=0.01, v_terminal=inside)[-1] > 0.01
    assert not Bench(name).step(0.2, speed=0.01, v_terminal=beyond).any()


@pytest.mark.parametrize(
    ("load", "share"),
    [(-0.2, 1), (0.3, 1 - 0.577 * 0.3), (0.6, math.sqrt(0.75 - 0.6**2)), (0.9, 1.732 * 0.1), (1.2, 0)],
)
def test_the_rectifier_follows_the_standard_curve(load, share):
    assert evaluate(rectified(Constant(3), Constant(3 * load)), {}) == pytest.approx(3 * share, abs=1e-3)


@given(st.floats(0.01, 10), st.floats(-1, 20))
def test_the_rectifier_is_inverted_in_each_mode(output, load):
    supply = supply_for(Constant(output), Constant(load))
    assert evaluate(rectified(supply, Constant(load)), {}) == pytest.approx(output)
