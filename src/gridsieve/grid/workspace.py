"""The `[row, lane]` memory in which a kernel works on one block of scenarios.

Python hands a kernel a `[row, scenario]` table. For each block, the kernel copies the table's columns into
the first rows of the workspace, works there, in cache, and copies those rows back.
"""

import numpy as np

from gridsieve.grid.case import Complexes, Floats, Indices
from gridsieve.grid.lanes import LANES, reals
from gridsieve.jobs.compiled import inner, kernel

_CACHE_LINE = 64


class RowCounter:
    """Hands out consecutive rows."""

    def __init__(self) -> None:
        self.used = 0

    def take(self, rows: int = 1) -> int:
        self.used += rows
        return self.used - rows


def new_workspace(rows: int) -> Floats:
    """Aligned, so that no vector straddles two cache lines."""
    memory = np.empty(rows * LANES + _CACHE_LINE)
    skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[skip : skip + rows * LANES].reshape(rows, LANES)


def write_complex(table: Floats, first_row: int, values: Complexes) -> None:
    end = first_row + 2 * len(values)
    table[first_row:end:2] = values.real
    table[first_row + 1 : end : 2] = values.imag


def read_complex(table: Floats, first_row: int, count: int) -> Complexes:
    end = first_row + 2 * count
    values = np.empty((count, table.shape[1]), complex)
    values.real, values.imag = table[first_row:end:2], table[first_row + 1 : end : 2]
    return values


@kernel
def add_complex(table: Floats, first_row: int, places: Indices, values: Complexes, sign: float) -> None:
    """Add each row of `values` to the complex row at its place."""
    for row, place in enumerate(places):
        for scenario in range(table.shape[1]):
            table[first_row + 2 * place, scenario] += sign * values[row, scenario].real
            table[first_row + 2 * place + 1, scenario] += sign * values[row, scenario].imag


@inner
def copy_in(table: Floats, first: int, work: Floats) -> None:
    """Load the block that starts at scenario `first`. A short block repeats its last scenario."""
    rows, scenarios = table.shape
    whole, lanes = first + LANES <= scenarios, reals(work, 0)
    for row in range(rows):
        if whole:
            lanes[row] = reals(table[row, first:], 0)[0]
        else:
            for lane in range(LANES):
                work[row, lane] = table[row, min(first + lane, scenarios - 1)]
    for row in range(rows, len(work)):
        lanes[row] = 0.0


@inner
def copy_out(work: Floats, first: int, table: Floats) -> None:
    rows, scenarios = table.shape
    for row in range(rows):
        if first + LANES <= scenarios:
            reals(table[row, first:], 0)[0] = reals(work, 0)[row]
        else:
            for lane in range(scenarios - first):
                table[row, first + lane] = work[row, lane]
