"""The features of an event: how each phasor changed against the second before it.

Ratios cancel a PMU's fixed gain and angle errors, and the operating point's own voltages. What all angles do
together is removed, so wrapping, a common turn and a drifting frequency change nothing.

The frames after the onset are averaged in bins. Each bin is set against all that came before it (Helmert's
contrasts) and scaled, which leaves the noise white and of unit variance.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gridsieve.grid.case import Complexes, Floats, Indices
from gridsieve.jobs.compiled import helper, inner, kernel
from gridsieve.measurements.framing import Phasors

Singles: TypeAlias = NDArray[np.float32]
Totals: TypeAlias = tuple[Complexes, Floats]
"""[frame, pmu]: the sum of the values before that frame, and how many there are."""

LONGEST_DELAY = 0.45
_BIN_EDGES = (0.0, 0.033, 0.067, 0.117, 0.183, 0.267, 0.35, LONGEST_DELAY)
_BASELINE, _SHORTEST_BASELINE = 1.0, 0.1
_GUARD = 0.05  # a PMU's filter shows an event early, and an onset can be found late
# With less noise assumed than this, drifting load would count as an event.
_LEAST_NOISE = 10 ** (-50 / 20)


class Window(NamedTuple):
    """Lengths are in frames."""

    rate: float
    noise: float
    """Of a phasor, as a share of its magnitude."""
    edges: Indices
    """After the onset. The frames between two edges make a bin."""
    guard: int
    """Between the baseline and the onset."""
    baseline: int
    shortest_baseline: int

    @property
    def length(self) -> int:
        return int(self.edges[-1])

    @property
    def lead_in(self) -> int:
        """The frames before an onset that count."""
        return self.guard + self.baseline

    def frames(self, seconds: float) -> int:
        return math.ceil(seconds * self.rate - 1e-6)

    def extra_noise(self, baseline: int | Indices) -> Floats:
        """By how much a baseline of fewer frames can raise the noise."""
        return np.sqrt((1 / self.length + 1 / baseline) / (1 / self.length + 1 / self.baseline))

    def step_shape(self) -> Floats:
        """[bin]: what a change that stays looks like, as a unit vector."""
        before = self.baseline + self.edges[:-1]
        shape = 1 / (before * np.sqrt(1 / np.diff(self.edges) + 1 / before))
        return shape / np.linalg.norm(shape)


def make_window(rate: float, noise: float, delay: float = LONGEST_DELAY) -> Window:
    edges = np.unique(np.floor(np.minimum(_BIN_EDGES, delay) * rate + 0.1).astype(np.int64))
    guard, baseline, shortest = (
        math.ceil(span * rate - 1e-6) for span in (_GUARD, _BASELINE, _SHORTEST_BASELINE)
    )
    return Window(float(rate), max(noise, _LEAST_NOISE), edges, guard, baseline, shortest)


@kernel
def changes(window: Window, phasors: Phasors, onsets: Indices, weight: Floats) -> Singles:
    """[recording, bin, channel] from cleaned `phasors[recording, frame, pmu]`.

    A channel is a PMU's change in phase with its earlier voltage, or across it.
    """
    found = np.empty((len(phasors), len(window.edges) - 1, 2 * len(weight)), np.float32)
    for recording, onset in enumerate(onsets):
        totals = running_totals(phasors[recording])
        for number in range(found.shape[1]):
            bin_change(window, totals, onset, number, weight, found[recording, number])
    return found


@helper
def running_totals(frames: Phasors) -> Totals:
    sums = np.zeros((len(frames) + 1, frames.shape[1]), np.complex128)
    counts = np.zeros(sums.shape)
    for frame in range(len(frames)):
        for pmu, value in enumerate(frames[frame]):
            present = not np.isnan(value)
            sums[frame + 1, pmu] = sums[frame, pmu] + (value if present else 0)
            counts[frame + 1, pmu] = counts[frame, pmu] + present
    return sums, counts


@inner
def baseline_span(window: Window, onset: int) -> tuple[int, int]:
    return max(onset - window.guard - window.baseline, 0), max(onset - window.guard, 0)


@inner
def bin_change(window: Window, totals: Totals, onset: int, number: int, weight: Floats, out: Singles) -> None:
    """A missing value counts as no change."""
    (sums, counts), (first, last) = totals, baseline_span(window, onset)
    start, end = onset + window.edges[number], onset + window.edges[number + 1]
    own, prior = 1 / (end - start), 1 / (window.baseline + window.edges[number])
    scale = np.sqrt(2 / (own + prior)) / window.noise
    common, shares = 0.0, 1e-30
    for pmu in range(len(weight)):
        before = sums[last, pmu] - sums[first, pmu]
        size = (counts[last, pmu] - counts[first, pmu]) / (before.real**2 + before.imag**2 + 1e-30)
        contrast = own * (sums[end, pmu] - sums[start, pmu]) - prior * (sums[start, pmu] - sums[onset, pmu])
        steady = own * (counts[end, pmu] - counts[start, pmu]) - prior * (
            counts[start, pmu] - counts[onset, pmu]
        )
        ratio = contrast * before.conjugate()
        out[2 * pmu] = (ratio.real * size - steady) * scale * weight[pmu]
        out[2 * pmu + 1] = ratio.imag * size * scale * weight[pmu]
        common += out[2 * pmu + 1] * weight[pmu]
        shares += weight[pmu] ** 2
    for pmu in range(len(weight)):
        out[2 * pmu + 1] -= weight[pmu] * (common / shares)


def seen_by(usable: NDArray[np.bool_], features: NDArray[np.floating]) -> Floats:
    """What `features[..., bin and channel]` come to when only some PMUs are there."""
    parts = features.reshape(*features.shape[:-1], -1, len(usable), 2) * usable[:, None]
    parts[..., 1] -= parts[..., 1].sum(axis=-1, keepdims=True) * (usable / usable.sum())
    return parts.reshape(features.shape)
