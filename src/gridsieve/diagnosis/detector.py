"""A bank of matched filters, one for each class and length of window, run frame by frame."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gridsieve.diagnosis.jumps import jump_energy, reach
from gridsieve.diagnosis.window import Singles, Window, baseline_span, bin_change, running_totals
from gridsieve.grid.case import Flags, Floats, Indices
from gridsieve.jobs.compiled import inner, kernel
from gridsieve.measurements.framing import Phasors

FALSE_ALARMS_AN_HOUR = 0.02
"""A union bound, for white noise."""
_NOISE_MEMORY = 5.0  # seconds
_NOISE_CLIP = 6.0  # times the variance so far, so that an event's own jumps do not pass for noise
_NOISE_SLACK = 1.25  # a PMU counts for less once its variance is this far above the trained one

READING = np.dtype([("level", np.float32), ("length", np.int32), ("noise", np.float32), ("jump", np.float32)])
"""At a frame: the best output of the filters that end there, in standard deviations of noise; that filter's
length; the noise so far, as a multiple of the trained one; and the energy of the jump that ends there."""


class FilterState(NamedTuple):
    outputs: Singles
    """[onset, class], as a ring: the filters' sums over the bins that are complete."""
    variance: Floats
    """Of each PMU's noise, as a multiple of the trained one."""
    samples: Floats
    """Behind that estimate."""
    earliest: int
    """The first frame that is tried as an onset."""


@dataclass(frozen=True, eq=False)
class Detector:
    window: Window
    templates: Singles
    """[class, bin, channel]: the mean change."""

    @property
    def pmus(self) -> int:
        return self.templates.shape[2] // 2

    @cached_property
    def threshold(self) -> float:
        return self._deviations(tests_a_frame=self.templates.shape[0] * self.templates.shape[1])

    @cached_property
    def jump_threshold(self) -> float:
        """Of its energy, by Wilson and Hilferty's quantile of chi squared."""
        spread = 1 / (9 * self.pmus)
        return 2 * self.pmus * (1 - spread + self._deviations(tests_a_frame=1) * np.sqrt(spread)) ** 3

    def start(self, earliest: int = 0) -> FilterState:
        outputs = np.zeros((self.window.length, len(self.templates)), np.float32)
        return FilterState(outputs, np.ones(self.pmus), np.zeros(self.pmus), earliest)

    def read(self, state: FilterState, frames: Phasors, new: int, offset: int) -> np.ndarray:
        """A `READING` for each of the `new` last of the cleaned frames. `offset` came before the first."""
        readings = np.zeros(new, READING)
        _read(self.window, reach(self.window), *self._bank, state, frames, offset, readings)
        return readings

    def _deviations(self, tests_a_frame: int) -> float:
        return -NormalDist().inv_cdf(FALSE_ALARMS_AN_HOUR / (3600 * self.window.rate * tests_a_frame))

    @cached_property
    def _bank(self) -> tuple[Singles, Singles, Floats]:
        """The filters by bin and channel, their scales up to each bin, and each baseline length's weight."""
        filters = np.ascontiguousarray(self.templates.transpose(1, 2, 0), np.float32)
        scales = 1 / np.sqrt(np.cumsum(np.square(filters).sum(axis=1), axis=0) + np.float32(1e-12))
        lengths = np.arange(self.window.baseline + 1)
        trust = (lengths >= self.window.shortest_baseline) / self.window.extra_noise(np.maximum(lengths, 1))
        return filters, scales, trust


def mean_changes(changes: Singles, label: Indices, lasting: Flags) -> Singles:
    """The templates: each event class's mean, over its lasting trips where it has any."""
    templates = []
    for number in range(1, label.max() + 1):
        mine = label == number
        templates.append(changes[mine & lasting if (mine & lasting).any() else mine].mean(axis=0))
    return np.array(templates)


@kernel
def _read(
    window: Window,
    reach: int,
    filters: Singles,
    scales: Singles,
    trust: Floats,
    state: FilterState,
    frames: Phasors,
    offset: int,
    readings: np.ndarray,
) -> None:
    totals, pmus = running_totals(frames), frames.shape[1]
    counts, change = totals[1], np.empty(2 * pmus, np.float32)
    quietness, weight = np.empty(pmus), np.empty(pmus)
    for row in range(len(readings)):
        end, reading = len(frames) - len(readings) + row + 1, readings[row]
        reading["noise"] = _follow_noise(
            window, frames[max(end - 2, 0)], frames[end - 1], end > 1, state, quietness
        )
        if end >= 2 * reach:
            reading["jump"] = jump_energy(window, totals, end, reach, quietness, change)
        for number in range(len(filters)):
            onset = end - window.edges[number + 1]
            if onset < max(state.earliest - offset, 0):
                break
            first, last = baseline_span(window, onset)
            for pmu in range(pmus):
                weight[pmu] = quietness[pmu] * trust[int(counts[last, pmu] - counts[first, pmu])]
            bin_change(window, totals, onset, number, weight, change)
            output = state.outputs[(offset + onset) % len(state.outputs)]
            if number == 0:
                output.fill(0)
            _add_product(change, filters[number], output)
            level = np.float32(0)
            for each in range(len(output)):
                level = max(level, output[each] * scales[number, each])
            if level > reading["level"]:
                reading["level"], reading["length"] = level, end - onset


@inner
def _add_product(change: Singles, filters: Singles, output: Singles) -> None:
    for channel in range(0, len(change), 2):
        along, across = change[channel], change[channel + 1]
        for each in range(len(output)):
            output[each] += along * filters[channel, each] + across * filters[channel + 1, each]


@inner
def _follow_noise(
    window: Window,
    previous: Phasors,
    frame: Phasors,
    has_previous: bool,
    state: FilterState,
    quietness: Floats,
) -> float:
    """Update each PMU's variance from its step between two frames, and give the noise over all."""
    total, present = 0.0, 1e-30
    for pmu in range(len(frame)):
        step, size = frame[pmu] - previous[pmu], frame[pmu].real ** 2 + frame[pmu].imag ** 2
        variance = (step.real**2 + step.imag**2) / (2 * window.noise**2 * max(size, 0.5))
        if has_previous and not np.isnan(variance):
            if state.samples[pmu] >= window.shortest_baseline:
                variance = min(variance, _NOISE_CLIP * max(state.variance[pmu], 0.5))
            state.samples[pmu] = min(state.samples[pmu] + 1, _NOISE_MEMORY * window.rate)
            state.variance[pmu] += (variance - state.variance[pmu]) / state.samples[pmu]
        quietness[pmu] = 1.0 if state.variance[pmu] < _NOISE_SLACK else 1 / np.sqrt(state.variance[pmu])
        total += state.variance[pmu] * state.samples[pmu]
        present += state.samples[pmu]
    return np.sqrt(total / present)
