"""The matrix S that sets how far Gaussian knockoffs are from their features: cov(X, knockoffs) = Σ - S.

Any S that is block diagonal over the groups, with S and 2Σ - S positive semidefinite, is valid.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.linalg import eigvalsh, inv

from gridsieve.knockoffs.checks import Floats, Indices

# At 1 this is plain maximum entropy. A quarter leaves S larger, which gains the lasso 1 to 4 points of power.
SLACK_WEIGHT = 0.25
# The first sweeps use higher weights, or the first groups take nearly all the room and leave 2Σ - S singular.
_EASING_SWEEPS = 3
_MOST_SWEEPS = 20
# S is valid after every step, so stopping early costs only a trace of power.
_ENTROPY_GAIN_PER_COLUMN = 1e-4
_POSTPONED_COLUMNS = 64


def equicorrelated(correlation: Floats, groups: Indices) -> Floats:
    """The largest valid multiple, up to 1, of Σ's own diagonal blocks."""
    blocks = _diagonal_blocks(correlation, groups)
    return min(1.0, 2 * _largest_multiple(blocks, correlation)) * blocks


def maximum_entropy(correlation: Floats, groups: Indices) -> Floats:
    """The S that maximises log det S + w log det(2Σ - S), by exact ascent on one group's block at a time.

    With the other blocks held, a block and its Schur complement in 2Σ - S have a fixed sum. The
    objective is largest when they share it as 1 to w. A sweep costs about as much as an inverse.
    """
    order = np.argsort(groups, kind="stable")
    correlation, groups = correlation[np.ix_(order, order)], groups[order]
    # Each group's covariance given the others has the answer's scale.
    conditional = _inverse(_diagonal_blocks(_inverse(correlation), groups))
    separation = _largest_multiple(conditional, correlation) * conditional
    bounds = [0, *np.flatnonzero(np.diff(groups)) + 1, len(groups)]
    entropy = -np.inf
    for sweep in range(_MOST_SWEEPS):
        slack = 2 * correlation - separation
        previous = entropy
        entropy = np.linalg.slogdet(separation)[1] + SLACK_WEIGHT * np.linalg.slogdet(slack)[1]
        if sweep > _EASING_SWEEPS and entropy - previous < _ENTROPY_GAIN_PER_COLUMN * len(groups):
            break
        # Inverting afresh in each sweep keeps the updates' rounding from adding up.
        _sweep(separation, inv(slack), bounds, SLACK_WEIGHT * 2 ** max(_EASING_SWEEPS - sweep, 0))
    back = np.argsort(order)
    return (separation + separation.T)[np.ix_(back, back)] / 2


def _sweep(separation: Floats, inverse: Floats, bounds: list[int], weight: float) -> None:
    """Improve each block in turn. `inverse` is that of 2Σ - S, and is used up.

    A step adds leftᵀ right to it. Only later blocks need that, and they get many steps in one product.
    """
    left, right = np.empty((2, *inverse.shape))
    applied = 0
    for start, stop in pairwise(bounds):
        if start - applied >= _POSTPONED_COLUMNS:
            inverse[start:, start:] += left[applied:start, start:].T @ right[applied:start, start:]
            applied = start
        block, postponed = slice(start, stop), slice(applied, start)
        right[block, start:] = rows = (
            inverse[block, start:] + left[postponed, block].T @ right[postponed, start:]
        )
        complement = _inverse(rows[:, : stop - start])
        separation[block, block] = share = (separation[block, block] + complement) / (1 + weight)
        left[block, start:] = (complement @ _inverse(weight * share) @ complement - complement) @ rows


def _diagonal_blocks(matrix: Floats, groups: Indices) -> Floats:
    return np.where(groups[:, None] == groups, matrix, 0.0)


def _largest_multiple(blocks: Floats, correlation: Floats) -> float:
    """The largest c for which Σ - c `blocks` is positive semidefinite."""
    return float(eigvalsh(correlation, blocks, subset_by_index=(0, 0))[0])


def _inverse(block: Floats) -> Floats:
    return 1 / block if len(block) == 1 else np.asarray(np.linalg.inv((block + block.T) / 2), np.float64)


METHODS: dict[str, Callable[[Floats, Indices], Floats]] = {
    "entropy": maximum_entropy,
    "equicorrelated": equicorrelated,
}
