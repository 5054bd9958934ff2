"""Run independent tasks. This is the one place that decides where: on threads, or on a cluster.

Kernels release the GIL, so threads use every core.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

from gridsieve.errors import InputError
from gridsieve.jobs.progress import track

if TYPE_CHECKING:
    from distributed import Client

    from gridsieve.jobs.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")
Scheduler: TypeAlias = "str | Client | None"
"""A Dask scheduler's address, a client of one, or None for this machine's threads."""

MOST_WORKERS = 1024
_AHEAD = 16  # tasks for each thread that may be started before the oldest result is taken


class _Place(NamedTuple):
    cluster: "Cluster | None" = None
    parts: Path | None = None


_place: ContextVar[_Place] = ContextVar("place", default=_Place())  # noqa: B039  (it is immutable)


def worker_count(workers: int | None) -> int:
    """The number of threads to use: `workers`, or one for each core that this process may use."""
    if workers is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"workers must be at least 1 and at most {MOST_WORKERS:,}, not {workers:,}.")
    return workers


@contextmanager
def on_cluster(scheduler: Scheduler) -> Iterator[None]:
    """Send the work inside this block to a Dask cluster. None changes nothing."""
    with ExitStack() as stack:
        if scheduler is not None:
            from gridsieve.jobs.cluster import connect

            stack.enter_context(
                _placed(_place.get()._replace(cluster=stack.enter_context(connect(scheduler))))
            )
        yield


@contextmanager
def keeping_parts(folder: Path) -> Iterator[None]:
    """Inside this block, results that are worth keeping are written to `folder`, and taken from it."""
    with _placed(_place.get()._replace(parts=folder)):
        yield


def run_tasks(
    task: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None = None,
    label: str | None = None,
) -> list[Result]:
    """Apply `task` to each item on this machine, and give the results in order. A `label` names the bar."""
    return list(_in_order(task, list(items), worker_count(workers), label))


def share_tasks(
    task: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None = None,
    label: str | None = None,
    *,
    keep: bool = False,
) -> Iterator[Result]:
    """Like `run_tasks`, for a task that changes nothing and so can run on the cluster, if there is one.

    Results come as they are ready. With `keep` they are arrays and dataclasses that outlive an interruption.
    """
    (cluster, parts), threads, run = _place.get(), worker_count(workers), task
    with ExitStack() as stack:
        if cluster:
            run, threads = stack.enter_context(cluster.sending(task)), cluster.tasks_at_once()
        if parts and keep:
            from gridsieve.jobs.parts import remembering

            run = remembering(parts, task, run)
        yield from _in_order(run, list(items), threads, label)


def _in_order(
    task: Callable[[Item], Result],
    items: list[Item],
    threads: int,
    label: str | None,
) -> Iterator[Result]:
    with track(label, len(items)) as advance:
        if min(threads, len(items)) <= 1:
            for item in items:
                yield task(item)
                advance()
            return
        pool, waiting = (
            ThreadPoolExecutor(threads, initializer=_place.set, initargs=(_place.get(),)),
            iter(items),
        )
        started: deque[Future[Result]] = deque()
        try:
            started.extend(pool.submit(task, item) for item in islice(waiting, _AHEAD * threads))
            while started:
                result = started.popleft().result()
                started.extend(pool.submit(task, item) for item in islice(waiting, 1))
                yield result
                advance()
        finally:
            # After an error or Ctrl-C, nobody should wait for the tasks that are under way.
            pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _placed(place: _Place) -> Iterator[None]:
    token = _place.set(place)
    try:
        yield
    finally:
        _place.reset(token)
