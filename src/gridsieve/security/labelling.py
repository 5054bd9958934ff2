"""Solve operating points and simulate contingencies from them, in tasks."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridsieve.dynamics.events import Events
from gridsieve.dynamics.scenarios import run_scenarios
from gridsieve.dynamics.schedule import make_schedule
from gridsieve.dynamics.status import INFEASIBLE, STABLE, STATUSES, UNSTABLE
from gridsieve.dynamics.system import System
from gridsieve.grid.case import Flags, Floats, Indices
from gridsieve.grid.distribution import Distribution
from gridsieve.grid.lanes import LANES
from gridsieve.grid.operating_points import infeasibility
from gridsieve.grid.powerflow import SetPoints, Solution
from gridsieve.jobs import share_tasks
from gridsieve.security.power_space import PowerSpace

Task = TypeVar("Task")
Result = TypeVar("Result")

# A task is long enough for Python's share to vanish, and short enough to balance the threads.
_BUS_POINTS_PER_TASK, _FEWEST_POINTS_PER_TASK, _MOST_POINTS_PER_TASK = 40_000, 2 * LANES, 512


@dataclass(frozen=True)
class Solved:
    solution: Solution
    values: Floats
    """[column, point] of the power space."""
    infeasibility: NDArray[np.object_]
    """Why a point has no power flow within limits, or an empty text."""

    def __len__(self) -> int:
        return len(self.infeasibility)

    @property
    def feasible(self) -> Flags:
        return self.infeasibility == ""

    def take(self, points: Indices | Flags) -> Self:
        return type(self)(self.solution.take(points), self.values[:, points], self.infeasibility[points])


@dataclass(frozen=True)
class Labelled:
    values: Floats
    """[column, point]"""
    status: NDArray[np.object_]
    """Of each point's worst contingency, like `reason`."""
    reason: NDArray[np.object_]
    culprit: Indices
    """A contingency that the point does not survive, or -1."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.hstack([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def counts(self) -> dict[str, int]:
        return {name: int((self.status == name).sum()) for name in STATUSES}

    def to_frame(self, columns: list[str]) -> pd.DataFrame:
        table = pd.DataFrame(self.values.T, columns=columns, copy=False)
        return pd.concat([table, pd.DataFrame({"status": self.status, "reason": self.reason})], axis=1)


class Labeller:
    """A system with its contingencies and the operating points that it is studied at."""

    def __init__(
        self,
        system: System,
        contingencies: Sequence[Events],
        space: PowerSpace,
        distribution: Distribution,
        workers: int | None,
    ) -> None:
        self.system, self.contingencies, self.space = system, contingencies, space
        self.distribution, self.workers = distribution, workers
        self._schedule = make_schedule(system, contingencies)
        size = min(_BUS_POINTS_PER_TASK // len(system.case.buses.number), _MOST_POINTS_PER_TASK)
        self._task_size = max(
            size // math.isqrt(len(contingencies)) // LANES * LANES, _FEWEST_POINTS_PER_TASK
        )

    @property
    def caveats(self) -> tuple[str, ...]:
        """What every result has to say."""
        return ("some equipment is left unmodelled",) if self.system.binding.unmodelled else ()

    def solve(self, points: SetPoints) -> Solved:
        solution = self.distribution.solve(points)
        reason = infeasibility(self.system.case, solution, self.distribution.sampling)
        return Solved(solution, self.space.values(points, solution), reason)

    def simulate(self, solved: Solved, odds: Floats | None = None) -> Labelled:
        """Simulate the contingencies from each feasible point, until one is unstable.

        `odds[point, contingency]` of being stable only save time. The likeliest to fail goes first, and
        scenarios that stop early share their blocks of lanes.
        """
        odds = np.zeros((len(solved), len(self.contingencies))) if odds is None else odds
        status = np.where(solved.feasible, STABLE, INFEASIBLE).astype(object)
        reason, culprit = solved.infeasibility.copy(), np.full(len(solved), -1)
        standing = np.flatnonzero(solved.feasible)
        standing = standing[np.argsort(odds[standing].min(axis=1), kind="stable")]
        for turn in np.argsort(odds, axis=1, kind="stable").T:
            outcomes = run_scenarios(
                self.system, self._schedule, solved.solution.take(standing), turn[standing]
            )
            lost = outcomes.status != STABLE
            points = standing[lost]
            status[points], reason[points], culprit[points] = (
                outcomes.status[lost],
                outcomes.reason[lost],
                turn[points],
            )
            # A stable run may carry a remark.
            remarked = (status[standing] == STABLE) & (outcomes.reason != "")
            reason[standing[remarked]] = outcomes.reason[remarked]
            standing = standing[outcomes.status != UNSTABLE]
        return Labelled(solved.values, status, reason, culprit)

    def label(self, points: SetPoints, progress: str | None = None) -> Iterator[Labelled]:
        """The points in order, some at a time."""
        parts = [points.take(part) for part in self.parts(len(points))]
        return share_tasks(
            lambda part: self.simulate(self.solve(part)), parts, self.workers, progress, keep=True
        )

    def in_parts(
        self, count: int, work: Callable[[slice], Result], progress: str | None = None
    ) -> list[Result]:
        """Share `count` points among tasks."""
        return self.shared(work, self.parts(count), progress)

    def shared(
        self, work: Callable[[Task], Result], tasks: Iterable[Task], progress: str | None = None
    ) -> list[Result]:
        return list(share_tasks(work, tasks, self.workers, progress, keep=True))

    def on_fresh_points(
        self,
        count: int,
        rng: np.random.Generator,
        work: Callable[[Solved, np.random.Generator], Result],
        progress: str | None = None,
        longer: int = 1,
    ) -> list[Result]:
        """Draw and solve independent points within each task, so that they are never all in memory.

        Work that simulates few of its points takes `longer` tasks.
        """
        sizes = [part.stop - part.start for part in self.parts(count, longer)]

        def work_on(task: tuple[int, np.random.Generator]) -> Result:
            size, stream = task
            return work(self.solve(self.distribution.draw(size, stream, latin=False)), stream)

        return self.shared(work_on, zip(sizes, rng.spawn(len(sizes)), strict=True), progress)

    def parts(self, count: int, longer: int = 1) -> list[slice]:
        size = self._task_size * longer
        return [slice(first, min(first + size, count)) for first in range(0, count, size)]

    def __getstate__(self) -> dict[str, object]:
        """A task is the same whichever number of threads shares the job."""
        return vars(self) | {"workers": 1}
