"""Name the events that a scanner sights, or say why they have no name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from gridsieve.classifiers.scorers import Scorer, Subspaces, probabilities
from gridsieve.diagnosis.detector import Detector
from gridsieve.diagnosis.jumps import as_jumps
from gridsieve.diagnosis.likeness import Likeness, is_trained_jump
from gridsieve.diagnosis.scanner import Sighting, enough
from gridsieve.diagnosis.window import seen_by
from gridsieve.grid.case import Flags, Floats, Indices

UNLIKE, CUT_SHORT, TOO_FEW_PMUS, SWINGING = -1, -2, -3, -4
"""Why a sighting has no class. Class 0 is normal operation."""

_SURE = 0.9  # a jump says so little that a doubtful name is withheld
_LEAK_DIRECTIONS = 4  # over which swings spread what they leave in a jump


@dataclass(frozen=True, eq=False)
class Recogniser:
    detector: Detector
    subspaces: Subspaces
    """Says what is unlike every trained event, and names the rest too while a PMU is down."""
    classifier: Scorer
    temperatures: tuple[float, float] = (1.0, 1.0)
    """Of the classifier and of the subspaces."""

    def name(self, sightings: Sequence[Sighting]) -> tuple[Indices, Floats]:
        """Each sighting's class and its probability, which is NaN where there is no class."""
        label, probability = np.full(len(sightings), CUT_SHORT), np.full(len(sightings), np.nan)
        by_pmus: dict[bytes, list[int]] = {}
        for row, sighting in enumerate(sightings):
            if not enough(sighting.usable):
                label[row] = TOO_FEW_PMUS
            elif sighting.whole:
                by_pmus.setdefault(sighting.usable.tobytes(), []).append(row)
        for rows in by_pmus.values():
            label[rows], probability[rows] = self._name_from_same_pmus([sightings[row] for row in rows])
        return label, probability

    def prepare(self, usable: Flags) -> None:
        """Cut the models to fit these PMUs now, rather than while an event waits."""
        subspaces = _as_seen_by(self.subspaces, tuple(usable))
        for model in (subspaces, _as_jumps(self.detector, subspaces)):
            model.scores(model.mean[:1])

    def _name_from_same_pmus(self, sightings: Sequence[Sighting]) -> tuple[Indices, Floats]:
        subspaces = _as_seen_by(self.subspaces, tuple(sightings[0].usable))
        is_whole = subspaces is self.subspaces
        classifier, temperature = self.classifier if is_whole else subspaces, self.temperatures[not is_whole]
        likeness = Likeness(self.detector.window, subspaces, sightings)
        chances = probabilities(
            classifier.scores(likeness.features), temperature * likeness.blur[:, None] ** 2
        )
        label = chances.argmax(axis=1)
        known = np.where(label == 0, likeness.is_noise(), likeness.is_trained_event())
        label, probability = np.where(known, label, UNLIKE), np.where(known, chances.max(axis=1), np.nan)
        for row, sighting in enumerate(sightings):
            if label[row] <= 0 and sighting.jump is not None:
                label[row], probability[row] = _name_by_jump(_as_jumps(self.detector, subspaces), sighting)
        return label, probability


def _name_by_jump(model: Subspaces, sighting: Sighting) -> tuple[int, float]:
    assert sighting.jump is not None
    jump = seen_by(sighting.usable, sighting.jump[None])
    chances = probabilities(
        model.scores(jump), max(sighting.noise, 1) ** 2 + sighting.leak / _LEAK_DIRECTIONS
    )[0]
    label = int(chances.argmax())
    if label and chances[label] >= _SURE and is_trained_jump(model, jump, sighting):
        return label, chances[label]
    return SWINGING, np.nan


@lru_cache(maxsize=3)
def _as_jumps(detector: Detector, subspaces: Subspaces) -> Subspaces:
    return as_jumps(detector.window, subspaces)


@lru_cache(maxsize=3)  # a PMU stays down for many events
def _as_seen_by(subspaces: Subspaces, usable: tuple[bool, ...]) -> Subspaces:
    return subspaces if all(usable) else subspaces.projected(partial(seen_by, np.array(usable)))
