"""Ranges, voltage set points and snapshots."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridsieve import InputError, Sampling, load_case, security
from gridsieve.grid.distribution import Distribution
from gridsieve.grid.operating_points import draw
from gridsieve.grid.powerflow import regulated_buses, solve
from gridsieve.grid.ranges import read_ranges

CASE = load_case("ieee39")
MILD = "fault bus 16 for 1cy"


def distribution(ranges):
    return Distribution(CASE, Sampling(), read_ranges(CASE, ranges))


def test_without_ranges_the_points_are_the_usual_ones():
    ours, usual = (
        distribution({}).draw(20, np.random.default_rng(0)),
        draw(CASE, 20, Sampling(), np.random.default_rng(0)),
    )
    np.testing.assert_allclose(ours.generation, usual.generation)
    np.testing.assert_allclose(ours.demand, usual.demand)


def test_the_narrowest_range_holds_and_is_filled():
    ranges = {"Load 8": "400 to 450MW", "loads": "95-105 %", "gen 32 id 1": "90% to 100%", "gen 30": "250 MW"}
    table = security.sample(CASE, MILD, 64, ranges=ranges)
    for column, low, high in (("Pload_8_1", 400, 450), ("Pload_4_1", 475, 525), ("Pgen_30_1", 250, 250)):
        assert table[column].agg(["min", "max"]).tolist() == pytest.approx([low, high], abs=1)
    assert table["Pgen_32_1"].between(585, 650).all()
    assert (table["status"] == "stable").all()


def test_the_loads_of_an_area_move_together():
    points = distribution({"area 1": "70 to 110%"}).draw(500, np.random.default_rng(0))
    inside = CASE.buses.area[CASE.loads.bus] == 1
    scale = points.demand.real[inside] / CASE.loads.power.real[inside, None]
    assert 0.7 <= scale.min() < scale.mean(axis=0).min() < 0.78
    assert 1.02 < scale.mean(axis=0).max() < scale.max() <= 1.1


@given(st.integers(0, 1000))
def test_voltage_set_points_give_the_power_flow_of_a_case_that_has_them(seed):
    varied = distribution({"voltages": "97 to 103%"})
    point, set_point = varied.draw(1, np.random.default_rng(seed)), np.ones(len(CASE.buses.number))
    set_point[regulated_buses(CASE)[0]] = point.voltage[:, 0]
    case = replace(CASE, generators=replace(CASE.generators, v_set=set_point[CASE.generators.regulated_bus]))
    found, expected = varied.solve(point), solve(case, point, CASE.buses.voltage)
    np.testing.assert_allclose(found.voltage, expected.voltage, atol=1e-5)
    np.testing.assert_allclose(found.generation, expected.generation, atol=1e-4)


def test_points_are_drawn_around_each_snapshot():
    snapshots = security.sample(CASE, MILD, 2, seed=3)
    table = security.sample(CASE, MILD, 64, snapshots=snapshots)
    loads, centres = (each.filter(like="Pload").to_numpy() for each in (table, snapshots))
    distance = np.abs(loads[:, None] / centres - 1).max(axis=2)
    assert 0.03 < distance.min(axis=1).min() < distance.min(axis=1).max() <= 0.05
    assert set(distance.argmin(axis=1)) == {0, 1}
    assert (table["status"] == "stable").all()


@pytest.mark.parametrize(
    ("name", "span", "cause"),
    [
        ("line 8", "1 to 2%", "Name it like"),
        ("load 8", "60 to 110", "both ends and the unit"),
        ("load 8", "110 to 60%", "backwards"),
        ("load 8", "60% to 110 MW", "Cannot read"),
        ("load 8 id 7", "60 to 110%", "no load with id 7"),
        ("area 9", "60 to 110%", "Area 9 has no load"),
        ("gen 32", "5000 to 6000 MW", "gen 32 id 1 runs from"),
        ("voltage 32", "98 to 102 pu", "not between"),
    ],
)
def test_a_bad_range_says_why(name, span, cause):
    with pytest.raises(InputError, match=f"The range of '{name}': .*{cause}"):
        read_ranges(CASE, {name: span})
