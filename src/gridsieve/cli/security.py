"""The commands of the security workflow."""

import math
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import gridsieve
from gridsieve.cli.options import (
    CaseName,
    Dyr,
    Json,
    Models,
    OutputFolder,
    OutputTable,
    Overwrite,
    Seed,
    TablePath,
    Units,
    Workers,
    counted,
    declare_models,
    judging,
    modelling,
    new_app,
    show,
    with_options,
)
from gridsieve.cli.running import distributed, resumable
from gridsieve.cli.security_options import (
    Contingencies,
    SectionTexts,
    Study,
    choosing,
    drawing,
    named_sections,
)
from gridsieve.errors import InputError, listed

if TYPE_CHECKING:
    from gridsieve.security import SecurityRegion

app = new_app("Is this operating point secure against this fault?")


def _only(contingencies: list[str]) -> str:
    if len(contingencies) != 1:
        raise InputError("This command takes one -c. Join the events of one contingency with semicolons.")
    return contingencies[0]


@app.command()
@with_options("criteria", judging)
@with_options("model", modelling)
def cct(
    case: CaseName,
    contingency: Annotated[
        list[str], Option("--contingency", "-c", metavar="EVENTS", help="Such as 'fault line 14-15 near 15'.")
    ],
    model: Any,
    criteria: Any,
    dyr: Dyr = None,
    as_json: Json = False,
) -> None:
    """Find the critical clearing time of a fault."""
    loaded = gridsieve.load_case(case, dyr)
    time = gridsieve.security.cct(loaded, _only(contingency), **model, **criteria)
    result = {
        "cct": time if time < math.inf else None,
        "unmodelled": gridsieve.check(loaded, **model).unmodelled,
    }
    text = f"{time:.4f} s ({time * loaded.frequency:.1f} cycles)" if time < math.inf else "longer than 2 s"
    show(as_json, result, f"Critical clearing time: {text}")


@app.command()
@distributed
@resumable
@with_options("criteria", judging)
@with_options("model", modelling)
@with_options("drawn", drawing)
def sample(
    case: CaseName,
    output: OutputTable,
    drawn: Any,
    model: Any,
    criteria: Any,
    contingency: Contingencies = None,
    n: Annotated[int | None, Option("-n", metavar="N", help="Points to draw. By default 1,000.")] = None,
    points: Annotated[
        Path | None, Option(metavar="TABLE", help="Your own set points, in place of -n.")
    ] = None,
    dyr: Dyr = None,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Simulate a contingency from many operating points."""
    events = str(_only(contingency or drawn.get("contingencies", [])))
    wanted = {name: drawn.get(name) for name in ("sampling", "ranges", "snapshots", "sections")}
    table = gridsieve.security.sample(
        case,
        events,
        n,
        points=points,
        dyr=dyr,
        output=output,
        seed=seed,
        workers=workers,
        **wanted,
        **model,
        **criteria,
    )
    show(as_json, {"points": len(table)} | table.attrs, counted(table.attrs["counts"]))


@app.command()
@distributed
@resumable
@with_options("criteria", judging)
@with_options("model", modelling)
@with_options("drawn", drawing)
@with_options("chosen", choosing)
def learn(
    case: CaseName,
    output: OutputFolder,
    chosen: Any,
    drawn: Any,
    model: Any,
    criteria: Any,
    contingency: Contingencies = None,
    further: Annotated[
        list[str] | None, Argument(metavar="[EVENTS]...", help="Further contingencies.")
    ] = None,
    dyr: Dyr = None,
    n: Annotated[
        int | None, Option("-n", metavar="N", help="Training points. By default by the case's size.")
    ] = None,
    pipeline: Annotated[
        str, Option(metavar="NAME", help="boundary, or paper for the published one.")
    ] = "boundary",
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="gradient, or a method of `select`. The paper's is fuzzy-rough."),
    ] = None,
    units: Units = None,
    calibration_points: Annotated[
        int | None, Option(metavar="N", help="On each side of the boundary. By default by the risk.")
    ] = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Learn the security region, and write it as a study with its report.

    -c also takes 'fault every line for 5cy', or a .txt file with one contingency to a line.
    """
    from gridsieve.storage.folders import check_destination

    check_destination(output, overwrite)
    for name in ("require", "forbid"):
        chosen[name] += drawn.pop(name, [])
    region = gridsieve.security.learn(
        case,
        [*drawn.pop("contingencies", []), *(contingency or []), *(further or [])],
        n,
        dyr=dyr,
        pipeline=pipeline,
        method=method,
        units=units,
        calibration_points=calibration_points,
        seed=seed,
        workers=workers,
        **chosen,
        **drawn,
        **model,
        **criteria,
    )
    _save(region, output, overwrite, as_json)


@app.command()
@distributed
@with_options("chosen", choosing)
def learn_table(
    table: TablePath,
    output: OutputFolder,
    chosen: Any,
    target: Annotated[str, Option(metavar="COLUMN", help="The outcomes: stable or unstable.")] = "status",
    stable: Annotated[
        str | None, Option(metavar="VALUE", help="The stable one of two other outcomes, such as 1.")
    ] = None,
    margins: Annotated[
        str | None, Option(metavar="COLUMN", help="Critical minus actual clearing time, in seconds.")
    ] = None,
    section: SectionTexts = None,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Learn the region from points that another simulator labelled."""
    from gridsieve.storage.folders import check_destination

    check_destination(output, overwrite)
    region = gridsieve.security.learn_table(
        table,
        target,
        stable=stable,
        margins=margins,
        sections=named_sections(section),
        seed=seed,
        workers=workers,
        **chosen,
    )
    _save(region, output, overwrite, as_json)


def _save(region: "SecurityRegion", output: Path, overwrite: bool, as_json: bool) -> None:
    from gridsieve.storage.folders import read_summary

    region.save(output, overwrite=overwrite)
    scores, ranking = region.summary["held_out"], region.summary.get("ranking", [])
    verdicts = {verdict: sum(counts.values()) for verdict, counts in scores["verdicts"].items()}
    behaviours = Counter(row["behaviour"] for row in ranking)
    show(
        as_json,
        read_summary(output, "security"),
        *(
            [f"Contingencies: {counted(behaviours)}. The worst: {ranking[0]['contingency']}"]
            if len(ranking) > 1
            else []
        ),
        f"{len(region.features)} measurements: {listed(region.features, most=6)}",
        f"On {scores['points']:,} held-out points: {scores['accuracy']:.1%} right by the sign of the margin",
        f"Verdicts: {counted(verdicts)}",
        f"Unstable but called secure: {scores['unstable_called_secure']}",
        f"Report: {output / 'report.html'}",
    )


@app.command()
@distributed
def assess(
    study: Study,
    table: TablePath,
    output: OutputTable,
    verify: Annotated[
        bool, Option("--verify", help="Simulate the uncertain points, from their set points.")
    ] = False,
    models: Models = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Give each operating point in a table its verdict."""
    declare_models(models)
    counts = gridsieve.security.SecurityRegion.load(study).assess_file(
        table, output, verify=verify, workers=workers
    )
    show(as_json, {"points": sum(counts.values()), "verdicts": counts}, counted(counts))


@app.command()
@distributed
def advise(
    study: Study,
    table: TablePath,
    output: OutputTable,
    section: Annotated[
        str | None,
        Option(metavar="NAME", help="Find this section's transfer limit instead. Or give its lines."),
    ] = None,
    margin: Annotated[float, Option(metavar="S", help="Clearing time to have to spare.")] = 0.0,
    models: Models = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Find the least redispatch that makes each point secure, and check it by simulation."""
    from gridsieve.storage.tables import check_table_path, check_table_size, rough_shape, write_table

    check_table_path(output, inputs=[table])
    declare_models(models)
    region = gridsieve.security.SecurityRegion.load(study)
    check_table_size(output, rough_shape(table)[0], len(region.judge.envelope.columns))
    advice = region.advise(table, section=section, margin=margin, workers=workers)
    write_table(advice, output)
    moved = advice["moved_mw"]
    counts = {
        "moved": int((moved > 0).sum()),
        "unchanged": int((moved == 0).sum()),
        "without a plan": int(moved.isna().sum()),
    }
    column, label = ("limit_mw", "transfer limit") if section else ("moved_mw", "move")
    sizes = advice[column].dropna() if section else moved[moved > 0]
    median = float(sizes.median()) if len(sizes) else None
    lines = [counted(counts), *([] if median is None else [f"Median {label}: {median:,.1f} MW"])]
    show(as_json, {"points": len(advice), "plans": counts, f"median_{column}": median}, *lines)
