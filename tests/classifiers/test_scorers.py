import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from gridsieve.classifiers import scorer_fitting


@pytest.fixture(params=[2, 5])
def rows(request):
    X, y = make_blobs(600, 6, centers=request.param, cluster_std=6, random_state=1)
    return X[:300], y[:300], X[300:]


def test_the_plain_arrays_answer_as_scikit_learn_does(rows):
    X, y, new = rows
    scale = 1 / X.std(axis=0)
    for fit, peer in (
        (scorer_fitting.fit_linear, LinearDiscriminantAnalysis()),
        (scorer_fitting.fit_neighbours, KNeighborsClassifier()),
        (scorer_fitting.fit_pairwise_svm, SVC(C=10, gamma=1 / 6)),
    ):
        expected = peer.fit(X * scale, y).predict(new * scale)
        np.testing.assert_array_equal(fit(X, y).scores(new).argmax(axis=1), expected)


@pytest.mark.parametrize("kept", [6, 4])
def test_subspace_scores_are_gaussian_log_likelihoods(rows, kept):
    X, y, new = rows
    whole, mask = scorer_fitting.fit_subspaces(X, y, np.zeros_like(y)), np.arange(6) < kept
    expected = []
    for mean, directions, variances, noise in zip(
        whole.mean, whole.directions, whole.variances, whole.noise, strict=True
    ):
        covariance = (directions * mask).T * variances @ (directions * mask) + noise * np.eye(6)
        expected.append(multivariate_normal(mean * mask, covariance).logpdf(new * mask))
    scores = whole.projected(lambda values: values * mask).scores(new * mask)
    np.testing.assert_allclose(scores - 3 * np.log(2 * np.pi), np.transpose(expected), atol=1e-6)


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    true = rng.normal(0, 2, (4000, 4))
    label = (softmax(true, axis=1).cumsum(axis=1) < rng.random((4000, 1))).sum(axis=1)
    assert scorer_fitting.fit_temperature(3 * true, label, 0.05) == pytest.approx(3, rel=0.1)


def test_a_subspace_of_many_rows_is_that_of_their_svd_in_memory_like_their_own():
    rows = np.random.default_rng(0).standard_normal((3000, 5)) * [1, 2, 3, 4, 5]
    tracemalloc.start()
    fitted = scorer_fitting.fit_subspaces(rows, *np.zeros((2, len(rows)), int))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * rows.nbytes
    axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False).Vh[::-1]
    np.testing.assert_allclose(np.abs(fitted.directions[0, :5] @ axes.T), np.eye(5), atol=1e-9)
