"""Choose the selector and the classifier, on operating points that neither has seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gridsieve.diagnosis.placement import place
from gridsieve.diagnosis.recogniser import Recogniser
from gridsieve.diagnosis.responses import Responses
from gridsieve.diagnosis.trials import Trial
from gridsieve.jobs import run_tasks


class Choice(NamedTuple):
    selector: str
    classifier: str
    trial: Trial
    recogniser: Recogniser
    scores: list[dict[str, Any]]
    """The macro F of each selector with each classifier."""


def choose(
    everywhere: Trial,
    count: int,
    selectors: Sequence[str],
    classifiers: Sequence[str],
    validation: Responses,
    workers: int | None,
) -> Choice:
    """The best pair for `count` PMUs, fitted and calibrated. Of equal ones, the first."""

    def best_with(selector: str) -> Choice:
        trial = replace(everywhere, buses=place(everywhere, selector, count))
        search = trial.search(validation)
        fitted = {name: trial.recogniser(name) for name in classifiers}
        macro_f = {name: trial.answers(each, search).f_measure() for name, each in fitted.items()}
        best = max(macro_f, key=macro_f.__getitem__)
        scores = [{"selector": selector, "classifier": name, "macro_f": f} for name, f in macro_f.items()]
        return Choice(selector, best, trial, trial.calibrated(fitted[best], search), scores)

    choices = run_tasks(best_with, selectors, workers, "Placing PMUs and comparing classifiers")
    winner = max(choices, key=lambda choice: max(row["macro_f"] for row in choice.scores))
    return winner._replace(scores=[row for choice in choices for row in choice.scores])
