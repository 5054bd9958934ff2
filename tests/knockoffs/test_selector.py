"""The filter holds its rate, finds planted signals and explains itself."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.knockoff_problems import ar1, planted, planted_in_groups, score
from gridsieve import security
from gridsieve.errors import InputError
from gridsieve.knockoffs import GaussianKnockoffs, KnockoffSelector


def mean_scores(draw, trials, **settings):
    """The mean false discovery proportion and power."""
    scores = []
    for seed in range(trials):
        table, target, signals = draw(np.random.default_rng(seed))
        selector = KnockoffSelector(random_state=seed, **settings).fit(table, target)
        scores.append(score(selector.selected_groups_, np.unique(selector.groups_[signals])))
    return np.mean(scores, axis=0)


def clear_problem(classes=0):
    random = np.random.default_rng(0)
    table, target, signals = planted(random, ar1(random, 600, 30, 0.3), 12, 20, classes)
    return pd.DataFrame(table).add_prefix("P_"), target, signals


@pytest.fixture(scope="module")
def flows():
    points = security.sample("ieee39", "fault bus 16 for 5cy", 600, workers=1)
    return points.filter(regex="^[PQ]_").dropna().to_numpy(float)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning", "ignore:No features were selected")
@pytest.mark.parametrize("groups", [None, "auto"])
def test_passes_scikit_learns_checks(groups):
    check_estimator(KnockoffSelector(groups=groups))


@pytest.mark.parametrize(
    ("rows", "columns", "correlation", "amplitude", "classes"),
    [(400, 50, 0.5, 6, 0), (80, 90, 0.8, 20, 0), (600, 40, 0.5, 16, 2), (600, 40, 0.5, 8, 4)],
)
def test_holds_the_rate_with_power(rows, columns, correlation, amplitude, classes):
    def draw(random):
        return planted(random, ar1(random, rows, columns, correlation), 15, amplitude, classes)

    false, power = mean_scores(draw, 40)
    # The rate plus two standard errors of 40 trials.
    assert false < 0.135
    assert power > 0.75


def test_noise_is_rarely_selected():
    def draw(random):
        return planted(random, ar1(random, 150, 30, 0.5), 1, 0)

    assert mean_scores(draw, 60, fdr=0.2)[0] < 0.3


@pytest.mark.parametrize("amplitude", [20, 150])
def test_finds_groups_among_a_grids_flows(flows, amplitude):
    groups = GaussianKnockoffs(groups="auto").fit(flows).groups_
    false, power = mean_scores(
        lambda random: planted_in_groups(random, flows, groups, 12, amplitude), 12, groups=groups
    )
    assert false < 0.12
    assert power > 0.75


def test_stand_ins_among_ungrouped_flows_are_not_selected(flows, caplog):
    false, _ = mean_scores(lambda random: planted(random, flows, 15, 75), 8)
    assert false < 0.15
    assert 'Try groups="auto"' in caplog.text


def test_keeps_names_and_ranks_best_first():
    frame, target, signals = clear_problem()
    selector = KnockoffSelector(random_state=0).set_output(transform="pandas").fit(frame, target)
    assert set(selector.selected_[:12]) == set(signals)
    assert (np.diff(selector.scores_[selector.selected_]) <= 0).all()
    assert list(selector.transform(frame)) == list(frame.columns[np.sort(selector.selected_)])
    assert "The guarantee is approximate" in selector.explanation_


def test_units_change_nothing():
    frame, target, _ = clear_problem()
    plain = KnockoffSelector(random_state=0).fit(frame, target)
    scaled = KnockoffSelector(random_state=0).fit(frame * np.logspace(-6, 6, 30), 1e3 * target + 7)
    np.testing.assert_allclose(scaled.statistics_, plain.statistics_, atol=1e-3)


def test_classes_may_be_text_categories_or_floats():
    frame, labels, _ = clear_problem(classes=4)
    expected = KnockoffSelector(random_state=0).fit(frame, labels).statistics_
    for form in ([f"fault {label}" for label in labels], pd.Categorical(labels / 2), labels.astype(float)):
        np.testing.assert_array_equal(KnockoffSelector(random_state=0).fit(frame, form).statistics_, expected)


def test_a_frozen_sampler_is_used_as_it_is():
    frame, target, signals = clear_problem()
    sampler = GaussianKnockoffs(random_state=0).fit(frame[:300])
    selector = KnockoffSelector(0.1, FrozenEstimator(sampler), 0).fit(frame, target)
    np.testing.assert_allclose(selector.sampler_.mean_, frame[:300].mean())
    assert set(signals) <= set(selector.selected_)


def test_an_empty_selection_names_a_rate_that_selects(caplog):
    frame, _, _ = clear_problem()
    target = frame.iloc[:, :3].sum(axis=1) + np.random.default_rng(1).normal(size=600)
    selector = KnockoffSelector(0.05, random_state=0).fit(frame, target)
    assert not selector.get_support().any()
    assert "at least 20 columns or none" in selector.explanation_
    assert selector.explanation_ in caplog.text
    rate = float(selector.explanation_.split()[-1].rstrip("."))
    assert {0, 1, 2} <= set(selector.set_params(fdr=rate).fit(frame, target).selected_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fdr": 10}, "fdr must be a number above 0 and below 1"),
        ({"target": "text"}, "Choose from auto"),
        ({"sampler": "gan"}, "GaussianKnockoffs or a KnockoffGAN"),
        ({"sampler": GaussianKnockoffs(groups="auto"), "groups": "auto"}, "already has its groups"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        KnockoffSelector(**settings).fit(*clear_problem()[:2])


def test_bad_data_are_named():
    frame, target, _ = clear_problem()
    for table, y, message in [
        (frame.assign(P_7=np.nan), target, "NaN or inf.*P_7"),
        (frame.assign(status="stable"), target, "stable"),
        (frame, np.where(np.arange(600) < 2, np.nan, target), "missing.*in 2 of the rows"),
        (frame, ["stable"] * 600, "one class only"),
        (frame, np.arange(600), 'target="continuous"'),
        (frame, target[1:], "600 rows.*has 599"),
    ]:
        with pytest.raises(InputError, match=message):
            KnockoffSelector().fit(table, y)
