import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

from gridsieve.diagnosis import Catalogue, sample

FEW = "--load-events", 3, "--unit-events", 2


def test_a_study_is_learned_and_finds_a_simulated_event(run):
    study = run("diagnosis", "learn", "ieee39", *FEW, "-n", 40, "--pmus-at", "39, 8;20 4", "-o", "study")
    assert sorted(study["pmus"]) == [4, 8, 20, 39]
    run("simulate", "ieee39", "-e", "trip load 20 at 2s", "-o", "recording.csv")
    (event,) = run("diagnosis", "identify", "study", "recording.csv", "-o", "events.xlsx")["events"]
    assert (event["event"], round(event["time"], 1)) == ("trip load 20", 2)
    assert event["probability"] > 0.9
    assert pd.read_excel("events.xlsx")["event"].tolist() == ["trip load 20"]

    assert run("diagnosis", "sample", "ieee39", *FEW, "-n", 1, "-o", "sample.parquet")["classes"] == 8
    assert len(run("diagnosis", "identify", "study", "sample.parquet")["events"]) == 7
    assert "diagnosis study" in run("security", "assess", "study", "recording.csv", "-o", "out.csv", status=2)


def test_bad_options_leave_nothing_behind(run):
    learn = "diagnosis", "learn", "ieee39", "-o", "study"
    assert "whole numbers, not 'many'" in run(*learn, "--pmus", "many", status=2)
    assert "no bus 99" in run(*learn, "--pmus-at", "1,99", status=2)
    assert "kinds of event" in run(*learn, "--kinds", "storm", status=2)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("rate", "n"), [(60, 80), (10_000, 12)])
def test_a_sample_goes_to_its_file_without_being_held_whole(run, rate, n):
    whole = sample("ieee39", n, rate=rate, catalogue=Catalogue(loads=3, units=2))
    tracemalloc.start()
    made = run(
        "diagnosis", "sample", "ieee39", *FEW, "-n", n, "--rate", rate, "--workers", 1, "-o", "a.parquet"
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < whole.memory_usage().sum() / 2
    assert (made["rows"], made["scenarios"]) == (len(whole), whole["scenario"].nunique())
    pd.testing.assert_frame_equal(pd.read_parquet("a.parquet"), whole, check_exact=True)
