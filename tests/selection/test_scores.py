"""Each score against its definition, or against another library."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import digamma
from scipy.stats import spearmanr
from sklearn.feature_selection import f_classif, mutual_info_classif
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score

from gridsieve.errors import InputError
from gridsieve.selection import (
    FisherSelector,
    InfFSSelector,
    MRMRSelector,
    MutualInfoSelector,
    ReliefSelector,
)
from tests.selection.tables import correlated, scaled


def uneven_table():
    """Classes of 1, 2 and 9 rows beside larger ones, and no two equal columns."""
    table, labels = correlated(301, 21, classes=3)
    labels[:1], labels[1:3], labels[3:12] = 3, 4, 5
    return table[:, :-2], labels


def binned(table):
    return [np.digitize(column, np.histogram_bin_edges(column, 20)[1:-1]) for column in table.T]


def fisher_from_anova(table, labels):
    classes = len(set(labels))
    return f_classif(table, labels)[0] * (classes - 1) / (len(labels) - classes)


def test_fisher_score_is_the_anova_ratio():
    table, labels = uneven_table()
    np.testing.assert_allclose(FisherSelector().fit(table, labels).scores_, fisher_from_anova(table, labels))


@pytest.mark.parametrize("outlier", [0, 300, 30_000])
@pytest.mark.parametrize("neighbors", [1, 10, 1000])
def test_relief_follows_its_definition(neighbors, outlier):
    table, labels = uneven_table()
    table[20] += outlier  # squeezes the other rows into a few of the search's coarse steps, or into one
    values, prior = scaled(table), np.bincount(labels) / len(labels)
    expected = np.zeros(table.shape[1])
    for row, distances in enumerate(cdist(values, values, "cityblock")):
        others = [other for other in np.argsort(distances) if other != row]
        for label in range(len(prior)):
            nearest = np.array(others)[labels[others] == label][:neighbors]
            weight = -1 if label == labels[row] else prior[label] / (1 - prior[labels[row]])
            if len(nearest):
                expected += weight * np.abs(values[nearest] - values[row]).mean(axis=0) / len(labels)
    scores = ReliefSelector(neighbors=neighbors).fit(table, labels).scores_
    np.testing.assert_allclose(scores, expected, atol=1e-7)


def test_relief_finds_columns_that_only_matter_together():
    table = np.random.default_rng(0).uniform(-1, 1, (400, 12))
    assert set(ReliefSelector(k=2).fit(table, table[:, 3] * table[:, 8] > 0).selected_) == {3, 8}


def test_neighbor_information_is_scikit_learns():
    table, labels = uneven_table()
    # In a class of two, scikit-learn strays from the definition by a count. The next test has such a class.
    labels[1:3] = 5
    expected = mutual_info_classif(table, labels, random_state=0)
    np.testing.assert_allclose(MutualInfoSelector().fit(table, labels).scores_, expected, atol=1e-9)


def test_neighbor_information_follows_its_definition_in_rare_classes():
    table, labels = uneven_table()
    scores = MutualInfoSelector().fit(table, labels).scores_
    table, labels = table[1:], labels[1:]
    sizes = np.bincount(labels)[labels]
    neighbors = np.minimum(3, sizes - 1)
    for column, score in zip(table.T, scores, strict=True):
        distances = np.abs(column[:, None] - column)
        in_class = np.sort(np.where(labels[:, None] == labels, distances, np.inf), axis=1)
        closer = (distances < np.take_along_axis(in_class, neighbors[:, None], axis=1)).sum(axis=1)
        terms = digamma(len(labels)) + digamma(neighbors) - digamma(sizes) - digamma(closer)
        assert score == pytest.approx(max(terms.mean(), 0))


def test_neighbor_information_of_tied_values_is_near_the_truth():
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 4000)
    table = np.column_stack([labels, labels ^ (random.random(4000) < 0.1), random.integers(0, 3, 4000)])
    expected = [mutual_info_score(column, labels) for column in table.T]
    np.testing.assert_allclose(MutualInfoSelector().fit(table, labels).scores_, expected, atol=0.02)


def test_binned_information_is_symmetric_uncertainty():
    table, labels = uneven_table()
    expected = [normalized_mutual_info_score(column, labels) for column in binned(table)]
    np.testing.assert_allclose(MutualInfoSelector(estimator="bins").fit(table, labels).scores_, expected)


def test_values_on_the_edges_of_bins_get_a_bin_each():
    levels = np.arange(21).repeat(3)
    scores = (
        MutualInfoSelector(estimator="bins").fit(0.1 * levels[:, None] + 3, np.minimum(levels, 19)).scores_
    )
    assert scores == pytest.approx([1])


@pytest.mark.parametrize(("criterion", "combine"), [("difference", np.subtract), ("quotient", np.divide)])
def test_mrmr_follows_its_definition(criterion, combine):
    table, labels = uneven_table()
    columns = binned(table)
    relevance = np.array([mutual_info_score(column, labels) for column in columns])
    chosen, shared = [relevance.argmax()], []
    for _ in range(5):
        shared.append([mutual_info_score(column, columns[chosen[-1]]) for column in columns])
        merit = combine(relevance, np.mean(shared, axis=0))
        merit[chosen] = -np.inf
        chosen.append(merit.argmax())
    selector = MRMRSelector(6, criterion).fit(table, labels)
    assert selector.selected_.tolist() == chosen
    assert selector.merits_[-1] == pytest.approx(merit.max())
    np.testing.assert_allclose(selector.scores_, relevance)


def test_mrmr_takes_copies_and_constants_last():
    table, labels = uneven_table()
    padded = np.hstack([table, -table, np.ones((len(table), 1))])
    selected = MRMRSelector(k=19).fit(padded, labels).selected_
    assert selected.tolist() == MRMRSelector(k=19).fit(table, labels).selected_.tolist()


def summed_paths(graph):
    step = 0.9 / np.abs(np.linalg.eigvals(graph)).max() * graph
    return sum(np.linalg.matrix_power(step, length) for length in range(1, 300)).sum(axis=1)


def test_unsupervised_inffs_sums_all_paths():
    table = uneven_table()[0].round(1)
    spread = scaled(table).std(axis=0) / scaled(table).std(axis=0).max()
    graph = 0.3 * np.maximum.outer(spread, spread) + 0.7 * (1 - np.abs(spearmanr(table).statistic))
    scores = InfFSSelector(supervised=False, alpha=0.3).fit(table).scores_
    np.testing.assert_allclose(scores, summed_paths(graph))


def test_supervised_inffs_sums_all_paths():
    table, labels = uneven_table()
    information = np.array([mutual_info_score(column, labels) for column in binned(table)])
    terms = fisher_from_anova(table, labels), information, scaled(table).std(axis=0)
    strength = np.mean([term / term.max() for term in terms], axis=0)
    scores = InfFSSelector().fit(table, labels).scores_
    np.testing.assert_allclose(scores, summed_paths(np.outer(strength, strength)))


def test_unsupervised_inffs_refuses_too_many_columns():
    with pytest.raises(InputError, match="at most 10,000, not 10,001"):
        InfFSSelector(supervised=False).fit(np.eye(2, 10_001))
