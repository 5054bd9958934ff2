import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gridsieve import Criteria, InputError, Sampling, load_case, security, select, simulate
from gridsieve.dynamics.events import parse_events
from gridsieve.dynamics.scenarios import run_lanes
from gridsieve.dynamics.schedule import make_schedule
from gridsieve.dynamics.settings import Settings
from gridsieve.dynamics.system import prepare
from gridsieve.grid.powerflow import base_solution
from tests.small_cases import machine_on_infinite_bus

CASE = load_case("ieee39")
FAULT = "fault line 14-15 near 15"


@pytest.fixture(scope="module")
def table():
    return security.sample(CASE, f"{FAULT} for cct", 600, seed=3)


def test_the_power_space_is_the_papers(table):
    assert len(table.filter(regex=r"^[PQ]_\d+$").columns) == 54
    assert len(table.filter(regex=r"^[PQ]_\d+_\d+_1$").columns) == 184
    assert set(table["status"]) == {"stable", "unstable"}


def test_injections_are_set_points_and_sums_of_flows(table):
    np.testing.assert_allclose(table["P_39"], table["Pgen_39_1"] - table["Pload_39_1"], atol=1e-5)
    np.testing.assert_allclose(table["P_31"], table["Pgen_31_1"] - table["Pload_31_1"], atol=1e-5)
    for kind in "PQ":
        np.testing.assert_allclose(
            table[f"{kind}_16"], table.filter(regex=f"^{kind}_16_").sum(axis=1), atol=1e-5
        )


def test_the_result_depends_on_the_seed_and_not_on_the_workers(table):
    pd.testing.assert_frame_equal(
        table, security.sample(CASE, f"{FAULT} for cct", 600, seed=3, workers=1), check_exact=True
    )
    assert not np.allclose(table["P_4"], security.sample(CASE, f"{FAULT} for cct", 600, seed=4)["P_4"])


def test_points_read_back_give_the_same_rows_in_any_company(table):
    some = table.iloc[::-7].reset_index(drop=True)
    again = security.sample(CASE, f"{FAULT} for cct", points=some.rename(columns=str.upper))
    pd.testing.assert_frame_equal(again, some, atol=1e-5)


@pytest.mark.parametrize("loads", ["impedance", "power=0.3,impedance=0.7"])
def test_a_lane_ends_in_the_same_bits_whatever_its_neighbours(loads):
    system = prepare(CASE, Settings(loads=loads))
    texts = ["fault bus 16 for 71ms", "fault bus 3 for 0.6s at 0.5s", "trip gen 32 at 1.013s"]
    schedule = make_schedule(system, [parse_events(CASE, text) for text in texts])

    def final_speeds(order):
        points = base_solution(CASE).take(np.zeros(len(order), int))
        return run_lanes(system, schedule, points, np.array(order))[system.port_rows("speed"), order.index(0)]

    np.testing.assert_array_equal(final_speeds([0]), final_speeds([1, 2, 2, 1, 2, 0, 1, 2, 1]))


def test_early_stopping_changes_no_label(table):
    assert (
        security.sample(CASE, f"{FAULT} for cct", 600, seed=3, early_stop=False)["status"] == table["status"]
    ).mean() > 0.995


def test_the_default_step_gives_the_labels_of_a_finer_one_near_the_boundary():
    critical = security.cct(CASE, FAULT)

    def labels(duration, points, **options):
        return security.sample(CASE, f"{FAULT} for {duration}s", points=points, **options)[
            "status"
        ].to_numpy()

    points = security.sample(CASE, f"{FAULT} for {critical}s", 16_000, seed=11)
    near = points[labels(critical - 1 / 60, points) != labels(critical + 1 / 60, points)]
    assert len(near) > 3000
    assert (near["status"] == labels(critical, near, step=1 / 480)).mean() >= 0.999


def test_the_critical_time_parts_stable_from_unstable():
    critical = security.cct(CASE, "fault bus 16")
    assert simulate(CASE, f"fault bus 16 for {critical}s").attrs["status"] == "stable"
    assert simulate(CASE, f"fault bus 16 for {critical + 1e-4}s").attrs["status"] == "unstable"


def test_faults_without_a_critical_time():
    assert security.cct(CASE, "fault line 16-19 near 16") == 0
    assert security.cct(CASE, "fault bus 16 through 5pu") == math.inf
    with pytest.raises(InputError, match="no fault"):
        security.cct(CASE, "trip gen 32")
    with pytest.raises(InputError, match="no critical clearing time"):
        security.sample(CASE, "fault line 16-19 near 16 for cct")


def test_a_point_without_a_power_flow_is_infeasible_and_has_no_measurements():
    rows = security.sample(CASE, f"{FAULT} for 5cy", points=pd.DataFrame({"Pload_8_1": [522, 20_000]}))
    assert rows["status"].tolist() == ["stable", "infeasible"]
    assert rows["P_16"].isna().tolist() == [False, True]


def test_a_numerical_failure_is_never_called_unstable(tmp_path):
    case = machine_on_infinite_bus(tmp_path, "'GENCLS' 1 1 -400 /")
    outcome = simulate(case, "fault bus 2 for 1cy", criteria=Criteria(angle=1e300)).attrs
    assert outcome["status"] == "failed"


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ({"Pload_99_1": [1]}, "no set point Pload_99_1"),
        ({"P_16": [1]}, "no set point columns"),
        ({"Pload_8_1": [1, None]}, "row 2.*Pload_8_1.*empty"),
        ({"Pload_8_1": []}, "no rows"),
    ],
)
def test_bad_points_name_their_cause(points, cause):
    with pytest.raises(InputError, match=cause):
        security.sample(CASE, f"{FAULT} for 5cy", points=pd.DataFrame(points))


@pytest.mark.parametrize("count", [0, 10**10])
def test_a_count_past_the_limits_is_refused(count):
    with pytest.raises(InputError, match="number of points"):
        security.sample(CASE, f"{FAULT} for 5cy", count)


def test_the_papers_sampling_leaves_the_balance_to_the_slack(table):
    unbalanced = security.sample(CASE, f"{FAULT} for 5cy", 600, sampling=Sampling(limits=False))
    assert unbalanced["Pgen_31_1"].std() > 3 * table["Pgen_31_1"].std()


def test_select_leaves_out_set_points_and_undecided_rows(table):
    spoiled = pd.concat([table, table[:5].assign(status="infeasible", P_16=np.nan)])
    chosen = select(spoiled, "Status")
    pd.testing.assert_frame_equal(chosen, select(table.filter(regex="^[PQ]_|status"), "status"))
    assert chosen["feature"].str.match("[PQ]_").all()


def test_select_refuses_a_mistyped_status_rather_than_read_the_set_points(table):
    with pytest.raises(InputError, match=r"row 3 .*'unstabel'"):
        select(table.assign(status=table["status"].mask(table.index == 2, "unstabel")), "status")


def test_select_by_partition_and_by_ranking(table):
    assert 10 < len(select(table, "status", case=CASE, units=3)) < 200
    assert select(table, "status", "fisher", 4)["score"].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"status": "stable"}, {}, "one class"),
        ({"P_16": np.nan, "P_4": "text"}, {"target": "nothing"}, "no column 'nothing'"),
        ({"P_16": np.nan}, {}, "row 1.*P_16.*empty"),
        ({}, {"units": 3}, "--case"),
        ({"other": 1.0}, {"case": CASE}, "'other' is not an injection"),
    ],
)
def test_select_names_what_is_wrong(table, change, options, cause):
    with pytest.raises(InputError, match=cause):
        select(table.assign(**change), **{"target": "status"} | options)


def test_select_with_knockoffs_finds_planted_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 40))).add_prefix("x")
    table["y"] = table.iloc[:, :12].sum(axis=1) + rng.normal(size=600)
    chosen = select(table, "y", "knockoffs")["feature"]
    assert set(chosen[:12]) == set(table.columns[:12])
    assert len(chosen) < 20
    for wrong in ({"method": "knockoffs", "k": 3}, {"fdr": 0.1}):
        with pytest.raises(InputError, match="Leave out"):
            select(table, "y", **wrong)


def test_each_point_says_that_equipment_was_left_unmodelled():
    case = load_case("ieee39")
    lacking = replace(case, records=tuple(record for record in case.records if record.bus != 37))
    table = security.sample(lacking, "fault bus 16 for 12cy", 40, allow_unmodelled=True)
    assert set(table["status"]) == {"stable", "unstable"}
    assert table["reason"].str.endswith("some equipment is left unmodelled").all()
