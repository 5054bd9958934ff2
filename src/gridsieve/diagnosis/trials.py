"""Fit recognisers on simulated responses, and score them on others as they would be used."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from gridsieve.classifiers import scorer_fitting
from gridsieve.classifiers.scorers import Scorer, Subspaces
from gridsieve.diagnosis.cleaning import without_turning
from gridsieve.diagnosis.detector import Detector, mean_changes
from gridsieve.diagnosis.recogniser import UNLIKE, Recogniser
from gridsieve.diagnosis.responses import Responses
from gridsieve.diagnosis.scanner import Scanner, Sighting
from gridsieve.diagnosis.window import LONGEST_DELAY, Singles, Window, changes, make_window
from gridsieve.grid.case import Floats, Indices
from gridsieve.jobs.seeds import random_stream
from gridsieve.measurements.framing import Phasors
from gridsieve.measurements.pmu import PMU

Spoiler: TypeAlias = Callable[[Phasors], Phasors]
"""Damages recordings, given as [recording, frame, pmu]."""

# For classifiers that learn from noisy rows: how to fit, and how many rows of each class they can afford.
_FROM_NOISY_ROWS: dict[str, tuple[Callable[[Floats, Indices], Scorer], int]] = {
    "lda": (scorer_fitting.fit_linear, 200),
    "knn": (scorer_fitting.fit_neighbours, 60),
    "svm": (scorer_fitting.fit_pairwise_svm, 30),
}
_SCENARIOS_AT_ONCE = 256
_LEAD_IN = 1.2
# A found onset is off by a frame or two, so training windows are too.
_JITTER_FRAMES, _JITTER_SHARES = (-2, -1, 0, 1), (0.15, 0.4, 0.35, 0.1)
_JITTER, _TRAINING_NOISE, _RECORDING_NOISE, _THINNING = 20, 21, 22, 24


@dataclass(frozen=True)
class Search:
    """What a scanner sighted in noisy recordings of some responses, whose onsets it was not given."""

    responses: Responses
    scenario: Indices
    sightings: list[Sighting]


@dataclass(frozen=True)
class Answers:
    """For each scenario, what was said of it."""

    truth: Indices
    label: Indices
    """0 where nothing was reported. Several reports for one event count as unknown."""
    probability: Floats
    lateness: Floats
    """Seconds by which the reported time misses the onset."""

    def f_measure(self) -> float:
        """The mean over the true classes."""
        classes = self.truth.max() + 1
        right = np.bincount(self.truth[self.truth == self.label], minlength=classes)
        true, said = (
            np.bincount(each[each >= 0], minlength=classes)[:classes] for each in (self.truth, self.label)
        )
        return float(np.mean(2 * right[true > 0] / (true + said)[true > 0]))


@dataclass(frozen=True, eq=False)
class Trial:
    """PMUs of one kind at some of the recorded buses."""

    training: Responses
    buses: Indices
    pmu: PMU
    seed: int
    delay: float = LONGEST_DELAY

    @cached_property
    def window(self) -> Window:
        return make_window(self.pmu.rate, self.pmu.noise, self.delay)

    @cached_property
    def changes(self) -> Singles:
        """[scenario, bin, channel] without noise."""
        training, window, parts = self.training, self.window, []
        jitter = random_stream(self.seed, _JITTER).choice(
            _JITTER_FRAMES, len(training.label), p=_JITTER_SHARES
        )
        onsets = np.ceil(training.onset * window.rate).astype(np.int64) + jitter + window.guard
        for first in range(0, len(onsets), _SCENARIOS_AT_ONCE):
            part = slice(first, first + _SCENARIOS_AT_ONCE)
            phasors = without_turning(training.take(part).with_lead_in(window.guard, self.buses))
            parts.append(changes(window, phasors, onsets[part], np.ones(len(self.buses))))
        return np.concatenate(parts)

    @cached_property
    def detector(self) -> Detector:
        return Detector(self.window, mean_changes(self.changes, self.training.label, self.training.lasting))

    @cached_property
    def subspaces(self) -> Subspaces:
        rows = self.changes.reshape(len(self.changes), -1)
        return scorer_fitting.fit_subspaces(rows, self.training.label, self.training.lasting.astype(np.int64))

    def slowed(self, rate: float, *others: Responses) -> tuple["Trial", list[Responses]]:
        """The same PMUs at a lower rate, and what they then see of other responses."""
        rng = random_stream(self.seed, _THINNING)
        training, *seen = (
            each.thinned(self.pmu.rate, rate, self.buses, rng) for each in (self.training, *others)
        )
        return replace(
            self, training=training, buses=np.arange(len(self.buses)), pmu=replace(self.pmu, rate=rate)
        ), seen

    def noisy_rows(self, per_class: int) -> tuple[Floats, Indices]:
        label = self.training.label[: per_class * (self.training.label.max() + 1)]
        clean = self.changes[: len(label)]
        return clean + random_stream(self.seed, _TRAINING_NOISE).standard_normal(clean.shape), label

    def recogniser(self, classifier: str) -> Recogniser:
        if classifier not in _FROM_NOISY_ROWS:
            return Recogniser(self.detector, self.subspaces, self.subspaces)
        fit, per_class = _FROM_NOISY_ROWS[classifier]
        rows, label = self.noisy_rows(per_class)
        return Recogniser(self.detector, self.subspaces, fit(rows.reshape(len(rows), -1), label))

    def search(self, responses: Responses, spoil: Spoiler = np.asarray, *, quick: bool = True) -> Search:
        """A `quick` search takes the lead-in as a baseline only. That halves the work, and misses nothing."""
        earliest = self._lead_in * quick
        rng, scenario, sightings = random_stream(self.seed, _RECORDING_NOISE), list[int](), list[Sighting]()
        for first in range(0, len(responses.label), _SCENARIOS_AT_ONCE):
            part = responses.take(slice(first, first + _SCENARIOS_AT_ONCE))
            recordings = spoil(self.pmu.corrupt(part.with_lead_in(self._lead_in, self.buses), rng))
            for number, recording in enumerate(recordings, first):
                found = Scanner(self.detector, earliest).finish(recording)
                scenario += [number] * len(found)
                sightings += found
        return Search(responses, np.array(scenario, np.int64), sightings)

    def answers(self, recogniser: Recogniser, search: Search) -> Answers:
        (named, chance), truth = recogniser.name(search.sightings), search.responses.label
        reported = named != 0
        scenario = search.scenario[reported]
        onset = np.array([each.onset - self._lead_in for each in search.sightings])[reported] / self.pmu.rate
        label, (probability, lateness) = np.zeros_like(truth), np.full((2, len(truth)), np.nan)
        label[scenario], probability[scenario] = named[reported], chance[reported]
        lateness[scenario] = onset - search.responses.onset[scenario]
        label[np.bincount(scenario, minlength=len(label)) > 1] = UNLIKE
        return Answers(truth, label, probability, lateness)

    def score(self, recogniser: Recogniser, responses: Responses, spoil: Spoiler = np.asarray) -> float:
        return self.answers(recogniser, self.search(responses, spoil)).f_measure()

    def calibrated(self, recogniser: Recogniser, validation: Search) -> Recogniser:
        """Fit the probabilities' temperatures."""
        rows = [row for row, each in enumerate(validation.sightings) if each.whole and each.usable.all()]
        if not rows:
            return recogniser
        features = np.array([validation.sightings[row].features for row in rows], float)
        truth = validation.responses.label[validation.scenario[rows]]
        # Without errors to learn from, a likelihood is never made surer than it is.
        first, second = [
            scorer_fitting.fit_temperature(scorer.scores(features), truth, 0.05 if scorer.votes else 1.0)
            for scorer in (recogniser.classifier, recogniser.subspaces)
        ]
        return replace(recogniser, temperatures=(first, second))

    @property
    def _lead_in(self) -> int:
        return self.window.frames(_LEAD_IN)
