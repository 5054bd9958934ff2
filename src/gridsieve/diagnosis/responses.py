"""Simulate how bus voltages answer events, each from an operating point of its own."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gridsieve.diagnosis.catalogue import EventClass
from gridsieve.dynamics.events import Events
from gridsieve.dynamics.layout import Recorder
from gridsieve.dynamics.scenarios import run_lanes
from gridsieve.dynamics.schedule import make_schedule
from gridsieve.dynamics.settings import ANGLE_ONLY
from gridsieve.dynamics.system import System, prepare
from gridsieve.errors import InputError
from gridsieve.grid.case import Case, Complexes, Flags, Floats, Indices
from gridsieve.grid.operating_points import Sampling, draw, infeasibility
from gridsieve.grid.powerflow import Solution, solve
from gridsieve.jobs import share_tasks
from gridsieve.jobs.seeds import random_stream
from gridsieve.measurements.framing import Phasors
from gridsieve.measurements.pmu import PMU

AFTER = 0.5
"""Seconds of frames that follow the onset."""
_BEFORE = 0.1  # longer than half of any window, so that the first frame is untouched by the event
_FINEST_RECORD = 1 / 480  # seconds: a finer step is simulated, but not each is recorded
_SCENARIOS_PER_TASK = 64
_DRAWS = 20


@dataclass(frozen=True)
class Responses:
    """Frames without noise. The first holds the state before the event."""

    phasors: Phasors
    """[scenario, frame, bus]"""
    label: Indices
    onset: Floats
    """Seconds after the first frame."""
    duration: Floats
    """Infinite for a trip that lasts."""

    @property
    def lasting(self) -> Flags:
        return np.isinf(self.duration)

    def take(self, scenarios: slice | Indices) -> "Responses":
        return Responses(
            self.phasors[scenarios], self.label[scenarios], self.onset[scenarios], self.duration[scenarios]
        )

    def with_lead_in(self, frames: int, buses: Indices | slice = slice(None)) -> Phasors:
        """The phasors, with that many more frames of the state before the event."""
        chosen = np.ascontiguousarray(self.phasors[:, :, buses])
        return np.concatenate([chosen[:, :1].repeat(frames, axis=1), chosen], axis=1)

    def thinned(self, own_rate: float, rate: float, buses: Indices, rng: np.random.Generator) -> "Responses":
        """What slower PMUs at these buses see: the nearest frames, with each onset anywhere within one."""
        before, frames = _frame_counts(rate)
        onset = (before - rng.random(len(self.onset))) / rate
        time = (self.onset - onset)[:, None] + np.arange(frames) / rate
        nearest = np.rint(time * own_rate).astype(int).clip(0, self.phasors.shape[1] - 1)
        phasors = np.take_along_axis(self.phasors.take(buses, axis=2), nearest[..., None], axis=1)
        return replace(self, phasors=phasors, onset=onset)


def _frame_counts(rate: float) -> tuple[int, int]:
    """Those before the onset, and all."""
    before = math.ceil(_BEFORE * rate)
    return before, before + math.floor(AFTER * rate + 1e-9)


def simulate_responses(
    system: System,
    classes: Sequence[EventClass],
    per_class: int,
    pmus: Sequence[PMU],
    buses: Indices,
    sampling: Sampling,
    stream: tuple[int, ...],
    workers: int | None,
    progress: str | None = None,
    ohms: float | None = None,
) -> Iterator[Responses]:
    """Some scenarios at a time, without those that break down. Each task uses one of `pmus`, of one rate.

    The classes take turns, so any leading part is balanced.
    """
    case, rate, step = system.case, pmus[0].rate, system.settings.step
    step *= math.ceil(_FINEST_RECORD / step - 1e-6)
    start = step * math.ceil(_BEFORE / step + 1 / (rate * step))
    before, frames = _frame_counts(rate)
    labels = np.tile(np.arange(len(classes)), per_class)
    parts = [
        slice(first, first + _SCENARIOS_PER_TASK) for first in range(0, len(labels), _SCENARIOS_PER_TASK)
    ]

    def respond(part: slice) -> Responses:
        rng = random_stream(*stream, part.start)
        events = [classes[label].instance(case, start, rng, ohms=ohms) for label in labels[part]]
        points = feasible_points(case, len(events), sampling, rng)
        time, voltage = true_voltages(system, points, events, buses, step, start + AFTER + _BEFORE)
        onset = (before - rng.random()) / rate  # anywhere within a frame
        pmu = pmus[int(rng.integers(len(pmus)))]
        weights = pmu.filter(time, start - onset + np.arange(frames) / rate, case.frequency)
        seen = (weights.toarray() @ voltage.view(float)).view(complex).astype(np.complex64)
        lengths = np.array([(each[0].duration if each else None) or math.inf for each in events])
        return Responses(seen, labels[part], np.full(len(events), onset), lengths)

    lost = set(range(len(classes)))
    for done in share_tasks(respond, parts, workers, progress, keep=True):
        if len(finished := np.flatnonzero(np.isfinite(done.phasors[:, -1]).all(axis=1))):
            lost -= set(done.label[finished].tolist())
            yield done.take(finished)
    if lost:
        raise InputError(
            f"Every simulation of {classes[min(lost)].name!r} breaks down. Check the load model and the data."
        )


def gathered(parts: Iterable[Responses], most: int) -> Responses:
    """Join parts that hold at most so many scenarios, without holding them twice."""
    label, (onset, duration), end = np.empty(most, np.int64), np.empty((2, most)), 0
    for part in parts:
        if not end:
            phasors = np.empty((most, *part.phasors.shape[1:]), np.complex64)
        at = slice(end, end := end + len(part.label))
        phasors[at], label[at], onset[at], duration[at] = part.phasors, part.label, part.onset, part.duration
    return Responses(phasors, label, onset, duration).take(slice(end))


def feasible_points(case: Case, count: int, sampling: Sampling, rng: np.random.Generator) -> Solution:
    """Independent points. Infeasible ones are drawn again."""
    for attempt in range(1, _DRAWS + 1):
        solution = solve(
            case,
            draw(case, (count + 8) * attempt, sampling, rng, latin=False),
            reactive_limits=sampling.limits,
        )
        reasons = infeasibility(case, solution, sampling)
        if len(feasible := np.flatnonzero(reasons == "")) >= count:
            return solution.take(feasible[:count])
    raise InputError(
        f"Only {len(feasible)} of {len(reasons):,} operating points of {case.name} are feasible "
        f"({max(reasons)}). Lower --spread."
    )


def true_voltages(
    system: System, points: Solution, events: Sequence[Events], buses: Indices, interval: float, until: float
) -> tuple[Floats, Complexes]:
    """The times, and the voltages as [scenario, time, bus]. They are NaN once a simulation breaks down."""
    moments = math.ceil(until / interval - 1e-6) + 1
    settings = replace(
        system.settings,
        until=(moments - 1) * interval,
        step=min(system.settings.step, interval),
        early_stop=False,
        criteria=ANGLE_ONLY,
    )
    system = prepare(system.case, settings)
    rows = system.rows.voltage + np.column_stack([2 * buses, 2 * buses + 1]).ravel()
    recorder = Recorder(rows, float(interval), np.full((len(events), moments, len(rows)), np.nan))
    run_lanes(system, make_schedule(system, events), points, np.arange(len(events)), recorder)
    return np.arange(moments, dtype=float) * interval, recorder.values.view(complex)
