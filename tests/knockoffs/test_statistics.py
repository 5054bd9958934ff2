"""The lasso, the statistic and the threshold, against scikit-learn and brute force."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.preprocessing import scale

from benchmarks.knockoff_problems import ar1, planted
from gridsieve.errors import InputError
from gridsieve.knockoffs import GaussianKnockoffs, knockoff_threshold, lasso_statistics
from gridsieve.knockoffs.lasso import LinearLasso, MultinomialLasso, best_on_path
from gridsieve.knockoffs.statistics import posterior_statistics


def problem(rows, columns, classes, seed=0):
    random = np.random.default_rng(seed)
    return planted(random, scale(ar1(random, rows, columns, 0.6)), 5, 12, classes)


@pytest.mark.parametrize("shape", [(300, 30), (60, 120)])
def test_linear_lasso_is_scikit_learns(shape):
    table, target, _ = problem(*shape, classes=0)
    weights, penalty = best_on_path(LinearLasso(table, target))
    expected = Lasso(penalty, tol=1e-10, max_iter=100_000).fit(table, scale(target)).coef_
    assert np.count_nonzero(expected) >= 5
    np.testing.assert_allclose(weights[0], expected, atol=2e-3)


@pytest.mark.parametrize("classes", [2, 5])
def test_multinomial_lasso_is_scikit_learns(classes):
    table, labels, _ = problem(700, 20, classes)
    weights, penalty = best_on_path(MultinomialLasso(table, labels))
    peer = LogisticRegression(
        l1_ratio=1, C=1 / (700 * penalty), solver="saga", tol=1e-6, max_iter=5000, random_state=0
    ).fit(table, labels)
    assert np.abs(peer.coef_).max() > 0.3
    np.testing.assert_allclose(weights, peer.coef_, atol=0.03)


@pytest.mark.parametrize(("amplitude", "most"), [(8, 20), (100, 90)])
def test_multinomial_lasso_takes_few_passes_over_the_rows(amplitude, most):
    random = np.random.default_rng(0)
    table, labels, _ = planted(random, scale(ar1(random, 3000, 60, 0.6)), 10, amplitude, 20)
    model = MultinomialLasso(table, labels)
    with patch.object(model, "_evaluate", wraps=model._evaluate) as passes:
        best_on_path(model)
    assert passes.call_count <= most


def test_knockoffs_of_another_shape_are_refused():
    table, target, _ = problem(50, 6, classes=0)
    with pytest.raises(InputError, match="of the same, not"):
        lasso_statistics(table, table[:1], target, np.arange(6))


@given(st.lists(st.integers(-6, 25), min_size=1, max_size=60), st.sampled_from([0.05, 0.1, 0.2, 0.5]))
def test_threshold_is_the_least_that_meets_the_rate(values, fdr):
    W = np.array(values, float)
    passing = [t for t in np.abs(W[W != 0]) if (1 + np.sum(-t >= W)) / max(np.sum(t <= W), 1) <= fdr]
    expected = min(passing, default=np.inf)
    assert knockoff_threshold(W, fdr) == expected


@pytest.mark.parametrize("collinear", [False, True])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_swapping_groups_negates_their_statistics_and_no_others(classes, collinear):
    table, target, _ = problem(200, 36, classes)
    groups = np.arange(36) // 3
    knockoffs = GaussianKnockoffs(groups=groups, random_state=0).fit_transform(table)
    swapped = np.arange(12) % 3 == 0
    pair = np.where(swapped[groups], knockoffs, table), np.where(swapped[groups], table, knockoffs)
    before = lasso_statistics(table, knockoffs, target, groups, collinear=collinear)
    after = lasso_statistics(*pair, target, groups, collinear=collinear)
    assert before[swapped].any()
    np.testing.assert_array_equal(after, np.where(swapped, -before, before))


def test_a_column_never_beats_a_copy_of_itself():
    table, target, _ = problem(200, 20, classes=0)
    assert not lasso_statistics(table, table.copy(), target, np.arange(20)).any()


def test_the_posterior_statistic_changes_sign_with_a_swap_and_finds_the_signals():
    table, target, signals = problem(400, 36, classes=0)
    knockoffs, swapped = GaussianKnockoffs(random_state=0).fit_transform(table), np.arange(36) % 3 == 0
    pair = np.where(swapped, knockoffs, table), np.where(swapped, table, knockoffs)
    before = posterior_statistics(table, knockoffs, target)
    np.testing.assert_array_equal(posterior_statistics(*pair, target), np.where(swapped, -before, before))
    assert np.median(before[signals]) > 0.9
    assert np.median(np.abs(np.delete(before, signals))) < 0.2
    assert not posterior_statistics(table, table.copy(), target).any()
