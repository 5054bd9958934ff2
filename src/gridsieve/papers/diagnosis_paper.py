"""The fault paper's experiment, from the case to the folder of results."""

import logging
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from gridsieve.dynamics.opening import open_system
from gridsieve.dynamics.settings import Settings
from gridsieve.dynamics.system import System
from gridsieve.jobs import run_tasks
from gridsieve.papers import diagnosis_samples as samples
from gridsieve.papers import diagnosis_tables as tables
from gridsieve.papers.diagnosis_published import TITLE
from gridsieve.papers.diagnosis_report import Findings, report_sections
from gridsieve.papers.diagnosis_samples import DATA_SETS, DataSet, Protocol
from gridsieve.papers.diagnosis_trials import CLASSIFIERS, run_fold
from gridsieve.papers.outcome import Outcome
from gridsieve.storage.tables import read_table, write_table

_log = logging.getLogger(__name__)


def protocol_for(quick: bool) -> Protocol:
    return samples.QUICK if quick else samples.FULL


def settings(protocol: Protocol) -> dict[str, object]:
    """What a fold's results depend on, apart from the seed and the version of gridsieve."""
    return {
        **asdict(protocol),
        "case": samples.CASE,
        "events": asdict(samples.CATALOGUE),
        "unseen_sampling": asdict(samples.UNSEEN_SAMPLING),
        "simulation": asdict(Settings()),
    }


def run(steps: Path, protocol: Protocol, seed: int, workers: int) -> Outcome:
    """Finished folds wait in `steps`."""
    system = open_system(samples.CASE, None, Settings())
    runs = _run_folds(steps, system, protocol, seed, workers)
    cells = tables.comparison(runs)
    findings = Findings(protocol, samples.example(system), runs, cells)
    files = {
        f"table{number}.csv": tables.papers_table(cells, classifier)
        for number, classifier in enumerate(CLASSIFIERS, start=1)
    } | {"effects.csv": tables.effects(cells), "figure2.csv": findings.example, "runs.csv": runs}
    averages, verdict = tables.averages(cells), tables.verdict(cells)
    summary: dict[str, object] = {
        "verdict": verdict,
        "comparison": averages.to_dict("records"),
        "gan_check": tables.gan_check(runs).to_dict("records"),
    }
    _log.info("%s", verdict)
    rounded = averages.round({"count": 1} | dict.fromkeys(tables.SOURCES, 4))
    return Outcome(TITLE, rounded, files, report_sections(findings), summary)


def _run_folds(steps: Path, system: System, protocol: Protocol, seed: int, workers: int) -> pd.DataFrame:
    """Every fold's rows. Those that `steps` holds already are not run again."""
    files = {
        name: [steps / f"{name}-fold{fold + 1}.parquet" for fold in range(protocol.folds)]
        for name in DATA_SETS
    }
    missing = {name: [fold for fold, file in enumerate(files[name]) if not file.exists()] for name in files}

    def keep(data: DataSet, fold: int) -> None:
        runs = run_fold(data.fold(fold), protocol, protocol.checks_gan and fold == 0)
        runs.insert(0, "data_set", data.name)
        runs.insert(1, "fold", fold + 1)
        write_table(runs, files[data.name][fold])

    # Threads take folds, so each one's products keep to its own core.
    with threadpool_limits(1):
        for data in samples.data_sets(system, filter(missing.get, missing), protocol, seed, workers):
            label = f"Selecting and training: {data.name} of {len(DATA_SETS)}"
            run_tasks(partial(keep, data), missing[data.name], workers, label)
    return pd.concat([read_table(file) for each in files.values() for file in each], ignore_index=True)
