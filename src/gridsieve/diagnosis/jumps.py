"""See an event through the swings that an earlier one left: switching makes voltages jump, and rotors cannot.

A jump is the third difference of four short blocks of frames, two on either side of an onset. That cancels
whatever a parabola fits, at the price of five times the noise of the usual features.
"""

import numpy as np

from gridsieve.classifiers.scorers import Subspaces
from gridsieve.diagnosis.window import Singles, Totals, Window, running_totals
from gridsieve.grid.case import Floats
from gridsieve.jobs.compiled import inner, kernel
from gridsieve.measurements.framing import Phasors

_BLOCK = 1 / 15  # seconds
_WEIGHTS = (1.0, -3.0, 3.0, -1.0)


def reach(window: Window) -> int:
    """The frames on either side of an onset that count."""
    return 2 * max(min(window.frames(_BLOCK), window.length // 2), 1)


@inner
def jump_energy(window: Window, totals: Totals, end: int, reach: int, weight: Floats, out: Singles) -> float:
    """Put the jump at `end - reach` in `out[channel]`, with noise of unit variance. Give its squared size."""
    (sums, counts), energy = totals, 0.0
    for pmu in range(len(weight)):
        jump, level, variance = 0j, 0j, 0.0
        for block, share in enumerate(_WEIGHTS):
            first, last = end - (4 - block) * reach // 2, end - (3 - block) * reach // 2
            each = 1 / (counts[last, pmu] - counts[first, pmu])
            mean = (sums[last, pmu] - sums[first, pmu]) * each
            jump, variance = jump + share * mean, variance + share**2 * each
            level = mean if block == 1 else level
        scale = weight[pmu] * np.sqrt(2 / variance) / (window.noise * (level.real**2 + level.imag**2))
        ratio = jump * level.conjugate() * scale if scale > 0 else 0j  # a block without values gives NaN
        out[2 * pmu], out[2 * pmu + 1] = ratio.real, ratio.imag
        energy += ratio.real**2 + ratio.imag**2
    return energy


@kernel
def jump_in(window: Window, frames: Phasors) -> Singles:
    """[channel], from the frames within `reach` of an onset."""
    jump = np.empty(2 * frames.shape[1], np.float32)
    jump_energy(window, running_totals(frames), len(frames), len(frames) // 2, np.ones(frames.shape[1]), jump)
    return jump


def as_jumps(window: Window, subspaces: Subspaces) -> Subspaces:
    """What a model of the usual features says of jumps, which are a weighted sum of its bins."""
    block, lengths = reach(window) // 2, np.diff(window.edges)
    by_frame = np.zeros(max(window.length, 2))
    by_frame[: 2 * block] = np.repeat(_WEIGHTS[2:], block) / (np.linalg.norm(_WEIGHTS) * np.sqrt(block))
    before = window.baseline + window.edges[:-1]
    contrasts = np.eye(len(lengths)) - np.tril(lengths / before[:, None], -1)
    contrasts /= np.sqrt(1 / lengths + 1 / before)[:, None]
    by_bin = np.linalg.solve(contrasts.T, np.add.reduceat(by_frame, window.edges[:-1]))
    return subspaces.projected(lambda rows: by_bin @ rows.reshape(*rows.shape[:-1], len(lengths), -1))
