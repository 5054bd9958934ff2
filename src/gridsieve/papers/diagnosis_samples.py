"""The fault paper's 12 data sets, each with rows from operating points that no model is trained on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from gridsieve.diagnosis.catalogue import Catalogue
from gridsieve.diagnosis.sampling import PAPER_SAMPLES, paper_channels
from gridsieve.dynamics.system import System
from gridsieve.dynamics.trajectory import simulate
from gridsieve.grid.case import Floats, Indices
from gridsieve.grid.operating_points import Sampling
from gridsieve.jobs import track
from gridsieve.jobs.seeds import random_stream
from gridsieve.measurements.pmu import QUANTITIES, channel_names, with_channel_noise

CASE = "ieee118"
CATALOGUE = Catalogue()
UNSEEN_SAMPLING = Sampling()
EXAMPLE_EVENT = "trip load 1 for 50ms at 1s"
_POINTS, _DATA = 0, 1  # random streams


class Conditions(NamedTuple):
    ohms: int
    rate: int
    """Samples a second."""
    snr: int


DATA_SETS = {
    f"A{number}": Conditions(*each)
    for number, each in enumerate(product((1, 10), (10_000, 20_000), (50, 40, 30)), start=1)
}


@dataclass(frozen=True)
class Protocol:
    samples: int = PAPER_SAMPLES
    """Of each class, spread evenly over the event."""
    folds: int = 10
    unseen_points: int = 10
    """Of each class."""
    feature_step: int = 30
    most_features: int = 62
    gan_rounds: int = 100
    checks_gan: bool = True
    """Whether each data set's first fold repeats the paper's best pipeline with a GAN of full length."""

    def __str__(self) -> str:
        return f"{self.samples} samples a class, {self.folds} folds and at most {self.most_features} features"


FULL = Protocol()
QUICK = Protocol(samples=50, folds=2, unseen_points=2, feature_step=16, most_features=34, checks_gan=False)


@dataclass(frozen=True)
class Fold:
    """Rows, as [row, channel], and their classes."""

    channels: list[str]
    training: Floats
    training_labels: Indices
    test: Floats
    test_labels: Indices
    unseen: Floats
    unseen_labels: Indices
    seed: int


@dataclass(frozen=True)
class DataSet:
    name: str
    channels: list[str]
    rows: Floats
    """[class, sample, channel], from the case's own operating point."""
    unseen: Floats
    """[fold, point, class, channel]. Each fold is given another instant of the same simulations."""
    seed: int

    def fold(self, number: int) -> Fold:
        """The paper's split, which shuffles the samples of one simulation into all folds. Counts from 0."""
        (classes, samples, width), (folds, points) = self.rows.shape, self.unseen.shape[:2]
        rows, labels = self.rows.reshape(-1, width), np.arange(classes).repeat(samples)
        splits = StratifiedKFold(folds, shuffle=True, random_state=self.seed).split(rows, labels)
        training, test = list(splits)[number]
        unseen = self.unseen[number].reshape(-1, width), np.tile(np.arange(classes), points)
        seen = rows[training], labels[training], rows[test], labels[test]
        return Fold(self.channels, *seen, *unseen, self.seed + number)


def data_sets(
    system: System, names: Iterable[str], protocol: Protocol, seed: int, workers: int | None
) -> Iterator[DataSet]:
    """One at a time, and the same whichever others are asked for. Noise levels share their simulations."""
    channels = channel_names(system.case.buses.number.tolist())
    for (ohms, rate), alike in groupby(names, lambda name: DATA_SETS[name][:2]):
        clean = _simulate(system, ohms, rate, protocol, seed, workers)
        for name in alike:
            conditions = DATA_SETS[name]
            rng = random_stream(seed, _DATA, *conditions)
            rows, unseen = (
                with_channel_noise(each.reshape(-1, len(channels)), conditions.snr, rng).reshape(each.shape)
                for each in clean
            )
            yield DataSet(name, channels, rows, unseen, int(rng.integers(2**31)))


def _simulate(
    system: System, ohms: int, rate: int, protocol: Protocol, seed: int, workers: int | None
) -> tuple[Floats, Floats]:
    """`DataSet.rows` and `DataSet.unseen` without noise. Every call draws the same unseen points."""
    classes, rng = CATALOGUE.classes(system.case), random_stream(seed, _POINTS)
    unseen = []
    with track(f"Simulating events: {ohms} ohm, {rate / 1000:g} kHz", protocol.unseen_points) as advance:
        own = np.concatenate([*paper_channels(system, classes, rate, ohms, None, seed, workers)])
        for point_seed in rng.integers(2**31, size=protocol.unseen_points).tolist():
            other = paper_channels(system, classes, rate, ohms, UNSEEN_SAMPLING, point_seed, workers)
            instants = rng.integers(PAPER_SAMPLES, size=(protocol.folds, len(classes)))
            unseen.append(np.concatenate([*other])[np.arange(len(classes)), instants])
            advance()
    return own[:, :: PAPER_SAMPLES // protocol.samples], np.stack(unseen, axis=1)


def example(system: System) -> pd.DataFrame:
    """Figure 2: five seconds at bus 1, which loses its load for as long as 500 samples last at 10 kHz."""
    trajectory = simulate(system.case, EXAMPLE_EVENT, until=5.0)
    return trajectory[["time", *(f"{quantity}_1" for quantity in QUANTITIES)]]
