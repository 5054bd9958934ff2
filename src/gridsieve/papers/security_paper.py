"""The security paper's experiment, from the case to the folder of results."""

import logging
import time
from dataclasses import asdict
from pathlib import Path

from gridsieve.dynamics.opening import open_system
from gridsieve.dynamics.status import FAILED, INFEASIBLE
from gridsieve.grid.partition import modularity, partition
from gridsieve.papers import security_published as published
from gridsieve.papers import security_samples as samples
from gridsieve.papers import security_tables as tables
from gridsieve.papers.outcome import Outcome
from gridsieve.papers.security_report import Findings, report_sections
from gridsieve.papers.security_samples import Protocol
from gridsieve.papers.security_trials import run_trials
from gridsieve.security.power_space import power_space

_log = logging.getLogger(__name__)


def protocol_for(quick: bool) -> Protocol:
    return samples.QUICK if quick else samples.FULL


def settings(protocol: Protocol) -> dict[str, object]:
    return {
        "case": samples.CASE,
        "seeds": protocol.seeds,
        "points": protocol.points,
        "training_share": samples.TRAINING_SHARE,
        "grid_size": len(protocol.grid),
        "folds": samples.FOLDS,
        "units": samples.UNITS,
        "sampling": asdict(samples.SAMPLING),
        "simulation": asdict(samples.SETTINGS),
    }


def run(_steps: Path, protocol: Protocol, seed: int, workers: int) -> Outcome:
    started = time.perf_counter()
    system = open_system(samples.CASE, None, samples.SETTINGS)
    durations = samples.sample_durations(system, protocol, seed, workers)
    for duration in durations:
        counts = duration.counts()
        level = logging.WARNING if counts[INFEASIBLE] or counts[FAILED] else logging.INFO
        text = ", ".join(f"{count:,} {status}" for status, count in counts.items())
        _log.log(level, "%s, all seeds: %s.", duration.contingency, text)

    split = partition(system.case, samples.UNITS, seed)
    runs = run_trials(durations, split.parts, protocol.grid, workers)
    findings = Findings(
        system.case,
        protocol,
        durations,
        split,
        modularity(system.case, published.PARTS),
        tables.partition_table(power_space(system.case).features, split.parts),
        tables.comparison(runs, durations),
    )
    files = {
        "table1.csv": findings.parts,
        "table2.csv": tables.rows_of(findings.scores, tables.TABLE_2 + tables.BASELINES),
        "table3.csv": tables.rows_of(findings.scores, tables.TABLE_3),
        "runs.csv": runs,
    }
    sections = report_sections(findings)
    summary = {"workers": workers, "seconds": time.perf_counter() - started, **_summary(findings)}
    return Outcome(published.TITLE, tables.for_terminal(findings.scores), files, sections, summary)


def _summary(findings: Findings) -> dict[str, object]:
    return {
        "durations": [
            {
                "source": duration.name,
                "contingency": duration.contingency,
                "scored": duration.is_usable(),
                "counts": duration.counts(),
            }
            for duration in findings.durations
        ],
        "partition": {
            "modularity": findings.partition.modularity,
            "parts": tables.in_papers_order(findings.partition.parts),
            "passes": [level.modularity for level in findings.partition.levels],
            "paper_modularity": published.MODULARITY,
            "paper_modularity_recomputed": findings.papers_modularity,
        },
        "comparison": findings.scores.to_dict("records"),
    }
