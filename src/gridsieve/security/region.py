"""A learned security region: assess points against it, act on it, and keep it as a study folder.

What simulates is imported when it is needed, so that plain assessing starts quickly.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import pandas as pd

from gridsieve.errors import InputError
from gridsieve.jobs import run_tasks
from gridsieve.security.columns import bus_of, is_set_point
from gridsieve.security.envelope import Envelope
from gridsieve.security.margins import MarginModel
from gridsieve.security.verdicts import Assessor, Judge
from gridsieve.storage.batches import counted_from, read_batches
from gridsieve.storage.studies import Files, Study, open_study, prefixed, write_study
from gridsieve.storage.tables import (
    check_table_path,
    check_table_size,
    read_table,
    rough_shape,
    source_name,
    write_batches,
)

if TYPE_CHECKING:
    from gridsieve.security.labelling import Labeller

Table: TypeAlias = "pd.DataFrame | pd.Series[Any] | str | Path"
"""A Series is one row."""

_KIND = "security"
_VERDICT_COLUMNS = 4
_VALUES_PER_TASK = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class SecurityRegion:
    """The operating points from which a grid survives its contingencies. `learn` and `load` make one."""

    judge: Judge
    summary: dict[str, Any]
    """The content of summary.json: settings, counts, calibration and held-out scores."""
    files: Files
    simulator: "Callable[[int | None], Labeller] | None"
    """Gives the study's simulations on that many threads. None for a study of a table."""
    _last_assessor: list[Assessor] = field(default_factory=list, init=False)

    @property
    def contingencies(self) -> list[str]:
        return self.judge.contingencies

    @property
    def features(self) -> list[str]:
        """The measurements that `assess` needs: the required ones, then the most important first."""
        return self.judge.features

    def __repr__(self) -> str:
        return f"SecurityRegion({len(self.contingencies)} contingencies, {len(self.features)} measurements)"

    def assess(self, table: Table, *, verify: bool = False, workers: int | None = None) -> pd.DataFrame:
        """Give each row its `verdict`, `margin` in seconds, limiting `contingency` and `reason`.

        The table holds `features`, or set points alone, whose power flow is then solved. Its other columns
        are checked for range, balance and outages. With `verify`, uncertain points are simulated from their
        set points.
        """
        if isinstance(table := _as_rows(table), pd.DataFrame):
            return self._assess(table, source_name(table), verify, workers)
        return pd.concat(self._batches(Path(table), verify, workers), ignore_index=True)

    def assess_file(
        self, table: str | Path, output: str | Path, *, verify: bool = False, workers: int | None = None
    ) -> dict[str, int]:
        """`assess` from one file to another, in bounded memory. Returns how often each verdict was given."""
        check_table_path(output, inputs=[Path(table)])
        check_table_size(output, rough_shape(table)[0], _VERDICT_COLUMNS)
        counts: dict[str, int] = {}

        def counting() -> Iterator[pd.DataFrame]:
            for verdicts in self._batches(Path(table), verify, workers):
                for verdict, count in verdicts["verdict"].value_counts().items():
                    counts[str(verdict)] = counts.get(str(verdict), 0) + count
                yield verdicts

        write_batches(counting(), Path(output))
        return counts

    def advise(
        self, table: Table, *, section: str | None = None, margin: float = 0.0, workers: int | None = None
    ) -> pd.DataFrame:
        """Each row's operating point after the least redispatch that makes it secure, checked by simulation.

        `margin` asks for that many seconds of clearing time to spare. With a `section`, by its name in the
        study or as `16-17, 15-14`, each point is instead moved to the highest secure transfer over it.
        """
        from gridsieve.security.advice import advice

        labeller, table = self._labeller("advise", workers), _as_rows(table)
        return advice(self.judge, labeller, read_table(table), source_name(table), section, margin)

    def _batches(self, path: Path, verify: bool, workers: int | None) -> Iterator[pd.DataFrame]:
        done = 0
        for frame in read_batches(path):
            with counted_from(done):
                verdicts = self._assess(frame, str(path), verify, workers)
            done += len(frame)
            yield verdicts

    def _assess(self, frame: pd.DataFrame, source: str, verify: bool, workers: int | None) -> pd.DataFrame:
        if not len(frame):
            raise InputError(f"{source} has no rows to assess.")
        assessor = next((each for each in self._last_assessor if each.suits(frame, source)), None)
        if assessor is None:
            if self.simulator and _has_set_points_alone(frame):
                from gridsieve.security.verifying import measured

                return self._assess(measured(self.simulator(workers), frame, source), source, verify, workers)
            self._last_assessor[:] = [assessor := Assessor(self.judge, frame, source)]
        verdicts = _in_parts(assessor, frame, workers)
        if not verify:
            return verdicts
        from gridsieve.security.verifying import verified

        return verified(self.judge, self._labeller("verify", workers), frame, source, verdicts)

    def _labeller(self, verb: str, workers: int | None) -> "Labeller":
        if self.simulator is None:
            raise InputError(
                f"This study was learned from a table. It has no case to simulate, so it cannot {verb}."
            )
        return self.simulator(workers)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the study folder, whole or not at all."""
        judge = self.judge
        arrays = prefixed("envelope_", judge.envelope) | judge.model.arrays()
        arrays |= {"thresholds": [judge.secure_above, judge.insecure_below]}
        arrays |= {"features": judge.features, "contingencies": judge.contingencies}
        write_study(path, _KIND, Study(self.summary, arrays, self.files), overwrite)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with open_study(path, _KIND) as study:
            arrays, summary = study.arrays, study.summary
            judge = Judge(
                arrays["contingencies"].tolist(),
                arrays["features"].tolist(),
                summary["sections"],
                MarginModel.stored_in(study),
                Envelope(**study.fields("envelope_")),
                secure_above=float(arrays["thresholds"][0]),
                insecure_below=float(arrays["thresholds"][1]),
                caveats=tuple(summary["caveats"]),
            )
            simulator = partial(_reopen, Path(path).absolute(), summary) if "grid" in summary else None
            return cls(judge, summary, study.files, simulator)


def assess(
    study: SecurityRegion | str | Path, table: Table, *, verify: bool = False, workers: int | None = None
) -> pd.DataFrame:
    """Assess each row of `table` against a region or a study folder. See `SecurityRegion.assess`."""
    return _region(study).assess(table, verify=verify, workers=workers)


def advise(
    study: SecurityRegion | str | Path,
    table: Table,
    *,
    section: str | None = None,
    margin: float = 0.0,
    workers: int | None = None,
) -> pd.DataFrame:
    """Redispatch each row of `table` into a region or a study folder's. See `SecurityRegion.advise`."""
    return _region(study).advise(table, section=section, margin=margin, workers=workers)


def _region(study: SecurityRegion | str | Path) -> SecurityRegion:
    return study if isinstance(study, SecurityRegion) else SecurityRegion.load(study)


def _as_rows(table: Table) -> pd.DataFrame | str | Path:
    if not isinstance(table, pd.Series):
        return table
    return pd.DataFrame(table.to_numpy()[None], [table.name or 0], table.index, table.dtype, copy=False)


def _reopen(folder: Path, summary: dict[str, Any], workers: int | None) -> "Labeller":
    from gridsieve.security.opening import reopen

    return reopen(folder, summary, workers)


def _has_set_points_alone(frame: pd.DataFrame) -> bool:
    return any(map(is_set_point, frame.columns)) and all(bus_of(name) is None for name in frame.columns)


def _in_parts(assessor: Assessor, frame: pd.DataFrame, workers: int | None) -> pd.DataFrame:
    size = max(_VALUES_PER_TASK // frame.shape[1], 1)
    if len(frame) <= size:
        return assessor(frame)
    from threadpoolctl import threadpool_limits

    def assess_from(first: int) -> pd.DataFrame:
        with counted_from(first):
            return assessor(frame.iloc[first : first + size])

    with threadpool_limits(1):  # our threads also share the work between the products, which BLAS's do not
        return pd.concat(run_tasks(assess_from, range(0, len(frame), size), workers))
