"""The commands of the diagnosis workflow."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import gridsieve
from gridsieve.cli import streams
from gridsieve.cli.options import (
    CaseName,
    Dyr,
    Json,
    OutputFolder,
    OutputTable,
    Overwrite,
    Seed,
    Workers,
    modelling,
    new_app,
    show,
    with_options,
)
from gridsieve.cli.running import distributed, resumable
from gridsieve.errors import InputError, listed

if TYPE_CHECKING:
    import pandas as pd

app = new_app("What just happened on the grid, and where?")


def _scenarios(
    snr: Annotated[float, Option(metavar="DB", help="Signal-to-noise ratio of the PMUs.")] = 45.0,
    rate: Annotated[float, Option(metavar="N", help="The PMUs' frames a second.")] = 60.0,
    window: Annotated[float, Option(metavar="CYCLES", help="The PMUs' filter. 2 is P class.")] = 2.0,
    kinds: Annotated[
        str,
        Option(
            metavar="LIST",
            help="Events: load, gen, fault (at plants), bus-fault (anywhere), line-trip, line-fault.",
        ),
    ] = "load,gen,fault",
    load_events: Annotated[int, Option(metavar="N", help="How many of the largest loads can trip.")] = 31,
    unit_events: Annotated[
        int, Option(metavar="N", help="How many of the largest plants can trip or be faulted.")
    ] = 19,
    spread: Annotated[
        float, Option(metavar="SHARE", help="Draw loads and units within this share of the case.")
    ] = 0.25,
) -> dict[str, Any]:
    catalogue = gridsieve.diagnosis.Catalogue(tuple(_items(kinds.lower())), load_events, unit_events)
    return {
        "snr": snr,
        "rate": rate,
        "window": window,
        "catalogue": catalogue,
        "sampling": gridsieve.Sampling(spread),
    }


def _items(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)


def _whole_number(text: str, option: str) -> int:
    if not text.isdecimal():
        raise InputError(f"{option} takes whole numbers, not {text!r}.")
    return int(text)


@app.command()
@distributed
@resumable
@with_options("model", modelling)
@with_options("scenarios", _scenarios)
def sample(
    case: CaseName,
    output: OutputTable,
    scenarios: Any,
    model: Any,
    n: Annotated[int | None, Option("-n", metavar="N", help="Operating points for each class.")] = None,
    ohms: Annotated[
        float | None, Option(metavar="R", help="The fault resistance. By default it is drawn.")
    ] = None,
    dyr: Dyr = None,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Simulate each class of event as PMUs at every bus see it."""
    made = gridsieve.diagnosis.sample(
        case, n, dyr=dyr, ohms=ohms, output=output, seed=seed, workers=workers, **scenarios, **model
    ).attrs
    show(
        as_json,
        made,
        f"{made['scenarios']:,} scenarios of {made['classes']} classes, {made['rows']:,} frames",
    )


@app.command()
@distributed
@resumable
@with_options("model", modelling)
@with_options("scenarios", _scenarios)
def learn(
    case: CaseName,
    output: OutputFolder,
    scenarios: Any,
    model: Any,
    pmus: Annotated[
        str | None, Option(metavar="N", help="How many PMUs to place, or all. By default 20.")
    ] = None,
    pmus_at: Annotated[
        str | None, Option(metavar="BUSES", help="Where your PMUs are, such as 12,49,80.")
    ] = None,
    n: Annotated[int | None, Option("-n", metavar="N", help="Training scenarios for each class.")] = None,
    selector: Annotated[
        str | None,
        Option(metavar="NAME", help="separation, inffs, mutinffs, mrmr or relief. By default the best."),
    ] = None,
    classifier: Annotated[
        str | None, Option(metavar="NAME", help="subspace, lda, knn or svm. By default the best.")
    ] = None,
    dyr: Dyr = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Learn a diagnoser, and write it as a study with its report."""
    from gridsieve.storage.folders import check_destination, read_summary

    check_destination(output, overwrite)
    diagnoser = gridsieve.diagnosis.learn(
        case,
        n,
        dyr=dyr,
        pmus=None if pmus is None else "all" if pmus.lower() == "all" else _whole_number(pmus, "--pmus"),
        pmus_at=None if pmus_at is None else [_whole_number(bus, "--pmus-at") for bus in _items(pmus_at)],
        selector=selector,
        classifier=classifier,
        seed=seed,
        workers=workers,
        **scenarios,
        **model,
    )
    diagnoser.save(output, overwrite=overwrite)
    scores = diagnoser.summary["held_out"]
    weak = scores["mostly_wrong"]
    show(
        as_json,
        read_summary(output, "diagnosis"),
        f"{len(diagnoser.pmus)} PMUs, at bus {listed(diagnoser.pmus, most=20)}",
        f"Macro F {scores['macro_f']:.3f} over {len(diagnoser.events)} classes, "
        f"on {scores['scenarios']:,} scenarios from unseen operating points",
        *[f"Missed or mistaken more often than not: {listed(weak)}"] * bool(weak),
        f"Report: {output / 'report.html'}",
    )


@app.command()
def identify(
    study: Annotated[Path, Argument(metavar="STUDY", help="A folder that `learn` wrote.")],
    recording: Annotated[Path, Argument(metavar="RECORDING", help="A CSV, Parquet, xlsx or COMTRADE file.")],
    channels: streams.Channels = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="TABLE", help="Write the events here too.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the events in a recording, and name them."""
    from gridsieve.storage.tables import check_table_path, write_table

    if output:
        check_table_path(output, inputs=[recording, channels])
    events = gridsieve.diagnosis.identify(study, recording, channels)
    if output:
        write_table(events.assign(pmus=[" ".join(map(str, pmus)) for pmus in events["pmus"]]), output)
    rows = json.loads(events.to_json(orient="records", date_format="iso"))
    show(as_json, {"events": rows} | events.attrs, _as_text(events))


app.command()(streams.channels)
app.command()(streams.monitor)


def _as_text(events: "pd.DataFrame") -> str:
    if events.empty:
        return f"No event in {events.attrs['seconds']:,.1f} s."
    leading = events.filter(["scenario", "time", "timestamp"]).to_string(
        index=False, float_format="{:.3f}".format
    )
    said = ["event", *map(streams.described, events.to_dict("records"))]
    return "\n".join(f"{when}  {what}" for when, what in zip(leading.splitlines(), said, strict=True))
