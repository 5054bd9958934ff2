"""Selection by parts of the table, with a coordinator."""

import time
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from pandas.api.types import infer_dtype
from sklearn.base import clone

from gridsieve.errors import InputError, listed
from gridsieve.jobs import share_tasks
from gridsieve.selection.base import Floats, Indices, Selector
from gridsieve.selection.fuzzy_rough import FuzzyRoughSelector
from gridsieve.selection.reduct import check_rows, find_reduct


class PartitionedSelector(Selector):
    """Select within each group of columns, then combine the results.

    Follows "Distributed Feature Selection for Power System Dynamic Security Region Based on
    Grid-Partition and Fuzzy-Rough Sets". Each of `parts`, a list of column names or indices, is a task
    that sees only its own columns and the labels. It runs a copy of `selector`, which may be any
    scikit-learn selector and is a `FuzzyRoughSelector` by default.

    With `coordinate=False` the result is the paper's plain union: every part's first choice, then every
    second choice, and so on, with `scores_` of 1 / place. Otherwise the union is repaired and pruned to a
    fuzzy-rough reduct of the whole table, ordered and scored as by `FuzzyRoughSelector`.

    `part_selections_` holds each part's choice as indices into the whole table, best first, and
    `part_seconds_` the time that each took. Coordination costs about one central selection.
    """

    part_selections_: list[Indices]
    part_seconds_: Floats

    def __init__(
        self,
        parts: Sequence[Sequence[str | int]] | None = None,
        selector: Any = None,
        coordinate: bool = True,
        workers: int | None = None,
    ) -> None:
        self.parts = parts
        self.selector = selector
        self.coordinate = coordinate
        self.workers = workers

    def _select(self, table: Floats, labels: Indices) -> tuple[Indices, Floats]:
        if self.coordinate:
            check_rows(table)
        parts = self._part_columns()
        selector = self._part_selector(len(parts))
        results = list(
            share_tasks(
                lambda part: _select_part(clone(selector), part, labels),
                [table[:, columns] for columns in parts],
                self.workers,
            )
        )
        self.part_selections_ = [part[chosen] for part, (chosen, _) in zip(parts, results, strict=True)]
        self.part_seconds_ = np.array([seconds for _, seconds in results])

        scores = np.zeros(table.shape[1])
        for chosen in self.part_selections_:
            scores[chosen] = np.maximum(scores[chosen], 1 / np.arange(1, len(chosen) + 1))
        union = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        return (
            find_reduct(table, labels, self.workers, union.tolist()) if self.coordinate else (union, scores)
        )

    def _part_selector(self, part_count: int) -> Any:
        selector = FuzzyRoughSelector() if self.selector is None else clone(self.selector)
        if isinstance(selector, Selector) and selector.get_params().get("workers", 1) is None:
            # Parts that run side by side already use the threads.
            selector.set_params(workers=self.workers if part_count == 1 else 1)
        return selector

    def _part_columns(self) -> list[Indices]:
        if self.parts is None:
            return [np.arange(self.n_features_in_)]
        # True and False would pass for the indices 1 and 0.
        if any(isinstance(part, str | Integral) or infer_dtype(part) == "boolean" for part in self.parts):
            raise InputError(
                "parts must be a list of lists of names or indices, such as [['a', 'b'], ['c']]."
            )
        index: dict[str | int, int] = {number: number for number in range(self.n_features_in_)}
        index |= {name: number for number, name in enumerate(getattr(self, "feature_names_in_", ()))}
        unknown = [column for part in self.parts for column in part if column not in index]
        if unknown:
            raise InputError(
                f"parts names columns that the table lacks: {listed(unknown)}. "
                f"Use a DataFrame's column names, or indices from 0 to {self.n_features_in_ - 1}."
            )
        return [np.unique(np.array([index[column] for column in part], np.intp)) for part in self.parts]


def _select_part(selector: Any, table: Floats, labels: Indices) -> tuple[Indices, float]:
    """One part's choice among its own columns, and the seconds that it took."""
    if table.shape[1] == 0:
        return np.empty(0, np.intp), 0.0
    started = time.perf_counter()
    selector.fit(table, labels)
    chosen = selector.selected_ if isinstance(selector, Selector) else selector.get_support(indices=True)
    return chosen, time.perf_counter() - started
