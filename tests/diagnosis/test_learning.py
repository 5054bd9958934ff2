import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gridsieve
from gridsieve.diagnosis import Catalogue, Diagnoser, learn, sample
from gridsieve.diagnosis.sites import sites_for
from gridsieve.measurements.pmu import PMU
from tests.browser import open_page

FEW = {"n": 15, "catalogue": Catalogue(loads=3, units=2)}


def test_ieee118_has_the_papers_70_classes():
    names = [each.name for each in Catalogue().classes(gridsieve.load_case("ieee118"))]
    kinds = pd.Series(names).str.rstrip(" 0123456789").value_counts().to_dict()
    assert kinds == {"trip load": 31, "trip gen": 19, "fault bus": 19, "normal": 1}
    assert {"trip load 59", "trip gen 10", "fault bus 10"} <= set(names)


def test_a_sample_of_the_papers_kind_has_500_rows_a_class_and_the_stated_noise():
    clean, noisy = (sample("ieee39", rate=10_000, snr=snr, catalogue=FEW["catalogue"]) for snr in (None, 30))
    assert clean.groupby("event").size().tolist() == [500] * 8
    error = np.sqrt(((noisy["V_5"] - clean["V_5"]) ** 2).mean() / (clean["V_5"] ** 2).mean())
    assert error == pytest.approx(10**-1.5, rel=0.05)


def test_line_trips_and_faults_can_be_asked_for():
    table = sample("ieee39", 1, catalogue=Catalogue(("line-trip", "line-fault")))
    assert table["event"].nunique() == 1 + 2 * 46
    dips = table[table["event"] == "fault line 14-15"][["V_14", "V_15"]]
    assert dips.min().min() < 0.7


def test_every_bus_can_be_faulted_and_no_class_comes_twice():
    names = [each.name for each in Catalogue(("fault", "bus-fault")).classes(gridsieve.load_case("ieee39"))]
    assert sorted(names[1:]) == sorted(f"fault bus {bus}" for bus in range(1, 40))


def test_bolted_and_inductive_faults_are_known_at_a_generators_voltage():
    case = gridsieve.load_case("ieee39")
    case = replace(case, buses=replace(case.buses, base_kv=np.where(case.buses.number >= 30, 13.8, 345)))
    learned = learn(
        case, 40, catalogue=FEW["catalogue"], pmus_at=[8, 20, 29, 38], classifier="subspace", rate=25
    )
    for impedance in ("", "through 0.05jpu"):
        found = learned.identify(gridsieve.simulate(case, f"fault bus 38 {impedance} for 5cy", until=2))
        assert found["event"].tolist() == ["fault bus 38"]


def test_a_pmu_has_its_noise_and_reports_an_off_nominal_frequency():
    time = np.arange(2401) / 120
    table = PMU(rate=50).record(pd.DataFrame({"time": time, "V_1": 1.0, "angle_1": 360 * 0.1 * time}))
    assert table["V_1"].std() == pytest.approx(0.0056 / np.sqrt(2), rel=0.1)
    assert table["freq_1"].mean() == pytest.approx(60.1, abs=0.001)
    assert table["angle_1"].abs().max() <= 180


def test_validation_chooses_among_the_papers_pipelines_too(diagnoser):
    tried = pd.DataFrame(diagnoser.summary["validation"]).set_index(["selector", "classifier"])["macro_f"]
    assert {(s, c) for s in ("inffs", "mutinffs", "mrmr", "relief") for c in ("knn", "svm")} < set(
        tried.index
    )
    assert tried[diagnoser.summary["selector"], diagnoser.summary["classifier"]] == tried.max()
    assert diagnoser.summary["held_out"]["macro_f"] >= 0.97
    assert len(set(diagnoser.pmus)) == 12


def test_the_study_does_not_depend_on_the_number_of_workers():
    one, two = (learn("ieee39", **FEW, pmus=4, selector="separation", workers=count) for count in (1, 2))
    assert one.summary == two.summary


@pytest.mark.parametrize("classifier", ["subspace", "lda", "knn", "svm"])
def test_a_study_answers_the_same_after_it_is_moved(tmp_path, scenarios, classifier):
    learned = learn("ieee39", **FEW, pmus_at=[39, 8, 20, 4, 38], classifier=classifier)
    learned.save(tmp_path / "here")
    shutil.move(tmp_path / "here", tmp_path / "there")
    loaded = Diagnoser.load(tmp_path / "there")
    assert sorted(loaded.pmus) == [4, 8, 20, 38, 39]
    assert len(loaded.case.buses.number) == 39
    for table in (scenarios, scenarios[::2]):
        assert (loaded.identify(table)["event"] != "unknown").sum() > 20
        pd.testing.assert_frame_equal(loaded.identify(table), learned.identify(table))


@pytest.mark.parametrize(("rate", "pmus"), [(25, "all"), (120, 1)])
def test_other_rates_and_numbers_of_pmus(rate, pmus):
    learned = learn("ieee39", **FEW, rate=rate, pmus=pmus, classifier="subspace", selector="separation")
    assert (len(learned.pmus), learned.rates[0]) == (39 if pmus == "all" else 1, rate)
    assert learned.summary["held_out"]["macro_f"] > (0.8 if pmus == "all" else 0.3)


def test_an_event_that_is_too_small_to_see_is_pointed_out():
    learned = learn(
        "ieee39", 20, catalogue=Catalogue(("load",)), pmus_at=range(3, 30, 2), rate=25, classifier="subspace"
    )
    weak = learned.summary["held_out"]["mostly_wrong"]
    assert "trip load 31" in weak  # 9 MW
    assert "trip load 39" not in weak


def test_the_study_and_its_report(diagnoser, tmp_path):
    diagnoser.save(tmp_path / "study")
    summary = json.loads((tmp_path / "study/summary.json").read_text())
    assert (summary["pmus"], summary["seed"], summary["format_version"]) == (diagnoser.pmus, 3, 1)
    assert pd.read_parquet(tmp_path / "study/samples.parquet").shape == (160 * 15, 2 + 7 * 2 * 12)
    with open_page(tmp_path / "study/report.html") as page:
        assert f"{summary['held_out']['macro_f']:.3f}" in page.inner_text("body")
        assert page.locator(".plot .main-svg").count() >= 4

    (tmp_path / "study/summary.json").write_text(json.dumps(summary | {"pmus": summary["pmus"][1:]}))
    with pytest.raises(gridsieve.InputError, match="disagree"):
        Diagnoser.load(tmp_path / "study")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pmus": 0}, "from 1 to 39 PMUs"),
        ({"pmus": 40}, "from 1 to 39 PMUs"),
        ({"pmus_at": [1, 77]}, "no bus 77"),
        ({"pmus": 3, "pmus_at": [1]}, "not both"),
        ({"n": 10**7}, "n must be from 10 to"),
        ({"rate": 10_000}, "at most 120 frames"),
        ({"snr": -3}, "signal-to-noise"),
        ({"classifier": "forest"}, "no classifier 'forest'"),
    ],
)
def test_bad_settings_are_refused(arguments, message):
    with pytest.raises(gridsieve.InputError, match=message):
        learn("ieee39", **arguments)


def test_no_pmu_is_placed_at_the_star_point_of_a_transformer():
    case = replace(gridsieve.load_case("ieee39"), star_buses=frozenset({5, 14}))
    sites, count = sites_for(case, Catalogue().classes(case), "all", None)
    assert (count, set(range(1, 40)) - set(case.buses.number[sites])) == (37, {5, 14})


def test_a_case_from_files(reference_data):
    folder = reference_data / "cases/npcc140"
    raw, dyr = (next(folder.glob(pattern)) for pattern in ("*.raw", "*.dyr"))
    learned = learn(raw, 30, dyr=dyr, catalogue=Catalogue(loads=4, units=3), selector="separation")
    assert learned.summary["held_out"]["macro_f"] > 0.9
