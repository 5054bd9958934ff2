"""The security paper's protocol, and the labelled points that follow from it."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridsieve.classifiers.search import DEFAULT_GRID, PAPER_GRID
from gridsieve.dynamics.settings import ANGLE_ONLY, Settings
from gridsieve.dynamics.status import STABLE, STATUSES, UNSTABLE
from gridsieve.dynamics.system import System
from gridsieve.grid.case import Floats
from gridsieve.grid.operating_points import Sampling
from gridsieve.jobs import run_tasks
from gridsieve.jobs.seeds import random_stream
from gridsieve.papers.security_published import STABLE_SHARE
from gridsieve.security.clearing import resolve_contingency
from gridsieve.security.power_space import power_space
from gridsieve.security.sampling import describe, sample

CASE = "ieee39"
FAULT = "fault line 14-15 near 15"
SETTINGS = Settings(criteria=ANGLE_ONLY)
SAMPLING = Sampling(limits=False)
TRAINING_SHARE = 0.7
FOLDS = 5
UNITS = 3
# With fewer, one point of the rarer class decides a fold's score.
FEWEST_TRAINING_ROWS = 2 * FOLDS
_MOST_CYCLES = 120


@dataclass(frozen=True)
class Protocol:
    seeds: int = 10
    points: int = 1000
    grid: tuple[float, ...] = PAPER_GRID
    """The values of C, and of sigma."""
    durations: tuple[tuple[str, str], ...] = (("5 cycles", "5cy"), ("critical time", "cct"))
    """What the tables call each duration of the fault, and how an event writes it."""

    def __str__(self) -> str:
        return f"{self.seeds} seeds and {len(self.grid)} x {len(self.grid)} values of C and sigma"


FULL = Protocol()
QUICK = Protocol(seeds=3, grid=DEFAULT_GRID)


@dataclass(frozen=True)
class Sample:
    """One seed's points. Those that are neither stable nor unstable are counted, and have no row."""

    seed: int
    counts: dict[str, int]
    features: pd.DataFrame
    stable: NDArray[np.bool_]
    training: NDArray[np.bool_]

    def is_usable(self) -> bool:
        train, test = (
            np.bincount(self.stable[rows], minlength=2) for rows in (self.training, ~self.training)
        )
        return bool(train.min() >= FEWEST_TRAINING_ROWS and test.min() >= 1)


@dataclass(frozen=True)
class Duration:
    """The fault held for one length of time, and a sample for each seed."""

    name: str
    contingency: str
    samples: list[Sample]

    def is_usable(self) -> bool:
        # Scoring only the seeds that drew enough of the rarer class would bias the mean.
        return all(each.is_usable() for each in self.samples)

    def counts(self) -> dict[str, int]:
        return {status: sum(each.counts[status] for each in self.samples) for status in STATUSES}

    def stable_percent(self) -> Floats:
        """Of each seed's points."""
        return np.array([100 * each.counts[STABLE] / sum(each.counts.values()) for each in self.samples])


def sample_durations(system: System, protocol: Protocol, seed: int, workers: int | None) -> list[Duration]:
    """The protocol's durations. If none can be learned from, also the one nearest the paper's balance."""

    def held_for(name: str, time: str) -> Duration:
        events = resolve_contingency(system, f"{FAULT} for {time}")
        samples = run_tasks(
            lambda each: draw_sample(system, describe(events), protocol.points, each, workers),
            range(seed, seed + protocol.seeds),
            workers=1,
            label=f"Simulating the fault: {name}",
        )
        return Duration(name, describe(events), samples)

    durations = [held_for(name, time) for name, time in protocol.durations]
    if not any(duration.is_usable() for duration in durations):
        cycles = _cycles_nearest_the_paper(system, protocol.points, seed, workers)
        durations.append(held_for(f"{cycles} cycles", f"{cycles}cy"))
    return durations


def draw_sample(system: System, contingency: str, points: int, seed: int, workers: int | None) -> Sample:
    """Simulate one seed's points, and split those with a verdict at random."""
    table = sample(
        system.case,
        contingency,
        points,
        sampling=SAMPLING,
        seed=seed,
        workers=workers,
        criteria=SETTINGS.criteria,
    )
    counts = {status: int((table["status"] == status).sum()) for status in STATUSES}
    table = table[table["status"].isin((STABLE, UNSTABLE))]
    training = random_stream(seed, 1).permutation(len(table)) < round(TRAINING_SHARE * len(table))
    features, stable = table[power_space(system.case).features], (table["status"] == STABLE).to_numpy()
    return Sample(seed, counts, features, stable, training)


def _cycles_nearest_the_paper(system: System, points: int, seed: int, workers: int | None) -> int:
    def shortfall(cycles: int) -> float:
        drawn = draw_sample(system, f"{FAULT} for {cycles}cy", points, seed, workers)
        return STABLE_SHARE - drawn.counts[STABLE] / points

    longer = bisect_left(range(_MOST_CYCLES), 0.0, lo=2, key=shortfall)
    return min(longer - 1, longer, key=lambda cycles: abs(shortfall(cycles)))
