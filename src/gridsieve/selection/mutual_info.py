"""Selection by mutual information with the class."""

from sklearn.utils import check_random_state

from gridsieve.errors import check_choice, check_whole
from gridsieve.selection.base import Floats, Indices, Selector, best_columns, unit_scaled
from gridsieve.selection.binned_information import BinnedTable
from gridsieve.selection.neighbor_information import neighbor_information


class MutualInfoSelector(Selector):
    """Keep the `k` columns that each say most about the class.

    `estimator="neighbors"` scores mutual information in nats from three neighbours (Ross, "Mutual
    information between discrete and continuous data sets", 2014), as scikit-learn's `mutual_info_classif`
    does. `random_state` only breaks ties between values. Time is O(dn log n) for n rows and d columns.

    `estimator="bins"` scores symmetric uncertainty, 2 I(a; y) / (H(a) + H(y)), on 20 bins of equal width
    (MutInfFS), in O(nd) time.
    """

    def __init__(
        self,
        k: int = 10,
        estimator: str = "neighbors",
        *,
        random_state: int | None = 0,
        workers: int | None = None,
    ) -> None:
        self.k = k
        self.estimator = estimator
        self.random_state = random_state
        self.workers = workers

    def _select(self, table: Floats, labels: Indices) -> tuple[Indices, Floats]:
        check_whole("k", self.k)
        check_choice("estimator", self.estimator, ("neighbors", "bins"))
        values = unit_scaled(table)
        if self.estimator == "bins":
            scores = BinnedTable(values, self.workers).symmetric_uncertainty(labels)
        else:
            scores = neighbor_information(values, labels, check_random_state(self.random_state), self.workers)
        return best_columns(scores, self.k, values.any(axis=0)), scores
