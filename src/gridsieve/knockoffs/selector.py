"""The knockoff filter as a scikit-learn selector."""

import logging
import math
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from gridsieve.errors import InputError, as_input_error, check_between, check_choice
from gridsieve.knockoffs.checks import Floats, Indices, Seed, checked_features, draw_seed
from gridsieve.knockoffs.gaussian import GaussianKnockoffs
from gridsieve.knockoffs.groups import LEAST_INDEPENDENCE, Groups
from gridsieve.knockoffs.sampler import KnockoffSampler
from gridsieve.knockoffs.statistics import (
    estimated_rates,
    knockoff_threshold,
    lasso_statistics,
    posterior_statistics,
)
from gridsieve.storage.arrays import checked_target

_log = logging.getLogger(__name__)
MOST_CLASSES = 1_000
_ROWS_PER_CLASS = 10


class KnockoffSelector(SelectorMixin, BaseEstimator):
    """Select columns so that, on average, at most the share `fdr` of those selected are not needed.

    This is the knockoff+ filter (Theorem 1 of the fault paper). Its `statistic` is the lasso coefficient
    difference, which "auto" replaces by a more powerful one for a quantity and ungrouped columns. Rows must
    be independent. `sampler` is `GaussianKnockoffs()` by default; wrap a fitted one in scikit-learn's
    `FrozenEstimator` to use it as it is. With `groups` ("auto", or a label for each column), whole groups are
    selected and the rate counts groups. `target` is "continuous", "classes", or "auto": floats with more
    than two values are continuous, unless they are whole and repeat ten times on average. Anything else is
    a class label.

    After `fit`, `groups_` holds each column's group, `statistics_` each group's statistic, `scores_` the
    same by column, and `threshold_` what they must reach. `selected_groups_` and `selected_` (columns) come
    best first. `explanation_` says in words what was selected, or why nothing was.
    """

    def __init__(
        self,
        fdr: float = 0.1,
        sampler: KnockoffSampler | FrozenEstimator | None = None,
        random_state: Seed = None,
        groups: Groups = None,
        *,
        target: str = "auto",
        statistic: str = "auto",
    ) -> None:
        self.fdr = fdr
        self.sampler = sampler
        self.random_state = random_state
        self.groups = groups
        self.target = target
        self.statistic = statistic

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Draw knockoffs of `X`, and keep the columns that predict `y` clearly better than theirs do."""
        check_between("fdr", self.fdr, 0, 1)
        check_choice("target", self.target, ("auto", "continuous", "classes"))
        check_choice("statistic", self.statistic, ("auto", "lasso"))
        table = checked_features(self, X, fitting=True)
        target = _quantity_or_classes(y, pd.Series(checked_target(self, y, table)), self.target)
        random = np.random.RandomState(draw_seed(self.random_state))
        self.sampler_ = self._prepared_sampler(draw_seed(random)).fit(X, None)
        self.groups_ = self.sampler_.groups_
        knockoffs, dependent = (
            self.sampler_.sample(X, random),
            self.sampler_.independence_ < LEAST_INDEPENDENCE,
        )
        separate = not dependent and np.array_equal(self.groups_, np.arange(table.shape[1]))
        if self.statistic == "auto" and separate and target.dtype.kind == "f":
            self.statistics_ = posterior_statistics(table, knockoffs, target.astype(float))
        else:
            collinear = self.sampler_.relaxed_
            self.statistics_ = lasso_statistics(table, knockoffs, target, self.groups_, collinear=collinear)
        self.threshold_ = knockoff_threshold(self.statistics_, self.fdr)
        self.scores_ = self.statistics_[self.groups_]
        self.selected_groups_ = _reaching(self.statistics_, self.threshold_)
        self.selected_ = _reaching(self.scores_, self.threshold_)

        self.explanation_ = self._outcome() + (self._dependence() if dependent else "")
        _log.log(logging.WARNING if dependent or not len(self.selected_) else logging.INFO, self.explanation_)
        return self

    def _prepared_sampler(self, seed: int) -> Any:
        sampler = GaussianKnockoffs() if self.sampler is None else self.sampler
        frozen = isinstance(sampler, FrozenEstimator)
        if not isinstance(getattr(sampler, "estimator", sampler), KnockoffSampler):
            raise InputError(f"sampler must be a GaussianKnockoffs or a KnockoffGAN, not {sampler!r}.")
        if self.groups is not None and (frozen or sampler.groups is not None):
            raise InputError("The sampler already has its groups. Leave groups out of the selector.")
        if frozen:
            return sampler
        groups = sampler.groups if self.groups is None else self.groups
        random_state = seed if sampler.random_state is None else sampler.random_state
        return clone(sampler).set_params(groups=groups, random_state=random_state)

    @property
    def _unit(self) -> str:
        return "columns" if len(self.statistics_) == len(self.groups_) else "groups"

    def _outcome(self) -> str:
        count = len(self.statistics_)
        if len(self.selected_):
            return (
                f"Selected {len(self.selected_groups_)} of {count} {self._unit} at a false discovery rate "
                f"of {self.fdr:g}. The guarantee is {self.sampler_.guarantee}."
            )
        least = math.ceil(1 / self.fdr)
        _, rates = estimated_rates(self.statistics_)
        text = (
            f"Nothing was selected. At a rate of {self.fdr:g}, knockoff+ selects at least {least} "
            f"{self._unit} or none. Of {count}, {len(rates)} beat their knockoffs and "
            f"{np.count_nonzero(self.statistics_ < 0)} lost."
        )
        if rates.min(initial=1) < 1:
            lowest = math.ceil(round(1000 * rates.min(), 6)) / 1000
            text += f" The lowest rate at which this draw selects any is {lowest:g}."
        return text

    def _dependence(self) -> str:
        advice = "" if isinstance(self.sampler_.groups, str) else ' Try groups="auto".'
        return (
            f" Some {self._unit} are nearly linear combinations of others, so the data can hardly tell "
            f"which of them matter.{advice}"
        )

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.scores_ >= self.threshold_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _reaching(statistics: Floats, threshold: float) -> Indices:
    return np.argsort(-statistics, kind="stable")[: np.count_nonzero(statistics >= threshold)]


def _quantity_or_classes(y: ArrayLike, values: "pd.Series[Any]", kind: str) -> Floats | Indices:
    """The `values` of `y` as floats to regress on, or as class numbers."""
    labels, classes = pd.factorize(values)
    categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    measured = values.dtype.kind == "f" and len(classes) > 2 and not categorical
    # Class numbers often come back from a file as floats.
    if measured and len(values) >= _ROWS_PER_CLASS * len(classes):
        measured = bool((values % 1).any())
    if kind == "continuous" or (kind == "auto" and measured):
        with as_input_error():
            return values.to_numpy(np.float64)
    if len(classes) > min(MOST_CLASSES, max(len(values) // 2, 20)):
        raise InputError(
            f"The target has {len(classes):,} classes in {len(values):,} rows. The limit is "
            f"{MOST_CLASSES:,}, with two rows each on average. "
            'If it is a quantity, pass target="continuous".'
        )
    return labels
