"""Second-order knockoffs: Gaussian, with the features' means and covariance."""

import logging
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh, eigvalsh, solve
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from sklearn.covariance import shrunk_covariance

from gridsieve.errors import InputError, as_input_error, check_between, check_choice
from gridsieve.knockoffs.checks import Floats, Indices, Reals, Seed
from gridsieve.knockoffs.groups import LEAST_INDEPENDENCE, Groups
from gridsieve.knockoffs.sampler import Guarantee, KnockoffSampler
from gridsieve.knockoffs.separation import METHODS

_log = logging.getLogger(__name__)
# Keeps a singular correlation matrix invertible, with half of the digits to spare.
_LEAST_SHRINKAGE = 1e-7
# Knockoffs that typically correlate above 0.95 with their features are as good as copies.
_LEAST_SEPARATION = 0.05
_RELAXED_SHRINKAGE = 0.2


class LinearMaps(NamedTuple):
    """Standardised X and white noise Z give the knockoffs X `from_features` + Z `from_noise`."""

    from_features: Floats
    from_noise: Floats
    separation: Floats
    shrinkage: float
    relaxed: bool = False


class GaussianKnockoffs(KnockoffSampler):
    """Knockoffs that match the features' first two moments. A fit costs n d² + d³.

    The guarantee is exact for Gaussian rows whose `covariance` and `mean` are given, and otherwise
    approximate. `shrinkage` moves the correlations toward 0. By default a given covariance gets none, and
    an estimated one gets Ledoit and Wolf's, which here spares part of the strongest links, or 0.2 if the
    knockoffs of distinct groups would be copies.

    `method` is "entropy", which keeps each feature hard to rebuild from the other features and the
    knockoffs, or "equicorrelated". `groups` is None, "auto" or a label for each column.
    """

    def __init__(
        self,
        *,
        method: str = "entropy",
        covariance: ArrayLike | None = None,
        mean: ArrayLike | None = None,
        shrinkage: float | None = None,
        groups: Groups = None,
        random_state: Seed = None,
    ) -> None:
        self.method = method
        self.covariance = covariance
        self.mean = mean
        self.shrinkage = shrinkage
        self.groups = groups
        self.random_state = random_state

    @property
    def guarantee(self) -> Guarantee:
        """Exact, for Gaussian rows, when nothing is estimated or shrunk."""
        return "approximate" if self.covariance is None or self.mean is None or self.shrinkage else "exact"

    def _check_settings(self) -> None:
        check_choice("method", self.method, METHODS)
        if self.shrinkage is not None:
            check_between("shrinkage", self.shrinkage, 0, 1, closed=True)

    def _moments(self, table: Floats) -> tuple[Floats, Floats, Floats]:
        columns = table.shape[1]
        if self.covariance is None:
            mean, scale, correlation = super()._moments(table)
        else:
            mean = table.mean(axis=0)
            scale, correlation = _split(_given("covariance", self.covariance, (columns, columns)))
        return mean if self.mean is None else _given("mean", self.mean, (columns,)), scale, correlation

    def _learn(self, standard: Floats, correlation: Floats, groups: Indices) -> None:
        if self.shrinkage is None and self.covariance is None:
            self._maps = estimated_maps(standard, correlation, groups, self.independence_, self.method)
        else:
            self._maps = _linear_maps(
                correlation, self.shrinkage or 0, np.eye(len(groups)), groups, self.method
            )
        self.shrinkage_, self.relaxed_ = self._maps.shrinkage, self._maps.relaxed

    def _draw(self, standard: Reals, noise: Reals) -> Reals:
        drawn = standard @ self._maps.from_features.astype(noise.dtype, copy=False)
        drawn += noise @ self._maps.from_noise.astype(noise.dtype, copy=False)
        return drawn


def estimated_maps(
    standard: Floats, correlation: Floats, groups: Indices, independence: float, method: str = "entropy"
) -> LinearMaps:
    """The maps for a correlation matrix estimated from the rows of `standard`."""
    rows, columns = standard.shape
    shrinkage = ledoit_wolf_shrinkage(standard, correlation)
    # Shrinkage hides that groups follow from one another, and the stand-ins of a signal are then selected.
    shrinkage *= min(1, independence / LEAST_INDEPENDENCE)
    # Shrinking a strong link to 0 lets a signal's neighbour beat its own knockoff, above all in wide tables.
    prior = strongest_links(correlation * np.abs(correlation) * min(1, columns / rows))
    maps = _linear_maps(correlation, shrinkage, prior, groups, method)
    # Shrinkage separates even a column that follows from the others, by about as much.
    copies = np.median(np.diag(maps.separation)) - shrinkage < _LEAST_SEPARATION
    distinct_groups = len(np.unique(groups)) < columns and independence >= LEAST_INDEPENDENCE
    if not (copies and distinct_groups and shrinkage < _RELAXED_SHRINKAGE):
        return maps
    # As with a grid's flows: the groups differ in their main directions, but small ones give each other away.
    _log.info(
        "Each group follows from the other columns, so exact knockoffs would be copies. "
        "Shrinking the correlations by %g, which makes them approximate.",
        _RELAXED_SHRINKAGE,
    )
    return _linear_maps(correlation, _RELAXED_SHRINKAGE, np.eye(columns), groups, method)._replace(
        relaxed=True
    )


def ledoit_wolf_shrinkage(standard: Floats, correlation: Floats) -> float:
    """The share of noise in the squared correlations. scikit-learn's repeats the n d² product twice."""
    rows, squares = len(standard), np.square(correlation).sum()
    noise = (np.mean(np.einsum("ij,ij->i", standard, standard) ** 2) - squares) / rows
    links = squares - len(correlation)
    return float(np.clip(noise / links, 0, 1)) if links > 1e-12 else 0.0


def strongest_links(correlation: Floats) -> Floats:
    """The correlations of the Gaussian that has only the strongest tree of these links (Chow and Liu)."""
    order, parents = breadth_first_order(minimum_spanning_tree(2 - np.abs(correlation)), 0, directed=False)
    tree = np.eye(len(correlation))
    for count, column in enumerate(order[1:], start=1):
        earlier, parent = order[:count], parents[column]
        tree[column, earlier] = tree[earlier, column] = correlation[column, parent] * tree[parent, earlier]
    return tree


def _linear_maps(
    correlation: Floats, shrinkage: float, prior: Floats, groups: Indices, method: str
) -> LinearMaps:
    shrunk = shrunk_covariance((1 - shrinkage) * correlation + shrinkage * prior, _LEAST_SHRINKAGE)
    separation = METHODS[method](shrunk, groups)
    removed = solve(shrunk, separation, assume_a="pos")
    # The equicorrelated S makes this covariance singular, which rules out Cholesky.
    variances, axes = eigh(2 * separation - separation @ removed)
    root = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
    return LinearMaps(np.eye(len(groups)) - removed, root, separation, shrinkage)


def _given(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Floats:
    with as_input_error():
        array = np.array(value, np.float64)
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {shape} for {shape[0]} columns, not {array.shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} has missing or infinite values (NaN or inf).")
    return array


def _split(covariance: Floats) -> tuple[Floats, Floats]:
    """Standard deviations and correlations."""
    scale = np.sqrt(np.abs(np.diag(covariance)))
    divisor = np.where(scale > 0, scale, 1)
    correlation = covariance / np.outer(divisor, divisor)
    if not np.allclose(correlation, correlation.T) or eigvalsh(correlation)[0] < -_LEAST_SHRINKAGE / 2:
        raise InputError("covariance must be symmetric and positive semidefinite.")
    return scale, correlation
