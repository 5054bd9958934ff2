import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest

from gridsieve.errors import InputError
from gridsieve.selection import FisherSelector, FuzzyRoughSelector, PartitionedSelector
from tests.selection.brute_force import BruteForce
from tests.selection.tables import coarse_tables, correlated, quick

TABLE, LABELS = correlated(150, 60)
PARTS = [list(range(20)), [], list(range(20, 45)), list(range(45, 60))]


def test_the_plain_union_joins_each_parts_own_reduct():
    selector = PartitionedSelector(PARTS, coordinate=False).fit(TABLE, LABELS)
    for part, chosen in zip(PARTS, selector.part_selections_, strict=True):
        BruteForce(TABLE[:, part], LABELS).assert_reduct([part.index(column) for column in chosen])
    assert sorted(selector.selected_) == sorted(np.concatenate(selector.part_selections_))
    assert selector.selected_[:3].tolist() == [
        chosen[0] for chosen in selector.part_selections_ if len(chosen)
    ]
    assert (selector.part_seconds_ > 0).tolist() == [True, False, True, True]


def test_coordination_prunes_the_union_to_a_reduct():
    selector = PartitionedSelector(PARTS).fit(TABLE, LABELS)
    BruteForce(TABLE, LABELS).assert_reduct(selector.selected_)
    assert len(selector.selected_) < sum(map(len, selector.part_selections_))


def test_coordination_repairs_what_the_parts_missed():
    selector = PartitionedSelector(PARTS, FisherSelector(k=1)).fit(TABLE, LABELS)
    assert [len(chosen) for chosen in selector.part_selections_] == [1, 0, 1, 1]
    BruteForce(TABLE, LABELS).assert_reduct(selector.selected_)


def test_coordination_prefers_the_parts_choice_among_equal_columns():
    selector = PartitionedSelector([range(60, 120)]).fit(np.hstack([TABLE, TABLE]), LABELS)
    assert selector.selected_.min() >= 60


@quick
@given(coarse_tables(), st.lists(st.sets(st.integers(0, 6)), max_size=3))
def test_any_parts_give_a_reduct_of_the_whole_table(data, groups):
    table, labels = data
    parts = [[column for column in group if column < table.shape[1]] for group in groups]
    selector = PartitionedSelector(parts, workers=1).fit(0.1 * table, labels)
    BruteForce(table, labels).assert_reduct(selector.selected_)


def test_one_part_is_central_selection():
    central = FuzzyRoughSelector().fit(TABLE, LABELS)
    assert np.array_equal(PartitionedSelector().fit(TABLE, LABELS).selected_, central.selected_)


def test_names_and_threads_change_nothing():
    frame = pd.DataFrame(TABLE).add_prefix("P_")
    named = PartitionedSelector([[f"P_{column}" for column in part] for part in PARTS], workers=3)
    numbered = PartitionedSelector(PARTS, workers=1).fit(TABLE, LABELS)
    assert np.array_equal(named.fit(frame, LABELS).selected_, numbered.selected_)


def test_takes_a_selector_from_scikit_learn():
    theirs = PartitionedSelector(PARTS, SelectKBest(k=2), coordinate=False).fit(TABLE, LABELS)
    ours = PartitionedSelector(PARTS, FisherSelector(k=2), coordinate=False).fit(TABLE, LABELS)
    assert np.array_equal(theirs.get_support(), ours.get_support())


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([["P_99"]], "lacks: P_99"),
        ([[0, 60], [-1]], "lacks: 60, -1"),
        (["P_1"], "list of lists"),
        ([np.arange(60) < 30], "names or indices"),
    ],
)
def test_refuses_parts_that_do_not_fit(parts, message):
    with pytest.raises(InputError, match=message):
        PartitionedSelector(parts).fit(TABLE, LABELS)
