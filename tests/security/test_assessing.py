import shutil

import numpy as np
import pandas as pd
import pytest

from gridsieve import InputError, security
from gridsieve.security.region import SecurityRegion
from tests.security.studies import FAULT


@pytest.fixture(scope="module")
def secure(region, fresh):
    return fresh[region.assess(fresh)["verdict"] == "secure"].drop(columns=["status", "reason"])[:200]


def test_points_unlike_the_sample_are_out_of_range(region, secure):
    for table in (secure * 0, secure / 100, secure * 1e300, secure.assign(Qload_8_1=176.6 * 1.3)):
        verdicts = region.assess(table)
        assert (verdicts["verdict"] == "out of range").all()
        assert verdicts["margin"].isna().all()
    assert "Qload_8_1 is 229.58, outside" in verdicts["reason"].iloc[0]
    # Measurements shuffled between points are each within range, but seldom belong together.
    features = secure.assign(east=secure["P_16_17_1"] + secure["P_15_14_1"])[region.features]
    assert (region.assess(features.apply(np.random.default_rng(0).permutation))["margin"].isna()).mean() > 0.5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: {"P_4": table["P_4"] + 30}, "active power does not balance at bus 4"),
        (lambda table: {"Q_4": table["Q_4"] + 20}, "reactive power does not balance at bus 4"),
        (lambda table: {"Pgen_32_1": table["Pgen_32_1"] + 60}, "set points"),
        (
            lambda table: {"east": table["P_16_17_1"] + table["P_15_14_1"] + 30},
            "east is not the sum of its flows",
        ),
        (lambda table: {"status": " Infeasible"}, "no power flow"),
    ],
)
def test_a_point_that_does_not_balance_says_where(region, secure, change, cause):
    verdicts = region.assess(secure.assign(**change(secure)))
    assert (verdicts["verdict"] == "out of range").all()
    assert verdicts["reason"].str.contains(cause).mean() > 0.9


@pytest.mark.parametrize(
    ("out", "name"), [("line 3-4", "line 3-4 circuit 1"), ("gen 34", "generation at bus 34")]
)
def test_equipment_that_is_out_is_named(region, fresh, out, name):
    table = security.sample("ieee39", "fault bus 16 for 1cy", 40, out=out)
    table = table[table["status"] != "infeasible"].reindex(columns=fresh.columns, fill_value=0.0)
    verdicts = region.assess(table)
    assert len(verdicts) > 10
    assert verdicts["reason"].str.contains(f"{name} is out of service").all()


def test_rounding_and_a_meters_error_do_not_put_points_out_of_range(region, secure):
    noisy = (secure * np.random.default_rng(0).normal(1, 0.001, secure.shape)).round(1)
    np.testing.assert_allclose(region.assess(noisy)["margin"], region.assess(secure)["margin"], atol=0.004)


def test_the_features_alone_suffice_and_the_reason_says_what_was_not_checked(region, secure):
    features = secure.assign(east=secure["P_16_17_1"] + secure["P_15_14_1"])[region.features[::-1]]
    bare = region.assess(features.rename(columns=str.upper))
    np.testing.assert_allclose(bare["margin"], region.assess(secure)["margin"], atol=1e-6)
    assert bare["reason"].str.contains("not checked").all()


def test_one_row_is_assessed_as_it_is_among_many(region, fresh):
    pd.testing.assert_frame_equal(region.assess(fresh[7:8]), region.assess(fresh)[7:8], atol=1e-6)


def test_set_points_alone_are_solved(region, fresh):
    set_points = fresh[:20].filter(regex="gen|load").copy()
    set_points.loc[3, "Pload_8_1"] = 50_000
    verdicts = region.assess(set_points)
    assert "no power flow" in verdicts["reason"][3]
    np.testing.assert_allclose(
        verdicts["margin"].drop(3), region.assess(fresh[:20])["margin"].drop(3), atol=1e-5
    )
    with pytest.raises(InputError, match="no column Pload_8_1"):
        region.assess(set_points.drop(columns="Pload_8_1"))


def test_a_missing_or_empty_measurement_gives_no_verdict(region, fresh):
    needed = region.features[3]
    with pytest.raises(InputError, match=f"no column {needed}"):
        region.assess(fresh.drop(columns=needed))
    long = pd.concat([fresh, fresh], ignore_index=True)
    long.loc[5000, needed] = np.nan
    with pytest.raises(InputError, match=f"row 5001 .*{needed}.*empty"):
        region.assess(long)
    with pytest.raises(InputError, match=r"row 1 .*not a number"):
        region.assess(fresh[:1].assign(**{needed: "n.a."}))
    marked = region.assess(fresh[:2].assign(status="infeasible", **{needed: np.nan}))
    assert (marked["verdict"] == "out of range").all()


def test_verifying_settles_the_uncertain_points_by_simulation(region, fresh):
    points = fresh[:500]
    before, after = region.assess(points), region.assess(points, verify=True)
    uncertain = before["verdict"] == "uncertain"
    assert uncertain.sum() > 5
    pd.testing.assert_frame_equal(after[~uncertain], before[~uncertain])
    stable = points["status"][uncertain] == "stable"
    assert (after["verdict"][uncertain] == np.where(stable, "secure", "insecure")).all()
    assert ((after["margin"][uncertain] > 0) == stable).all()
    assert after["reason"][uncertain].str.startswith("simulated").all()


def test_verifying_refuses_set_points_that_are_not_the_rows_own(region, fresh):
    uncertain = fresh[region.assess(fresh)["verdict"] == "uncertain"][:5]
    verdicts = region.assess(uncertain.drop(columns=uncertain.filter(like="Pgen").columns), verify=True)
    assert (verdicts["verdict"] == "uncertain").all()
    assert verdicts["reason"].str.startswith("not simulated").all()
    with pytest.raises(InputError, match="no set point columns"):
        region.assess(uncertain.filter(regex="^[PQ]_"), verify=True)


def test_a_study_whose_case_was_edited_does_not_simulate(study, fresh, tmp_path):
    shutil.copytree(study, tmp_path / "study")
    dyr = tmp_path / "study/case/ieee39.dyr"
    dyr.write_text(dyr.read_text().replace("'GENROU' 1 7 ", "'GENROU' 1 8 "))
    with pytest.raises(InputError, match="not the grid that the study was learned on"):
        SecurityRegion.load(tmp_path / "study").assess(fresh, verify=True)


def test_sampled_sections_are_sums_of_flows():
    table = security.sample("ieee39", FAULT, 8, sections={"east": ["16-17", "line 15-14 circuit 1"]})
    np.testing.assert_allclose(table["east"], table["P_16_17_1"] + table["P_15_14_1"])


def test_one_row_as_a_series_is_assessed_and_advised_as_in_its_table(region, fresh):
    place = int(np.argmax(region.assess(fresh)["verdict"] == "insecure"))
    row, table = fresh.iloc[place], fresh.iloc[[place]]
    pd.testing.assert_frame_equal(region.assess(row), region.assess(table))
    pd.testing.assert_frame_equal(region.advise(row), region.advise(table))
    assert region.assess(row.replace("unstable", "infeasible"))["verdict"].item() == "out of range"
