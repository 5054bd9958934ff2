"""Choose the measurements that matter, centrally or by the parts of the grid."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridsieve import knockoffs
from gridsieve.dynamics.status import STABLE, UNSTABLE
from gridsieve.errors import InputError, check_choice, listed
from gridsieve.grid.case import Case
from gridsieve.grid.loading import load_case
from gridsieve.grid.partition import partition
from gridsieve.jobs import worker_count
from gridsieve.security.columns import OUTCOMES, bus_of, is_set_point, statuses
from gridsieve.selection import METHODS, PartitionedSelector, Selector, make_selector
from gridsieve.selection.reduct import MOST_ROWS
from gridsieve.storage.tables import find_columns, numeric_columns, read_table, rough_shape, source_name

FUZZY_ROUGH, KNOCKOFFS = "fuzzy-rough", "knockoffs"
# Fuzzy-rough selection has a lower limit of its own, which rows that are left out do not count toward.
_OVER_PAIRS, _MOST_ROWS_TO_PAIR = (FUZZY_ROUGH, "relief"), 2 * MOST_ROWS
_EVENT_BOOKKEEPING = ("scenario", "event", "onset", "time")
_log = logging.getLogger(__name__)


def select(
    table: pd.DataFrame | str | Path,
    target: str,
    method: str = FUZZY_ROUGH,
    k: int | None = None,
    *,
    fdr: float | None = None,
    case: Case | str | Path | None = None,
    units: int | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> pd.DataFrame:
    """The columns that best tell the classes in `target` apart, as `feature` and `score`, best first.

    In a table of operating points, set points and rows that are neither stable nor unstable are left out.
    In a table of events, so are `scenario`, `onset` and `time`.
    With `case`, fuzzy-rough selection runs on each of `units` parts of that grid, and is then coordinated.
    `knockoffs` takes a false discovery rate `fdr` (0.1) in place of `k`, and its target may be a quantity.
    """
    selector, source = _selector(method, k, fdr, seed, worker_count(workers)), source_name(table)
    if method in _OVER_PAIRS and (rows := rough_shape(table)[0]) > _MOST_ROWS_TO_PAIR:
        raise InputError(
            f"{source} has about {rows:,} rows, which is too many for {method} to compare all pairs of. "
            f"Give a sample of at most {MOST_ROWS:,}, or use another --method."
        )
    frame = read_table(table)
    if not (found := find_columns(frame, [target], source)):
        raise InputError(f"{source} has no column {target!r}. Its columns are {listed(frame.columns)}.")
    if not len(frame):
        raise InputError(f"{source} has no rows to select from.")
    if units is not None and case is None:
        raise InputError("Selecting by units needs the grid to partition. Give it with --case.")
    if case is not None and method != FUZZY_ROUGH:
        raise InputError(f"Only {FUZZY_ROUGH} selects by partition. Leave out --case to use {method}.")

    labels = frame[found[target]]
    names = [name for name in frame.columns if name != found[target]]
    if len(bookkeeping := find_columns(frame, _EVENT_BOOKKEEPING, source)) == len(_EVENT_BOOKKEEPING):
        names = [name for name in names if name not in bookkeeping.values()]
    decided = np.ones(len(frame), bool)
    if (status := statuses(frame, source)) is not None:
        decided = np.isin(status, (STABLE, UNSTABLE))
        labels = pd.Series(status) if target.strip().lower() == "status" else labels
        names = [name for name in names if not is_set_point(name) and str(name).lower() not in OUTCOMES]
        if not decided.all():
            _log.info("Leaving out %d rows that are neither stable nor unstable.", (~decided).sum())
    if (missing := labels.isna().to_numpy() & decided).any():
        raise InputError(
            f"{source}: row {missing.argmax() + 1} has no {target}. Fill it in or remove the row."
        )
    names = columns_of_numbers(frame, names, source)
    values = numeric_columns(frame, names, source, allow_empty=~decided)

    if case is not None:
        selector = by_partition(names, partition(load_case(case), units, seed).parts, workers=workers)
    selector.fit(values[decided], labels.to_numpy()[decided])
    chosen = selector.selected_[:k]
    return pd.DataFrame({"feature": [names[column] for column in chosen], "score": selector.scores_[chosen]})


def _selector(method: str, k: int | None, fdr: float | None, seed: int, workers: int | None) -> Any:
    check_choice("selection method", method, (*METHODS, KNOCKOFFS))
    if method != KNOCKOFFS:
        if fdr is not None:
            raise InputError(
                f"Only {KNOCKOFFS} bound the false discovery rate. Leave out --fdr for {method}."
            )
        return make_selector(method, k, seed=seed, workers=workers)
    if k is not None:
        raise InputError("Knockoffs keep as many columns as --fdr allows. Leave out -k.")
    return knockoffs.KnockoffSelector(0.1 if fdr is None else fdr, random_state=seed, groups="auto")


def by_partition(
    features: Sequence[str], parts: list[list[int]], *, coordinate: bool = True, workers: int | None = None
) -> Selector:
    """A fuzzy-rough selector with a task for each part. A flow belongs to the bus that it leaves."""
    part_of = {bus: part for part, buses in enumerate(parts) for bus in buses}
    columns: list[list[int]] = [[] for _ in parts]
    for column, name in enumerate(features):
        if (bus := bus_of(name)) not in part_of:
            raise InputError(f"The column {name!r} is not an injection or a flow at a bus of the case.")
        columns[part_of[bus]].append(column)
    return PartitionedSelector(columns, coordinate=coordinate, workers=workers)


def columns_of_numbers(frame: pd.DataFrame, names: list[str], source: str) -> list[str]:
    """Leave out columns of text or dates. One with some numbers stays, to be refused at its bad cell."""

    def has_numbers(column: "pd.Series[float]") -> bool:
        kind = column.dtype.kind
        return kind in "biuf" or (
            kind not in "mM" and bool(pd.to_numeric(column, errors="coerce").notna().any())
        )

    kept = [name for name in names if has_numbers(frame[name])]
    if not kept:
        raise InputError(f"{source} has no column of numbers to select from.")
    if len(kept) < len(names):
        _log.info(
            "Leaving out columns without numbers: %s.", listed(name for name in names if name not in kept)
        )
    return kept
