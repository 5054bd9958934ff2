"""Gaussian knockoffs have the moments that a swap must leave alone, whatever the columns are like."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest
from sklearn.covariance import ledoit_wolf
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.knockoff_problems import ar1, ar1_covariance
from gridsieve.errors import InputError
from gridsieve.knockoffs import GaussianKnockoffs
from gridsieve.knockoffs.gaussian import ledoit_wolf_shrinkage, strongest_links
from gridsieve.knockoffs.separation import METHODS, SLACK_WEIGHT, maximum_entropy


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks():
    check_estimator(GaussianKnockoffs())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("draw", ["transform", "sample"])
def test_a_swap_leaves_the_joint_covariance_as_it_is(method, size, draw):
    units, groups = np.logspace(-3, 3, 9), np.arange(9) // size
    table = ar1(np.random.default_rng(0), 40_000, 9, 0.6)
    sampler = GaussianKnockoffs(method=method, groups=groups, random_state=0).fit(5 + table * units)
    seed = {"random_state": 1} if draw == "sample" else {}
    knockoffs = (getattr(sampler, draw)(5 + table * units, **seed) - 5) / units
    joint, expected = np.cov(table.T, knockoffs.T), ar1_covariance(9, 0.6)
    apart = groups[:, None] != groups
    np.testing.assert_allclose(knockoffs.mean(axis=0), 0, atol=0.03)
    np.testing.assert_allclose(joint[9:, 9:], expected, atol=0.03)
    np.testing.assert_allclose(joint[:9, 9:][apart], expected[apart], atol=0.03)
    assert np.diag(joint, 9).max() < 0.65


@pytest.mark.parametrize("method", METHODS)
@given(st.integers(0, 1000), st.integers(1, 25), st.integers(1, 40), st.integers(1, 4))
def test_separation_is_valid_for_any_correlations(method, seed, columns, rank, size):
    factors = np.random.default_rng(seed).normal(size=(columns, rank))
    factors /= np.linalg.norm(factors, axis=1, keepdims=True)
    correlation = (1 - 1e-7) * factors @ factors.T + 1e-7 * np.eye(columns)
    groups = np.arange(columns) // size
    separation = METHODS[method](correlation, groups)
    assert not separation[groups[:, None] != groups].any()
    assert np.linalg.eigvalsh(separation)[0] > -1e-12
    assert np.linalg.eigvalsh(2 * correlation - separation)[0] > -1e-12


@pytest.mark.filterwarnings("error")
def test_entropy_is_stationary_on_a_long_chain_of_near_copies():
    correlation = ar1_covariance(300, 0.999)
    separation = maximum_entropy(correlation, np.arange(300))
    slack = np.linalg.inv(2 * correlation - separation)
    np.testing.assert_allclose(SLACK_WEIGHT * np.diag(slack) * np.diag(separation), 1, atol=0.1)


def test_entropy_is_stationary_for_groups_that_lie_scattered():
    correlation, groups = ar1_covariance(150, 0.7), np.random.default_rng(0).integers(40, size=150)
    separation, together = maximum_entropy(correlation, groups), groups[:, None] == groups
    slope = separation @ (SLACK_WEIGHT * np.linalg.inv(2 * correlation - separation) * together)
    assert not separation[~together].any()
    np.testing.assert_allclose(slope, np.eye(150), atol=0.05)


@pytest.mark.parametrize(("rows", "columns", "link"), [(200, 30, 0.6), (10, 40, 0.3), (50, 4, 0), (20, 1, 0)])
def test_the_shrinkage_is_scikit_learns(rows, columns, link):
    table = scale(ar1(np.random.default_rng(0), rows, columns, link))
    assert ledoit_wolf_shrinkage(table, table.T @ table / rows) == pytest.approx(ledoit_wolf(table)[1])


def test_groups_find_columns_whose_names_are_numbers():
    frame = pd.DataFrame(ar1(np.random.default_rng(0), 50, 3, 0.5), columns=[2, 0, 1])
    sampler = GaussianKnockoffs(groups={0: "west", 1: "east", 2: "west"}).fit(frame)
    assert sampler.groups_.tolist() == [0, 0, 1]


def test_strongest_links_rebuild_a_chain_in_any_order():
    order = np.random.default_rng(0).permutation(12)
    chain = ar1_covariance(12, -0.7)[np.ix_(order, order)]
    np.testing.assert_allclose(strongest_links(np.where(np.abs(chain) > 0.6, chain, 0.01)), chain)


def test_guarantee_is_exact_only_when_nothing_is_estimated():
    known = {"covariance": np.eye(3), "mean": np.zeros(3)}
    assert GaussianKnockoffs(**known).guarantee == "exact"
    for settings in ({}, {"covariance": np.eye(3)}, known | {"shrinkage": 0.1}):
        assert GaussianKnockoffs(**settings).guarantee == "approximate"


def test_repeated_rows_get_independent_normal_noise():
    sampler = GaussianKnockoffs(covariance=np.eye(4), mean=np.zeros(4), random_state=0).fit(np.eye(4))
    knockoffs = sampler.transform(np.zeros((5000, 4)))
    assert kstest(knockoffs.ravel() / knockoffs.std(), "norm").pvalue > 0.001
    np.testing.assert_allclose(np.corrcoef(knockoffs[1:].T, knockoffs[:-1].T), np.eye(8), atol=0.06)


def test_constants_and_copies_keep_their_relations_and_names():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "c"])
    frame = frame.assign(flow=1 - 2 * frame["b"], fixed=0.1)
    sampler = GaussianKnockoffs(random_state=0).set_output(transform="pandas")
    knockoffs = sampler.fit_transform(frame)
    assert list(knockoffs) == list(frame)
    assert list(sampler.groups_) == [0, 1, 2, 1, 3]
    np.testing.assert_allclose(knockoffs["flow"], 1 - 2 * knockoffs["b"])
    assert (knockoffs["fixed"] == 0.1).all()
    with pytest.raises(InputError, match="same order"):
        sampler.transform(frame.iloc[:, ::-1])


def test_groups_by_name_by_position_and_by_correlation_agree():
    random = np.random.default_rng(0)
    values = np.tile(random.normal(size=(300, 3)), 2) + random.normal(0, 0.2, (300, 6))
    frame = pd.DataFrame(values, columns=["V_1", "V_2", "V_3", "f_1", "f_2", "f_3"])
    named = {name: name[-1] for name in sorted(frame, reverse=True)}
    for groups in (named, pd.Series(named), list("xyzxyz"), "auto"):
        assert list(GaussianKnockoffs(groups=groups).fit(frame).groups_) == [0, 1, 2, 0, 1, 2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "sdp"}, "Choose from entropy, equicorrelated"),
        ({"shrinkage": 1.5}, "at most 1"),
        ({"covariance": np.eye(2)}, r"shape \(3, 3\)"),
        ({"covariance": 2 - np.eye(3)}, "positive semidefinite"),
        ({"covariance": -np.eye(3)}, "positive semidefinite"),
        ({"mean": [0, np.nan, 0]}, "missing"),
        ({"groups": [0, 1]}, "each of the 3 columns"),
        ({"groups": [0, None, 1]}, "no group for these columns: b"),
        ({"groups": {"a": 0, "b": 0}}, "no group for these columns: c"),
        ({"groups": "clusters"}, '"auto"'),
        ({"random_state": "one"}, "seed"),
    ],
)
def test_bad_settings_are_named(settings, message):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=["a", "b", "c"])
    with pytest.raises(InputError, match=message):
        GaussianKnockoffs(**settings).fit(frame)


def test_too_wide_a_table_is_refused():
    with pytest.raises(InputError, match="at most 5,000 columns"):
        GaussianKnockoffs().fit(np.zeros((3, 5001)))
