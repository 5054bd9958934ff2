"""Take out of a stream of frames what is not the grid's doing: bad values, and the turning that all share."""

import numpy as np

from gridsieve.diagnosis.window import Window
from gridsieve.grid.case import Indices
from gridsieve.jobs.compiled import helper, inner, kernel
from gridsieve.measurements.framing import MISSING, Phasors, missing

_HIGHEST_VOLTAGE = 3.0
_SPIKE = 4 * np.sqrt(2)  # times the noise: the step between two frames passes it once in ten million
_RETURN = 1 / 3  # of a spike's height, within which the next frame is back
# Under this rate a fault can last one frame, so only a lone PMU's jump is taken for a spike.
_RATE_THAT_RESOLVES_FAULTS = 50


class Cleaner:
    """Gives back each frame once it has seen the next, with NaN for zeros, frozen values and spikes."""

    def __init__(self, window: Window, pmus: int) -> None:
        self._window = window
        self._most_spikes = max(pmus // 4, 1) if window.rate >= _RATE_THAT_RESOLVES_FAULTS else 1
        self._raw = missing(1, pmus)
        self._reference = np.full(pmus, MISSING)
        self.missing_for: Indices = np.full(pmus, window.baseline)
        """Frames since each PMU's last good value."""

    def feed(self, phasors: Phasors) -> Phasors:
        raw = np.concatenate([self._raw, phasors], dtype=np.complex64)
        self._raw = raw[-2:]
        height, memory = _SPIKE * self._window.noise, self._window.lead_in
        return _clean(raw, self._reference, self.missing_for, memory, height, self._most_spikes)

    def finish(self, phasors: Phasors) -> Phasors:
        """Take the last frames, which may be none."""
        return self.feed(np.concatenate([phasors, missing(1, phasors.shape[1])]))


@kernel
def without_turning(phasors: Phasors) -> Phasors:
    """What `Cleaner` makes of `phasors[recording, frame, pmu]` that have nothing wrong with them."""
    steady = phasors.copy()
    for recording in steady:
        for frame in range(1, len(recording)):
            _turn_onto(recording[frame - 1], recording[frame])
    return steady


@kernel
def _clean(
    raw: Phasors, reference: Phasors, missing_for: Indices, memory: int, height: float, most_spikes: int
) -> Phasors:
    cleaned = raw[1:-1].copy()
    for number, frame in enumerate(cleaned):
        _drop_dead_values(frame, raw[number])
        _turn_onto(reference, frame)
        if _largest_step(reference, frame)[1] > height:
            _drop_spikes(reference, frame, raw[number + 2].copy(), height, most_spikes)
        for pmu, value in enumerate(frame):
            missing_for[pmu] = missing_for[pmu] + 1 if np.isnan(value) else 0
            # After a long absence a PMU's last angle says nothing about the turning.
            if not 0 < missing_for[pmu] < memory:
                reference[pmu] = value
    return cleaned


@inner
def _drop_dead_values(frame: Phasors, previous: Phasors) -> None:
    """A value that repeats is frozen only while most others move: simulations can be free of noise."""
    moving = 0
    for pmu, value in enumerate(frame):
        if 0 < _squared(value) < _HIGHEST_VOLTAGE**2:
            moving += -1 if value == previous[pmu] else 1
        else:
            frame[pmu] = MISSING
    if moving > 0:
        for pmu, value in enumerate(frame):
            if value == previous[pmu]:
                frame[pmu] = MISSING


@helper
def _drop_spikes(reference: Phasors, frame: Phasors, following: Phasors, height: float, most: int) -> None:
    """A jump that the next frame takes back is a spike, unless more than `most` PMUs make one together."""
    without = frame.copy()
    _turn_onto(reference, following)
    for _ in range(most + 1):
        pmu, step = _largest_step(reference, without)
        if step <= height or abs(following[pmu] - reference[pmu]) > _RETURN * step:
            for pmu, value in enumerate(without):
                frame[pmu] = value
            return
        without[pmu] = MISSING
        _turn_onto(reference, without)


@inner
def _turn_onto(reference: Phasors, frame: Phasors) -> None:
    agreement = 1e-30 + 0j
    for pmu, value in enumerate(frame):
        product = reference[pmu] * value.conjugate()
        if not np.isnan(product):
            agreement += product
    turn = agreement / abs(agreement)
    for pmu in range(len(frame)):
        frame[pmu] *= turn


@inner
def _largest_step(reference: Phasors, frame: Phasors) -> tuple[int, float]:
    where, largest = 0, 0.0
    for pmu, value in enumerate(frame):
        step = _squared(value - reference[pmu])
        if step > largest:
            where, largest = pmu, step
    return where, np.sqrt(largest)


@inner
def _squared(value: complex) -> float:
    return value.real**2 + value.imag**2


@kernel
def fill_gaps(frames: Phasors) -> None:
    """Interpolate each missing value, at the pace at which the other PMUs went between the same two frames.

    A straight line would be far off where a fault starts or ends. What is missing at the start stays so.
    """
    for pmu in range(frames.shape[1]):
        before = -1
        for frame in range(len(frames)):
            if not np.isnan(frames[frame, pmu]):
                before = frame
            elif before >= 0:
                after = frame
                while after < len(frames) and np.isnan(frames[after, pmu]):
                    after += 1
                frames[frame, pmu] = frames[before, pmu]
                if after < len(frames):
                    pace = _pace(frames[before], frames[frame], frames[after], pmu, 1 / (after - before))
                    frames[frame, pmu] += pace * (frames[after, pmu] - frames[before, pmu])
                before = frame


@inner
def _pace(before: Phasors, now: Phasors, after: Phasors, without: int, even: float) -> float:
    covered, whole = even * 1e-9, 1e-9
    for pmu in range(len(now)):
        way = after[pmu] - before[pmu]
        part = ((now[pmu] - before[pmu]) * way.conjugate()).real
        if pmu != without and not np.isnan(part):
            covered, whole = covered + part, whole + _squared(way)
    return covered / whole
