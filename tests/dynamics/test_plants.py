"""Wind and solar plants against PSS/E, ANDES, and responses worked out from their block diagrams."""

import math
import re

import numpy as np
import pytest

from gridsieve import InputError, check, simulate
from tests.dynamics.plants import ieee39_with_plant, record
from tests.dynamics.traces import read_trace
from tests.small_cases import machine_on_infinite_bus

ANGLE_AND_VOLTAGE = {"angle_103": 0.02, "V_103": 3e-4}
TRACES = {
    "REN_DEFAULT_FLAG": {"pe_103_1": 3e-4, "qe_103_1": 1e-4, "V_103": 3e-4},
    "REN_REF_FLAG": ANGLE_AND_VOLTAGE,
    "REN_REF_FLAG_no_V_FLAG": ANGLE_AND_VOLTAGE,
    "REN_REF_FLAG_Q_FLAG": ANGLE_AND_VOLTAGE,
}


@pytest.mark.parametrize("name", TRACES)
def test_psse_trace_is_met(reference_data, tmp_path, name):
    trace, ours = read_trace(reference_data, name, tmp_path)
    for theirs, (column, tolerance) in zip(trace.T[1:], TRACES[name].items(), strict=True):
        assert np.abs(ours(column) - theirs).max() < tolerance < np.ptp(theirs) / 2


def dip(folder, *records, to, lasting=0.5):
    """Voltage and currents by time, of a plant at 0.8 pu whose terminal is held at `to` from 1 s on."""
    case = machine_on_infinite_bus(folder, *records, line=1e-4)
    reactance = 1e-6 * to / (1 - to) - 1e-8  # against the infinite bus's own, less that of a bolted fault
    table = simulate(case, f"fault bus 1 through {reactance}jpu for {lasting}s", step=1e-3, until=3)
    table = table.set_index(table["time"].round(6))
    assert table.loc[1.1, "V_2"] == pytest.approx(to, abs=1e-3)
    return table["pe_2_1"] / table["V_2"], table["qe_2_1"] / table["V_2"]


def test_a_converter_alone_holds_its_currents_but_for_its_low_voltage_gain(tmp_path):
    active, reactive = dip(tmp_path, record("REGCA1", Lvpnt0=0.4, Lvpnt1=0.8), to=0.5)
    assert active[[0.5, 1.2, 2.0]].tolist() == pytest.approx([0.8, 0.8 / 4, 0.8], abs=1e-3)
    assert np.ptp(reactive) < 1e-9


def test_the_low_voltage_logic_cuts_the_current_which_returns_at_its_ramp(tmp_path):
    active, _ = dip(tmp_path, record("REGCA1", Lvplsw=1, Rrpwr=2), to=0.5)
    assert active[1.4] == pytest.approx(1.2 * (0.5 - 0.4) / (0.9 - 0.4), abs=1e-3)
    assert active[1.7] - active[1.6] == pytest.approx(2 * 0.1)
    assert active[2.5] == pytest.approx(0.8)


def test_the_high_voltage_logic_absorbs_by_its_gain(tmp_path):
    """The plant starts 0.1 pu above Volim, so the dip takes away what the logic absorbed."""
    _, reactive = dip(tmp_path, record("REGCA1", Volim=0.9, Khv=0.7), to=0.8)
    assert reactive[1.2] - reactive[0.5] == pytest.approx(0.07, abs=1e-6)


@pytest.mark.parametrize("control", ["REECA1", "REECB1"])
@pytest.mark.parametrize(
    ("active_first", "expected"), [(0, (math.sqrt(1.2**2 - 0.9**2), 0.9)), (1, (1.2, 0.0))]
)
def test_the_current_limit_serves_its_priority_first(tmp_path, control, active_first, expected):
    electrical = record(control, Kqv=2, dbd1=-0.05, dbd2=0.05, PQFLAG=active_first)
    active, reactive = dip(tmp_path, record("REGCA1"), electrical, to=0.5)
    assert (active[1.4], reactive[1.4]) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("control", "support"), [("REECA1", 0.0), ("REECB1", 0.1)])
def test_only_the_solar_control_supports_a_voltage_that_is_no_dip(tmp_path, control, support):
    active, reactive = dip(tmp_path, record("REGCA1"), record(control, Kqv=2), to=0.95)
    assert (active[1.4], reactive[1.4]) == pytest.approx((0.8 / 0.95, support), abs=1e-3)


def test_the_timers_hold_the_support_and_the_active_limit_after_a_dip(tmp_path):
    electrical = record("REECA1", Kqv=5, Iqfrz=0.3, Thld=0.4, Thld2=0.8)
    active, reactive = dip(tmp_path, record("REGCA1"), electrical, to=0.5)
    assert reactive[[1.4, 1.89, 2.05]].tolist() == pytest.approx([1.1, 0.3, 0], abs=0.01)
    held = math.sqrt(1.2**2 - 1.1**2)
    assert active[[1.4, 2.29, 2.45]].tolist() == pytest.approx([held, held, 0.8], abs=0.01)


def test_the_limit_curves_are_interpolated_and_end_at_their_zeros(tmp_path):
    curves = {"Vp1": 0.2, "Ip1": 0.1, "Vp2": 0.8, "Ip2": 1.0, "Vq1": 0.1, "Iq1": 0.2, "Vq2": 0.3, "Iq2": 0.4}
    active, reactive = dip(tmp_path, record("REGCA1"), record("REECA1", Kqv=5, **curves), to=0.5)
    assert (active[1.4], reactive[1.4]) == pytest.approx((0.55, 0.4), abs=1e-3)


def test_the_voltage_loop_integrates_but_freezes_in_a_dip(tmp_path):
    records = record("REGCA1"), record("REECA1", QFLAG=1, Kvp=2, Kvi=4)
    _, shallow = dip(tmp_path, *records, to=0.95)
    assert shallow[1.45] - shallow[1.25] == pytest.approx(4 * 0.05 * 0.2, abs=1e-3)
    _, deep = dip(tmp_path, *records, to=0.8)
    assert deep[[1.25, 1.45]].tolist() == pytest.approx([2 * 0.2] * 2, abs=1e-3)


def test_the_power_factor_is_held_as_the_power_moves(tmp_path):
    records = record("REGCA1"), record("REECA1", PFFLAG=1), record("REPCA1", Fflag=1, Ddn=20)
    table = simulate(ieee39_with_plant(tmp_path, *records), "trip load 8", until=120, interval=1)
    first, last = table.iloc[0], table.iloc[-1]
    assert last["qe_30_1"] / last["pe_30_1"] == pytest.approx(first["qe_30_1"] / first["pe_30_1"], rel=1e-4)
    assert first["pe_30_1"] - last["pe_30_1"] == pytest.approx(10 * 20 * (last["freq_30"] / 60 - 1), rel=1e-3)
    assert "delta_30_1" not in table


@pytest.mark.parametrize(
    ("settings", "held"),
    [
        ({"RefFlag": 0}, "Q_30_2_1 / 1000"),
        ({"RefFlag": 1, "Kc": 0.05}, "V_3 + 0.05 * Q_30_2_1 / 1000"),
        ({"RefFlag": 1, "VCFlag": 1, "Remote_bus": 0, "From_bus": 0, "To_bus": 0, "Xc": 0.181}, "V_2"),
    ],
)
def test_the_plant_control_holds_what_it_meters(tmp_path, settings, held):
    """The last looks through the step-up's reactance, at the far side of which there is only a tap."""
    meters = {"Remote_bus": 3, "From_bus": 30, "To_bus": 2, "Circuit": "'1 '"}
    plant = record("REPCA1", **(meters | settings))
    case = ieee39_with_plant(tmp_path, record("REGCA1"), record("REECA1"), plant)
    table = simulate(case, "trip load 3", until=60, interval=1, flows=True)
    assert np.ptp(table["V_4"]) > 0.001
    assert table.eval(held).iloc[-1] == pytest.approx(table.eval(held).iloc[0], abs=1e-5)


def test_a_plant_that_is_cut_off_is_blocked_until_it_is_joined_again(tmp_path):
    case = ieee39_with_plant(tmp_path, record("REGCA1"), record("REECA1"))
    table = simulate(case, "trip line 2-30 for 1s").set_index("time")
    assert (table.loc[1:1.99, ["pe_30_1", "V_30"]] == 0).all(axis=None)
    assert table["pe_30_1"].iloc[-1] == pytest.approx(2.5, abs=0.01)


def test_check_names_what_is_done_to_a_plants_records(tmp_path):
    records = record("REGCA1", Tg=0), record("REECA1", Imax=0.5), record("REPCA1", Remote_bus=77, dbd1=0.01)
    found = check(machine_on_infinite_bus(tmp_path, *records, "'SEXS' 1 0.1 10 100 0.1 0 5 /"))
    assert found.models == {"GENCLS": 1, "REGCA1": 1, "REECA1": 1, "REPCA1": 1}
    for said in (
        "Tg under",
        "active command .* beyond",
        "bus 77 of gen 2",
        "dbd1 is taken",
        "SEXS has no effect",
    ):
        assert any(re.search(said, note) for note in found.notes), said
    assert not any("at rest" in note for note in found.notes)


def test_converters_need_a_machine_to_follow(tmp_path):
    case = machine_on_infinite_bus(tmp_path, record("REGCA1"))
    case.dynamics_file.write_text(f"1 {record('REGCA1')}\n2 {record('REGCA1')}\n")
    with pytest.raises(InputError, match="no synchronous machine"):
        check(case, dyr=case.dynamics_file)


@pytest.mark.parametrize("active_first", [0, 1])
def test_the_machines_beside_a_plant_swing_as_in_andes(tmp_path, monkeypatch, active_first):
    from tests.dynamics.test_against_andes import ANDES_GENROU, MODELS  # skips without ANDES

    run_fault = pytest.importorskip("benchmarks.andes_peer").run_fault
    monkeypatch.setitem(MODELS, "GENROU", ANDES_GENROU)
    curves = {f"V{kind}{n}": 0.3 * n for kind in "pq" for n in range(1, 5)}
    curves |= {f"I{kind}{n}": 1.2 for kind in "pq" for n in range(1, 5)}

    def plant(base):
        control = record("REECA1", Kqv=2 * base, Iqh1=1.1 * base, PQFLAG=active_first, **curves)
        return ieee39_with_plant(tmp_path, record("REGCA1", Lvpnt0=0.4, Lvpnt1=0.8), control)

    def spread(angles):
        difference = [np.interp(angles["time"], theirs.index, theirs[name]) - angles[name] for name in theirs]
        return np.ptp(difference, axis=0).max()

    # ANDES reads the support's gain and limit on the system's base, a tenth of this unit's.
    theirs = run_fault(plant(base=10), 3, step=1 / 240, until=3, reactance=0.02).delta
    supported, unsupported = (
        simulate(plant(base), "fault bus 3 through 0.02jpu for 5cy", until=3) for base in (1, 0)
    )
    assert spread(supported) < 0.3 < 1 < spread(unsupported)
