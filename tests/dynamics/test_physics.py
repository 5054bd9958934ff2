"""The simulator against closed forms and conservation laws."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridsieve import Criteria, load_case, security, simulate
from tests.small_cases import GENROU, machine_on_infinite_bus, public_case

IEEE39 = load_case("ieee39")


@pytest.mark.parametrize("loads", ["impedance", "power", "current=0.5,impedance=0.5"])
@pytest.mark.parametrize("name", ["ieee39", "npcc140", "activsg200", "kundur"])
def test_without_an_event_nothing_moves(request, name, loads):
    case = IEEE39 if name == "ieee39" else public_case(request.getfixturevalue("reference_data"), name)
    table = simulate(case, until=20, loads=loads)
    assert table["time"].iloc[-1] == 20
    assert (table.filter(like="speed_") - 1).abs().to_numpy().max() < 1e-6


@settings(max_examples=12)
@given(st.floats(0.4, 1.1), st.floats(2, 9), st.floats(0.1, 0.3), st.sampled_from([50, 60]))
def test_clearing_time_is_that_of_equal_areas(tmp_path_factory, power, inertia, line, frequency):
    folder = tmp_path_factory.mktemp("case")
    case = machine_on_infinite_bus(
        folder, f"'GENCLS' 1 {inertia} 0 /", power=power, line=line, frequency=frequency
    )
    terminal = np.exp(1j * math.asin(power * line))
    start = np.angle(terminal + 0.3 * (terminal - 1) / line)
    critical = math.acos((math.pi - 2 * start) * math.sin(start) - math.cos(start))
    expected = math.sqrt(4 * inertia * (critical - start) / (2 * math.pi * frequency * power))
    assert security.cct(case, "fault bus 2") == pytest.approx(expected, abs=1e-3)


def test_a_fault_between_steps_lasts_exactly_as_long_as_said(tmp_path):
    case = machine_on_infinite_bus(tmp_path, "'GENCLS' 1 4 0 /")
    table = simulate(case, "fault bus 2 at 1.0031s for 0.2s").set_index("time")
    during = table.loc[1.01:1.2]
    np.testing.assert_allclose(during["speed_2_1"] - 1, 0.8 / 8 * (during.index - 1.0031), rtol=1e-5)


def test_the_error_falls_with_the_square_of_the_step():
    def angles(step):
        table = simulate(IEEE39, "trip line 16-17", step=step, interval=0.1)
        return table.filter(like="delta_").to_numpy()

    exact = angles(1 / 7680)
    # Longer steps are cut into substeps, whose length does not halve with theirs.
    coarse, fine = (np.abs(angles(step) - exact).max() for step in (1 / 480, 1 / 960))
    assert 3.3 < coarse / fine < 4.8


def test_frequency_settles_where_the_droops_put_it():
    table = simulate(IEEE39, "trip load 8", until=120, interval=1)
    first, last = table.iloc[0], table.iloc[-1]
    shed = first.filter(like="pm_").sum() - last.filter(like="pm_").sum()
    stiffness = IEEE39.generators.base_mva.sum() / 100 / 0.05
    assert shed > 4
    assert last["speed_39_1"] - 1 == pytest.approx(shed / stiffness, rel=1e-3)
    np.testing.assert_allclose(last.filter(like="freq_"), 60 * last["speed_39_1"], atol=1e-4)


def test_bus_frequency_has_no_spike_at_a_switching():
    table = simulate(IEEE39, "trip line 16-17 at 1.004s")
    assert table["angle_17"].diff().abs().max() > 1
    assert (table.filter(like="freq_") - 60).abs().to_numpy().max() < 0.2


@pytest.mark.parametrize(
    ("loads", "exponents"),
    [("impedance", (2, 2)), ("current", (1, 1)), ("power", (0, 0)), ("Current / impedance", (1, 2))],
)
def test_a_load_follows_its_model(loads, exponents):
    table = simulate(IEEE39, "trip gen 32", loads=loads, flows=True)
    assert np.ptp(table["V_4"]) > 0.01
    for power, exponent in zip("PQ", exponents, strict=True):
        drawn = -table.filter(regex=f"^{power}_4_").sum(axis=1)
        np.testing.assert_allclose(drawn / drawn[0], (table["V_4"] / table["V_4"][0]) ** exponent, atol=1e-5)


def test_tripped_equipment_carries_nothing_until_it_returns():
    table = simulate(IEEE39, "trip gen 32; trip line 14-15 at 2s for 1s", flows=True).set_index("time")
    assert (table.loc[1:, "pe_32_1"] == 0).all()
    assert (table.loc[2:2.99, "P_15_14_1"] == 0).all()
    assert (table.loc[3.001:, "P_15_14_1"] != 0).all()
    np.testing.assert_allclose(table.loc[1:, "P_32_10_1"], 0, atol=1e-6)


def test_ohms_are_converted_on_the_bus_base():
    in_ohms = simulate(IEEE39, "fault bus 16 through 11.9025ohm for 80ms")
    in_per_unit = simulate(IEEE39, "fault bus 16 through 0.01pu for 80ms")
    np.testing.assert_allclose(in_ohms, in_per_unit, atol=1e-8)


def test_a_reference_step_moves_the_field_by_the_gain(tmp_path):
    case = machine_on_infinite_bus(tmp_path, GENROU, "'SEXS' 1 0.2 5 30 0.1 -9 9 /")
    table = simulate(case, "step vref 2 by 0.02pu", until=60)
    change = table.iloc[-1] - table.iloc[0]
    assert change["efd_2_1"] == pytest.approx(30 * (0.02 - change["V_2"]), rel=1e-4)


@pytest.mark.parametrize("t_exciter", [0, 1e-6, 0.001])
def test_tiny_time_constants_neither_blow_up_nor_change_the_answer(tmp_path, t_exciter):
    records = GENROU, f"'SEXS' 1 0.1 10 200 {t_exciter} 0 5 /", "'TGOV1' 1 0.05 0.001 1 0 0.001 0.002 0 /"
    case = machine_on_infinite_bus(tmp_path, *records)
    usual, fine = (
        simulate(case, "fault bus 2 for 6cy", step=step, interval=0.05) for step in (1 / 120, 1 / 4000)
    )
    assert (usual["delta_2_1"] - fine["delta_2_1"]).abs().max() < 0.3


def test_limits_hold_and_do_not_wind_up(tmp_path):
    case = machine_on_infinite_bus(tmp_path, GENROU, "'SEXS' 1 1 1 200 0.05 0 3 /")
    table = simulate(case, "step vref 2 by 0.5pu for 2s").set_index("time")
    assert table["efd_2_1"].max() == 3
    assert table.loc[3.02:3.05, "efd_2_1"].max() < 2


@pytest.mark.parametrize(
    ("events", "criteria", "reason"),
    [
        ("fault bus 16 for 0.5s", Criteria(), "180 degrees apart"),
        ("fault bus 16 for 5cy", Criteria(angle=10), "10 degrees apart"),
        ("trip line 16-19", Criteria(), "splits off the load or generation at bus 20, 33, 34"),
        ("trip gen 32", Criteria(voltage=0.99), "under 0.99 pu"),
        ("trip gen 39", Criteria(frequency=0.1), "frequency moves"),
    ],
)
def test_each_criterion_gives_its_reason(events, criteria, reason):
    outcome = simulate(IEEE39, events, criteria=criteria).attrs
    assert outcome["status"] == "unstable"
    assert reason in outcome["reason"]


def test_splitting_off_what_the_event_names_is_stable():
    assert simulate(IEEE39, "trip line 2-30").attrs["status"] == "unstable"
    assert simulate(IEEE39, "trip line 2-30; trip gen 30").attrs["status"] == "stable"


@pytest.mark.parametrize(("damping", "status"), [(-0.6, "unstable"), (0, "stable"), (0.6, "stable")])
def test_a_growing_swing_is_run_on(tmp_path, damping, status):
    outcome = simulate(
        machine_on_infinite_bus(tmp_path, f"'GENCLS' 1 4 {damping} /"), "fault bus 2 for 1cy"
    ).attrs
    assert outcome["status"] == status
    assert ("does not die down" in outcome["reason"]) == (damping < 0)


@pytest.mark.parametrize("loads", ["impedance", "power"])
def test_a_phase_shifter_in_a_loop_leaves_the_grid_still(loads):
    """Its admittance is not symmetric, so the network's two factors differ."""
    admittance = IEEE39.branches.admittance.copy()
    admittance[0] *= np.exp(0.1j * np.array([[0, 1], [-1, 0]]))
    shifted = replace(IEEE39, branches=replace(IEEE39.branches, admittance=admittance))
    table = simulate(shifted, until=2, loads=loads)
    assert (table.filter(like="speed_") - 1).abs().to_numpy().max() < 1e-9
