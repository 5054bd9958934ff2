"""Arguments and options that several commands share, and the printing of results."""

import inspect
import json
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from gridsieve.jobs.tasks import MOST_WORKERS

if TYPE_CHECKING:
    from gridsieve.dynamics.settings import SimulationOptions

CaseName = Annotated[str, Argument(metavar="CASE", help="ieee39, ieee118, or a .raw or .m file.")]
TablePath = Annotated[Path, Argument(metavar="TABLE", help="A CSV, Parquet or xlsx file.")]
Dyr = Annotated[Path | None, Option(metavar="FILE", help="The case's dynamic data, or 'typical'.")]
OutputTable = Annotated[
    Path, Option("--output", "-o", metavar="TABLE", help="A CSV, Parquet or xlsx file to write.")
]
OutputFolder = Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="A folder to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a study that is already there.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")]
Workers = Annotated[
    int | None, Option(min=1, max=MOST_WORKERS, metavar="N", help="Threads. By default one for each core.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Units = Annotated[
    int | None, Option(metavar="N", help="Parts to split the grid into. By default the best number.")
]
Method = Annotated[
    str,
    Option(
        metavar="NAME", help="fuzzy-rough, relief, fisher, mutual-info, mrmr, inffs, mutinffs or knockoffs."
    ),
]
Keep = Annotated[int | None, Option("-k", metavar="K", help="How many features to keep.")]
Models = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="A Python file that declares models of your own. It is run."),
]

Command = Callable[..., None]


def new_app(description: str) -> Typer:
    return Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def with_options(name: str, gather: Callable[..., Any]) -> Callable[[Command], Command]:
    """Give a command the options of `gather`, whose result it receives as its argument `name`."""
    shared = inspect.signature(gather).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            gathered = gather(**{option: given.pop(option) for option in shared})
            command(**given, **{name: gathered})

        own = [
            parameter
            for parameter in inspect.signature(command).parameters.values()
            if parameter.name != name
        ]
        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def modelling(
    loads: Annotated[
        str,
        Option(
            metavar="MODEL",
            help="impedance, current, power, power=0.2,impedance=0.8, or P/Q as current/impedance.",
        ),
    ] = "impedance",
    allow_unmodelled: Annotated[
        bool,
        Option(
            "--allow-unmodelled",
            help="Hold unknown controls constant, and net units without a model as load.",
        ),
    ] = False,
    step: Annotated[float, Option(metavar="S", show_default="1/120", help="The time step.")] = 1 / 120,
    out: Annotated[
        list[str] | None,
        Option(metavar="EQUIPMENT", help="Already out of service, such as 'line 14-15; gen 32'."),
    ] = None,
    models: Models = None,
) -> "SimulationOptions":
    declare_models(models)
    return {"loads": loads, "allow_unmodelled": allow_unmodelled, "step": step, "out": "; ".join(out or [])}


def declare_models(paths: list[Path] | None) -> None:
    for path in paths or []:
        from gridsieve.dynamics import load_models

        load_models(path)


def judging(
    until: Annotated[
        float | None,
        Option(metavar="S", help="Time to simulate. By default 5, or 3 past the last switching."),
    ] = None,
    early_stop: Annotated[
        bool, Option(help="--no-early-stop runs each scenario for exactly that time.")
    ] = True,
    angle_limit: Annotated[float, Option(metavar="DEG", help="How far two machines may move apart.")] = 180,
    voltage_limit: Annotated[
        float, Option(metavar="PU", help="The lowest lasting load voltage; 0 for none.")
    ] = 0.7,
    voltage_time: Annotated[float, Option(metavar="S", help="How long a load may stay under it.")] = 1.0,
    frequency_limit: Annotated[float | None, Option(metavar="HZ", help="How far frequency may move.")] = None,
    splitting: Annotated[bool, Option(help="Splitting off load or generation is unstable.")] = True,
    growing_swings: Annotated[
        bool, Option(help="A swing that grows and does not die down is unstable.")
    ] = True,
) -> "SimulationOptions":
    from gridsieve.dynamics.settings import Criteria

    criteria = Criteria(
        angle_limit, voltage_limit or None, voltage_time, frequency_limit, splitting, growing_swings
    )
    return {"until": until, "early_stop": early_stop, "criteria": criteria}


def show(as_json: bool, result: Mapping[Any, Any], *lines: str) -> None:
    print(json.dumps(result, allow_nan=False) if as_json else "\n".join(lines))


def counted(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
