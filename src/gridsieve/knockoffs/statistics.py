"""Statistics and the knockoff+ threshold. The lasso's and the threshold are the fault paper's 5 and 6."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from gridsieve.errors import InputError
from gridsieve.knockoffs.checks import Floats, Indices
from gridsieve.knockoffs.lasso import Lasso, LinearLasso, MultinomialLasso, best_on_path
from gridsieve.knockoffs.posterior import posterior_differences
from gridsieve.knockoffs.standard_units import standardise_into

Real = TypeVar("Real", np.float32, np.float64)

# Collinear columns can fit noise with large weights that cancel, and hand part of a signal to one another.
# Prediction suffers from neither, but selection needs a higher penalty, and to ignore such traces.
_COLLINEAR_PENALTY = 3
_TRACE_SHARE = 0.15
_TRACE_RANK = 10


def lasso_statistics(
    features: Floats, knockoffs: Floats, target: Floats | Indices, groups: Indices, *, collinear: bool = False
) -> Floats:
    """For each group, the sum of its features' absolute lasso coefficients less that of its knockoffs'.

    A `target` of floats is regressed on. One of integers holds class numbers, from 0 without gaps.
    Swapping a group with its knockoffs negates its statistic exactly, and leaves the others as they are.
    `collinear` triples the penalty, and sets to 0 what is under 15% of the tenth largest statistic in size.
    """
    model: Lasso
    if target.dtype.kind == "f":
        design, order = _paired(features, knockoffs, groups, np.float64)
        model = LinearLasso(design, target.astype(np.float64))
    else:
        singles, order = _paired(features, knockoffs, groups, np.float32)
        model = MultinomialLasso(singles, target.astype(np.intp))
    weights, penalty = best_on_path(model)
    if collinear:
        model.solve(np.full_like(weights, _COLLINEAR_PENALTY * penalty))
        weights = model.weights
    first, second = np.split(np.abs(weights).sum(axis=0), 2)
    statistics: Floats = order * np.bincount(groups, first - second)
    if collinear:
        sizes = np.abs(statistics)
        statistics[sizes < _TRACE_SHARE * np.sort(sizes)[-_TRACE_RANK:][0]] = 0
    return statistics


def posterior_statistics(features: Floats, knockoffs: Floats, target: Floats) -> Floats:
    """For each column, the probability that it is needed for a quantity, less that of its knockoff."""
    design, order = _paired(features, knockoffs, np.arange(features.shape[1]), np.float64)
    return order * posterior_differences(design, target)


def knockoff_threshold(statistics: Floats, fdr: float) -> float:
    """The least t > 0 at which (1 + #{W ≤ -t}) / #{W ≥ t} is at most `fdr`, or infinity."""
    candidates, estimates = estimated_rates(statistics)
    return float(candidates[estimates <= fdr].min(initial=np.inf))


def estimated_rates(statistics: Floats) -> tuple[Floats, Floats]:
    """The positive statistics, and knockoff+'s estimate of the false discovery rate at each as threshold."""
    ordered = np.sort(statistics)
    candidates = ordered[ordered > 0]
    negatives = np.searchsorted(ordered, -candidates, side="right")
    return candidates, (1 + negatives) / (len(ordered) - np.searchsorted(ordered, candidates))


def _paired(
    features: Floats, knockoffs: Floats, groups: Indices, precision: type[Real]
) -> tuple[NDArray[Real], Floats]:
    """Both tables side by side and standardised, and for each group -1 if its knockoffs come first."""
    if knockoffs.shape != features.shape or groups.shape != features.shape[1:] or not features.size:
        raise InputError(
            f"Features of the shape {features.shape} need knockoffs of the same, not {knockoffs.shape}, "
            f"and a group for each column, not {len(groups)}."
        )
    # Between columns that tie, a solver favours the first. So the order in a pair must depend on
    # the values alone, not on which of the two is real.
    order = _order_by_value(features, knockoffs, groups)
    rows, columns = features.shape
    places = np.arange(columns) + columns * (order[groups] < 0)
    design = np.empty((rows, 2 * columns), precision)
    standardise_into(design, places, features)
    standardise_into(design, (places + columns) % (2 * columns), knockoffs)
    return design, order


def _order_by_value(features: Floats, knockoffs: Floats, groups: Indices) -> Floats:
    """For each group, the sign of the first difference from its knockoffs, or 0 if there is none."""
    columns = np.arange(len(groups))
    rows = (features != knockoffs).argmax(axis=0)
    signs = np.sign(features[rows, columns] - knockoffs[rows, columns])
    differing = np.flatnonzero(signs)
    decided, first = np.unique(groups[differing], return_index=True)
    order = np.zeros(groups.max() + 1)
    order[decided] = signs[differing[first]]
    return order
