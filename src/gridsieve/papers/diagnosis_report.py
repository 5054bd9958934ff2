"""The page that sets our results beside the fault paper's."""

from dataclasses import dataclass

import pandas as pd

from gridsieve.papers import diagnosis_tables as tables
from gridsieve.papers.diagnosis_figures import LABELS, box_figure, effect_figures, example_figures
from gridsieve.papers.diagnosis_neighbors import NEIGHBORS
from gridsieve.papers.diagnosis_samples import CASE, EXAMPLE_EVENT, UNSEEN_SAMPLING, Protocol
from gridsieve.papers.diagnosis_svm import PairwiseSVM
from gridsieve.papers.diagnosis_trials import (
    BASELINE,
    CLASSIFIERS,
    FEATURES,
    KNOCKOFFS,
    PAPERS_BEST,
    PUBLISHED_GAN,
    RELIEF_ROWS,
    SEARCH_ROWS,
    learning_rate,
)
from gridsieve.report.page import Block, Details, Fact, Facts, Section, Table, Text

_HEADINGS = LABELS | {"paper_text": "Paper's text", "count": "Features", "data_set": "Data set"}
_SCENARIOS = {BASELINE: "All features", FEATURES: "S1: selected features", KNOCKOFFS: "S2: their knockoffs"}


@dataclass(frozen=True)
class Findings:
    protocol: Protocol
    example: pd.DataFrame
    runs: pd.DataFrame
    cells: pd.DataFrame


def report_sections(findings: Findings) -> list[Section]:
    return [
        Section("The result", _result(findings)),
        Section("The data", _data(findings)),
        *(Section(name, _scores(findings, name, table)) for table, name in enumerate(CLASSIFIERS, start=1)),
        Section("Resistance, noise and rate", _effects(findings)),
        Section("Departures from the paper", _departures(findings)),
    ]


def _result(findings: Findings) -> list[Block]:
    means = findings.cells.groupby("scenario")[tables.SOURCES].mean().to_dict("index")
    averages = tables.averages(findings.cells).set_index("classifier")
    facts = [
        Fact(label, f"{score['ours']:.3f}", f"paper: {score['paper']:.3f}; unseen: {score['unseen']:.3f}")
        for scenario, label in _SCENARIOS.items()
        for score in [means[scenario]]
    ]
    return [
        Text(tables.verdict(findings.cells), "neutral"),
        Facts(facts),
        Text(
            "Scores are macro F-measures, here averaged over data sets, selectors and classifiers. The paper "
            "shuffles consecutive samples of one simulation into its folds, so a test row differs from its "
            "neighbours in training by little but noise. Unseen is the score of the very same models on "
            f"{findings.protocol.unseen_points} other operating points a class, with loads and units within "
            f"{UNSEEN_SAMPLING.spread:.0%} of their values."
        ),
        *(_table(averages.loc[[name]], f"{name}: means over the data sets.") for name in CLASSIFIERS),
    ]


def _data(findings: Findings) -> list[Block]:
    conditions = pd.DataFrame(tables.FACTORS).reset_index(names="data_set")
    return [
        Text(
            f"Each data set has {findings.protocol.samples} samples of each of 70 classes on {CASE}, from "
            "the event's onset to its clearing. A sample is the voltage, angle and frequency at every bus. "
            f"These curves correspond to the paper's Figure 2: bus 1 without noise, for {EXAMPLE_EVENT}."
        ),
        example_figures(findings.example),
        Details("The data sets", [_table(conditions, "Fault resistance, signal-to-noise ratio and rate.")]),
    ]


def _scores(findings: Findings, classifier: str, number: int) -> list[Block]:
    table = tables.papers_table(findings.cells, classifier)
    table["data_set"] = table["data_set"].mask(table["data_set"].duplicated(), "")
    return [
        Text(f"These correspond to the paper's Figure {number + 2} and Table {number}."),
        box_figure(findings.runs, findings.cells, classifier),
        _table(table, f"{classifier}'s F-measure on each data set. Ours are means over the folds."),
    ]


def _effects(findings: Findings) -> list[Block]:
    effects = tables.effects(findings.cells)
    return [
        Text(
            "Each point is a mean over the selectors and the data sets at that level. The paper's are worked "
            "out from its tables. Its text gives such means too, and several of them differ."
        ),
        *(effect_figures(effects, classifier) for classifier in CLASSIFIERS),
        Details("As a table", [_table(effects, "Mean F-measure at each level.")]),
    ]


def _departures(findings: Findings) -> list[Block]:
    protocol, selected = findings.protocol, findings.runs[findings.runs["scenario"] == FEATURES]
    at_limit = (selected["count"] == protocol.most_features).mean()
    blocks: list[Block] = [
        Text(
            "The paper gives no dynamic data, scaling or classifier settings. Ours is a phasor simulation "
            f"with typical data. Columns are standardised, kNN has {NEIGHBORS} neighbours, and the SVM is "
            f"linear, one against one, with C = {PairwiseSVM().C:g} on each pair's rows scaled to a mean "
            "square length of 1. Scaling, selection and the GAN are fitted inside each training fold, and "
            "the GAN sees no label."
        ),
        Text(
            f"To save time, Relief ranks on at most {RELIEF_ROWS} training rows a class, and the search for "
            f"the number of features uses at most {SEARCH_ROWS}. It goes from 2 features in steps of "
            f"{protocol.feature_step} to a limit of {protocol.most_features}. {at_limit:.0%} of the searches "
            "ended at that limit, where more features might still have helped."
        ),
        Text(
            f"Each GAN trains for {protocol.gan_rounds} rounds at a learning rate of "
            f"{learning_rate(protocol.gan_rounds):g}. The published KnockoffGAN takes "
            f"{PUBLISHED_GAN.rounds:,} at {PUBLISHED_GAN.learning_rate:g}."
        ),
    ]
    if protocol.checks_gan:
        caption = f"What that costs: {' with '.join(PAPERS_BEST)}, over the first fold of each data set."
        blocks.append(_table(tables.gan_check(findings.runs), caption))
    return blocks


def _table(frame: pd.DataFrame, caption: str) -> Table:
    frame = frame.rename(
        columns=lambda name: _HEADINGS.get(name, name.capitalize() if name.islower() else name)
    )
    return Table(frame, caption, dict.fromkeys(frame.columns, ".3f") | {"Features": ".0f"})
