"""Each kind of estimator takes, and refuses, the same tables and labels."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from gridsieve.classifiers import Hyperplane
from gridsieve.errors import InputError
from gridsieve.knockoffs import KnockoffSelector
from gridsieve.selection import FisherSelector

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["P 1", "é", "a,b"])
STABLE = TABLE["é"] > 0
WORDS = np.where(STABLE, "stable", "unstable").tolist()


@pytest.mark.parametrize("estimator", [FisherSelector, KnockoffSelector, Hyperplane])
@pytest.mark.parametrize(
    ("table", "labels", "message"),
    [
        (TABLE.assign(note="ok", when=pd.Timestamp("2020")), STABLE, "not hold numbers: note, when"),
        (TABLE.assign(Q_4=np.nan), STABLE, "missing or infinite.*: Q_4"),
        (TABLE.rename(columns={"é": 7}), STABLE, "names mix text"),
        (csr_array(TABLE), STABLE, "sparse"),
        (TABLE, [np.nan, *WORDS[1:]], "missing .* 1 of the rows"),
    ],
)
def test_bad_input_is_named(estimator, table, labels, message):
    with pytest.raises(InputError, match=message):
        estimator().fit(table, labels)


@pytest.mark.parametrize("labels", [STABLE.astype(object), STABLE.astype(int).astype(object), WORDS])
def test_labels_of_any_type_pass_through_a_search(labels):
    steps = make_pipeline(FisherSelector(), Hyperplane()).set_output(transform="pandas")
    search = GridSearchCV(steps, {"fisherselector__k": [1]}, cv=2, error_score="raise")
    model = search.fit(TABLE, np.asarray(labels).tolist()).best_estimator_.fit(TABLE, labels)
    assert "é" in model[-1].inequality()
    assert np.mean(model.predict(TABLE) == labels) > 0.9
