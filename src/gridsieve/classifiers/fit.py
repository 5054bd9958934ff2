"""Fit one Gaussian SVM in bounded memory, by solving for a few thousand rows at a time."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_X_y

from gridsieve.classifiers.boundary import GaussianBoundary
from gridsieve.classifiers.checks import positive_value
from gridsieve.classifiers.gram import Vector, fill_gram, half_squared_distances
from gridsieve.classifiers.solver import TOLERANCE, Dual, solve_path, survey, warn_unsolved
from gridsieve.errors import InputError, as_input_error, listed

_WORKING_ROWS = 3000
_MOST_ROUNDS = 1000


def fit_gaussian_svm(X: ArrayLike, y: ArrayLike, C: float, sigma: float) -> GaussianBoundary:
    """The SVM with the kernel exp(-|x - y|² / (2 sigma²)), positive where the boolean `y` is true.

    It is solved to libsvm's tolerance. The features are used as they are, so scale them first.
    """
    C, sigma = positive_value("C", C), positive_value("sigma", sigma)
    with as_input_error():
        rows, labels = check_X_y(X, y, dtype=np.float64)
    classes = np.unique(labels)
    if not set(classes.tolist()) <= {False, True}:
        raise InputError(f"y must be true or false in each row, but it holds {listed(classes)}.")
    if len(classes) < 2:
        raise InputError(f"y has one class only ({classes[0]}). Give rows of both.")

    dual = Dual.start(np.where(labels, 1.0, -1.0))
    dual.lower[dual.signs < 0], dual.upper[dual.signs > 0] = -C, C
    residual = np.empty(len(rows))
    rounding = np.finfo(np.float32).eps * (
        1 + np.square((rows - rows.mean(axis=0)) / sigma).sum(axis=1).max()
    )
    working = _first_rows(dual.signs)
    for _ in range(_MOST_ROUNDS):
        change = _solve_rows(rows, dual, working, C, sigma)
        moved, change = working[change != 0], change[change != 0]
        # These products are most of the time. Single precision halves it, where its rounding cannot matter.
        precision = np.float32 if rounding * np.linalg.norm(change) < TOLERANCE / 10 else np.float64
        dual.fitted[:] += GaussianBoundary(rows[moved], change.astype(precision), 0.0, sigma).decision(rows)
        gap, intercept, _ = survey(dual, residual)
        if gap < TOLERANCE or len(working) == len(rows):
            break
        working = _next_rows(dual, residual)
    else:
        warn_unsolved(C)
    support = dual.weights != 0
    return GaussianBoundary(rows[support], dual.weights[support], intercept, sigma)


def _solve_rows(rows: Vector, dual: Dual, working: NDArray[np.intp], C: float, sigma: float) -> Vector:
    """Optimise the weights of the `working` rows with the others held, and return their change."""
    gram = half_squared_distances(rows[working])
    fill_gram(gram, sigma, gram)
    part = Dual(*(values[working] for values in dual))
    solve_path(gram, part, np.ones(len(working)), np.array([C]), np.empty(0, dtype=np.int64))
    change = part.weights - dual.weights[working]
    dual.weights[working] = part.weights
    return change


def _first_rows(signs: Vector) -> NDArray[np.intp]:
    """An even sample of the rows that holds both classes."""
    by_class = np.argsort(signs, kind="stable")
    return by_class[np.linspace(0, len(signs) - 1, min(len(signs), _WORKING_ROWS)).round().astype(np.intp)]


def _next_rows(dual: Dual, residual: Vector) -> NDArray[np.intp]:
    """The free rows if they leave room, then equal numbers of those that most want to rise and to fall."""
    rises, falls = dual.weights < dual.upper, dual.weights > dual.lower
    rank = np.full(len(residual), len(residual))
    for able, pull in ((rises, residual), (falls, -residual)):
        queue = np.flatnonzero(able)[np.argsort(-pull[able], kind="stable")]
        rank[queue] = np.minimum(rank[queue], np.arange(len(queue)))
    if np.count_nonzero(rises & falls) < 0.75 * _WORKING_ROWS:
        rank[rises & falls] = -1
    return np.argsort(rank, kind="stable")[:_WORKING_ROWS]
