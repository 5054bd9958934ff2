"""Choose a Gaussian SVM's C and sigma by cross-validation."""

from collections.abc import Iterator
from itertools import combinations, starmap
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import check_cv

from gridsieve.classifiers.boundary import GaussianBoundary
from gridsieve.classifiers.checks import positive_values, query_rows, training_data
from gridsieve.classifiers.fit import fit_gaussian_svm
from gridsieve.classifiers.gram import Vector, fill_gram, half_squared_distances, narrowest_sigma
from gridsieve.classifiers.solver import Dual, solve_path
from gridsieve.errors import InputError, as_input_error, listed
from gridsieve.jobs import share_tasks, worker_count

PAPER_GRID = tuple(2.0 ** (tenths / 10) for tenths in range(-100, 101))
DEFAULT_GRID = PAPER_GRID[::10]
MOST_ROWS = 10_000
_MATRIX_BYTES = 2e9  # for the kernel matrices of all threads together

Indices = NDArray[np.int64]
Fold = tuple[Indices, Indices]


class GaussianSVMSearch(ClassifierMixin, BaseEstimator):
    """An SVM with the kernel exp(-|x - y|² / (2 sigma²)), and the C and sigma that cross-validate best.

    It gives the accuracies of GridSearchCV(SVC()) with gamma = 1 / (2 sigma²). The features are used
    as they are, so scale them first. Among equal scores the widest sigma wins, then the smallest C.
    More than two classes vote one against one. Memory grows with the square of the rows, of which
    there may be 10,000.

    Parameters
    ----------
    C, sigma : a number or a sequence in any order. The default is the powers of two from 2⁻¹⁰ to 2¹⁰.
    cv : as in GridSearchCV: a number of stratified folds, a splitter, or (train, test) pairs.
    workers : threads, by default one for each core. The result does not depend on it.

    Attributes
    ----------
    scores_ : mean accuracy over the folds, [C, sigma], in the order given.
    best_score_, best_params_ : the best of those, and its "C" and "sigma".
    boundaries_ : the refit on all rows, a `GaussianBoundary` for each pair of classes.
    """

    def __init__(
        self,
        C: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        cv: Any = 5,
        workers: int | None = None,
    ) -> None:
        self.C = C
        self.sigma = sigma
        self.cv = cv
        self.workers = workers

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Score every cell, then refit the best on all rows. `groups` goes to the splitter."""
        penalties = positive_values("C", DEFAULT_GRID if self.C is None else self.C)
        widths = positive_values("sigma", DEFAULT_GRID if self.sigma is None else self.sigma)
        rows, labels = training_data(self, X, y)
        if len(rows) > MOST_ROWS:
            raise InputError(
                f"The search takes at most {MOST_ROWS:,} rows, not {len(rows):,}, because its memory grows "
                "with their square. Search on a sample, then give all rows to fit_gaussian_svm."
            )
        folds = self._folds(rows, labels, groups)
        self.scores_ = _cross_validate(rows, labels, folds, penalties, widths, self.workers)

        tied = np.argwhere(self.scores_ > self.scores_.max() - 1e-12)
        row, column = min(tied, key=lambda cell: (-widths[cell[1]], penalties[cell[0]]))
        self.best_score_ = float(self.scores_[row, column])
        self.best_params_ = {"C": float(penalties[row]), "sigma": float(widths[column])}
        self.boundaries_ = []
        for first, second in combinations(range(len(self.classes_)), 2):
            pair = (labels == first) | (labels == second)
            self.boundaries_.append(fit_gaussian_svm(rows[pair], labels[pair] == second, **self.best_params_))
        return self

    @property
    def boundary_(self) -> GaussianBoundary:
        """With two classes, the refitted model. It is positive for `classes_[1]`."""
        if len(self.boundaries_) > 1:
            raise AttributeError("boundary_ needs two classes. boundaries_ has one for each pair.")
        return self.boundaries_[0]

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """With two classes, a value that is positive for `classes_[1]`. With more, each class's votes."""
        rows = query_rows(self, X)
        decisions = (boundary.decision(rows) for boundary in self.boundaries_)
        return next(decisions) if len(self.classes_) == 2 else _votes(decisions, len(self.classes_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row."""
        rows = query_rows(self, X)
        decisions = (boundary.decision(rows) for boundary in self.boundaries_)
        return self.classes_[_winners(decisions, len(self.classes_))]

    def _folds(self, rows: Vector, labels: NDArray[np.intp], groups: ArrayLike | None) -> list[Fold]:
        with as_input_error():
            splits = list(check_cv(self.cv, labels, classifier=True).split(rows, labels, groups))
        # Indexing turns masks and negative numbers into rows, and the kernels do not check bounds.
        numbers = np.arange(len(rows), dtype=np.int64)
        try:
            folds = [(numbers[train], numbers[test]) for train, test in splits]
        except IndexError as error:
            raise InputError(f"cv does not fit a sample of {len(rows)} rows: {error}.") from error
        if not folds or any(len(test) == 0 for _, test in folds):
            raise InputError("cv must give at least one fold, and rows to test in each.")
        for number, (train, _) in enumerate(folds, start=1):
            missing = np.delete(self.classes_, labels[train])
            if len(missing):
                raise InputError(
                    f"Class {listed(missing)} has too few rows for the folds: fold {number} has none to "
                    "train on. Give more rows of it, or other folds."
                )
        return folds


def _cross_validate(
    rows: Vector,
    labels: NDArray[np.intp],
    folds: list[Fold],
    penalties: Vector,
    widths: Vector,
    workers: int | None,
) -> NDArray[np.float64]:
    """Mean accuracy [penalty, width]. One task follows all the penalties for one width."""
    distances = half_squared_distances(rows)
    rising, penalty_of = np.unique(penalties, return_inverse=True)
    distinct, width_of = np.unique(np.maximum(widths, narrowest_sigma(distances)), return_inverse=True)
    classes = int(labels.max()) + 1

    def accuracy(gram: Any, train: NDArray[np.intp], test: NDArray[np.intp]) -> Vector:
        counts = np.bincount(train, minlength=len(labels)).astype(np.float64)

        def decide(first: int, second: int) -> Vector:
            dual = Dual.start(np.where(labels == second, 1.0, -1.0))
            return solve_path(gram, dual, counts * ((labels == first) | (labels == second)), rising, test)

        decisions = starmap(decide, combinations(range(classes), 2))
        return np.mean(_winners(decisions, classes) == labels[test], axis=1)

    def row_of_grid(sigma: float) -> Vector:
        fill_gram(distances, sigma, gram := np.empty_like(distances))
        return np.mean([accuracy(gram, *fold) for fold in folds], axis=0)

    threads = min(worker_count(workers), max(1, int(_MATRIX_BYTES / distances.nbytes)))
    scores = np.array([*share_tasks(row_of_grid, distinct.tolist(), threads, "Searching C and sigma")])
    return scores.T[np.ix_(penalty_of, width_of)]


def _votes(decisions: Iterator[Vector], classes: int) -> NDArray[np.float64]:
    """Count each class's wins, on a new last axis, from each pair's decisions in turn."""
    votes: list[Any] = [0.0] * classes
    for (first, second), decision in zip(combinations(range(classes), 2), decisions, strict=True):
        votes[first] += decision <= 0
        votes[second] += decision > 0
    return np.stack(votes, axis=-1)


def _winners(decisions: Iterator[Vector], classes: int) -> NDArray[np.intp]:
    """The class with most votes, and of those the first, as in libsvm."""
    return (
        (next(decisions) > 0).astype(np.intp) if classes == 2 else _votes(decisions, classes).argmax(axis=-1)
    )
