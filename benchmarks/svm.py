"""The classifiers against scikit-learn's, on one core, on operating points of the 39-bus system."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.estimator_rows import cost
from benchmarks.measuring import Row, timed
from gridsieve import security
from gridsieve.classifiers import (
    PAPER_GRID,
    GaussianSVMSearch,
    Hyperplane,
    MarginNetwork,
    fit_gaussian_svm,
    fit_network,
)
from gridsieve.classifiers.search import DEFAULT_GRID

Sample = tuple[NDArray[np.float64], NDArray[np.bool_]]

FAULT = "fault line 14-15 near 15"


def operating_points(rows: int) -> Sample:
    """Injections and flows scaled to [0, 1], and whether each point is stable."""
    # Held for the base case's critical time, the fault leaves both classes well filled.
    contingency = f"{FAULT} for {security.cct('ieee39', FAULT)}s"
    table = security.sample("ieee39", contingency, n=rows + rows // 2)
    table = table[table["status"].isin(["stable", "unstable"])].head(rows)
    return minmax_scale(table.filter(regex="^[PQ]_").to_numpy(float)), (
        table["status"] == "stable"
    ).to_numpy()


def search_row(name: str, sample: Sample, grid: Sequence[float], sampled: int) -> Row:
    """Our whole grid against GridSearchCV's time for randomly sampled cells, scaled to the whole."""
    X, y = sample
    ours = cost(partial(GaussianSVMSearch(grid, grid, workers=1).fit, X, y))
    i, j = np.divmod(np.random.default_rng(0).choice(len(grid) ** 2, sampled, replace=False), len(grid))
    cells = [{"C": [grid[a]], "gamma": [0.5 / grid[b] ** 2]} for a, b in zip(i, j, strict=True)]
    peer, peer_s = timed(partial(GridSearchCV(SVC(), cells, refit=False).fit, X, y))
    difference = np.abs(ours.result.scores_[i, j] - peer.cv_results_["mean_test_score"])
    job = f"SVM search, {name} of {len(grid)} x {len(grid)} x 5 folds, {len(X):,} x {X.shape[1]}"
    note = (
        f"peer estimated from {sampled} cells; {np.sum(difference < 1e-9)} agree exactly, "
        f"largest difference in accuracy {difference.max():.4f}"
    )
    return ours.row(job, "GridSearchCV(SVC)", peer_s * len(grid) ** 2 / sampled, note)


def fit_row(sample: Sample, C: float, sigma: float) -> Row:
    """One large fit. The peer gets a cache that holds every kernel row it uses."""
    X, y = sample
    ours = cost(partial(fit_gaussian_svm, X, y, C, sigma))
    peer, peer_s = timed(partial(SVC(C=C, gamma=0.5 / sigma**2, cache_size=2000).fit, X, y))
    difference = np.abs(ours.result.decision(X[:2000]) - peer.decision_function(X[:2000])).max()
    note = f"C = {C:g}, sigma = {sigma:g}; decision values within {difference:.4f}"
    return ours.row(f"One SVM fit, {len(X):,} x {X.shape[1]}", "SVC", peer_s, note)


def hyperplane_row(X: NDArray[np.float64], y: NDArray[np.bool_]) -> Row:
    job = f"Hyperplane, {len(X):,} x {X.shape[1]}"
    return cost(partial(Hyperplane().fit, X, y)).row(job, note="the solver is scikit-learn's")


def network_row(X: NDArray[np.float64], y: NDArray[np.bool_]) -> Row:
    rng = np.random.default_rng(0)
    network = MarginNetwork.untrained(X, np.zeros(1), width=48, members=1, rng=rng)
    low, high = np.where(y, 0, -np.inf)[:, None], np.where(y, np.inf, 0)[:, None]
    ours = cost(partial(fit_network, network, X, low, high, 2000, rng, workers=1))
    return ours.row(f"Margin network, 2,000 steps, {len(X):,} x {X.shape[1]}")


def run() -> list[Row]:
    """Time each job on one core, with the kernels already compiled."""
    X, y = operating_points(20_000)
    with threadpool_limits(1):
        best = GaussianSVMSearch(workers=1).fit(X[:2000], y[:2000]).best_params_
        return [
            search_row("the paper's grid", (X[:700], y[:700]), PAPER_GRID, sampled=200),
            search_row("the default grid", (X[:2000], y[:2000]), DEFAULT_GRID, sampled=15),
            fit_row((X, y), **best),
            *(row(X[:rows], y[:rows]) for row in (hyperplane_row, network_row) for rows in (700, len(X))),
        ]
