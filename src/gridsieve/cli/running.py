"""What long commands share: they can run on a cluster, and go on after an interruption."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, Any

from typer import Option

from gridsieve.cli.options import Command, with_options
from gridsieve.jobs import keeping_parts, on_cluster

_NOT_IN_THE_RESULT = {"output", "overwrite", "workers", "as_json"}


def _scheduler(
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster whose scheduler is here.")
    ] = None,
) -> str | None:
    return scheduler


def distributed(command: Command) -> Command:
    """Add --scheduler."""

    @wraps(command)
    def run(scheduler: str | None, **given: Any) -> None:
        with on_cluster(scheduler):
            command(**given)

    return with_options("scheduler", _scheduler)(run)


def resumable(command: Command) -> Command:
    """Keep finished simulations beside the output, until that is written."""

    @wraps(command)
    def run(**given: Any) -> None:
        from gridsieve.storage.resuming import STEPS, working_on

        settings = {name: value for name, value in given.items() if name not in _NOT_IN_THE_RESULT}
        with working_on(given["output"], settings) as partial, keeping_parts(partial / STEPS):
            command(**given)

    return run


@contextmanager
def ended_by_ctrl_c() -> Iterator[None]:
    """For work that leaves nothing to tidy. Python's own handler waits for a kernel, however long it runs."""
    previous = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
