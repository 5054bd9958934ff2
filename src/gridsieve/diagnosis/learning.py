"""From a case to a diagnoser: simulate, place PMUs, choose a classifier, calibrate and score."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from gridsieve.classifiers.scorers import SCORERS
from gridsieve.diagnosis.appraisal import answer_table, curves, held_out_scores, training_table, with_bad_data
from gridsieve.diagnosis.catalogue import Catalogue
from gridsieve.diagnosis.choosing import Choice, choose
from gridsieve.diagnosis.diagnoser import Diagnoser
from gridsieve.diagnosis.placement import SELECTORS, SEPARATION
from gridsieve.diagnosis.recogniser import Recogniser
from gridsieve.diagnosis.responses import AFTER, Responses, gathered, simulate_responses
from gridsieve.diagnosis.sites import sites_for
from gridsieve.diagnosis.study_report import write_report
from gridsieve.diagnosis.trials import Trial
from gridsieve.dynamics.inspection import notes_on
from gridsieve.dynamics.opening import open_system
from gridsieve.dynamics.settings import Settings, SimulationOptions
from gridsieve.errors import InputError, check_choice
from gridsieve.grid.case import Case
from gridsieve.grid.operating_points import Sampling
from gridsieve.jobs import run_tasks, worker_count
from gridsieve.measurements.pmu import FASTEST_RATE, PMU, USUAL_RATES
from gridsieve.storage.studies import case_files
from gridsieve.storage.tables import write_table

_PER_CLASS, _FEWEST_PER_CLASS = 160, 10
_SCENARIOS, _MOST_PHASORS = 16_000, 200_000_000
_CURVE_SCENARIOS = 12
# Training sees PMUs with other filters too, as multiples of the stated window.
_WINDOWS = (0.5, 1, 1, 1.5, 2)
_TRAINING, _VALIDATION, _HELD_OUT = range(3)


def learn(
    case: Case | str | Path,
    n: int | None = None,
    *,
    dyr: str | Path | None = None,
    pmus: int | Literal["all"] | None = None,
    pmus_at: Sequence[int] | None = None,
    snr: float | None = 45.0,
    rate: float = 60.0,
    window: float = 2.0,
    selector: str | None = None,
    classifier: str | None = None,
    catalogue: Catalogue | None = None,
    sampling: Sampling | None = None,
    seed: int = 0,
    workers: int | None = None,
    **options: Unpack[SimulationOptions],
) -> Diagnoser:
    """Learn to find and name the events of `catalogue` from PMUs at `pmus_at`, or at `pmus` chosen buses.

    Each class is simulated from `n` operating points for training, and from a fifth and a quarter as many
    others for validation and for the held-out score. Validation chooses the `selector` that places the PMUs
    and the `classifier`, unless they are given. By default there are 20 PMUs and `n` is 160.
    The usual rates below `rate` are learned too, for recordings with fewer frames a second.
    """
    pmu, sampling, catalogue = PMU(rate, snr, window), sampling or Sampling(), catalogue or Catalogue()
    if rate > FASTEST_RATE:
        raise InputError(
            f"A diagnoser takes at most {FASTEST_RATE} frames a second. It thins faster recordings."
        )
    selectors, classifiers = (
        _choices("selector", selector, SELECTORS),
        _choices("classifier", classifier, [*SCORERS]),
    )
    worker_count(workers)
    system = open_system(case, dyr, Settings(**options))
    case, classes = system.case, catalogue.classes(system.case)
    sites, count = sites_for(case, classes, pmus, pmus_at)
    n = _per_class(n, len(classes), round(len(sites) * rate * (AFTER + 0.1)))
    inputs = case_files([case.network_file, case.dynamics_file])

    def simulate(purpose: str, per_class: int, stream: int, kinds: Sequence[PMU] = (pmu,)) -> Responses:
        label = f"Simulating {purpose} events"
        parts = simulate_responses(
            system, classes, per_class, kinds, sites, sampling, (seed, stream), workers, label
        )
        return gathered(parts, per_class * len(classes))

    # With one BLAS thread, rounding and so the whole study are the same for any number of workers.
    with threadpool_limits(1):
        training = simulate(
            "training", n, _TRAINING, [replace(pmu, window=min(window * each, 12)) for each in _WINDOWS]
        )
        validation = simulate("validation", n // 5, _VALIDATION)
        everywhere = Trial(training, np.arange(len(sites)), pmu, seed)
        selectors = selectors if count < len(sites) else [SEPARATION]  # which then only puts them in order
        best = choose(everywhere, count, selectors, classifiers, validation, workers)
        trial, recogniser = best.trial, best.recogniser

        held_out = simulate("held-out", n // 4, _HELD_OUT)
        answers = trial.answers(recogniser, trial.search(held_out, quick=False))
        names = [each.name for each in classes]
        table = answer_table(answers, names)
        scores = held_out_scores(answers, table) | with_bad_data(trial, recogniser, held_out)
        tuning, few = (each.take(slice(_CURVE_SCENARIOS * len(classes))) for each in (validation, held_out))
        varied = curves(trial, best.classifier, few, scores["macro_f"], workers)
        by_rate = {float(rate): (recogniser, scores["macro_f"])} | _at_slower_rates(
            best, tuning, few, workers
        )
        varied["rate"] = sorted([each, macro_f] for each, (_, macro_f) in by_rate.items())

    number = case.buses.number
    summary: dict[str, Any] = {
        "case": case.name,
        "case_files": [file and file.name for file in (case.network_file, case.dynamics_file)],
        "pmus": number[sites[trial.buses]].tolist(),
        "events": {each.name: number[list(each.buses)].tolist() for each in classes},
        "selector": best.selector if count < len(sites) else None,
        "classifier": best.classifier,
        "rates": list(by_rate),
        "seed": seed,
        "settings": {"n": n}
        | {name: getattr(system.settings, name) for name in ("loads", "step", "out")}
        | {"pmu": asdict(pmu), "catalogue": asdict(catalogue), "sampling": asdict(sampling)},
        "unmodelled": list(system.binding.unmodelled),
        "notes": notes_on(system),
        "validation": best.scores,
        "held_out": scores,
        "curves": varied,
    }
    files = {
        "samples.parquet": partial(write_table, training_table(trial, names, summary["pmus"])),
        "held_out.parquet": partial(write_table, table),
        "report.html": partial(write_report, summary, case),
    }
    recognisers = {each: fitted for each, (fitted, _) in by_rate.items()}
    return Diagnoser(recognisers, summary, {**inputs, **files}, lambda: system.case)


def _choices(what: str, given: str | None, known: Sequence[str]) -> Sequence[str]:
    if given is None:
        return known
    check_choice(what, given, known)
    return [given]


def _per_class(n: int | None, classes: int, phasors_each: int) -> int:
    most = _MOST_PHASORS // (classes * phasors_each)
    n = min(_PER_CLASS, _SCENARIOS // classes, most) if n is None else n
    if not _FEWEST_PER_CLASS <= n <= most:
        raise InputError(
            f"n must be from {_FEWEST_PER_CLASS} to {most:,} for these events and buses, not {n:,}."
        )
    return n


def _at_slower_rates(
    best: Choice, validation: Responses, held_out: Responses, workers: int | None
) -> dict[float, tuple[Recogniser, float]]:
    """A recogniser and its macro F for each usual rate below the PMUs' own, from the same simulations."""

    def fit(rate: float) -> tuple[Recogniser, float]:
        trial, (tuning, test) = best.trial.slowed(rate, validation, held_out)
        recogniser = trial.calibrated(trial.recogniser(best.classifier), trial.search(tuning))
        return recogniser, trial.score(recogniser, test)

    rates = [rate for rate in USUAL_RATES if rate < best.trial.pmu.rate]
    return dict(zip(rates, run_tasks(fit, rates, workers, "Learning slower frame rates"), strict=True))
