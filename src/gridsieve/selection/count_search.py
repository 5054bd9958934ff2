"""The search for the number of features."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import f1_score
from sklearn.model_selection import check_cv
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gridsieve.errors import InputError, check_between, check_whole
from gridsieve.jobs import share_tasks
from gridsieve.selection.base import Floats, Indices, Selector
from gridsieve.selection.fisher import FisherSelector

_FEWEST = 2


class FeatureCountSearch(Selector):
    """Keep as many of a selector's best columns as help a classifier.

    Follows "Generative Adversarial Network-Based Scheme for Diagnosing Faults in Cyber-Physical Power
    Systems": start with two columns and add `step` more until the cross-validated macro F-measure stops
    improving. A count improves when it beats the last that did by more than `tolerance`. The search ends
    after `patience` counts in a row that do not, or at `most` columns.

    `selector` is one of this package's (Fisher score by default), whose own `k` is set to `most`. It is
    fitted inside each training fold. `classifier` defaults to five nearest neighbours on standardised
    columns. `cv` is a number of folds, a splitter, or a list of splits, which can keep groups apart.

    `f_measures_` maps each count tried to its score. The chosen count's is optimistic, being the one chosen.
    The cost is a selection for each fold and for the whole table, and a classifier for each fold and count.
    """

    f_measures_: dict[int, float]

    def __init__(
        self,
        selector: Selector | None = None,
        classifier: Any = None,
        *,
        cv: Any = 5,
        tolerance: float = 0.005,
        patience: int = 3,
        step: int = 1,
        most: int = 100,
        workers: int | None = None,
    ) -> None:
        self.selector = selector
        self.classifier = classifier
        self.cv = cv
        self.tolerance = tolerance
        self.patience = patience
        self.step = step
        self.most = most
        self.workers = workers

    def _select(self, table: Floats, labels: Indices) -> tuple[Indices, Floats]:
        for name in ("patience", "step", "most"):
            check_whole(name, getattr(self, name))
        check_between("tolerance", self.tolerance, 0, closed=True)
        try:
            splits = list(check_cv(self.cv, labels, classifier=True).split(table, labels))
        except ValueError as error:
            raise InputError(f"Cannot split the rows with cv={self.cv!r}: {error}") from error
        if any(len(np.unique(labels[train])) < 2 for train, _ in splits):
            raise InputError("A fold has rows of one class only to train on. Give more rows of the others.")
        whole = self._ranking(table, labels)
        folds = [
            (train, test, self._ranking(table[train], labels[train]).selected_) for train, test in splits
        ]

        def f_measure(count: int, fold: tuple[Indices, Indices, Indices]) -> float:
            train, test, ranked = fold
            columns = table[:, ranked[:count]]
            predicted = self._classifier().fit(columns[train], labels[train]).predict(columns[test])
            return f1_score(labels[test], predicted, average="macro")

        available = min(self.most, len(whole.selected_))
        self.f_measures_ = {}
        best, idle = 0, 0
        for count in [*range(_FEWEST, available, self.step), available] if available else []:
            score = float(np.mean(list(share_tasks(partial(f_measure, count), folds, self.workers))))
            self.f_measures_[count] = score
            improves = best == 0 or score > self.f_measures_[best] + self.tolerance
            best, idle = (count, 0) if improves else (best, idle + 1)
            if idle == self.patience:
                break
        return whole.selected_[:best], whole.scores_

    def _ranking(self, table: Floats, labels: Indices) -> Selector:
        selector = FisherSelector() if self.selector is None else clone(self.selector)
        if not isinstance(selector, Selector):
            raise InputError(
                f"selector must be one of gridsieve's, which order their columns, not {selector}."
            )
        if "k" in selector.get_params():
            selector.set_params(k=self.most)
        return selector.fit(table, labels)

    def _classifier(self) -> Any:
        if self.classifier is None:
            return make_pipeline(StandardScaler(), KNeighborsClassifier())
        return clone(self.classifier)
