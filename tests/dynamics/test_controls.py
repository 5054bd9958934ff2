"""The controls as compiled kernels, in a grid."""

from itertools import cycle

import numpy as np
import pytest
from scipy import signal

from gridsieve import InputError, check, simulate
from gridsieve.dynamics.declaration import EXCITER, GOVERNOR, MODELS, STABILISER, Equations
from gridsieve.dynamics.signals import Signal, Varies
from tests.dynamics.records import RECORDS, record, with_controls
from tests.small_cases import GENROU, machine_on_infinite_bus

s = np.poly1d([1, 0])
ONE = np.poly1d([1])
NEVER_ZERO = {EXCITER: ("TF", "TF1")}


def response(numerator, denominator, table, values):
    return signal.lsim((numerator.coeffs, denominator.coeffs), values - values.iloc[0], table["time"])[1]


def run(tmp_path, *records):
    return simulate(
        machine_on_infinite_bus(tmp_path, GENROU, *records), "trip line 1-2 circuit 2", step=1 / 1000
    )


def assert_follows(actual, expected):
    assert np.ptp(expected) > 1e-3
    np.testing.assert_allclose(actual - actual.iloc[0], expected, atol=0.01 * np.ptp(expected))


def test_tgov1(tmp_path):
    table = run(tmp_path, "'TGOV1' 1 0.04 0.3 2 0 2.5 7 0.5 /")
    turbine = response(-(1 + 2.5 * s) / 0.04, (1 + 0.3 * s) * (1 + 7 * s), table, table["speed_2_1"])
    assert_follows(table["pm_2_1"], turbine - 0.5 * (table["speed_2_1"] - 1))


@pytest.mark.parametrize(
    ("record", "lead", "lag"),
    [
        ("'IEEET1' 1 0.02 50 0.05 99 -99 0.8 0.4 0.06 1.2 0 0 0 0 0 /", ONE, ONE),
        ("'IEEEX1' 1 0.02 50 0.05 3 1 99 -99 0.8 0.4 0.06 1.2 0 0 0 0 0 /", 1 + s, 1 + 3 * s),
    ],
)
def test_dc_exciters(tmp_path, record, lead, lag):
    table = run(tmp_path, record)
    forward = lag * (1 + 0.05 * s) * (0.8 + 0.4 * s)
    closed = forward * (1 + 1.2 * s) + 50 * lead * 0.06 * s
    expected = response(-50 * lead * (1 + 1.2 * s), closed * (1 + 0.02 * s), table, table["V_2"])
    assert_follows(table["efd_2_1"], expected)


def variants(role):
    """Each record as it is, and with the time constants that may be zero at zero and at a millisecond."""
    for name in (name for name in RECORDS if MODELS[name].role is role):
        times = [each.name for each in MODELS[name].parameters if each.unit == "s" and each.at_least == 0]
        times = [time for time in times if time not in NEVER_ZERO.get(role, ())]
        yield record(name)
        for value in (0, 0.001):
            yield record(name, **dict.fromkeys(times, value))


@pytest.fixture(scope="module")
def every_control(tmp_path_factory):
    controls = zip(variants(EXCITER), cycle(variants(GOVERNOR)), cycle(variants(STABILISER)))
    case = with_controls("ieee118", tmp_path_factory.mktemp("case"), controls)
    assert set(RECORDS) <= set(check(case).models)
    return case


def test_every_control_starts_at_rest(every_control):
    table = simulate(every_control, until=1, interval=0.5).filter(regex="^(speed|efd|pm)_")
    assert np.ptp(table.to_numpy(), axis=0).max() < 1e-6


@pytest.mark.parametrize(
    "events", ["fault bus 10 for 3cy", "; ".join(f"trip gen {bus}" for bus in (10, 12, 25, 26, 31))]
)
def test_every_control_is_integrated_as_at_a_finer_step(every_control, events):
    usual, fine = (
        simulate(every_control, events, until=2, interval=0.1, step=step).filter(like="speed_")
        for step in (1 / 120, 1 / 960)
    )
    assert len(usual) == 21
    np.testing.assert_allclose(usual, fine, atol=2e-4)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (record("SEXS", EMIN=6, EMAX=-5), "In SEXS, EMIN exceeds EMAX, and the two are swapped"),
        (record("GAST", AT=0.5), "The load of GAST starts beyond a limit"),
        (record("EXAC2", **{"SE(E1)": 0.5}), "In EXAC2, the saturation falls"),
        (record("IEEEG1", K2=0.1), "In IEEEG1, K2, K4, K6 and K8 have no machine"),
        (record("GGOV1", Rup=0.1), "In GGOV1, Rup and Rdown are ignored"),
    ],
)
def test_a_record_that_is_read_otherwise_is_named_and_at_rest(tmp_path, text, note):
    case = machine_on_infinite_bus(tmp_path, GENROU, text)
    assert sum(note in each and "gen 2 id 1" in each for each in check(case).notes) == 1
    assert np.ptp(simulate(case)["speed_2_1"]) < 1e-9


@pytest.mark.parametrize("name", [name for name in RECORDS if MODELS[name].role is GOVERNOR])
def test_a_unit_that_pumps_is_at_rest(tmp_path, name):
    case = machine_on_infinite_bus(tmp_path, GENROU, record(name), power=-0.6)
    assert any(name in note for note in check(case).notes)
    assert np.ptp(simulate(case)["speed_2_1"]) < 1e-9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (record("IEEEG1", JBUS=1), "second, low-pressure machine by IEEEG1 of gen 2 id 1"),
        (record("GGOV1", Rselect=2), "Rselect must be"),
        (record("PSS2A", M=5), "M times N must be at most 8"),
        (record("PSS2A", ICS2=7), "ICS2 must be"),
        (record("ESST4B", KP=0, KI=0), "KP or KI must be above 0"),
        (record("EXAC1", TF=0), "KF needs a TF above 0"),
        (record("EXAC1", E1=4), "saturation needs two different voltages"),
    ],
)
def test_what_cannot_be_computed_is_refused(tmp_path, text, message):
    exciter = [record("SEXS")] if "PSS2A" in text else []
    with pytest.raises(InputError, match=message):
        check(machine_on_infinite_bus(tmp_path, GENROU, text, *exciter))


def test_a_python_if_on_a_signal_is_refused():
    speed = Equations().input("speed", Varies.IN_TIME)
    assert isinstance(speed > 1, Signal)
    with pytest.raises(TypeError, match=r"where\(\)"):
        bool(speed > 1)
