"""Put measurements on an even grid of frames, and change the rate of that grid."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridsieve.errors import InputError
from gridsieve.grid.case import Floats, Indices

Phasors = NDArray[np.complex64]

MISSING = np.complex64(complex(math.nan, math.nan))
LONGEST_GAP = 5.0
"""Seconds. What follows a longer gap is a recording of its own, in a file as in a stream."""

_SAME_TIME = 2e-5
_OFF_GRID = 0.3  # frames: times rounded to milliseconds stay under it at 240 frames a second
_MOST_OFF_GRID = 0.05
_RATE_TOLERANCE = 0.02


def missing(frames: int, pmus: int) -> Phasors:
    return np.full((frames, pmus), MISSING)


def usual_level(values: NDArray[Any]) -> float:
    """The size of a voltage outside faults, gaps and spikes. 0 if it is never given."""
    first, spread = (np.abs(part) for part in (values[:9], values[:: len(values) // 2000 + 1]))
    # An event may leave the voltage low for most of a recording, so its start counts too.
    samples = ((first[first > 0], 0.5), (spread[spread > 0], 0.9))
    return max((float(np.quantile(sizes, share)) for sizes, share in samples if len(sizes)), default=0.0)


def unbroken_runs(seconds: Floats, rows: Indices) -> list[Indices]:
    """These rows in the order of time, split at long gaps. Rows of the same time keep their order."""
    rows = rows[np.argsort(seconds[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(seconds[rows]) > LONGEST_GAP) + 1)


def frame_rate(runs: list[Floats], source: str) -> float:
    """The frames a second of runs of sorted times, which may be rounded, repeated or missing."""
    steps = np.concatenate([np.diff(run) for run in runs])
    steps = steps[steps > _SAME_TIME]
    if not len(steps):
        raise InputError(
            f"{source} has no two frames within {LONGEST_GAP:g} s of each other. "
            "Give time in seconds, or name its unit in the header, as in `time (ms)`."
        )
    usual = np.quantile(steps, 0.5, method="lower")
    rough = 1 / steps[np.abs(steps / usual - 1) < 0.4].mean()
    elapsed = np.concatenate([run - run[:1] for run in runs])
    exact = np.rint(steps * rough).sum() / steps.sum()
    for rate in (round(rough), round(exact), exact):
        is_off = np.abs(elapsed * rate - np.rint(elapsed * rate)) > _OFF_GRID
        if is_off.mean() <= _MOST_OFF_GRID and abs(rate / rough - 1) < 0.1:
            return float(rate)
    raise InputError(
        f"{source} has no steady frame rate: its steps go from {steps.min():.4g} to {steps.max():.4g} s, "
        f"and {is_off.mean():.0%} of its times lie between frames at {rate:.4g} a second. "
        "Export it at one rate, with times to the millisecond."
    )


def best_rate(own_rate: float, rates: Sequence[float], source: str) -> float:
    """The highest of `rates` that thinning can give.

    Frames are never interpolated: those have other noise than a study knows, and raise false events.
    """
    if not (reached := [rate for rate in rates if own_rate >= rate * (1 - _RATE_TOLERANCE)]):
        raise InputError(
            f"{source} has {own_rate:.3g} frames a second, and {min(rates):g} or more are needed. "
            "Use the PMUs' full rate, or check the unit and the decimals of its times."
        )
    return max(reached)


class Retimer:
    """Turns consecutive frames into those of a rate that is no higher, in batches of any size."""

    def __init__(self, own_rate: float, rate: float) -> None:
        self._stride = own_rate / rate
        self._taken = self._given = 0

    def feed(self, frames: Phasors) -> Phasors:
        if self._stride == 1:
            return frames
        first, self._taken = self._taken, self._taken + len(frames)
        wanted = np.arange(self._given, math.ceil(self._taken / self._stride) + 1)
        nearest = np.floor(wanted * self._stride + 0.5).astype(int)
        nearest = nearest[nearest < self._taken]
        self._given += len(nearest)
        return frames[nearest - first]
