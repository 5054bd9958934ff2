"""A table of operating points, each labelled by simulating a contingency from it."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Unpack

import pandas as pd

from gridsieve.dynamics.opening import open_system
from gridsieve.dynamics.settings import Settings, SimulationOptions
from gridsieve.dynamics.status import STATUSES
from gridsieve.errors import InputError
from gridsieve.grid.case import Case
from gridsieve.grid.operating_points import Sampling
from gridsieve.jobs import worker_count
from gridsieve.jobs.seeds import random_stream
from gridsieve.security.clearing import resolve_contingency
from gridsieve.security.contingencies import describe as describe
from gridsieve.security.labelling import Labelled
from gridsieve.security.opening import open_labeller
from gridsieve.security.power_space import power_space
from gridsieve.security.sections import Sections
from gridsieve.storage.tables import (
    check_table_path,
    check_table_size,
    read_table,
    source_name,
    write_batches,
)

DEFAULT_POINTS = 1000
MOST_VALUES = 1_000_000_000
_VALUES_AT_ONCE = 5_000_000


def sample(
    case: Case | str | Path,
    contingency: str,
    n: int | None = None,
    *,
    points: pd.DataFrame | str | Path | None = None,
    dyr: str | Path | None = None,
    sampling: Sampling | None = None,
    ranges: Mapping[str, str] | None = None,
    snapshots: pd.DataFrame | str | Path | None = None,
    sections: Sections | None = None,
    output: str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    **options: Unpack[SimulationOptions],
) -> pd.DataFrame:
    """Simulate `contingency` from `n` Latin hypercube points (1,000 by default), or from the user's `points`.

    Each row has a point's injections and flows, its set points, and its `status` and `reason`.
    `ranges`, `snapshots` and `sections` are as for `learn`. With `output` the rows go to that file as they
    are made, and the result holds only their `status` and `reason`.
    """
    if points is not None and (n is not None or ranges or snapshots is not None):
        raise InputError("Say which points to draw or give a table of points, not both.")
    if output is not None:
        check_table_path(
            output, inputs=[Path(each) for each in (points, snapshots) if isinstance(each, str | Path)]
        )
    worker_count(workers)
    system = open_system(case, dyr, Settings(**options))
    events = resolve_contingency(system, contingency)
    labeller = open_labeller(system, [events], sampling, ranges, snapshots, sections, workers)

    def check_size(count: int) -> None:
        check_count(system.case, count)
        if output is not None:
            check_table_size(output, count, len(labeller.space.columns) + 2)

    if points is None:
        check_size(count := DEFAULT_POINTS if n is None else n)
        set_points = labeller.distribution.draw(count, random_stream(seed))
    else:
        given = read_table(points)
        labeller.space = labeller.space.suited_to(given)
        set_points = labeller.space.read_set_points(given, source_name(points))
        check_size(len(set_points))
    outcomes, caveats = [], labeller.caveats

    def batches() -> Iterator[pd.DataFrame]:
        parts = labeller.label(set_points, progress="Simulating")
        for first in parts:
            together = Labelled.joined([first, *islice(parts, _VALUES_AT_ONCE // first.values.size)])
            together.reason[:] = ["; ".join(filter(None, (text, *caveats))) for text in together.reason]
            outcomes.append((batch := together.to_frame(labeller.space.columns))[["status", "reason"]].copy())
            yield batch

    if output is not None:
        write_batches(batches(), output)
    table = pd.concat(batches() if output is None else outcomes, ignore_index=True)
    counts = {name: int((table["status"] == name).sum()) for name in STATUSES}
    table.attrs.update(
        counts=counts, contingency=describe(events), unmodelled=list(system.binding.unmodelled)
    )
    return table


def check_count(case: Case, count: int, what: str = "points") -> None:
    most = MOST_VALUES // len(power_space(case).columns)
    if not 1 <= count <= most:
        raise InputError(f"The number of {what} must be from 1 to {most:,} for {case.name}, not {count:,}.")
