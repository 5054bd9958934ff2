"""Evidence on whether knockoffs are exchangeable with their features (equation 2 of the fault paper)."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import norm
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.utils import check_array

from gridsieve.errors import InputError, as_input_error
from gridsieve.knockoffs.checks import Floats, Indices, Seed, check_width, draw_seed
from gridsieve.knockoffs.groups import Groups, find_originals, resolve_groups
from gridsieve.knockoffs.standard_units import standardise
from gridsieve.storage.arrays import column_names

LEAST_ROWS = 100
_MOST_CLASSIFIER_ROWS = 4_000
# Each limit is passed by about this share of valid knockoffs, or fewer.
_FALSE_ALARMS = 0.001
_USELESS_CORRELATION = 0.95


def exchangeability(
    X: ArrayLike, knockoffs: ArrayLike, groups: Groups = None, random_state: Seed = None
) -> pd.DataFrame:
    """A row for each check: its `value`, the `limit` that chance stays under, and whether it is `ok`.

    - `mean gap`, `covariance gap`, `cross-covariance gap`: the largest change in such a moment that a swap
      makes, in the features' standard units. The value is that of the gap which is surest not to be chance.
    - `swap AUC`: how well boosted trees tell rows from rows with all columns swapped. 0.5 is not at all.
    - `self-correlation`: the mean over columns. Near 1, knockoffs may be valid but select nothing.

    Give the sampler's `groups_` for knockoffs of groups, and if you can, rows that it was not fitted on.
    """
    with as_input_error():
        table, copies = check_array(X, dtype=np.float64), check_array(knockoffs, dtype=np.float64)
    check_width(table)
    if copies.shape != table.shape:
        raise InputError(f"The knockoffs have the shape {copies.shape}, and the features {table.shape}.")
    standard, mean, scale = standardise(table)
    varying = scale > 0
    if len(table) < LEAST_ROWS or not varying.any():
        raise InputError(f"These checks need at least {LEAST_ROWS} rows and a column that is not constant.")
    correlation = standard.T @ standard / len(table)
    numbers = resolve_groups(groups, column_names(X), correlation, find_originals(correlation), len(table))
    real, fake = standard[:, varying], (copies - mean)[:, varying] / scale[varying]

    checks = {
        **_moment_gaps(real, fake, numbers[varying]),
        "swap AUC": _swap_auc(real, fake, draw_seed(random_state)),
        "self-correlation": (float(np.mean(real * standardise(fake)[0])), _USELESS_CORRELATION),
    }
    frame = pd.DataFrame.from_dict(checks, orient="index", columns=["value", "limit"]).rename_axis("check")
    return frame.assign(ok=frame["value"] <= frame["limit"])


def _moment_gaps(real: Floats, fake: Floats, groups: Indices) -> dict[str, tuple[float, float]]:
    """Each gap is a mean over rows of terms that a swap negates, so their squares give its standard error."""
    rows = len(real)
    difference, total = real - fake, real + fake
    mixed, mixed_squares = difference.T @ total / rows, (difference**2).T @ total**2 / rows
    both = (difference * total).T @ (difference * total) / rows
    apart = groups[:, None] != groups
    return {
        "mean gap": _surest(difference.mean(axis=0), (difference**2).mean(axis=0), rows),
        # cov(X) - cov(knockoffs), written in differences and sums
        "covariance gap": _surest(
            (mixed + mixed.T) / 2, (mixed_squares + mixed_squares.T + 2 * both) / 4, rows
        ),
        # cov(X) - cov(knockoffs, X), which must vanish between groups
        "cross-covariance gap": _surest(
            (difference.T @ real / rows)[apart], ((difference**2).T @ real**2 / rows)[apart], rows
        ),
    }


def _surest(gaps: Floats, mean_squares: Floats, rows: int) -> tuple[float, float]:
    """The gap that is largest beside its standard error, and its Bonferroni limit."""
    if not gaps.size:
        return 0.0, 0.0
    limits = norm.isf(_FALSE_ALARMS / (2 * gaps.size)) * np.sqrt(np.maximum(mean_squares, 0) / rows) + 1e-9
    surest = (np.abs(gaps) / limits).argmax()
    return float(np.abs(gaps).flat[surest]), float(limits.flat[surest])


def _swap_auc(real: Floats, fake: Floats, seed: int) -> tuple[float, float]:
    """Train on half of the rows in both orders. Test on the rest in one order each, for independence."""
    rows = np.random.default_rng(seed).permutation(len(real))[:_MOST_CLASSIFIER_ROWS]
    straight, swapped = np.hstack([real[rows], fake[rows]]), np.hstack([fake[rows], real[rows]])
    half = len(rows) // 2
    trees = HistGradientBoostingClassifier(
        max_iter=40,
        learning_rate=0.2,
        max_leaf_nodes=15,
        max_bins=32,
        early_stopping=False,
        random_state=seed,
    ).fit(np.vstack([straight[:half], swapped[:half]]), np.repeat([False, True], half))
    truth = np.arange(len(rows) - half) % 2 == 1
    scores = trees.decision_function(np.where(truth[:, None], swapped[half:], straight[half:]))
    return float(roc_auc_score(truth, scores)), float(0.5 + norm.isf(_FALSE_ALARMS) / np.sqrt(3 * len(truth)))
