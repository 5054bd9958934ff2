"""The knockoff filter and its samplers against hidimstat's and knockpy's, on one core.

The three choose S and the penalty differently, so their selections are scored against the planted signals.
The steps that they define alike must agree.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from hidimstat import ModelXKnockoff
from hidimstat.samplers import GaussianKnockoffs as PeerSampler
from knockpy.knockoff_stats import data_dependent_threshhold
from knockpy.knockoffs import GaussianSampler
from sklearn.covariance import LedoitWolf
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks.estimator_rows import cost, quickest
from benchmarks.knockoff_problems import Floats, Problem, ar1, planted
from benchmarks.knockoff_trials import FDR, Method, hidimstat, knockpy, ours
from benchmarks.measuring import Row, timed
from gridsieve.knockoffs import GaussianKnockoffs, KnockoffGAN, KnockoffSelector, knockoff_threshold
from gridsieve.knockoffs.lasso import MultinomialLasso, best_on_path
from gridsieve.knockoffs.sampler import KnockoffSampler

QUICK_HIDIMSTAT = "hidimstat, 1,000 sweeps"
# A multinomial lasso by scikit-learn gets this many rows of the large table.
SAGA_ROWS = 1_750


def _problem(rows: int, columns: int, classes: int) -> Problem:
    random = np.random.default_rng(0)
    return planted(random, ar1(random, rows, columns, 0.5), 30, 15 if classes else 6, classes)


def _check_shared_steps(problem: Problem) -> None:
    """The threshold, and the mean and covariance of equicorrelated knockoffs given the features."""
    statistics = KnockoffSelector(random_state=0).fit(problem.table, problem.target).statistics_
    thresholds = (
        ModelXKnockoff.knockoff_threshold(statistics, FDR),
        data_dependent_threshhold(statistics, FDR),
    )
    np.testing.assert_allclose(thresholds, knockoff_threshold(statistics, FDR))

    table = scale(problem.table)
    peer = PeerSampler().fit(table)
    covariance = LedoitWolf().fit(table).covariance_
    maps = GaussianKnockoffs(method="equicorrelated", covariance=covariance).fit(table)._maps
    root = peer.sigma_tilde_decompose_
    np.testing.assert_allclose(table @ maps.from_features, peer.mu_tilde_, atol=1e-4)
    np.testing.assert_allclose(maps.from_noise.T @ maps.from_noise, root @ root.T, atol=1e-4)


def _job(problem: Problem) -> str:
    classes = len(np.unique(problem.target))
    target = "continuous target" if problem.target.dtype.kind == "f" else f"{classes} classes"
    return f"Knockoff filter, {len(problem.table):,} x {problem.table.shape[1]}, {target}"


def _rows(problem: Problem, peers: dict[str, Method], remark: str = "") -> Iterator[Row]:
    measured = cost(partial(ours, problem, 0))
    false, power = measured.result
    for name, peer in peers.items():
        (peer_false, peer_power), peer_s = quickest(partial(peer, problem, 0))
        note = f"{remark}power {power:.2f} and {peer_power:.2f}, false {false:.2f} and {peer_false:.2f}"
        yield measured.row(_job(problem), name, peer_s, note)


def _multinomial_row(problem: Problem) -> Row:
    """Neither peer has a statistic for many classes, so this times the solver that they would call."""
    table, labels = problem.table[:SAGA_ROWS], problem.target[:SAGA_ROWS]
    design = scale(np.hstack([table, GaussianKnockoffs(random_state=0).fit_transform(table)]))
    _, penalty = best_on_path(MultinomialLasso(design, labels))
    saga = LogisticRegression(
        l1_ratio=1, C=1 / (SAGA_ROWS * penalty), solver="saga", max_iter=5, random_state=0
    )
    _, peer_s = timed(partial(saga.fit, design, labels))
    note = f"a floor for the peer: five passes at one penalty, unconverged, from {SAGA_ROWS:,} rows"
    peer_s *= len(problem.table) / SAGA_ROWS
    return cost(partial(ours, problem, 0)).row(
        _job(problem), "scikit-learn's multinomial lasso", peer_s, note
    )


def _sampler_rows(table: Floats) -> Iterator[Row]:
    """A fit and one draw. Each peer has one of our two ways to choose S."""
    peers: dict[str, tuple[str, Callable[[], object]]] = {
        "entropy": ("knockpy", lambda: GaussianSampler(table, method="maxent").sample_knockoffs()),
        "equicorrelated": ("hidimstat", lambda: PeerSampler().fit(table).sample()),
    }
    for method, (name, peer) in peers.items():
        measured = cost(partial(_fit_and_draw, GaussianKnockoffs(method=method), table))
        job = f"Gaussian knockoffs, {method}, {len(table):,} x {table.shape[1]}"
        yield measured.row(job, name, quickest(peer)[1])


def _fit_and_draw(sampler: KnockoffSampler, table: Floats) -> Floats:
    return sampler.fit(table).sample(table)


def _gan_row(rows: int, columns: int) -> Row:
    work = partial(_fit_and_draw, KnockoffGAN(random_state=0), _problem(rows, columns, 0).table)
    work()  # JAX compiles for each shape
    note = "without compiling, on all of JAX's threads, whose arrays are not in the memory figure"
    return cost(work).row(f"KnockoffGAN, 2,000 rounds, {rows:,} x {columns}", note=note)


def run() -> list[Row]:
    """Time each job with the kernels already compiled."""
    peers: dict[str, Method] = {QUICK_HIDIMSTAT: hidimstat, "knockpy": knockpy}
    small, large = _problem(1_000, 238, 0), _problem(35_000, 354, 70)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        _check_shared_steps(small)
        ours(_problem(200, 40, 2), 0)
        knockpy(_problem(200, 40, 0), 0)
        return [
            *_rows(small, {"hidimstat": partial(hidimstat, quick=False), **peers}),
            *_rows(_problem(1_000, 238, 2), peers),
            *_rows(_problem(35_000, 354, 0), peers),
            *_rows(large, peers, "not the same job: the peer regresses on the class number; "),
            _multinomial_row(large),
            *_sampler_rows(small.table),
            *_sampler_rows(large.table),
            _gan_row(1_000, 32),
            _gan_row(35_000, 64),
        ]
