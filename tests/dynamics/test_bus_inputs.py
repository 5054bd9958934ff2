"""Stabilisers that read a bus, against SciPy's filtering of that bus's recorded voltage."""

import numpy as np
import pytest
from scipy import signal

from gridsieve import check, simulate
from gridsieve.dynamics.binding import bind
from tests.dynamics.records import record, with_controls
from tests.small_cases import GENROU, machine_on_infinite_bus

GAIN = 20
# With no lag and no limit, the field voltage shows the stabiliser's output.
EXCITER = record("SEXS", TB=0, TE=0, K=GAIN, EMIN=-99, EMAX=99)
NO_LEADS = dict.fromkeys(("T1", "T2", "T6", "T8", "T10"), 0)
WIDE = {"LSMAX": 9, "LSMIN": -9, "VCU": 0, "VCL": 0}


def summing(**changes):
    return record("ST2CUT", **NO_LEADS | WIDE | {"T3": 2, "T4": 2, "ICS2": 0} | changes)


def filtered(table, values, numerator, denominator):
    return signal.lsim((numerator, denominator), values - values.iloc[0], table["time"])[1]


def frequency(table, bus, nominal=60):
    return filtered(table, table[f"angle_{bus}"] / (360 * nominal), [1, 0], [0.04, 1])


def assert_washes_out(table, bus, measured):
    moved = table - table.iloc[0]
    expected = signal.lsim(([2, 0], [2, 1]), measured, table["time"])[1]
    assert np.ptp(expected) > 1e-3
    actual = moved[f"efd_{bus}_1"] / GAIN + moved[f"V_{bus}"]
    np.testing.assert_allclose(actual, expected, atol=0.02 * np.ptp(expected))


def test_frequency_at_the_own_bus_of_a_50_hz_grid(tmp_path):
    case = machine_on_infinite_bus(tmp_path, GENROU, EXCITER, summing(ICS1=2, K1=2), frequency=50)
    table = simulate(case, "trip line 1-2 circuit 2", until=3, interval=1 / 1000)
    assert_washes_out(table, 2, 2 * frequency(table, 2, nominal=50))


def test_frequency_and_voltage_at_two_remote_buses_while_the_angles_turn(tmp_path):
    remote = summing(ICS1=2, IB1=16, K1=3, ICS2=5, IB2=8, K2=-0.2)
    case = with_controls("ieee39", tmp_path, [[EXCITER, remote], *[[EXCITER]] * 9])
    table = simulate(case, "trip gen 32", until=5, interval=1 / 1000)
    assert table["angle_16"].iloc[-1] < -360
    assert_washes_out(table, 30, 3 * frequency(table, 16) - 0.2 * (table["V_8"] - table["V_8"][0]))


def test_a_dead_bus_has_a_frequency_that_harms_nothing(tmp_path):
    case = with_controls("ieee39", tmp_path, [[EXCITER, summing(ICS1=2, IB1=11)], *[[EXCITER]] * 9])
    table = simulate(case, "trip line 11-6; trip line 11-10; trip line 11-12", until=3)
    assert table["V_11"].iloc[-1] == 0
    assert table["time"].iloc[-1] == 3


def test_a_bus_that_is_not_in_service_is_named(tmp_path):
    notes = check(machine_on_infinite_bus(tmp_path, GENROU, EXCITER, summing(ICS1=5, IB1=7))).notes
    assert any("its own terminal" in note and "bus 7 of gen 2 id 1" in note for note in notes)


@pytest.mark.parametrize(("name", "code"), [("IEEEST", "ICS"), ("PSS2A", "ICS1"), ("ST2CUT", "ICS1")])
def test_only_the_stabilisers_that_read_a_bus_pay_for_it(tmp_path, name, code):
    controls = [[EXCITER, record(name, **{code: 2})], *[[EXCITER, record(name)]] * 9]
    groups = bind(with_controls("ieee39", tmp_path, controls), allow_unmodelled=False).groups
    sizes = {group.meters is None: len(group.machines) for group in groups if group.model.record == name}
    assert sizes == {False: 1, True: 9}
