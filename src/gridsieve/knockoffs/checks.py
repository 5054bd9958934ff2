"""Checks of the tables and settings that the samplers and the filter are given."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from gridsieve.errors import InputError, as_input_error
from gridsieve.storage.arrays import checked_table

Floats = NDArray[np.float64]
Reals = NDArray[np.floating]
Indices = NDArray[np.intp]
Seed = int | np.random.RandomState | None

MOST_COLUMNS = 5_000


def checked_features(estimator: BaseEstimator, X: ArrayLike, *, fitting: bool) -> Floats:
    """`X` as finite numbers, row by row, and not too wide."""
    table = checked_table(estimator, X, fitting=fitting, least_rows=3 if fitting else 1)
    check_width(table)
    return np.ascontiguousarray(table)


def check_width(table: Floats) -> None:
    """Refuse a table with too many columns: the work grows with their cube."""
    if table.shape[1] > MOST_COLUMNS:
        raise InputError(
            f"Knockoffs take at most {MOST_COLUMNS:,} columns, not {table.shape[1]:,}. Leave some out first."
        )


def draw_seed(random_state: Seed) -> int:
    """A seed drawn from `random_state`, so that our noise is not the stream that made the user's data."""
    with as_input_error():
        return int(check_random_state(random_state).randint(2**31 - 1))
