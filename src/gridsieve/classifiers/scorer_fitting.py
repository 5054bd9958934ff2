"""Fit the classifiers of `scorers`. Labels count from 0, with none missing."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

from gridsieve.classifiers.scorers import Floats, Indices, Linear, Neighbours, PairwiseSVM, Subspaces

_RANK = 16
# A sample shows only part of a component's spread, so some more is allowed: along its directions, as a
# multiple of what they leave over, and as a share of its size.
_WIDENING, _LEFT_OVER, _UNSEEN = 1.5, 4.0, 0.02
_NEIGHBOURS = 5
_PENALTY = 10.0


def fit_subspaces(clean: NDArray[np.floating], label: Indices, variant: Indices) -> Subspaces:
    """From rows without noise, for rows that will carry white noise of unit variance.

    Each `variant` of a class gets a component of its own.
    """
    keys, component, counts = np.unique(
        np.column_stack([label, variant]), axis=0, return_inverse=True, return_counts=True
    )
    features = clean.shape[1]
    mean, (noise, least) = np.empty((len(keys), features)), np.empty((2, len(keys)))
    directions, variances = np.zeros((len(keys), _RANK, features)), np.zeros((len(keys), _RANK))
    for number in range(len(keys)):
        rows = clean[component == number].astype(float)
        mean[number] = rows.mean(axis=0)
        multiples = rows @ mean[number] / max(mean[number] @ mean[number], 1e-9)
        least[number] = multiples.min() - 2 * multiples.std() / np.sqrt(len(rows))
        size = np.square(rows).mean()
        rows -= mean[number]
        # Both products have the same strengths. The larger would cost the cube of its side.
        is_tall = len(rows) > features
        strengths, vectors = np.linalg.eigh(rows.T @ rows if is_tall else rows @ rows.T)
        kept = np.flatnonzero(strengths > 1e-6 * max(strengths[-1], 1))[-_RANK:]
        leading = vectors[:, kept].T
        directions[number, : len(kept)] = (
            leading if is_tall else leading @ rows / np.sqrt(strengths[kept, None])
        )
        variances[number, : len(kept)] = _WIDENING * strengths[kept] / len(rows)
        left_over = max(strengths.sum() - strengths[kept].sum(), 0) / rows.size
        noise[number] = 1 + _LEFT_OVER * left_over + _UNSEEN**2 * size
    weight = counts / np.bincount(label)[keys[:, 0]]
    return Subspaces(keys[:, 0], np.log(weight), mean, noise, directions, variances, least)


def fit_linear(X: Floats, label: Indices) -> Linear:
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=1e-4).fit(X, label)
    weights, intercepts = model.coef_.T, model.intercept_
    if len(intercepts) == 1:  # with two classes it gives only the second's odds
        weights, intercepts = weights * [0, 1], intercepts * [0, 1]
    return Linear(weights, intercepts)


def fit_neighbours(X: Floats, label: Indices) -> Neighbours:
    scale = _standardising(X)
    return Neighbours(scale, X * scale, label, min(_NEIGHBOURS, len(X)))


def fit_pairwise_svm(X: Floats, label: Indices) -> PairwiseSVM:
    scale = _standardising(X) * np.sqrt(2 / X.shape[1])
    model = SVC(C=_PENALTY, gamma=0.5).fit(X * scale, label)
    own, classes = label[model.support_], len(model.classes_)
    weights, intercepts = np.zeros((len(own), classes)), np.zeros((classes, classes))
    weights[own[:, None] != np.arange(classes)] = np.abs(model.dual_coef_).T.ravel()
    intercepts[np.triu_indices(classes, 1)] = model.intercept_ * (-1 if classes == 2 else 1)
    return PairwiseSVM(scale, model.support_vectors_, own, weights, intercepts - intercepts.T)


def fit_temperature(scores: Floats, label: Indices, lowest: float) -> float:
    """The divisor of the scores under which their softmax gives the true labels the highest likelihood."""

    def loss(log_temperature: float) -> float:
        true = log_softmax(scores / np.exp(log_temperature), axis=1)[np.arange(len(label)), label]
        # Without a floor, one gross miss would blur every other probability.
        return -np.logaddexp(true, np.log(1e-4)).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(math.log(lowest), math.log(100)), method="bounded").x))


def _standardising(X: Floats) -> Floats:
    spread = X.std(axis=0)
    return 1 / np.where(spread > 1e-6 * spread.max(), spread, np.inf)
