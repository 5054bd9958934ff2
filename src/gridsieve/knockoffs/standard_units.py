"""Columns in standard units: a mean of 0 and a standard deviation of 1. Constant columns become 0."""

import numpy as np

from gridsieve.jobs.compiled import kernel
from gridsieve.knockoffs.checks import Floats, Indices, Reals

# A column whose range is this small beside its values differs by rounding alone.
_ROUNDING = 16 * np.finfo(np.float64).eps


def standardise(table: Floats) -> tuple[Floats, Floats, Floats]:
    """The table in standard units, its means and its standard deviations."""
    standard = np.empty(table.shape)
    return standard, *standardise_into(standard, np.arange(table.shape[1]), table)


def standardise_into(out: Reals, places: Indices, table: Floats) -> tuple[Floats, Floats]:
    """Write each column to its place among the columns of `out`. Returns the means and deviations."""
    table = np.require(table, np.float64, "C").view()
    table.flags.writeable = False  # or Numba would compile once more for a table from pandas
    mean, scale = _moments(table)
    _fill(out, places.astype(np.uintp), table, mean, 1 / np.where(scale > 0, scale, np.inf))
    return mean, scale


@kernel
def _moments(table: Floats) -> tuple[Floats, Floats]:
    rows, columns = table.shape
    mean, scale, widest = np.zeros(columns), np.zeros(columns), np.zeros(columns)
    for row in range(rows):
        for column in range(columns):
            step = table[row, column] - table[0, column]
            mean[column] += step
            widest[column] = max(widest[column], abs(step))
    for column in range(columns):
        mean[column] = table[0, column] + mean[column] / rows
    for row in range(rows):
        for column in range(columns):
            scale[column] += (table[row, column] - mean[column]) ** 2
    for column in range(columns):
        scale[column] = np.sqrt(scale[column] / rows) if widest[column] > _ROUNDING * abs(mean[column]) else 0
    return mean, scale


@kernel
def _fill(out: Reals, places: Indices, table: Floats, mean: Floats, factor: Floats) -> None:
    for row in range(len(table)):
        for column in range(len(places)):
            out[row, places[column]] = (table[row, column] - mean[column]) * factor[column]
