"""Give verdicts to the rows of a table. It needs neither the case nor a compiled kernel."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridsieve.dynamics.status import INFEASIBLE
from gridsieve.errors import listed
from gridsieve.grid.case import Flags, Floats, Indices
from gridsieve.security.columns import is_set_point
from gridsieve.security.envelope import Checks, Envelope
from gridsieve.security.margins import MarginModel
from gridsieve.storage.tables import find_columns, numeric_columns

SECURE, INSECURE, UNCERTAIN, OUT_OF_RANGE = VERDICTS = ("secure", "insecure", "uncertain", "out of range")


@dataclass(frozen=True, eq=False)
class Judge:
    """All that a verdict depends on."""

    contingencies: list[str]
    features: list[str]
    sections: dict[str, list[str]]
    model: MarginModel
    envelope: Envelope
    secure_above: float = math.inf
    insecure_below: float = -math.inf
    """Thresholds on the log odds of surviving."""
    caveats: tuple[str, ...] = ()

    @cached_property
    def columns(self) -> "pd.Index[str]":
        return pd.Index(self.envelope.columns.tolist())

    @cached_property
    def feature_checks(self) -> Checks:
        return Checks(self.envelope, self.positions(self.features))

    def positions(self, names: list[str]) -> Indices:
        return self.columns.get_indexer(pd.Index(names))

    def odds(self, values: Floats) -> Floats:
        """Of each point of `values[feature, point]`, and NaN for one that the features put out of range."""
        odds = self.model.worst(values.T).odds
        return np.where(self.feature_checks.objections(values) == "", odds, np.nan)

    def choices(self, odds: Floats) -> Indices:
        """Places in `VERDICTS`."""
        called = np.where(odds > self.secure_above, 0, np.where(odds < self.insecure_below, 1, 2))
        return np.where(np.isnan(odds), 3, called)


class Assessor:
    """Assesses tables that have the columns of `header`. What follows from those is worked out once."""

    def __init__(self, judge: Judge, header: pd.DataFrame, source: str) -> None:
        self._judge, self._source, self._header = judge, source, header.columns
        found = find_columns(header, [*judge.columns, "status"], source)
        status = [found.pop("status")] if "status" in found else []
        self._status = header.columns.get_indexer_for(pd.Index(status))
        summed = {name: flows for name, flows in judge.sections.items() if name not in found}
        self._needed = list(
            dict.fromkeys(part for name in judge.features for part in summed.get(name, [name]))
        )
        numeric_columns(header[:0], self._needed, source)  # names what is missing
        self._read = list(dict.fromkeys([*self._needed, *found]))
        self._positions = header.columns.get_indexer_for(pd.Index([found[name] for name in self._read]))

        self._sums = [
            [self._read.index(flow) for flow in summed[name]] for name in judge.features if name in summed
        ]
        rows = pd.Index([*self._read, *(name for name in judge.features if name in summed)])
        checked = list(dict.fromkeys([*judge.features, *self._read]))
        self._order = rows.get_indexer(pd.Index(checked))
        self._checks = Checks(judge.envelope, judge.positions(checked))
        self._reasons = _reasons(judge, [name for name in judge.columns if name not in rows])
        self._contingencies = np.array([*judge.contingencies, ""], object)

    def suits(self, frame: pd.DataFrame, source: str) -> bool:
        return source == self._source and frame.columns.equals(self._header)

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        judge, (values, infeasible) = self._judge, self._values(frame)
        objection = self._checks.objections(values)
        objection[infeasible] = "the table marks this point as infeasible: it has no power flow within limits"
        inside = objection == ""

        model = judge.model
        margin, odds, limiting = model.worst(values[: len(judge.features)].T)
        choice = judge.choices(np.where(inside, odds, np.nan))
        doubt = (choice == 2) * np.where(odds > 0, 1, 2)
        bound = np.where(
            model.timed[limiting], (margin >= model.most[limiting]) + 2 * (margin <= model.least[limiting]), 3
        )
        columns: dict[str, Any] = {
            "verdict": np.array(VERDICTS, object)[choice],
            "margin": np.where(inside, margin, np.nan),
            "contingency": self._contingencies[np.where(inside, limiting, -1)],
            "reason": np.where(inside, self._reasons[doubt, bound], objection),
        }
        if len(frame) > 1:
            return pd.DataFrame(columns, index=frame.index, copy=False)
        row = _row_saying(columns["verdict"][0], columns["contingency"][0], columns["reason"][0]).copy()
        row.index, row["margin"] = frame.index, columns["margin"]
        return row

    def _values(self, frame: pd.DataFrame) -> tuple[Floats, Flags]:
        """[column, point] with the features first, and the points that the table marks as infeasible."""
        # For a single point, each call of pandas takes about as long as the model.
        row = frame.iloc[0].to_numpy() if len(frame) == 1 else None

        def cells(places: Indices) -> NDArray[Any]:
            return frame.take(places, axis=1).to_numpy().T if row is None else row[places, None]

        infeasible = np.zeros(len(frame), bool)
        for statuses in cells(self._status).tolist():
            marked = {status: str(status).strip().lower() == INFEASIBLE for status in set(statuses)}
            infeasible = np.array([marked.get(status, False) for status in statuses], bool)
        try:
            values = cells(self._positions).astype(np.float64, copy=False)
            clean = bool(np.isfinite(values).all())
        except (TypeError, ValueError):
            clean = False
        if not clean:
            needed = numeric_columns(frame, self._needed, self._source, allow_empty=infeasible)
            others = numeric_columns(frame, self._read[len(self._needed) :], self._source, allow_empty=True)
            values = np.vstack([needed.T, others.T])
        if self._sums:
            values = np.vstack([values, *(values[rows].sum(axis=0) for rows in self._sums)])[self._order]
        return np.ascontiguousarray(values), infeasible


@lru_cache(maxsize=256)
def _row_saying(verdict: str, contingency: str, reason: str) -> pd.DataFrame:
    """For a single point, making the columns of text would take longer than the model does."""
    return pd.DataFrame(
        [{"verdict": verdict, "margin": np.nan, "contingency": contingency, "reason": reason}]
    )


def _reasons(judge: Judge, absent: list[str]) -> NDArray[np.object_]:
    """[doubt, kind of margin]"""
    unchecked = [name for name in absent if not is_set_point(name) and name not in judge.sections]
    caveats = list(judge.caveats)
    if unchecked:
        caveats.append(
            f"range, balance and outages not checked on {listed(unchecked, most=2)}, which the table lacks"
        )
    doubts = [
        "too close to the boundary to call"
        if math.isfinite(threshold)
        else f"the study cannot vouch for any '{name}'"
        for name, threshold in ((SECURE, judge.secure_above), (INSECURE, judge.insecure_below))
    ]
    bounds = [
        "",
        "the margin is a lower bound",
        "the margin is an upper bound",
        "the margin is a score, not a time",
    ]
    texts = [
        ["; ".join(filter(None, (doubt, bound, *caveats))) for bound in bounds] for doubt in ("", *doubts)
    ]
    return np.array(texts, object)
