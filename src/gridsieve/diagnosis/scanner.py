"""Find the onsets of events in a stream of frames, and cut out their features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gridsieve.diagnosis.cleaning import Cleaner, fill_gaps
from gridsieve.diagnosis.detector import READING, Detector
from gridsieve.diagnosis.jumps import jump_in, reach
from gridsieve.diagnosis.window import Singles, changes, running_totals
from gridsieve.grid.case import Flags, Floats
from gridsieve.jobs.compiled import kernel
from gridsieve.measurements.framing import Phasors

_FRAMES_AT_ONCE = 1024
# While the grid swings, after an event or by itself, only a jump or something much stronger is an event.
_MEMORY, _CALM_MARGIN, _STRONGER = 2.0, 1.0, 3.0
# A jump must have this many times the energy that the swings left in the jumps of the last seconds.
_JUMP_MEMORY, _ABOVE_LEAK = 0.8, 6.0
_BLOCK = 0.2  # seconds that are averaged to show swings through the noise
_LONGEST_GAP = 0.1  # seconds, within an event, over which a PMU is interpolated
# A weak event's onset is found late, and its window may then start this much earlier to fit the recording.
_MOST_SHIFT = 0.2


@dataclass(frozen=True, eq=False)
class Sighting:
    onset: int
    features: Singles
    unrest: Floats
    """[block, channel]: how the phasors moved before the onset, as multiples of the trained noise."""
    usable: Flags
    noise: float
    """Before the onset, as a multiple of the trained noise."""
    baseline: int
    """The frames that the change is measured against."""
    whole: bool
    """Whether the frames go on for long enough after the onset."""
    jump: Singles | None
    """[channel], if the grid was swinging."""
    leak: float
    """The energy that the swings alone leave in a jump."""


class _Onset(NamedTuple):
    frame: int
    leak: float | None
    """None if the grid was calm."""


def enough(usable: Flags) -> Flags:
    """Whether at least half of the PMUs, along the last axis, are there."""
    return 2 * usable.sum(axis=-1) >= usable.shape[-1]


class Scanner:
    """The sightings do not depend on how the frames are split between calls."""

    def __init__(self, detector: Detector, earliest: int = 0) -> None:
        """No onset is looked for before the frame `earliest`."""
        self._detector, self._window = detector, detector.window
        self._cleaner, self._state = Cleaner(self._window, detector.pmus), detector.start(earliest)
        self._longest_gap = self._window.frames(_LONGEST_GAP)
        self._frames: Phasors = np.empty((0, detector.pmus), np.complex64)
        self._readings = np.empty(0, READING)
        self._offset = 0  # frames that are no longer held
        self._searched = 0
        self._onsets: list[_Onset] = []
        self.blind_frames = 0

    @property
    def usable(self) -> Flags:
        return self._cleaner.missing_for <= self._longest_gap

    def feed(self, phasors: Phasors) -> list[Sighting]:
        parts = (
            phasors[first : first + _FRAMES_AT_ONCE] for first in range(0, len(phasors), _FRAMES_AT_ONCE)
        )
        return [found for part in parts for found in self._advance(self._cleaner.feed(part), last=False)]

    def finish(self, phasors: Phasors | None = None) -> list[Sighting]:
        """A short recording is quickest given here whole."""
        return self._advance(
            self._cleaner.finish(self._frames[:0] if phasors is None else phasors), last=True
        )

    def _advance(self, cleaned: Phasors, last: bool) -> list[Sighting]:
        window = self._window
        self.blind_frames += len(cleaned) - int(enough(~np.isnan(cleaned)).sum())
        stale = max(len(self._frames) - window.frames(_MEMORY) - 2 * window.length, 0)
        self._offset += stale
        self._frames = np.concatenate([self._frames[stale:], cleaned])
        readings = self._detector.read(self._state, self._frames, len(cleaned), self._offset)
        self._readings = np.concatenate([self._readings[stale:], readings])
        end = self._offset + len(self._frames)
        self._search(end if last else end - 1, last)
        complete = [onset for onset in self._onsets if last or onset.frame + window.length <= end]
        del self._onsets[: len(complete)]
        return [self._sighting(onset.frame - self._offset, onset.leak) for onset in complete]

    def _search(self, until: int, last: bool) -> None:
        """When a filter passes the threshold, the best one there or a frame later gives the onset.

        While the grid swings, the largest jump does.
        """
        window, threshold, span = self._window, self._detector.threshold, reach(self._window)
        level, jump = self._readings["level"], self._readings["jump"]
        new = slice(self._searched - self._offset, until - self._offset)
        is_high = (level[new] > threshold) | (jump[new] > self._detector.jump_threshold)
        for frame in (new.start + np.flatnonzero(is_high)).tolist():
            if frame + self._offset < self._searched:
                continue
            untouched = max(frame - window.length, 0)
            recent = level[max(untouched - window.frames(_MEMORY), 0) : untouched].max(initial=0)
            is_calm = recent <= threshold - _CALM_MARGIN
            if not is_calm and self._is_jump(frame):
                if frame + span >= len(jump) and not last:
                    self._searched = self._offset + frame
                    return
                onset = frame + int(jump[frame : frame + span + 1].argmax()) + 1 - span
            elif level[frame] > (threshold if is_calm else _STRONGER * recent):
                best = frame + int(level[frame : frame + 2].argmax())
                onset = best + 1 - int(self._readings["length"][best])
            else:
                continue
            self._onsets.append(_Onset(self._offset + onset, None if is_calm else self._leak(frame)))
            # By then `recent` holds this event's full strength.
            self._searched = self._offset + frame + 2 * window.length + window.frames(0.1)
        self._searched = max(self._searched, until)

    def _is_jump(self, frame: int) -> bool:
        excess = self._readings["jump"][frame] - self._detector.jump_threshold
        return bool(excess > 0 and excess > _ABOVE_LEAK * self._leak(frame))

    def _leak(self, frame: int) -> float:
        earlier = self._readings["jump"][max(frame - self._window.frames(_JUMP_MEMORY), 0) : frame]
        return max(float(np.median(earlier)) - 2 * self._detector.pmus, 0)

    def _sighting(self, onset: int, leak: float | None) -> Sighting:
        window = self._window
        start = min(onset, max(len(self._frames) - window.length, onset - window.frames(_MOST_SHIFT), 0))
        whole = start + window.length <= len(self._frames)
        lead = max(start - window.lead_in, 0)
        frames = self._frames[lead : start + window.length].copy()
        baseline_end = max(start - lead - window.guard, 0)
        missing = np.isnan(frames)
        held = baseline_end - missing[:baseline_end].sum(axis=0)
        usable = held >= window.shortest_baseline
        if missing.any():
            gaps, span = np.cumsum(missing[max(baseline_end - 1, 0) :], axis=0), self._longest_gap + 1
            usable &= (gaps[span:] - gaps[:-span] < span).all(axis=0)
            fill_gaps(frames)
            frames[:baseline_end][missing[:baseline_end]] = np.nan
        features = np.zeros(self._detector.templates[0].size, np.float32)
        if whole:
            features = changes(window, frames[None], np.array([start - lead]), usable.astype(float)).ravel()
        jump, span = None, reach(window)
        if leak is not None and whole and start == onset >= span:
            jump = jump_in(window, self._frames[onset - span : onset + span])
        noise = float(self._readings["noise"][max(start - window.guard - 1, 0)])
        baseline = int(held[usable].mean()) if usable.any() else window.baseline
        end = max(start - window.guard, 0)
        unrest = _unrest(
            self._frames[max(end - window.frames(_MEMORY), 0) : end], window.frames(_BLOCK), window.noise
        )
        return Sighting(
            self._offset + onset, features, unrest, usable, noise, baseline, whole, jump, leak or 0.0
        )


@kernel
def _unrest(frames: Phasors, size: int, noise: float) -> Floats:
    """[block, channel] for the last whole blocks of `size` frames."""
    blocks = len(frames) // size
    sums, counts = running_totals(frames[len(frames) - blocks * size :])
    moves = np.empty((blocks, 2 * frames.shape[1]))
    for pmu in range(frames.shape[1]):
        mean = sums[-1, pmu] / max(counts[-1, pmu], 1)
        inverse = mean.conjugate() / (abs(mean) ** 2 + 1e-9)
        for block in range(blocks):
            first, last = block * size, (block + 1) * size
            away = (sums[last, pmu] - sums[first, pmu]) * inverse - (counts[last, pmu] - counts[first, pmu])
            away *= np.sqrt(2 / size) / noise
            moves[block, 2 * pmu], moves[block, 2 * pmu + 1] = away.real, away.imag
    return moves
