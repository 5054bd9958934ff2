"""How well a recogniser does on held-out responses, and how that depends on its PMUs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gridsieve.diagnosis.recogniser import Recogniser
from gridsieve.diagnosis.responses import Responses
from gridsieve.diagnosis.trials import Answers, Trial
from gridsieve.diagnosis.watch import UNKNOWN
from gridsieve.diagnosis.window import LONGEST_DELAY
from gridsieve.jobs import run_tasks
from gridsieve.jobs.seeds import random_stream
from gridsieve.measurements.framing import Phasors

_PMU_SHARES = (0.1, 0.2, 0.3, 0.5, 0.75, 1.0)
_DECIBELS = (25.0, 30.0, 35.0, 40.0, 45.0, 50.0)
_DELAYS = (0.067, 0.117, 0.183, 0.267, LONGEST_DELAY)
_PROBABILITY_BANDS = (0.0, 0.7, 0.9, 0.99, 1.0)
_LOST_SHARE = 0.05
_LOSSES = 23


def training_table(trial: Trial, names: Sequence[str], pmus: Sequence[int]) -> pd.DataFrame:
    """A row for each scenario, with its features before noise, such as `dV_54_1` and `dangle_54_1`."""
    bins, training = range(1, len(trial.window.edges)), trial.training
    columns = [f"d{part}_{bus}_{number}" for number in bins for bus in pmus for part in ("V", "angle")]
    events = pd.DataFrame({"event": np.array(names, object)[training.label], "duration": training.duration})
    return events.join(pd.DataFrame(trial.changes.reshape(len(events), -1), columns=columns))


def answer_table(answers: Answers, names: Sequence[str]) -> pd.DataFrame:
    said = np.array([*names, UNKNOWN], object)[np.maximum(answers.label, -1)]
    return pd.DataFrame(
        {
            "event": np.array(names, object)[answers.truth],
            "answer": said,
            "probability": answers.probability,
            "time_error": answers.lateness,
        }
    )


def held_out_scores(answers: Answers, table: pd.DataFrame) -> dict[str, Any]:
    wrong = table[table["event"] != table["answer"]]
    confusions = Counter(zip(wrong["event"], wrong["answer"], strict=True)).most_common()
    named = table.dropna(subset="probability").assign(right=table["event"] == table["answer"])
    bands = named.groupby(pd.cut(named["probability"], _PROBABILITY_BANDS), observed=True)
    calibration = bands.agg(
        answers=("right", "size"), probability=("probability", "mean"), right=("right", "mean")
    )
    share_wrong = (table["event"] != table["answer"]).groupby(table["event"], sort=False).mean()
    return {
        "scenarios": len(table),
        "macro_f": answers.f_measure(),
        "wrong": len(wrong),
        "mostly_wrong": share_wrong.index[share_wrong > 0.5].tolist(),
        "median_time_error": float(table["time_error"].abs().median()) if len(named) else None,
        "confusions": [
            {"event": event, "answer": answer, "count": count} for (event, answer), count in confusions
        ],
        "calibration": calibration.to_dict("records"),
    }


def curves(
    trial: Trial, classifier: str, responses: Responses, own: float, workers: int | None
) -> dict[str, list[list[float]]]:
    """Macro F against the number of PMUs, the noise and the delay.

    Each point is trained for its setting, but for the trial's own, whose score is `own`.
    """
    counts = sorted({max(round(share * len(trial.buses)), 1) for share in _PMU_SHARES})
    points: list[tuple[str, float, dict[str, Any]]] = [
        *(("pmus", count, {"buses": trial.buses[:count]}) for count in counts),
        *(("snr", snr, {"pmu": replace(trial.pmu, snr=snr)}) for snr in _DECIBELS),
        *(("delay", delay, {"delay": delay}) for delay in _DELAYS),
    ]

    def score(settings: dict[str, Any]) -> float:
        other = replace(trial, **settings)
        if (len(other.buses), other.pmu, other.delay) == (len(trial.buses), trial.pmu, trial.delay):
            return own
        return other.score(other.recogniser(classifier), responses)

    scores = run_tasks(score, [settings for *_, settings in points], workers, "Varying PMUs, noise and delay")
    found: dict[str, list[list[float]]] = {}
    for (curve, value, _), f_measure in zip(points, scores, strict=True):
        found.setdefault(curve, []).append([value, f_measure])
    return found


def with_bad_data(trial: Trial, recogniser: Recogniser, responses: Responses) -> dict[str, float]:
    """Macro F when frames are lost at random, and when two PMUs, drawn anew for each batch, are down."""
    rng = random_stream(trial.seed, _LOSSES)

    def lose_frames(phasors: Phasors) -> Phasors:
        phasors[rng.random(phasors.shape) < _LOST_SHARE] = np.nan
        return phasors

    def lose_pmus(phasors: Phasors) -> Phasors:
        phasors[:, :, rng.permutation(phasors.shape[2])[:2]] = np.nan
        return phasors

    return {
        name: trial.score(recogniser, responses, spoil)
        for name, spoil in (("frames_lost", lose_frames), ("two_pmus_down", lose_pmus))
    }
