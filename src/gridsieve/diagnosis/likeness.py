"""Tell trained events from others: a classifier names its best class however poorly that fits."""

from collections.abc import Sequence

import numpy as np

from gridsieve.classifiers.scorers import Subspaces
from gridsieve.diagnosis.scanner import Sighting
from gridsieve.diagnosis.window import Window
from gridsieve.grid.case import Flags, Floats, Indices

_NOISE_SLACK = 1.1  # the error of the noise's estimate
# An event may miss its class by this many standard deviations of the noise, plus this share of its size.
_DEVIATIONS, _SHARE = 5.0, 0.2
_STEP_DEVIATIONS, _STEP_SHARE = 3.5, 0.1
# It may be this share of the smallest one trained on, less this many standard deviations.
_SMALLEST, _SIZE_DEVIATIONS = 0.7, 3.0
_ABOVE_SWINGS = 4.0


class Likeness:
    """Sightings from the same PMUs, each set beside its likeliest component of `subspaces`."""

    def __init__(self, window: Window, subspaces: Subspaces, sightings: Sequence[Sighting]) -> None:
        self.features: Floats = np.array([each.features for each in sightings], float)
        self._subspaces, self._sightings, self._shape = subspaces, sightings, window.step_shape()
        self._best = subspaces.likeliest(self.features)
        self._channels = 2 * int(sightings[0].usable.sum()) - 1  # the common angle is removed
        self._noise = np.array([each.noise for each in sightings])
        self._step_noise = self._noise * window.extra_noise(np.array([each.baseline for each in sightings]))
        self.blur: Floats = np.maximum(self._step_noise / _NOISE_SLACK, 1)
        """By how much the noise exceeds the trained one."""
        self._energy, self._energy_spread = self._beyond_noise(self._by_bin(self.features))

    def is_noise(self) -> Flags:
        return self._energy <= _DEVIATIONS * self._energy_spread

    def is_trained_event(self) -> Flags:
        size, smallest = _sizes(self._subspaces, self.features, self._best, self.blur)
        # A brief trip can lie across its class's mean. Its energy then shows its size.
        sure_size = np.sqrt(np.maximum(self._energy - _DEVIATIONS * self._energy_spread, 0))
        stands_out = np.maximum(size, sure_size) >= _ABOVE_SWINGS * self._swings(
            self._subspaces.mean[self._best]
        )

        residuals = self._by_bin(self._subspaces.residuals(self.features, self._best))
        # A misfit shows soonest in the change that stays, which holds the noise of one bin only.
        step_is_small = self._is_small(self._shape[None] @ residuals, _STEP_DEVIATIONS, _STEP_SHARE)
        return (
            (size >= smallest) & stands_out & step_is_small & self._is_small(residuals, _DEVIATIONS, _SHARE)
        )

    def _is_small(self, residuals: Floats, deviations: float, share: float) -> Flags:
        energy, spread = self._beyond_noise(residuals)
        return energy <= deviations * spread + share**2 * self._energy

    def _beyond_noise(self, values: Floats) -> tuple[Floats, Floats]:
        """The energy of `values[sighting, bin, channel]` less the noise's, and its standard deviation."""
        bins = values.shape[1]
        expected = self._channels * (self._noise**2 * (bins - 1) + self._step_noise**2)
        return np.square(values).sum(axis=(1, 2)) - expected, np.sqrt(
            2 * self._channels * bins
        ) * self.blur**2

    def _swings(self, mean: Floats) -> Floats:
        """How much the grid moved in each class's direction before the onset. Noise alone gives about 1."""
        directions = self._shape @ self._by_bin(mean)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-9
        moves = [each.unrest @ direction for each, direction in zip(self._sightings, directions, strict=True)]
        return np.sqrt([move @ move / max(len(move) - 1, 1) for move in moves])

    def _by_bin(self, rows: Floats) -> Floats:
        return rows.reshape(len(rows), len(self._shape), -1)


def is_trained_jump(model: Subspaces, jump: Floats, sighting: Sighting) -> bool:
    """Whether `jump[1, channel]` has its likeliest component's size, and the rest is noise and swings."""
    best, channels = model.likeliest(jump), 2 * int(sighting.usable.sum()) - 1
    blur = max(sighting.noise, 1)
    size, smallest = _sizes(model, jump, best, np.sqrt(blur**2 + sighting.leak))
    noise = sighting.noise**2 * channels + _STEP_DEVIATIONS * np.sqrt(2 * channels) * blur**2
    allowed = noise + 2 * sighting.leak + _STEP_SHARE**2 * np.square(jump).sum()
    return bool(size[0] >= max(smallest[0], 0) and np.square(model.residuals(jump, best)).sum() <= allowed)


def _sizes(model: Subspaces, features: Floats, best: Indices, blur: Floats) -> tuple[Floats, Floats]:
    """Each row's size along its component's mean, and the smallest that such an event may have."""
    mean = model.mean[best]
    mean_size = np.linalg.norm(mean, axis=1) + 1e-9
    size = np.einsum("rf,rf->r", features, mean) / mean_size
    return size, _SMALLEST * model.least[best] * mean_size - _SIZE_DEVIATIONS * blur
