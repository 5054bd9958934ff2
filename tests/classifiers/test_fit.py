import numpy as np
import pytest

from gridsieve.classifiers import fit, fit_gaussian_svm
from gridsieve.errors import InputError
from tests.classifiers.samples import correlated, libsvm


@pytest.mark.parametrize("working_rows", [200, 3000])
@pytest.mark.parametrize("share", [0.45, 0.08, 0.002])
@pytest.mark.parametrize(("C", "sigma"), [(500, 3), (10, 1), (2, 0.15), (0.05, 1)])
def test_the_fit_is_libsvms_whole_or_in_pieces(monkeypatch, working_rows, share, C, sigma):
    monkeypatch.setattr(fit, "_WORKING_ROWS", working_rows)
    X, y = correlated(1000, share=share)
    boundary = fit_gaussian_svm(X[:900], y[:900], C, sigma)
    reference = libsvm(C, sigma).fit(X[:900], y[:900])
    np.testing.assert_allclose(boundary.decision(X), reference.decision_function(X), atol=0.01)


@pytest.mark.parametrize(("C", "sigma"), [(2, 1), (60, 20), (1e5, 30)])
def test_rounding_leaves_the_free_vectors_on_their_margins(monkeypatch, C, sigma):
    monkeypatch.setattr(fit, "_WORKING_ROWS", 1000)
    boundary = fit_gaussian_svm(*correlated(1500, share=0.45), C, sigma)
    free = np.abs(boundary.weights) < C
    margins = boundary.decision(boundary.support_vectors[free]) * np.sign(boundary.weights[free])
    assert np.abs(margins - 1).max() < 1.2e-3


@pytest.mark.parametrize(
    ("y", "C", "cause"),
    [
        ([True] * 4, 1, "one class only"),
        ([-1, 1, -1, 1], 1, "true or false"),
        (["a", "b", "a", "b"], 1, "true or false"),
        ([True, False], 1, "inconsistent numbers"),
        ([0, 1, 0, 1], -1, "C must be positive"),
        ([0, 1, 0, 1], [1, 2], "C must be one number"),
    ],
)
def test_bad_input_names_its_cause(y, C, cause):
    with pytest.raises(InputError, match=cause):
        fit_gaussian_svm(np.eye(4), y, C, 1.0)
