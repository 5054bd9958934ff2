"""Which columns are swapped with their knockoffs, and selected, together."""

import logging
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from gridsieve.errors import InputError, listed
from gridsieve.knockoffs.checks import Floats, Indices

Groups = Literal["auto"] | Sequence[Hashable] | NDArray[Any] | Mapping[Any, Hashable] | None

_log = logging.getLogger(__name__)
# Columns that correlate this closely differ by about a millionth of their spread.
_COPY = 1 - 1e-12
_CLUSTER_CORRELATIONS = np.arange(0.7, 0.09, -0.025)
_WANTED_INDEPENDENCE = 0.2
# Below this `independence`, the groups stand in for one another.
LEAST_INDEPENDENCE = 0.05


def find_originals(correlation: Floats) -> Indices:
    """For each column, the first column of which it is a copy, up to sign, scale and offset; or itself."""
    _, family = connected_components(np.abs(correlation) >= _COPY, directed=False)
    return np.unique(family, return_index=True)[1][family]


def resolve_groups(
    groups: Groups, names: NDArray[Any], correlation: Floats, originals: Indices, rows: int
) -> Indices:
    """Each column's group, numbered from 0 in order of appearance. Copies always share a group."""
    if groups is None:
        return pd.factorize(originals)[0]
    if isinstance(groups, str) and groups == "auto":
        return _joined(_clusters(correlation, rows), originals)
    given = _numbered(groups, names)
    joined = _joined(given, originals)
    if joined.max() < given.max():
        _log.warning(
            "Some groups were merged, because these columns are copies of a column in another group: %s.",
            listed(names[given != given[originals]]),
        )
    return joined


def independence(correlation: Floats, groups: Indices, rows: int) -> float:
    """About 1 if the groups' first principal components are independent, and 0 if one follows from others.

    It is the smallest eigenvalue of their correlations, over what chance gives independent ones.
    """
    loadings = np.equal.outer(groups, np.arange(groups.max() + 1)).astype(np.float64)
    for group in np.flatnonzero(np.bincount(groups) > 1):
        members = np.flatnonzero(groups == group)
        variances, axes = np.linalg.eigh(correlation[np.ix_(members, members)])
        loadings[members, group] = axes[:, -1] / np.sqrt(max(variances[-1], 1))
    loadings = loadings[:, np.diag(correlation) @ np.abs(loadings) > 0]
    # Few rows make the last eigenvalues 0 by themselves, so only the first rows / 2 count.
    count = min(loadings.shape[1], rows // 2)
    if count == 0:
        return 1.0
    smallest = np.linalg.eigvalsh(loadings.T @ correlation @ loadings)[-count]
    return float(np.clip(smallest / (1 - np.sqrt(count / rows)) ** 2, 0, 1))


def _clusters(correlation: Floats, rows: int) -> Indices:
    """Average-linkage clusters, merged further if that stops them from standing in for one another."""
    if len(correlation) == 1:
        return np.zeros(1, np.intp)
    tree = linkage(squareform(np.maximum(1 - np.abs(correlation), 0), checks=False), "average")
    cuts = [fcluster(tree, 1 - least, "distance").astype(np.intp) - 1 for least in _CLUSTER_CORRELATIONS]
    return next(
        (cut for cut in cuts if independence(correlation, cut, rows) >= _WANTED_INDEPENDENCE), cuts[0]
    )


def _numbered(groups: Any, names: NDArray[Any]) -> Indices:
    if isinstance(groups, Mapping) or (
        isinstance(groups, pd.Series) and groups.index.inferred_type == "string"
    ):
        if absent := [name for name in names if name not in groups]:
            raise InputError(f"groups gives no group for these columns: {listed(absent)}.")
        groups = [groups[name] for name in names]
    if not pd.api.types.is_list_like(groups, allow_sets=False):
        raise InputError(f'groups must be "auto", None or a label for each column, not {groups!r}.')
    labels = list(groups)
    if len(labels) != len(names) or not all(isinstance(label, Hashable) for label in labels):
        raise InputError(
            f"groups must hold one label for each of the {len(names)} columns, such as [0, 0, 1, ...], "
            "or map each column's name to its label."
        )
    numbers = pd.factorize(pd.Series(labels, dtype=object))[0]
    if (numbers < 0).any():
        raise InputError(f"groups gives no group for these columns: {listed(names[numbers < 0])}.")
    return numbers


def _joined(groups: Indices, originals: Indices) -> Indices:
    """Merge the groups that a copy and its original fall in."""
    linked = np.zeros((groups.max() + 1,) * 2, bool)
    linked[groups, groups[originals]] = True
    return pd.factorize(connected_components(linked, directed=False)[1][groups])[0]
