"""Pass a stream's frames to a watch, and keep what the live page shows."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from gridsieve.diagnosis.diagnoser import Diagnoser
from gridsieve.diagnosis.monitor_history import AFTER, History
from gridsieve.diagnosis.monitor_log import EventLog
from gridsieve.diagnosis.watch import Finding, Watch
from gridsieve.measurements.framing import Phasors
from gridsieve.measurements.stream import Batch, PhasorStream

Event = dict[str, Any]
_MOST_SHOWN_EVENTS = 200
_PREPARE_EVERY = 0.2  # seconds: soon enough for a PMU that an event takes down, and cheap if PMUs flicker
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass
class _Run:
    """Frames that follow one another."""

    start: float
    rate: float
    watch: Watch
    history: History
    untraced: dict[int, int]
    """The onset of each event whose traces are not yet complete, by its number."""


class Monitor:
    """One thread calls `step` and `finish`. Any may call `state` and `traces`."""

    def __init__(
        self,
        diagnoser: Diagnoser,
        stream: PhasorStream,
        source: str,
        log: EventLog | None,
        on_event: Callable[[Event], None] | None,
    ) -> None:
        self._diagnoser, self._stream, self._source = diagnoser, stream, source
        self._log, self._on_event = log, on_event
        self._lock = threading.RLock()
        self._run: _Run | None = None
        self._first_second: float | None = None
        self._count, self._prepared = 0, 0.0
        self._events: dict[int, Event] = {}
        self._traces: dict[int, bytes] = {}
        _rehearse(diagnoser)

    def step(self) -> None:
        """Deal with what the stream has next, or wait a moment."""
        self._take(self._stream.poll())
        if self._stream.is_broken:
            self._end_run()
        if self._log:
            self._log.flush()
        if self._run and time.monotonic() > self._prepared + _PREPARE_EVERY:
            self._run.watch.prepare()
            self._prepared = time.monotonic()

    def finish(self) -> None:
        self._take(self._stream.flush())
        self._end_run()

    def state(self) -> dict[str, Any]:
        client, buses = self._stream.client, self._diagnoser.pmus
        with self._lock:
            run = self._run
            return {
                "problem": client.problem,
                "notices": list(filter(None, [self._stream.notice, self._log and self._log.problem])),
                "garbled": client.garbled,
                "timestamp": run and _timestamp(run.start + run.history.frames / run.rate),
                "stations": [self._stream.stations.get(bus) for bus in buses],
                "usable": run.watch.usable.tolist() if run and not client.problem else [False] * len(buses),
                "recent": (run.history if run else History(buses, self._diagnoser.rates[0])).recent(),
                "count": self._count,
                "events": [
                    event
                    | {"number": number, "pmus": len(event["pmus"]), "is_traced": number in self._traces}
                    for number, event in reversed(self._events.items())
                ],
            }

    def traces(self, number: int) -> bytes | None:
        """As JSON, which takes a fifth of the memory of lists."""
        return self._traces.get(number)

    def _take(self, batches: list[Batch]) -> None:
        for batch in batches:
            if batch.start is not None:
                self._end_run()
                history = History(self._diagnoser.pmus, batch.rate)
                self._run = _Run(batch.start, batch.rate, self._diagnoser.watch(batch.rate), history, {})
                self._first_second = batch.start if self._first_second is None else self._first_second
            assert self._run
            # A second at a time, so that an event's frames are still kept when it is traced.
            size = round(batch.rate)
            for first in range(0, len(batch.phasors), size):
                self._feed(self._run, batch.phasors[first : first + size])

    def _feed(self, run: _Run, phasors: Phasors) -> None:
        with self._lock:
            run.history.add(phasors)
            findings = run.watch.feed(phasors)
        self._report(run, findings)
        self._trace(run, run.history.frames - AFTER * run.rate)

    def _end_run(self) -> None:
        with self._lock:
            run, self._run = self._run, None
        if run:
            self._report(run, run.watch.finish())
            self._trace(run, run.history.frames)

    def _report(self, run: _Run, findings: list[Finding]) -> None:
        for found in findings:
            second = run.start + found.frame / run.rate
            event = {
                "timestamp": _timestamp(second),
                "time": round(second - (self._first_second or 0), 4),
                "event": found.event,
                "probability": found.probability,
                "buses": list(found.buses),
                "pmus": list(found.pmus),
                "reason": found.reason,
                "source": self._source,
            }
            if self._log:
                self._log.append(event)
            with self._lock:
                self._count += 1
                self._events[self._count], run.untraced[self._count] = event, found.frame
                self._events.pop(self._count - _MOST_SHOWN_EVENTS, None)
                self._traces.pop(self._count - _MOST_SHOWN_EVENTS, None)
            if self._on_event:
                self._on_event(event)

    def _trace(self, run: _Run, latest_onset: float) -> None:
        for number in [number for number, onset in run.untraced.items() if onset <= latest_onset]:
            self._traces[number] = json.dumps(run.history.around(run.untraced.pop(number))).encode()


def _rehearse(diagnoser: Diagnoser) -> None:
    """Kernels load on first use, which must not be while an event waits. So two are made up."""
    second = round(diagnoser.rates[0])
    phasors = np.ones((4 * second, len(diagnoser.pmus)), np.complex64)
    phasors[second:, ::2] = 0.8
    phasors[5 * second // 2 :, ::2] = 1
    watch = diagnoser.watch()
    watch.feed(phasors)
    watch.finish()


def _timestamp(second: float) -> str:
    return (
        (_EPOCH + timedelta(seconds=round(second, 3)))
        .isoformat(timespec="milliseconds")
        .replace("+00:00", "Z")
    )
