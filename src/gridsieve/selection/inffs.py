"""Infinite feature selection."""

from typing import Any

import numpy as np
from scipy.linalg import solve
from scipy.sparse.linalg import eigsh
from scipy.stats import rankdata

from gridsieve.errors import InputError, check_between, check_whole
from gridsieve.selection.base import Floats, Indices, Selector, best_columns, unit_scaled
from gridsieve.selection.binned_information import BinnedTable
from gridsieve.selection.fisher import fisher_scores

MOST_UNSUPERVISED_COLUMNS = 10_000
_DAMPING = 0.9


class InfFSSelector(Selector):
    """Keep the `k` columns with the most weight on all paths through a graph of the columns.

    InfFS (Roffo and others, "Infinite feature selection: a graph-based feature filtering approach",
    2020). The scores are the row sums of (I - rA)⁻¹ - I, with r = 0.9 / the spectral radius of A. Below,
    `spread` is the standard deviation of a column scaled to [0, 1], over the largest such.

    Supervised, A = s sᵀ. Here s is `alpha` times the mean of the Fisher score and the mutual information
    with the class (20 bins), each over its largest value, plus (1 - alpha) spread. The default weighs the
    three equally. Time is O(nd) for n rows and d columns.

    With `supervised=False` labels are ignored, and A[i, j] = alpha max(spread[i], spread[j]) +
    (1 - alpha)(1 - |Spearman(i, j)|), by default with alpha = 0.5. Time is O(nd² + d³) and memory O(d²),
    for at most 10,000 columns. Constant columns stay out of the graph and score 0.
    """

    def __init__(
        self, k: int = 10, supervised: bool = True, alpha: float | None = None, *, workers: int | None = None
    ) -> None:
        self.k = k
        self.supervised = supervised
        self.alpha = alpha
        self.workers = workers

    def _select(self, table: Floats, labels: Indices) -> tuple[Indices, Floats]:
        check_whole("k", self.k)
        default_alpha = 2 / 3 if self.supervised else 1 / 2
        alpha = default_alpha if self.alpha is None else self.alpha
        check_between("alpha", alpha, 0, 1, closed=True)
        if not self.supervised and table.shape[1] > MOST_UNSUPERVISED_COLUMNS:
            raise InputError(
                f"Unsupervised InfFS relates all pairs of columns and takes at most "
                f"{MOST_UNSUPERVISED_COLUMNS:,}, not {table.shape[1]:,}. Use the supervised form."
            )
        values = unit_scaled(table)
        spread = _over_largest(values.std(axis=0))
        varying = spread > 0
        scores = np.zeros(len(spread))
        if self.supervised:
            information = BinnedTable(values, self.workers).information(labels)
            fisher = fisher_scores(values, labels, np.ones(len(spread)))
            relevance = (_over_largest(fisher) + _over_largest(information)) / 2
            scores = _rank_one_path_weights(alpha * relevance + (1 - alpha) * spread)
        elif varying.any():
            scores[varying] = _path_weights(_unsupervised_graph(values[:, varying], spread[varying], alpha))
        return best_columns(scores, self.k, varying), scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = bool(self.supervised)
        return tags


def _over_largest(scores: Floats) -> Floats:
    return scores / (scores.max() or 1.0)


def _unsupervised_graph(values: Floats, spread: Floats, alpha: float) -> Floats:
    spearman = np.atleast_2d(np.corrcoef(rankdata(values, axis=0), rowvar=False))
    return alpha * np.maximum.outer(spread, spread) + (1 - alpha) * (1 - np.abs(spearman))


def _path_weights(graph: Floats) -> Floats:
    """The row sums of (I - rA)⁻¹ - I for a symmetric graph A with no negative weight."""
    ones = np.ones(len(graph))
    if graph.max() < 1e-12:
        return np.zeros(len(graph))
    radius = eigsh(graph, k=1, which="LA", v0=ones)[0][0] if len(graph) > 1 else graph[0, 0]
    weights = solve(np.eye(len(graph)) - _DAMPING / radius * graph, ones, assume_a="pos") - 1
    # Rounding in the solver must not decide the order of equal columns.
    return weights.round(10)


def _rank_one_path_weights(strength: Floats) -> Floats:
    """The same for A = s sᵀ, whose powers are multiples of itself: a geometric series."""
    radius = float(strength @ strength) or 1.0
    return _DAMPING / (1 - _DAMPING) * strength * strength.sum() / radius
