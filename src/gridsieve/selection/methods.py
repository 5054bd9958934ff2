"""The selectors by the names that the command line uses."""

from collections.abc import Callable
from functools import partial

from gridsieve.errors import check_choice, check_whole
from gridsieve.selection.base import Selector
from gridsieve.selection.fisher import FisherSelector
from gridsieve.selection.fuzzy_rough import FuzzyRoughSelector
from gridsieve.selection.inffs import InfFSSelector
from gridsieve.selection.mrmr import MRMRSelector
from gridsieve.selection.mutual_info import MutualInfoSelector
from gridsieve.selection.relief import ReliefSelector

_SELECTORS: dict[str, Callable[[], Selector]] = {
    "fuzzy-rough": FuzzyRoughSelector,
    "relief": ReliefSelector,
    "fisher": FisherSelector,
    "mutual-info": MutualInfoSelector,
    "mrmr": MRMRSelector,
    "inffs": InfFSSelector,
    "mutinffs": partial(MutualInfoSelector, estimator="bins"),
}
METHODS = tuple(_SELECTORS)


def make_selector(
    method: str, k: int | None = None, *, seed: int = 0, workers: int | None = None
) -> Selector:
    """An unfitted selector for one of `METHODS`. Without `k` it keeps the whole reduct, or ten columns."""
    check_choice("selection method", method, METHODS)
    selector = _SELECTORS[method]()
    settings = {"random_state": seed, "workers": workers}
    if k is not None:
        check_whole("k", k)
        settings["k"] = k
    return selector.set_params(**{name: settings[name] for name in settings.keys() & selector.get_params()})
