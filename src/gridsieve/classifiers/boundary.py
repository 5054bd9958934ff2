"""A fitted Gaussian SVM as plain arrays. It needs NumPy alone, so that applying a model starts fast."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridsieve.errors import InputError

# Enough rows for BLAS to reach its speed, few enough kernel values to stay in the cache.
_BLOCK_ROWS = 256
_BLOCK_VECTORS = 1024


@dataclass(frozen=True, eq=False)
class GaussianBoundary:
    """The function  intercept + sum_i weights[i] exp(-|x - support_vectors[i]|² / (2 sigma²))."""

    support_vectors: NDArray[np.float64]
    weights: NDArray[np.floating]
    """The kernel is worked out in their precision."""
    intercept: float
    sigma: float

    def decision(self, X: ArrayLike) -> NDArray[np.float64]:
        """The function at each row of `X`: above zero on the positive side, NaN for a row not finite."""
        rows = np.asarray(X)
        features = self.support_vectors.shape[1]
        if rows.ndim != 2 or rows.shape[1] != features:
            raise InputError(f"The boundary takes rows of {features} features, not shape {rows.shape}.")
        values = np.full(len(rows), self.intercept, dtype=np.float64)
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            values[block] += self._kernel_sum(np.ascontiguousarray(rows[block], dtype=np.float64))
        return values

    def _kernel_sum(self, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        centre, vectors = self._prepared
        total = np.where(np.isfinite(rows).all(axis=1), 0.0, np.nan)
        with np.errstate(invalid="ignore", over="ignore", under="ignore"):
            left = left_factor((rows - centre) / self.sigma).astype(vectors.dtype, copy=False)
            for start in range(0, len(vectors), _BLOCK_VECTORS):
                block = slice(start, start + _BLOCK_VECTORS)
                exponents = left @ vectors[block].T
                # Large weights cancel, so their sum is always in double precision.
                total += np.exp(exponents, out=exponents) @ self.weights[block].astype(np.float64)
        return total

    @cached_property
    def _prepared(self) -> tuple[NDArray[np.float64], NDArray[np.floating]]:
        # Expanding the square loses digits far from the origin, so move the origin into the data.
        centre = self.support_vectors.sum(axis=0) / max(len(self.support_vectors), 1)
        return centre, right_factor((self.support_vectors - centre) / self.sigma).astype(
            np.result_type(self.weights, np.float32)
        )


def left_factor(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """`left_factor(A) @ right_factor(B).T` is -|a - b|² / 2 for all pairs of rows, in one product."""
    return np.column_stack([rows, -0.5 * np.einsum("ij,ij->i", rows, rows), np.ones(len(rows))])


def right_factor(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """See `left_factor`."""
    factor = left_factor(rows)
    factor[:, [-2, -1]] = factor[:, [-1, -2]]
    return factor
