"""Checks of the tables and settings that the samplers and the filter are given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from gridsieve.errors import InputError, as_input_error, listed

Floats = NDArray[np.float64]
Reals = NDArray[np.floating]
Indices = NDArray[np.intp]
Seed = int | np.random.RandomState | None

MOST_COLUMNS = 5_000


def checked_table(estimator: BaseEstimator, X: ArrayLike, *, fitting: bool) -> Floats:
    """`X` as finite numbers. When `fitting`, the estimator records its columns; later they must match."""
    with as_input_error():
        table: Floats = validate_data(
            estimator,
            X,
            reset=fitting,
            dtype=np.float64,
            order="C",
            ensure_all_finite=False,
            ensure_min_samples=3 if fitting else 1,
        )
    check_width(table)
    incomplete = ~np.isfinite(table).all(axis=0)
    if incomplete.any():
        names = column_names(estimator)[incomplete]
        raise InputError(
            f"These columns have missing or infinite values (NaN or inf): {listed(names)}. "
            "Fill them in, or leave out those rows or columns."
        )
    return table


def check_width(table: Floats) -> None:
    """Refuse a table with too many columns: the work grows with their cube."""
    if table.shape[1] > MOST_COLUMNS:
        raise InputError(
            f"Knockoffs take at most {MOST_COLUMNS:,} columns, not {table.shape[1]:,}. Leave some out first."
        )


def column_names(estimator: BaseEstimator) -> NDArray[Any]:
    """The names of the columns that `estimator` was fitted on, or their positions."""
    return getattr(estimator, "feature_names_in_", np.arange(estimator.n_features_in_))


def draw_seed(random_state: Seed) -> int:
    """A seed drawn from `random_state`, so that our noise is not the stream that made the user's data."""
    with as_input_error():
        return int(check_random_state(random_state).randint(2**31 - 1))
