"""What every selector promises."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from gridsieve.errors import InputError
from gridsieve.selection import (
    METHODS,
    FisherSelector,
    FuzzyRoughSelector,
    InfFSSelector,
    MRMRSelector,
    MutualInfoSelector,
    PartitionedSelector,
    ReliefSelector,
    binned_information,
    make_selector,
    neighbor_information,
)
from tests.selection.tables import coarse_tables, correlated, quick

SUPERVISED = [*map(make_selector, METHODS), MRMRSelector(criterion="quotient"), PartitionedSelector()]
UNSUPERVISED = InfFSSelector(supervised=False)
each_supervised = pytest.mark.parametrize("selector", SUPERVISED, ids=repr)
each_selector = pytest.mark.parametrize("selector", [*SUPERVISED, UNSUPERVISED], ids=repr)


@each_selector
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks(selector):
    check_estimator(selector)


@each_supervised
@pytest.mark.parametrize("classes", [2, 7])
def test_recovers_planted_columns_by_name(selector, classes):
    random = np.random.default_rng(0)
    labels = random.integers(0, classes, 600)
    frame = pd.DataFrame(random.normal(size=(600, 25))).add_prefix("noise_")
    frame.insert(4, "first", random.permutation(classes)[labels] * 3 / classes + random.normal(0, 0.5, 600))
    frame.insert(20, "second", labels * 3 / classes + random.normal(0, 0.5, 600))
    fitted = clone(selector).set_output(transform="pandas").fit(frame, [f"class {label}" for label in labels])
    assert set(frame.columns[fitted.selected_[:2]]) == {"first", "second"}
    assert list(fitted.transform(frame)) == list(frame.columns[np.sort(fitted.selected_)])


@each_selector
@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(quick, max_examples=40)
@given(coarse_tables())
def test_degenerate_tables_get_finite_scores_and_constants_come_last(selector, data):
    table, labels = data
    fitted = clone(selector).fit(table, labels)
    constant = np.ptp(table, axis=0) == 0
    assert np.isfinite(fitted.scores_).all()
    assert not fitted.scores_[constant].any()
    assert len(set(fitted.selected_)) == len(fitted.selected_)
    assert constant[fitted.selected_].tolist() == sorted(constant[fitted.selected_])


@pytest.mark.parametrize("selector", [*SUPERVISED[1:-1], UNSUPERVISED], ids=repr)
def test_equal_columns_score_the_same_and_k_is_capped(selector):
    table, labels = correlated(120, 8)
    fitted = clone(selector).fit(table.round(1), labels)
    assert fitted.scores_[0] == fitted.scores_[-1]
    assert sorted(fitted.selected_) == list(range(8))
    assert fitted.selected_.tolist().index(0) < fitted.selected_.tolist().index(7)


@each_selector
def test_units_and_rounding_noise_change_nothing(selector):
    table, labels = correlated(120, 14)
    table[:, -2:] = 250.0
    other = table * np.logspace(-6, 6, 14)
    other[::2, -1] = np.nextafter(other[::2, -1], np.inf)
    expected = clone(selector).fit(table, labels).selected_
    assert np.array_equal(clone(selector).fit(other, labels).selected_, expected)


@pytest.mark.parametrize("method", ["relief", "mutual-info", "mutinffs", "mrmr"])
def test_threads_change_nothing(method, monkeypatch):
    monkeypatch.setattr(binned_information, "_TASK_CELLS", 2000)
    monkeypatch.setattr(neighbor_information, "_TASK_CELLS", 2000)
    table, labels = correlated(700, 15, classes=4)
    threaded = make_selector(method, workers=3).fit(table, labels)
    monkeypatch.undo()
    alone = make_selector(method, workers=1).fit(table, labels)
    assert np.array_equal(threaded.scores_, alone.scores_)
    assert np.array_equal(threaded.selected_, alone.selected_)


@each_supervised
def test_one_class_is_refused(selector):
    with pytest.raises(InputError, match=r"one class only \(stable\)"):
        clone(selector).fit(np.eye(4), ["stable"] * 4)


@pytest.mark.parametrize(
    ("column", "labels", "message"),
    [
        ([1, np.nan, 3], ["a", "b", "a"], "missing or infinite.*: Q_4"),
        ([1, np.inf, 3], ["a", "b", "a"], "missing or infinite.*: Q_4"),
        (["1", "open", "3"], ["a", "b", "a"], "'open'"),
        ([1, 2, 3], ["a", None, "b"], "missing .* 1 of the rows"),
        ([1, 2, 3], pd.Series(["a", None, "b"], dtype="string"), "missing .* 1 of the rows"),
        ([1, 2, 3], [0.5, 0.1, 0.7], "continuous"),
        ([1, 2, 3], pd.Series(["a", 1, "b"]), "mix text"),
    ],
)
def test_bad_cells_are_named(column, labels, message):
    with pytest.raises(InputError, match=message):
        FisherSelector().fit(pd.DataFrame({"P_4": [1, 2, 4], "Q_4": column}), labels)


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (FuzzyRoughSelector(k=0), "k must be"),
        (FisherSelector(k=2.5), "k must be"),
        (ReliefSelector(neighbors=0), "neighbors must be"),
        (ReliefSelector(workers=0), "workers must be"),
        (MutualInfoSelector(estimator="kde"), "neighbors, bins"),
        (MRMRSelector(criterion="MID"), "difference, quotient"),
        (InfFSSelector(alpha=2), "alpha must be"),
    ],
    ids=repr,
)
def test_bad_settings_are_named(selector, message):
    with pytest.raises(InputError, match=message):
        selector.fit(*correlated(20, 4))


def test_make_selector_passes_on_its_settings():
    selector = make_selector("mutinffs", 4, seed=7, workers=2)
    assert selector.get_params() == {"k": 4, "estimator": "bins", "random_state": 7, "workers": 2}


def test_make_selector_lists_the_methods():
    with pytest.raises(InputError, match=r"'lasso'.*fuzzy-rough, relief, fisher, mutual-info, mrmr"):
        make_selector("lasso")
