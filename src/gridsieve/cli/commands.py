"""The commands outside the two workflows."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import gridsieve
from gridsieve.cli import diagnosis, security, streams
from gridsieve.cli.options import (
    CaseName,
    Dyr,
    Json,
    Keep,
    Method,
    OutputFolder,
    OutputTable,
    Overwrite,
    Seed,
    TablePath,
    Units,
    Workers,
    counted,
    judging,
    modelling,
    new_app,
    show,
    with_options,
)
from gridsieve.cli.running import distributed, ended_by_ctrl_c

app = new_app("From a grid's case file, learn its dynamic security region and how to diagnose its faults.")
app.add_typer(security.app, name="security")
app.add_typer(diagnosis.app, name="diagnosis")
app.command()(streams.replay)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gridsieve {gridsieve.__version__}")
        raise Exit


@app.callback()
def _common(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
@with_options("model", modelling)
def check(case: CaseName, model: Any, dyr: Dyr = None, as_json: Json = False) -> None:
    """Read, solve and initialise a case, and say what is modelled."""
    found = gridsieve.check(case, dyr=dyr, **model)
    show(
        as_json,
        asdict(found),
        f"{found.case}: {found.buses:,} buses, {found.branches:,} branches, "
        f"{found.machines:,} machines, {found.loads:,} loads",
        f"Power flow: {found.generation_mw:,.1f} MW generated, {found.load_mw:,.1f} MW of load, "
        f"voltages within {found.max_voltage_change:.2g} pu of the file's",
        f"Models: {counted(found.models) or 'none'}",
        *(f"Unmodelled: {line}" for line in found.unmodelled if found.models),
        *(f"Note: {line}" for line in found.notes),
    )


@app.command()
@with_options("criteria", judging)
@with_options("model", modelling)
def simulate(
    case: CaseName,
    output: OutputTable,
    model: Any,
    criteria: Any,
    events: Annotated[
        list[str] | None,
        Option("--events", "-e", metavar="EVENTS", help="Such as 'fault bus 16 for 5cy; trip gen 32 at 2s'."),
    ] = None,
    dyr: Dyr = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="A plot to write: HTML, PNG, SVG or PDF.")
    ] = None,
    flows: Annotated[bool, Option("--flows", help="Add the power at both ends of each branch.")] = False,
    interval: Annotated[
        float | None, Option(metavar="S", help="Time between rows. By default the step.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Simulate events from the case's own operating point."""
    from gridsieve.storage.tables import check_table_path, write_table

    check_table_path(output)
    if plot:
        from gridsieve.report.trajectory import check_plot_path, write_trajectory_page

        check_plot_path(plot)
    said = "; ".join(events or [])
    with ended_by_ctrl_c():
        table = gridsieve.simulate(case, said, dyr=dyr, flows=flows, interval=interval, **model, **criteria)
    write_table(table, output)
    outcome = ": ".join(filter(None, (table.attrs["status"], table.attrs["reason"])))
    outcome += ", with unmodelled equipment" if table.attrs["unmodelled"] else ""
    if plot:
        write_trajectory_page(plot, table, f"{Path(case).stem}: {said or 'no event'}", outcome)
    show(as_json, {"rows": len(table)} | table.attrs, outcome)


@app.command()
def partition(
    case: CaseName, units: Units = None, dyr: Dyr = None, seed: Seed = 0, as_json: Json = False
) -> None:
    """Split the grid into electrically tight parts."""
    found = gridsieve.partition(gridsieve.load_case(case, dyr), units, seed)
    show(
        as_json,
        {"modularity": found.modularity, "parts": found.parts},
        f"Modularity {found.modularity:.4f}",
        *(f"Part {number}: {' '.join(map(str, buses))}" for number, buses in enumerate(found.parts, 1)),
    )


@app.command()
@distributed
def select(
    table: TablePath,
    target: Annotated[str, Option(metavar="COLUMN", help="The column that holds the classes.")],
    method: Method = "fuzzy-rough",
    k: Keep = None,
    fdr: Annotated[
        float | None, Option(metavar="SHARE", help="For knockoffs, the false discovery rate. By default 0.1.")
    ] = None,
    case: Annotated[
        str | None, Option("--case", metavar="CASE", help="Select by the parts of this grid.")
    ] = None,
    units: Units = None,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Choose the columns of a table that tell its classes apart."""
    chosen = gridsieve.select(
        table, target, method, k, fdr=fdr, case=case, units=units, seed=seed, workers=workers
    )
    listed = json.loads(chosen.to_json(orient="split", double_precision=15))["data"]
    result = {"selected": [name for name, _ in listed], "scores": [score for _, score in listed]}
    text = (
        chosen.to_string(index=False, float_format="{:.4g}".format) if listed else "No column was selected."
    )
    show(as_json, result, text)


@app.command()
@distributed
def reproduce(
    paper: Annotated[str, Argument(metavar="PAPER", help="security or diagnosis.")],
    output: OutputFolder,
    quick: Annotated[bool, Option("--quick", help="A smaller experiment, in a few minutes.")] = False,
    overwrite: Overwrite = False,
    seed: Seed = 0,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Repeat a paper's experiment, and set our figures beside its own."""
    table = gridsieve.reproduce(paper, output, quick=quick, seed=seed, workers=workers, overwrite=overwrite)
    rows = json.loads(table.to_json(orient="records"))
    show(
        as_json,
        {"results": rows},
        table.to_string(index=False, na_rep="-"),
        f"Report: {output / 'report.html'}",
    )
