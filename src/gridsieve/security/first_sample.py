"""The Latin hypercube that a study starts from, with every contingency simulated at every point."""

import math
from dataclasses import dataclass, fields
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridsieve.dynamics.status import FAILED, INFEASIBLE, STABLE, UNSTABLE
from gridsieve.errors import InputError
from gridsieve.grid.case import Flags, Floats, Indices
from gridsieve.security.contingencies import describe
from gridsieve.security.labelling import Labelled, Labeller
from gridsieve.security.ladder import Ladder

SEARCH_PROBES = 6
FEWEST_OF_A_CLASS = 10
# With it, six probes get to the end of the ladder, or to within 5 ms of a margin near 0.
_PRIOR_SCALE = 0.08
_CONTINGENCIES_PER_TASK = 8  # a long list would otherwise make a few tasks of many minutes


@dataclass(frozen=True)
class FirstSample:
    points: Labelled
    low: Floats
    """[feasible point, contingency]: the brackets of the margins, like `high`."""
    high: Floats

    @property
    def values(self) -> Floats:
        """[column, feasible point]"""
        return self.points.values[:, self.points.status != INFEASIBLE]

    def labels(self) -> list[tuple[Flags, Flags]]:
        """For each contingency, which points are decided and which are stable. Failures are not decided."""
        return list(zip(((self.low >= 0) | (self.high <= 0)).T, (self.low >= 0).T, strict=True))


@dataclass(frozen=True)
class _Searched:
    """Each is [feasible point, contingency]."""

    low: Floats
    high: Floats
    status: NDArray[np.object_]
    reason: NDArray[np.object_]


def first_sample(
    labeller: Labeller, ladder: Ladder, count: int, probes: int, rng: np.random.Generator
) -> FirstSample:
    """One probe gives labels, and more give margins too."""
    points, contingencies = labeller.distribution.draw(count, rng), len(labeller.contingencies)
    groups = np.array_split(np.arange(contingencies), math.ceil(contingencies / _CONTINGENCIES_PER_TASK))

    def search(task: tuple[slice, Indices]) -> _Searched:
        part, group = task
        solved = labeller.solve(points.take(part))
        place, point = np.indices((len(group), solved.feasible.sum())).reshape(2, -1)
        guess = np.zeros(len(point)), np.full(len(point), _PRIOR_SCALE)
        found = ladder.narrow(solved.solution.take(solved.feasible).take(point), group[place], *guess, probes)
        results: list[NDArray[Any]] = [found.low, found.high, found.first.status, found.first.reason]
        return _Searched(*(each.reshape(len(group), -1).T for each in results))

    parts = labeller.parts(count)
    searched = labeller.shared(search, product(parts, groups), "Simulating training points")
    by_part = [searched[first : first + len(groups)] for first in range(0, len(searched), len(groups))]
    low, high, statuses, reasons = (
        np.block([[getattr(each, field.name) for each in row] for row in by_part])
        for field in fields(_Searched)
    )

    solved = labeller.shared(lambda part: labeller.solve(points.take(part)), parts)
    reason = np.concatenate([each.infeasibility for each in solved])
    feasible, status, culprit = reason == "", np.full(count, INFEASIBLE, object), np.full(count, -1)
    worst = np.arange(len(low)), (2 * (statuses == UNSTABLE) + (statuses == FAILED)).argmax(axis=1)
    status[feasible], reason[feasible] = statuses[worst], reasons[worst]
    culprit[feasible] = np.where(statuses[worst] == STABLE, -1, worst[1])
    values = np.hstack([each.values for each in solved])
    sample = FirstSample(Labelled(values, status, reason, culprit), low, high)
    _refuse_one_class(sample, labeller, probes)
    return sample


def _refuse_one_class(sample: FirstSample, labeller: Labeller, probes: int) -> None:
    """A list of contingencies that are all survived still has margins to learn, and to rank them by."""
    stable, unstable = (sample.low >= 0).sum(axis=0), (sample.high <= 0).sum(axis=0)
    has_margins = probes > 1 and len(stable) > 1 and stable.max() >= FEWEST_OF_A_CLASS
    fewer = np.minimum(stable, unstable)
    if has_margins or fewer.min() >= FEWEST_OF_A_CLASS:
        return
    which = int(fewer.argmin())
    cause = "too few of one class" if fewer[which] else "one class only"
    commonest = _commonest(sample.points.reason)
    raise InputError(
        f"{describe(labeller.contingencies[which])!r} leaves {stable[which]:,} of "
        f"{len(sample.points.status):,} points stable and {unstable[which]:,} unstable: {cause}, "
        f"so there is no boundary to learn. It takes {FEWEST_OF_A_CLASS} of each. "
        + (f"The commonest reason is: {commonest}. " if commonest else "")
        + "Hold the fault near its critical clearing time ('for cct'), or raise -n or --spread."
    )


def _commonest(texts: NDArray[np.object_]) -> str:
    distinct, counts = np.unique(texts.astype(str), return_counts=True)
    return str(distinct[counts.argmax()])
