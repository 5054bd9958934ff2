"""The main job: from a case and its contingencies to a calibrated security region with its report."""

import logging
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gridsieve.dynamics.inspection import notes_on
from gridsieve.dynamics.opening import open_system
from gridsieve.dynamics.settings import Settings, SimulationOptions
from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Case, Floats
from gridsieve.grid.operating_points import Sampling
from gridsieve.grid.partition import partition
from gridsieve.jobs import worker_count
from gridsieve.jobs.seeds import random_stream
from gridsieve.security import scores
from gridsieve.security.budget import Budget
from gridsieve.security.calibration import calibrated, calibration_table
from gridsieve.security.choosing import FUZZY_ROUGH
from gridsieve.security.contingencies import describe, resolve_contingencies
from gridsieve.security.envelope import Envelope
from gridsieve.security.first_sample import SEARCH_PROBES, first_sample
from gridsieve.security.guarantee import Risks
from gridsieve.security.labelling import Labelled, Labeller, Solved
from gridsieve.security.ladder import Ladder
from gridsieve.security.opening import grid_record, open_labeller
from gridsieve.security.paper_pipeline import train_as_in_the_paper
from gridsieve.security.region import SecurityRegion
from gridsieve.security.sampling import check_count
from gridsieve.security.sections import Sections
from gridsieve.security.sifting import GRADIENT, make_sieve
from gridsieve.security.study_report import write_report
from gridsieve.security.training import train_near_the_boundary
from gridsieve.security.verdicts import Assessor, Judge
from gridsieve.storage.studies import case_files
from gridsieve.storage.tables import source_name, write_table

BOUNDARY, PAPER = "boundary", "paper"
_MOST_POINTS, _PAPER_POINTS = {BOUNDARY: 2_000_000, PAPER: 5000}, 1000
_TRAINING, _CALIBRATION, _HELD_OUT, _REFERENCE = range(4)
_log = logging.getLogger(__name__)


def learn(
    case: Case | str | Path,
    contingencies: str | Path | Sequence[str | Path],
    n: int | None = None,
    *,
    dyr: str | Path | None = None,
    pipeline: str = BOUNDARY,
    method: str | None = None,
    k: int | None = None,
    units: int | None = None,
    sections: Sections | None = None,
    require: Sequence[str] = (),
    forbid: Sequence[str] = (),
    risks: Risks | None = None,
    calibration_points: int | None = None,
    sampling: Sampling | None = None,
    ranges: Mapping[str, str] | None = None,
    snapshots: pd.DataFrame | str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    **options: Unpack[SimulationOptions],
) -> SecurityRegion:
    """Learn from which operating points `case` survives all of `contingencies`, and by what margin.

    A contingency is a text of events, `fault every line for 5cy`, or a file with one to a line. Points are
    drawn around the case or around `snapshots`, within `ranges` such as `{"load 8": "60 to 110%"}`.

    The `boundary` pipeline simulates `n` training points, most near the boundary, and fits a network to their
    margins. It keeps `k` measurements, or as few as lose no accuracy. They include `sections`, such as
    `{"west": "16-17, 15-14"}`, and those of `require`, and none of `forbid`. The `paper` pipeline fits an SVM
    to a Latin hypercube, after fuzzy-rough selection on `units` parts of the grid. `method` names another
    selector for either. Fresh points then calibrate the verdicts to `risks`, and others score them.
    """
    risks, method = risks or Risks(), _method(pipeline, method, n)
    worker_count(workers)
    system = open_system(case, dyr, Settings(**options))
    if calibration_points is not None:
        check_count(system.case, calibration_points, "calibration points")
    inputs = case_files([system.case.network_file, system.case.dynamics_file])
    studied, apart = resolve_contingencies(system, contingencies)
    labeller = open_labeller(system, studied, sampling, ranges, snapshots, sections, workers)
    space, columns = labeller.space, labeller.space.columns
    sieve = make_sieve(
        columns, space.features, require, forbid, list(space.sections), method, k, len(studied)
    )
    budget = Budget.for_job(len(system.case.buses.number), len(studied), risks, n, calibration_points)
    check_count(system.case, budget.calibration, "calibration points, which a lower --risk raises,")
    if pipeline == PAPER:
        budget = replace(budget, training=n or _PAPER_POINTS, hypercube=n or _PAPER_POINTS)

    # With one BLAS thread, rounding and so the whole study are the same for any number of workers.
    with threadpool_limits(1):
        parts, ladder, rng = (
            partition(system.case, units, seed),
            Ladder(labeller),
            random_stream(seed, _TRAINING),
        )
        first = first_sample(
            labeller, ladder, budget.hypercube, 1 if pipeline == PAPER else SEARCH_PROBES, rng
        )
        reference = _reference_points(labeller, budget.reference, random_stream(seed, _REFERENCE))
        if pipeline == PAPER:
            trained = train_as_in_the_paper(first, sieve, parts.parts, rng, workers)
        else:
            further = budget.training - budget.hypercube
            trained = train_near_the_boundary(
                labeller, ladder, first, reference, sieve, parts.parts, further, rng
            )
        features = [columns[column] for column in trained.features]
        envelope = Envelope.around(columns, reference, trained.features, space.sections)
        uncovered = [f"contingencies that split the grid are not covered: {len(apart)}"] if apart else []
        judge = Judge(
            list(map(describe, studied)),
            features,
            dict(space.sections),
            trained.model,
            envelope,
            caveats=(*labeller.caveats, *uncovered),
        )

        fresh = calibration_table(
            labeller, judge, reference, budget.calibration, risks, random_stream(seed, _CALIBRATION)
        )
        judge, calibration = calibrated(
            judge, fresh, risks, "Raise --calibration-points, or -n for a better model."
        )
        held_out = _held_out_points(labeller, judge, budget.held_out, random_stream(seed, _HELD_OUT))
        culprits = np.concatenate([fresh.pop("culprit"), held_out.pop("culprit")])
        tables = {"samples": first.points.to_frame(columns), "calibration": fresh, "held_out": held_out}
        findings = scores.findings(judge, sieve, trained, tables) | {
            "ranking": scores.ranking(judge, first, trained, culprits),
            "worth_measuring": scores.worth_measuring(judge, held_out, space.set_points + space.voltages),
        }

    choices: dict[str, Any] = {
        "pipeline": pipeline,
        "n": budget.training,
        "method": method,
        "k": k,
        "units": units,
    }
    choices |= {"require": require, "forbid": forbid, "ranges": dict(ranges or {})}
    drawing = {
        "sampling": asdict(labeller.distribution.sampling),
        "snapshots": None if snapshots is None else source_name(snapshots),
    }
    summary = {
        "case": system.case.name,
        "splitting": apart,
        "seed": seed,
        "settings": choices | asdict(system.settings) | drawing | {"risks": asdict(risks)},
        "grid": grid_record(labeller, features),
        "unmodelled": list(system.binding.unmodelled),
        "notes": notes_on(system),
        "partition": {"modularity": parts.modularity, "parts": parts.parts},
        "calibration": calibration,
        **findings,
    }
    _remark_on(summary)
    tables["training"] = trained.evidence.to_frame(features)
    files = {f"{name}.parquet": partial(write_table, table) for name, table in tables.items()}
    report = partial(write_report, judge, summary, tables["held_out"], labeller)
    return SecurityRegion(
        judge, summary, {**inputs, **files, "report.html": report}, partial(_on_threads, labeller)
    )


def _method(pipeline: str, method: str | None, n: int | None) -> str:
    if pipeline not in _MOST_POINTS:
        raise InputError(f"There is no pipeline {pipeline!r}. Choose {BOUNDARY} or {PAPER}.")
    if n is not None and not 1 <= n <= _MOST_POINTS[pipeline]:
        raise InputError(
            f"The {pipeline} pipeline takes from 1 to {_MOST_POINTS[pipeline]:,} training points, not {n:,}."
        )
    if pipeline == PAPER and method == GRADIENT:
        raise InputError(
            f"The {PAPER} pipeline has no network whose {GRADIENT} could select. Choose another method."
        )
    return method or (FUZZY_ROUGH if pipeline == PAPER else GRADIENT)


def _reference_points(labeller: Labeller, count: int, rng: np.random.Generator) -> Floats:
    """[column, feasible point]"""
    return np.hstack(
        labeller.on_fresh_points(
            count, rng, lambda solved, _: solved.values[:, solved.feasible].astype(np.float32)
        )
    )


def _held_out_points(labeller: Labeller, judge: Judge, count: int, rng: np.random.Generator) -> pd.DataFrame:
    features = labeller.space.positions(judge.features)

    def label_part(solved: Solved, _: np.random.Generator) -> Labelled:
        return labeller.simulate(solved, judge.model.each(solved.values[features].T)[1])

    points = Labelled.joined(labeller.on_fresh_points(count, rng, label_part, "Simulating held-out points"))
    table = points.to_frame(labeller.space.columns)
    verdicts = Assessor(judge, table, "held-out points")(table)
    return pd.concat(
        [table, verdicts[["verdict", "margin", "contingency"]].assign(culprit=points.culprit)], axis=1
    )


def _remark_on(summary: dict[str, Any]) -> None:
    if never := [row["contingency"] for row in summary["ranking"] if row["behaviour"] == scores.NEVER_STABLE]:
        _log.warning(
            "No point is secure, since none survives %s. Study the others without it.",
            listed(map(repr, never), 3),
        )
    for name in summary["worth_measuring"]:
        _log.info(
            "The measurements cannot see %s, which matters here. For fewer errors, add --require %s.",
            name,
            name,
        )


def _on_threads(labeller: Labeller, workers: int | None) -> Labeller:
    other = copy(labeller)
    other.workers = workers
    return other
