"""Input past the limits of docs/limits.md is refused before any work."""

import pandas as pd
import pytest

from gridsieve import PMU, InputError
from gridsieve.diagnosis import responses

FAULT = "ieee39", "-c", "fault bus 16 for 9cy"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("simulate", "ieee39", "--step", 1e-5, "--until", 3600, "--interval", 1, "-o", "a.csv"), "steps"),
        (("security", "cct", "ieee39", "-c", "fault bus 16 at 3000s", "--step", 1e-5), "steps"),
        (("security", "sample", *FAULT, "-n", 10**12, "-o", "a.csv"), "number of points"),
        (("security", "sample", *FAULT, "-n", 10**6, "-o", "a.xlsx"), "does not fit a sheet"),
        (("security", "sample", *FAULT, "--workers", 10**6, "-o", "a.csv"), "1024"),
        (("security", "learn", *FAULT, "-k", 10**9, "-o", "study"), "Lower -k"),
        (("security", "learn", *FAULT, "--risk", 1e-9, "-o", "study"), "--risk"),
        (("security", "learn", *FAULT, "--risk", 1e-320, "-o", "study"), "risk is a share"),
        (("diagnosis", "sample", "ieee39", "-n", 100, "-o", "a.xlsx"), "does not fit a sheet"),
        (("diagnosis", "learn", "ieee39", "-n", 10**9, "-o", "study"), "n must be"),
    ],
)
def test_an_absurd_job_is_refused_and_leaves_nothing(run, tmp_path, command, cause):
    assert cause in run(*command, status=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["fuzzy-rough", "relief"])
def test_a_table_of_too_many_pairs_is_refused_unread(run, method):
    pd.DataFrame({"a": range(300_000)}).to_parquet("a.parquet")
    assert "all pairs" in run("select", "a.parquet", "--target", "b", "--method", method, status=2)


def test_too_many_frames_are_refused():
    with pytest.raises(InputError, match="limit of"):
        PMU(rate=20_000).record(pd.DataFrame({"time": [0, 3600], "V_1": 1.0, "angle_1": 0.0}))


def test_a_fine_step_takes_no_more_memory_and_gives_the_same_events(run, monkeypatch):
    def counting(*arguments):
        time, voltage = true_voltages(*arguments)
        moments.append(len(time))
        return time, voltage

    true_voltages, moments = responses.true_voltages, []
    monkeypatch.setattr(responses, "true_voltages", counting)
    for step in (1 / 480, 1 / 9600):
        few = "--load-events", 1, "--unit-events", 1, "-n", 1
        run("diagnosis", "sample", "ieee39", *few, "--step", step, "-o", f"{len(moments)}.parquet")
    assert moments[1] <= moments[0]
    coarse, fine = (pd.read_parquet(f"{name}.parquet").filter(like="V_") for name in "01")
    assert (coarse - fine).abs().max().max() < 0.01
