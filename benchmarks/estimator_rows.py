"""Rows for estimators, which share a process with their peers and so cannot go by its peak memory."""

import tracemalloc
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from benchmarks.measuring import Row, row, timed

Result = TypeVar("Result")

_NOISY_SECONDS = 0.5


class Cost(NamedTuple):
    result: Any
    seconds: float
    peak_bytes: int
    """The most that Python, NumPy and Numba held at once, beside the input."""

    def row(self, job: str, peer: str | None = None, peer_s: float | None = None, note: str = "") -> Row:
        memory = f"our peak memory {self.peak_bytes / 1e6:,.1f} MB"
        return row(job, self.seconds, peer, peer_s, f"{note}; {memory}" if note else memory)


def quickest(work: Callable[[], Result]) -> tuple[Result, float]:
    """The result and its CPU time. Short jobs are repeated, since one run of them is mostly noise."""
    result, seconds = timed(work)
    return result, min(seconds, timed(work, 4)[1]) if seconds < _NOISY_SECONDS else seconds


def cost(work: Callable[[], Any]) -> Cost:
    """Tracing slows a job, so it gets a run of its own. That comes last, when nothing is left to compile."""
    result, seconds = quickest(work)
    tracemalloc.start()
    try:
        work()
        return Cost(result, seconds, tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
