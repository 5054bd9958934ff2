"""Sift the columns down to the few measurements that a model reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from scipy.special import expit

from gridsieve.classifiers.network import MarginNetwork
from gridsieve.classifiers.subsets import explaining_columns, rows_of_each_class
from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Flags, Floats, Indices
from gridsieve.security.choosing import FUZZY_ROUGH, by_partition
from gridsieve.selection import make_selector

GRADIENT = "gradient"
_MOST_MEASUREMENTS, _SHORTLIST_FACTOR = 40, 1.6
_SELECTION_ROWS_PER_CLASS = 1000
_GRADIENT_SHARE, _FEWEST_GRADIENTS, _CURVE_ROWS = 0.1, 200, 10_000
# Fewer measurements may add this share to the expected errors, and move the typical margin by this share
# of its own uncertainty.
_EXTRA_ERRORS, _EXTRA_SPREAD = 0.03, 0.5


@dataclass(frozen=True)
class Sifted:
    """A network on the shortlist, with the order in which its columns matter."""

    network: MarginNetwork
    rows: Floats
    """Typical points, which show how the columns follow from each other."""
    order: Indices
    curve: list[dict[str, Any]]
    """The `expected` accuracy for each number of `measurements`."""
    kept: int

    def narrowed(self, count: int) -> MarginNetwork:
        return self.network.reading(self.rows, self.order[:count])


@dataclass(frozen=True)
class Sieve:
    """What the user asked of the measurements. Columns are positions in `names`."""

    names: list[str]
    candidates: Indices
    """The required ones come first."""
    required: int
    method: str
    k: int | None
    outputs: int

    @property
    def most(self) -> int:
        return self.k or max(round(_MOST_MEASUREMENTS * self.outputs**0.25), self.required)

    def shortlist(self, values: Floats, margins: Floats) -> Indices:
        """The columns of `values[column, point]` that best give `margins[point, contingency]` linearly."""
        spread = margins.std(axis=0) + 1e-12
        # A contingency that is far from its boundary at most points counts for less.
        weight = 1 / np.hypot(spread, np.maximum(margins.mean(axis=0), 0) / 2)
        count = round(_SHORTLIST_FACTOR * max(self.most, _MOST_MEASUREMENTS))
        X = values[self.candidates].T.astype(np.float64)
        return self.candidates[explaining_columns(X, margins * weight, count, range(self.required))]

    def selected(
        self,
        values: Floats,
        labels: Sequence[tuple[Flags, Flags]],
        parts: list[list[int]],
        count: int | None,
        rng: np.random.Generator,
        workers: int | None,
    ) -> Indices:
        """The choice of one of the selectors, from which points are (decided, stable) in each contingency."""
        free = self.candidates[self.required :]
        if not len(free):
            return self.candidates
        if self.method == FUZZY_ROUGH:
            selector = by_partition([self.names[column] for column in free], parts, workers=workers)
        else:
            count = count and min(count, len(free))
            selector = make_selector(self.method, count, seed=int(rng.integers(2**31)), workers=workers)
        ranked: list[tuple[int, int]] = []
        for decided, stable in labels:
            if 0 < stable[decided].mean() < 1:
                rows = np.flatnonzero(decided)[
                    rows_of_each_class(stable[decided], _SELECTION_ROWS_PER_CLASS, rng)
                ]
                # Below a kilowatt a column holds only the solver's error, which scaling would blow up.
                selector.fit(values[np.ix_(free, rows)].T.round(3), stable[rows])
                ranked += enumerate(free[selector.selected_])
        if not ranked:
            raise InputError(
                f"{self.method} selection needs a contingency that some points survive and some do not."
            )
        in_turn = [column for _, column in sorted(ranked)]
        return np.array(list(dict.fromkeys([*self.candidates[: self.required], *in_turn])))

    def sift(self, network: MarginNetwork, rows: Floats) -> Sifted:
        """Order the shortlist by how much of the network's slope each column gives, and choose how many."""
        rows = rows[:_CURVE_ROWS]
        margin, scale = network.predict(rows)
        odds, limiting = margin / scale, margin.argmin(axis=1)
        near = np.argsort(np.abs(odds.min(axis=1)))[
            : max(round(_GRADIENT_SHARE * len(rows)), _FEWEST_GRADIENTS)
        ]
        slopes = network.gradient(rows[near], np.eye(network.outputs)[odds[near].argmin(axis=1)])
        strengths, directions = np.linalg.eigh(slopes.T @ slopes)
        targets = rows @ (directions * np.sqrt(np.maximum(strengths, 0)))
        order = explaining_columns(rows, targets, rows.shape[1], range(self.required))

        survives, everyone = expit(odds).prod(axis=1), np.arange(len(rows))
        least_errors = np.minimum(survives, 1 - survives).mean()
        most = min(self.most, len(order))
        curve, enough = [], [most]
        for count in _counts(max(self.required, 1), most, len(order)):
            narrow = network.reading(rows, order[:count]).predict(rows[:, order[:count]])[0].min(axis=1)
            errors = np.where(narrow > 0, 1 - survives, survives).mean()
            moved = np.median(np.abs(narrow - margin.min(axis=1)) / scale[everyone, limiting])
            curve.append({"measurements": count, "expected": float(1 - errors)})
            if errors <= (1 + _EXTRA_ERRORS) * least_errors + 1 / len(rows) and moved <= _EXTRA_SPREAD:
                enough.append(count)
        return Sifted(network, rows, order, curve, most if self.k else min(enough))


def make_sieve(
    names: list[str],
    measurements: Sequence[str],
    require: Sequence[str],
    forbid: Sequence[str],
    sections: Sequence[str],
    method: str,
    k: int | None,
    outputs: int,
) -> Sieve:
    """Choose among `measurements`. `sections` are required, and any of `names` can be."""
    make_selector(FUZZY_ROUGH if method == GRADIENT else method, k)  # refuses a bad choice
    required = list(dict.fromkeys([*sections, *_matching(names, require, "require")]))
    forbidden = set(_matching(names, forbid, "forbid"))
    if both := [name for name in required if name in forbidden]:
        raise InputError(f"{listed(both)} cannot be both required and forbidden.")
    if k is not None and k < len(required):
        raise InputError(f"{len(required)} measurements are required, but only {k} are to be kept. Raise -k.")
    candidates = list(dict.fromkeys([*required, *(name for name in measurements if name not in forbidden)]))
    if not candidates:
        raise InputError("Every measurement is forbidden. Leave some to choose from.")
    if k is not None and k > len(candidates):
        raise InputError(f"There are {len(candidates):,} measurements, so {k:,} cannot be kept. Lower -k.")
    position = {name: column for column, name in enumerate(names)}
    return Sieve(names, np.array([position[name] for name in candidates]), len(required), method, k, outputs)


def _matching(names: list[str], patterns: Sequence[str], verb: str) -> list[str]:
    found, texts = [], [patterns] if isinstance(patterns, str) else patterns
    for pattern in filter(None, (part.strip() for text in texts for part in text.split(","))):
        wanted = pattern.casefold()
        if not (
            matches := [name for name in names if name == pattern or fnmatchcase(name.casefold(), wanted)]
        ):
            raise InputError(
                f"Cannot {verb} {pattern!r}: there is no such column. Give names like {names[0]}, or Q_*."
            )
        found += matches
    return list(dict.fromkeys(found))


def _counts(fewest: int, most: int, shortlist: int) -> list[int]:
    """Every count at first, then steps of about a twelfth."""
    counts = np.geomspace(fewest, shortlist, 2 + int(12 * np.log(shortlist / fewest))).round()
    return sorted({*counts.astype(int).tolist(), most})
