"""The selectors against their peers, on one core. Each comparison first checks that the answers agree."""

from functools import partial

import numba
import numpy as np
from fast_select import ReliefF, mRMR
from numpy.typing import NDArray
from sklearn.feature_selection import SelectKBest, f_classif, mutual_info_classif
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import KBinsDiscretizer, minmax_scale
from threadpoolctl import threadpool_limits

from benchmarks.estimator_rows import cost, quickest
from benchmarks.measuring import Row
from gridsieve.selection import (
    FeatureCountSearch,
    FisherSelector,
    FuzzyRoughSelector,
    InfFSSelector,
    MRMRSelector,
    MutualInfoSelector,
    PartitionedSelector,
    ReliefSelector,
)
from gridsieve.selection.base import Floats, Indices

SMALL = (1_000, 238, 2)
LARGE = (35_000, 354, 70)
# On the large table the slow peers get this much of it.
RELIEF_ROWS = 7_000
INFORMATION_COLUMNS = 12


def measurements(rows: int, columns: int, classes: int) -> tuple[Floats, Indices]:
    """A table like a grid's: 30 injections, near-linear flows, some negated, and smooth class boundaries."""
    random = np.random.default_rng(0)
    injections = random.uniform(-1, 1, (rows, 30))
    flows = injections @ random.normal(size=(30, columns - 50))
    flows += 0.01 * flows**2
    table = np.hstack([injections, flows, -injections[:, :10], -flows[:, :10]])
    stress = injections @ random.normal(size=30) + injections[:, 0] * injections[:, 1]
    labels = np.searchsorted(np.quantile(stress, np.arange(1, classes) / classes), stress)
    return table[:, random.permutation(columns)], labels


def plain_reduct(table: Floats, labels: Indices) -> list[int]:
    """Core, greedy search and pruning in vectorised NumPy, with one row of flags for each pair."""
    values = minmax_scale(table)
    one, other = np.nonzero(labels[:, None] < labels)
    gaps = values[one]
    gaps -= values[other]
    np.abs(gaps, out=gaps)
    distance = gaps.max(axis=1)
    positive = np.ones(len(values))
    np.minimum.at(positive, one, distance)
    np.minimum.at(positive, other, distance)
    discerns = gaps >= (np.maximum(positive[one], positive[other]) - 1e-12)[:, None]

    core = discerns[np.count_nonzero(discerns, axis=1) == 1].any(axis=0)
    remaining = beyond_core = discerns[~discerns[:, core].any(axis=1)]
    added: list[int] = []
    while len(remaining):
        added.append(int(remaining.sum(axis=0).argmax()))
        remaining = remaining[~remaining[:, added[-1]]]
    for column in added[::-1]:
        others = [kept for kept in added if kept != column]
        if beyond_core[:, others].any(axis=1).all():
            added = others
    return sorted(np.flatnonzero(core).tolist() + added)


def _job(method: str, table: Floats, labels: Indices) -> str:
    return f"{method}, {table.shape[0]:,} x {table.shape[1]}, {labels.max() + 1} classes"


def _fuzzy_rough(table: Floats, labels: Indices) -> Row:
    ours = cost(partial(FuzzyRoughSelector(workers=1).fit, table, labels))
    # The plain version holds all pairs at once, so it can only take a sample of a large table.
    rows = min(len(table), SMALL[0])
    plain, peer_s = quickest(partial(plain_reduct, table[:rows], labels[:rows]))
    note = f"same reduct of {len(plain)} columns"
    if rows < len(table):
        peer_s *= (len(table) / rows) ** 2
        note = f"peer estimated from {rows:,} rows (same reduct there): all pairs do not fit in memory"
    reduct = FuzzyRoughSelector(workers=1).fit(table[:rows], labels[:rows]).selected_
    np.testing.assert_array_equal(np.sort(reduct), plain)
    return ours.row(_job("Fuzzy-rough", table, labels), "plain NumPy", peer_s, note)


def _relief(table: Floats, labels: Indices) -> Row:
    peer = ReliefF(n_features_to_select=10, n_neighbors=10, backend="cpu", n_jobs=1)
    ours = cost(partial(ReliefSelector(workers=1).fit, table, labels))
    rows = min(len(table), RELIEF_ROWS)
    _, peer_s = quickest(partial(peer.fit, table[:rows], labels[:rows]))
    scores = ReliefSelector(workers=1).fit(table[:rows], labels[:rows]).scores_
    # The peer adds up its scores in 32 bits.
    np.testing.assert_allclose(scores, peer.feature_importances_, atol=1e-4)
    note = "same scores"
    if rows < len(table):
        # Finding neighbours grows with n² and scoring them with n. Two sizes tell the two apart.
        _, half_s = quickest(partial(peer.fit, table[: rows // 2], labels[: rows // 2]))
        quadratic_s, growth = min(2 * peer_s - 4 * half_s, peer_s), len(table) / rows
        peer_s = quadratic_s * growth**2 + (peer_s - quadratic_s) * growth
        note = f"peer estimated from {rows // 2:,} and {rows:,} rows (same scores there)"
    return ours.row(_job("ReliefF", table, labels), "fast-select", peer_s, note)


def _fisher(table: Floats, labels: Indices) -> Row:
    ours = cost(partial(FisherSelector().fit, table, labels))
    peer, peer_s = quickest(partial(SelectKBest(f_classif).fit, table, labels))
    classes = labels.max() + 1
    np.testing.assert_allclose(
        ours.result.scores_, peer.scores_ * (classes - 1) / (len(table) - classes), 1e-5
    )
    return ours.row(_job("Fisher", table, labels), "scikit-learn", peer_s, "same scores, but for a factor")


def _bins(table: Floats) -> NDArray[np.int32]:
    return KBinsDiscretizer(20, encode="ordinal", strategy="uniform").fit_transform(table).astype(np.int32)


def _mrmr(table: Floats, labels: Indices) -> Row:
    ours = cost(partial(MRMRSelector(10, workers=1).fit, table, labels))
    peer, peer_s = quickest(partial(mRMR(10, backend="cpu").fit, _bins(table), labels))
    # A column and its negation tie, and either may be taken.
    correlations = np.diag(np.corrcoef(table[:, ours.result.selected_].T, table[:, peer.top_features_].T), 10)
    np.testing.assert_allclose(np.abs(correlations), 1)
    note = "same 10 columns in the same order; the peer is handed its bins"
    return ours.row(_job("mRMR", table, labels), "fast-select", peer_s, note)


def _mutual_information(table: Floats, labels: Indices) -> Row:
    ours = cost(partial(MutualInfoSelector(workers=1).fit, table, labels))
    columns = table.shape[1] if len(table) <= SMALL[0] else INFORMATION_COLUMNS
    expected, peer_s = quickest(partial(mutual_info_classif, table[:, :columns], labels, random_state=0))
    # Each breaks ties with its own noise, which can move a count by one.
    np.testing.assert_allclose(ours.result.scores_[:columns], expected, atol=1e-4)
    note = "same scores"
    if columns < table.shape[1]:
        peer_s *= table.shape[1] / columns
        note = f"peer estimated from {columns} columns (same scores there)"
    return ours.row(_job("Mutual information", table, labels), "scikit-learn", peer_s, note)


def _symmetric_uncertainty(table: Floats, labels: Indices) -> Row:
    ours, bins = (
        cost(partial(MutualInfoSelector(estimator="bins", workers=1).fit, table, labels)),
        _bins(table),
    )
    expected, peer_s = quickest(lambda: [normalized_mutual_info_score(labels, column) for column in bins.T])
    np.testing.assert_allclose(ours.result.scores_, expected, atol=1e-4)
    note = "same scores; the peer is handed its bins"
    return ours.row(_job("MutInfFS", table, labels), "scikit-learn", peer_s, note)


def _without_peers(table: Floats, labels: Indices) -> list[Row]:
    parts = np.array_split(np.arange(table.shape[1]), 3)
    selectors = {
        "InfFS": InfFSSelector(workers=1),
        "Unsupervised InfFS": InfFSSelector(supervised=False),
        "Three parts with a coordinator": PartitionedSelector(parts, workers=1),
        "Count search, to 10 columns": FeatureCountSearch(most=10, workers=1),
    }
    return [
        cost(partial(selector.fit, table, labels)).row(_job(name, table, labels))
        for name, selector in selectors.items()
    ]


def run() -> list[Row]:
    """Time each selector and its peer on the small table and the large one."""
    comparisons = (_fuzzy_rough, _relief, _fisher, _mrmr, _mutual_information, _symmetric_uncertainty)
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        with threadpool_limits(1):
            for compare in comparisons:
                compare(*measurements(200, 70, 2))  # compiles both sides
            tables = [measurements(*size) for size in (SMALL, LARGE)]
            rows = [compare(*table) for compare in comparisons for table in tables]
            return rows + [row for table in tables for row in _without_peers(*table)]
    finally:
        numba.set_num_threads(threads)
