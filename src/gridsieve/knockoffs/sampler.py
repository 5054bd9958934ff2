"""What all knockoff samplers share: units, constant and copied columns, groups and seeds."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gridsieve.knockoffs.checks import Floats, Indices, Reals, Seed, checked_features, draw_seed
from gridsieve.knockoffs.groups import Groups, find_originals, independence, resolve_groups
from gridsieve.knockoffs.standard_units import standardise
from gridsieve.storage.arrays import column_names

Guarantee = Literal["exact", "approximate"]

_BLOCK_ROWS = 1024  # their several passes stay in the cache
_SPLITMIX_STEP = np.uint64(0x9E3779B97F4A7C15)


class KnockoffSampler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, metaclass=ABCMeta):
    """A transformer that learns the columns' distribution, without labels, and draws their knockoffs.

    After `fit`, `groups_` holds each column's group number, and `independence_` is near 0 if some groups
    follow from others. `relaxed_` says that exact knockoffs of the groups would have been copies, so the
    correlations were weakened. A constant column is its own knockoff. A copy of a column joins that
    column's group, and its knockoff is the same copy of that column's knockoff.
    """

    groups: Groups
    random_state: Seed

    @property
    def guarantee(self) -> Guarantee:
        """Whether the false discovery rate is bounded exactly, or as far as the distribution was learned."""
        return "approximate"

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the distribution of the rows of `X`. `y` is ignored."""
        self._check_settings()
        table = checked_features(self, X, fitting=True)
        self.mean_, self.scale_, correlation = self._moments(table)
        originals = find_originals(correlation)
        self.groups_ = resolve_groups(self.groups, column_names(X), correlation, originals, len(table))
        self.independence_ = independence(correlation, self.groups_, len(table))
        self.relaxed_ = False
        self._seed = draw_seed(self.random_state)

        self._varying = np.flatnonzero(self.scale_)
        self._distinct, self._source = np.unique(originals[self._varying], return_inverse=True)
        signs = np.sign(correlation[self._varying, originals[self._varying]])
        self._signed_scale = signs * self.scale_[self._varying]
        if len(self._distinct):
            among_distinct = correlation[np.ix_(self._distinct, self._distinct)]
            self._learn(self._standardised(table), among_distinct, self.groups_[self._distinct])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Knockoffs of `X`. A row gets the same knockoff each time, whichever rows come with it."""
        check_is_fitted(self)
        table = checked_features(self, X, fitting=False)
        noise = _noise_of_rows(table, len(self._distinct), self._seed)
        return self._knockoffs(table, lambda rows: noise[rows])

    def sample(self, X: ArrayLike, random_state: Seed = None) -> Floats:
        """Another draw of knockoffs of `X`, as an array."""
        check_is_fitted(self)
        table = checked_features(self, X, fitting=False)
        random = np.random.default_rng([self._seed, draw_seed(random_state)])
        # Single precision halves the work, and its rounding is thousands of times smaller than the noise.
        return self._knockoffs(
            table,
            lambda rows: random.standard_normal((len(table[rows]), len(self._distinct))).astype(np.float32),
        )

    @abstractmethod
    def _check_settings(self) -> None:
        """Refuse settings that cannot be used."""

    @abstractmethod
    def _learn(self, standard: Floats, correlation: Floats, groups: Indices) -> None:
        """Fit to standardised columns, none of them constant or a copy."""

    @abstractmethod
    def _draw(self, standard: Reals, noise: Reals) -> Reals:
        """Knockoffs of those columns, from standard normal noise of the same shape and precision."""

    def _moments(self, table: Floats) -> tuple[Floats, Floats, Floats]:
        """The columns' means, standard deviations and correlations."""
        standard, mean, scale = standardise(table)
        return mean, scale, standard.T @ standard / len(table)

    def _standardised(self, table: Floats) -> Floats:
        standard = table.take(self._distinct, axis=1)
        standard -= self.mean_[self._distinct]
        standard /= self.scale_[self._distinct]
        return standard

    def _knockoffs(self, table: Floats, noise_of: Callable[[slice], Reals]) -> Floats:
        knockoffs = table.copy()
        varying = self._varying if len(self._varying) < table.shape[1] else slice(None)
        for start in range(0, len(table) if len(self._distinct) else 0, _BLOCK_ROWS):
            noise = noise_of(rows := slice(start, start + _BLOCK_ROWS))
            drawn = self._draw(self._standardised(table[rows]).astype(noise.dtype, copy=False), noise)
            knockoffs[rows, varying] = drawn[:, self._source] * self._signed_scale + self.mean_[varying]
        return knockoffs


def _noise_of_rows(table: Floats, columns: int, seed: int) -> Floats:
    """Standard normal noise from a SplitMix64 stream that each row's values seed. Repeats get their own."""
    values = pd.util.hash_pandas_object(pd.DataFrame(table), index=False)
    seeds = pd.DataFrame({"values": values, "repeat": values.groupby(values).cumcount(), "seed": seed})
    starts = pd.util.hash_pandas_object(seeds, index=False).to_numpy()
    bits = pd.util.hash_array(
        np.add.outer(starts, _SPLITMIX_STEP * np.arange(columns, dtype=np.uint64)).ravel()
    )
    return ndtri(((bits >> 12) + 0.5) / 2**52).reshape(len(table), columns)
