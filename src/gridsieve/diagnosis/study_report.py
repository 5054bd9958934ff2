"""What the report of a diagnosis study says."""

from pathlib import Path
from typing import Any

import pandas as pd

from gridsieve.diagnosis.catalogue import NORMAL
from gridsieve.diagnosis.window import LONGEST_DELAY
from gridsieve.grid.case import Case
from gridsieve.report.figures import heatmap_figure, line_figure, network_figure
from gridsieve.report.page import Block, Details, Fact, Facts, Figure, Row, Section, Table, Text, write_page

_AXES = {
    "pmus": "PMUs",
    "snr": "Signal-to-noise ratio (dB)",
    "delay": "Data after the onset (s)",
    "rate": "Frames a second",
}
_MOST_DRAWN_CONFUSIONS = 25


def write_report(summary: dict[str, Any], case: Case, path: Path) -> None:
    sections = [
        Section("Result", _result(summary)),
        Section("Where the PMUs are", _placement(summary, case)),
        Section("PMUs, noise, delay and rate", _curves(summary)),
        Section("Which events are confused", _confusions(summary["held_out"])),
        Section("How the method was chosen", _validation(summary)),
        Section("What was studied", _scope(summary)),
    ]
    subtitle = f"{len(summary['events']) - 1} events from {len(summary['pmus'])} PMUs"
    write_page(path, f"Fault diagnosis on {case.name}", subtitle, sections)


def _result(summary: dict[str, Any]) -> list[Block]:
    scores = summary["held_out"]
    facts = [
        Fact("Macro F", f"{scores['macro_f']:.3f}", f"over {len(summary['events'])} classes"),
        Fact("Wrong or missed", scores["wrong"], f"of {scores['scenarios']:,} held-out scenarios"),
        Fact("With 5% of frames lost", f"{scores['frames_lost']:.3f}", "macro F"),
        Fact("With two PMUs down", f"{scores['two_pmus_down']:.3f}", "macro F, over random pairs"),
    ]
    blocks: list[Block] = [
        Facts(facts),
        Text(
            "Each held-out scenario starts from an operating point that played no part in training or in "
            f"any choice. Its onset is not given, and it is named from {LONGEST_DELAY} s of frames. All "
            "scenarios are simulated, so the scores hold as far as the case's models match the grid."
        ),
    ]
    if weak := scores["mostly_wrong"]:
        blocks.append(Text(f"Missed or mistaken more often than not: {', '.join(weak)}.", "warning"))
    if summary["unmodelled"]:
        blocks.append(Text(f"This study leaves out: {'; '.join(summary['unmodelled'])}.", "warning"))
    return blocks


def _placement(summary: dict[str, Any], case: Case) -> list[Block]:
    marks = {bus: f"PMU {rank}" for rank, bus in enumerate(summary["pmus"], 1)}
    return [
        Figure(network_figure(case, marked_buses=marks, marked_name="PMU")),
        Text(f"Buses, most useful first: {', '.join(map(str, summary['pmus']))}."),
    ]


def _curves(summary: dict[str, Any]) -> list[Block]:
    figures, lowest = [], min(score for points in summary["curves"].values() for _, score in points)
    for name, points in summary["curves"].items():
        values, scores = zip(*points, strict=True)
        figure = line_figure(values, {"Macro F": scores}, _AXES[name], "Macro F")
        figures.append(
            Figure(figure.update_layout(height=280, showlegend=False, yaxis_range=[lowest - 0.02, 1.02]))
        )
    return [
        Text(
            "Each point is trained anew with one setting changed. Fewer PMUs are the first of the list above."
        ),
        Row(figures),
    ]


def _confusions(scores: dict[str, Any]) -> list[Block]:
    bands = pd.DataFrame(scores["calibration"], columns=["answers", "probability", "right"])
    calibration = Table(
        bands.set_axis(["Answers", "Mean probability given", "Share right"], axis=1),
        "Whether the probabilities can be believed.",
        {"Answers": ",", "Mean probability given": ".3f", "Share right": ".3f"},
    )
    if not scores["confusions"]:
        return [Text("Every held-out scenario was named rightly.", "good"), calibration]
    pairs = pd.DataFrame(scores["confusions"]).set_axis(
        ["What happened", "What was said", "Scenarios"], axis=1
    )
    pairs = pairs.replace({"What was said": {NORMAL: "nothing"}})
    grid = pairs.head(_MOST_DRAWN_CONFUSIONS).pivot_table(
        "Scenarios", "What happened", "What was said", sort=False
    )
    heatmap = heatmap_figure(grid, "What was said", "What happened", "Scenarios")
    return [
        Figure(heatmap.update_layout(height=180 + 22 * len(grid)), "The commonest mistakes."),
        Details("Every mistake", [Table(pairs)]),
        calibration,
    ]


def _validation(summary: dict[str, Any]) -> list[Block]:
    scores = pd.DataFrame(summary["validation"]).pivot_table("macro_f", "selector", "classifier", sort=False)
    placed = (
        f"The selector {summary['selector']} placed the PMUs"
        if summary["selector"]
        else "The PMUs were given"
    )
    return [
        Text(f"{placed}, and the classifier {summary['classifier']} names the events."),
        Table(
            scores.reset_index(names="Selector", drop=not summary["selector"]),
            "Macro F on validation scenarios, whose operating points are not those of training.",
            dict.fromkeys(scores.columns, ".3f"),
        ),
    ]


def _scope(summary: dict[str, Any]) -> list[Block]:
    settings, pmu = summary["settings"], summary["settings"]["pmu"]
    noise = "no noise" if pmu["snr"] is None else f"{pmu['snr']:g} dB"
    rows = {
        "PMUs": f"{pmu['rate']:g} frames a second, a window of {pmu['window']:g} cycles, {noise}",
        "Operating points": f"Loads and units within {100 * settings['sampling']['spread']:g}% of the case",
        "Training scenarios": f"{settings['n']:,} of each class",
        "Load model": settings["loads"],
        "Out of service": settings["out"] or "Nothing beyond the case",
        "Seed": str(summary["seed"]),
    }
    return [
        Table(pd.DataFrame(list(rows.items()), columns=["Setting", "Value"])),
        Details("The events", [Text(", ".join(list(summary["events"])[1:]))]),
        *map(Text, summary["notes"]),
    ]
