"""The page that sets our results beside the security paper's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gridsieve.dynamics.status import FAILED, INFEASIBLE, STABLE, UNSTABLE
from gridsieve.grid.case import Case
from gridsieve.grid.partition import Partition
from gridsieve.papers import security_published as published
from gridsieve.papers.security_figures import partition_figures, projection_figures
from gridsieve.papers.security_samples import (
    FAULT,
    FEWEST_TRAINING_ROWS,
    FOLDS,
    SAMPLING,
    TRAINING_SHARE,
    Duration,
    Protocol,
)
from gridsieve.papers.security_tables import BASELINES, PAPER, TABLE_2, TABLE_3, rows_of
from gridsieve.report.page import Block, Fact, Facts, Section, Table, Text

# Each score's heading, and the formats of our figures and of the paper's.
_SCORE_COLUMNS = {
    "injections": ("Injections", ".1f", ".0f"),
    "flows": ("Flows", ".1f", ".0f"),
    "seconds": ("Time, ms", ",.1f", ",.1f"),
    "accuracy": ("Accuracy, %", ".2f", ".2f"),
    "balanced": ("Balanced, %", ".1f", ".1f"),
}


@dataclass(frozen=True)
class Findings:
    case: Case
    protocol: Protocol
    durations: list[Duration]
    partition: Partition
    papers_modularity: float
    """Of the paper's parts, as we compute it."""
    parts: pd.DataFrame
    scores: pd.DataFrame


def report_sections(findings: Findings) -> list[Section]:
    return [
        Section("The experiment", _experiment(findings)),
        Section("The partition", _partition(findings)),
        Section("Before and after selection", _before_and_after(findings)),
        Section("Other selectors", _other_selectors(findings)),
        Section("Baselines", _baselines(findings)),
        Section("Projections of the region", _projections(findings)),
        Section("The points", [_points(findings.durations)]),
    ]


def _experiment(findings: Findings) -> list[Block]:
    protocol, training = findings.protocol, round(TRAINING_SHARE * findings.protocol.points)
    facts = [Fact("Stable in the paper", f"{published.STABLE_SHARE:.1%}", "fault held for 5 cycles")]
    warnings = []
    for duration in findings.durations:
        counts = duration.counts()
        share = f"{duration.stable_percent().mean():.1f}%"
        facts.append(Fact(f"Stable here, {duration.name}", share, duration.contingency))
        if not duration.is_usable():
            warnings.append(
                f"There are no scores for {duration.name}: the seeds together gave {counts[STABLE]:,} "
                f"stable and {counts[UNSTABLE]:,} unstable points. Each seed needs {FEWEST_TRAINING_ROWS} "
                "training points and a test point of each class."
            )
        if counts[INFEASIBLE] or counts[FAILED]:
            warnings.append(
                f"For {duration.name}, {counts[INFEASIBLE]:,} infeasible and {counts[FAILED]:,} failed "
                "points are left out of training and testing."
            )
    facts.append(Fact("Modularity", f"{findings.partition.modularity:.4f}", f"paper: {published.MODULARITY}"))
    return [
        *(Text(warning, "warning") for warning in warnings),
        Facts(facts),
        Text(
            f"Each of {protocol.seeds} seeds draws {protocol.points:,} Latin hypercube points of "
            f"{findings.case.name}, with loads and units within {SAMPLING.spread:.0%} of their values, and "
            f"simulates {FAULT}. Scaling, selection and a {FOLDS}-fold search for the SVM's C and sigma see "
            f"{training:,} of them. The other {protocol.points - training:,} give the scores."
        ),
        Text(
            "The paper gives no dynamic data, so our stable region is not the paper's, and neither is our "
            "share of stable points. The more lopsided that share, the easier a high accuracy: compare each "
            "score with that of always answering the majority class."
        ),
    ]


def _partition(findings: Findings) -> list[Block]:
    return [
        Text(
            f"The paper's parts have a modularity of {findings.papers_modularity:.4f} on our network, "
            f"against {published.MODULARITY} in print. Its table omits bus 36, which is put in part 1 here. "
            f"Our distributed selection uses our own parts, which score {findings.partition.modularity:.4f}."
        ),
        Table(findings.parts.rename(columns=str.capitalize), "The number of features in each part."),
        *partition_figures(findings.case, findings.partition),
    ]


def _before_and_after(findings: Findings) -> list[Block]:
    return [
        Text(
            "Central is fuzzy-rough selection on the whole table. Distributed is the paper's plain union of "
            "the parts' selections, and its time is the slowest part's. Coordinated is our addition: it then "
            "repairs and prunes that union."
        ),
        Text(
            "Our figures are the mean ± standard deviation over the seeds, and the paper's are from one run. "
            "Balanced is the mean of the two classes' accuracies. Time is that of selection alone, ours on "
            "one thread. The paper's was measured on another machine."
        ),
        _score_table(findings, TABLE_2, "Accuracy before and after feature selection."),
    ]


def _other_selectors(findings: Findings) -> list[Block]:
    return [
        Text("Each ranking method keeps as many features as central selection does for that seed."),
        _score_table(findings, TABLE_3, "Distributed selection and other filter methods."),
    ]


def _baselines(findings: Findings) -> list[Block]:
    return [
        Text(
            "The hyperplane is the conventional linear boundary, on all injections. The majority class is "
            "the commoner answer among the training points, given to every test point."
        ),
        _score_table(findings, BASELINES, "Two baselines that the paper does not score."),
    ]


def _projections(findings: Findings) -> list[Block]:
    return [
        Text(
            "These correspond to the paper's Figure 8. They show the first seed's points and their simulated "
            "outcomes, on the pairs of features that say most about them. The line is the boundary that a "
            "pair gives by itself. The other features vary too, so the classes may overlap and leave no line."
        ),
        *(projection_figures(duration) for duration in findings.durations if duration.is_usable()),
    ]


def _points(durations: Sequence[Duration]) -> Table:
    theirs = {"source": PAPER, STABLE: published.STABLE_POINTS, UNSTABLE: published.UNSTABLE_POINTS}
    rows = [theirs, *({"source": duration.name, **duration.counts()} for duration in durations)]
    table = pd.DataFrame(rows).rename(columns=str.capitalize)
    formats = dict.fromkeys(table.columns, ",.0f")
    return Table(table, "Outcomes, summed over our seeds.", formats)


def _score_table(findings: Findings, methods: Sequence[str], caption: str) -> Table:
    scores = rows_of(findings.scores, methods)
    scores[["seconds", "seconds_sd"]] *= 1000

    def cell(row: "pd.Series[Any]", score: str) -> str | None:
        _, ours, theirs = _SCORE_COLUMNS[score]
        mean, spread = row[score], row[f"{score}_sd"]
        if pd.isna(mean):
            return None
        return f"{mean:{ours}}\u00a0±\u00a0{spread:{ours}}" if spread > 0 else f"{mean:{theirs}}"

    names = scores["method"].str.capitalize().mask(scores["method"].duplicated(), "")
    table = pd.DataFrame({"Method": names, "Source": scores["source"]})
    for score, (heading, _, _) in _SCORE_COLUMNS.items():
        table[heading] = [cell(row, score) for _, row in scores.iterrows()]
    return Table(table.assign(Note=scores["note"]) if scores["note"].any() else table, caption)
