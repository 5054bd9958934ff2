"""The one table reader and writer: CSV, Parquet or xlsx, by extension."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridsieve.errors import InputError, listed
from gridsieve.storage.delimited import delimited_shape, open_delimited, write_delimited
from gridsieve.storage.files import check_extension, check_writable, new_file
from gridsieve.storage.parquet import (
    parquet_batches,
    parquet_columns,
    parquet_shape,
    read_parquet,
    write_parquet,
)
from gridsieve.storage.workbooks import check_sheet, open_workbook, write_workbook

EXTENSIONS = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")
MOST_VALUES = 500_000_000
_HEAD_ROWS = 60


@dataclass(frozen=True, eq=False)
class OpenTable:
    head: pd.DataFrame
    """The first rows of every column. The names are text."""
    read: Callable[[Collection[str]], pd.DataFrame]
    """Gives every row of the named columns."""


def read_table(source: str | Path | pd.DataFrame) -> pd.DataFrame:
    """Read a table as people and spreadsheets save it. A DataFrame is returned as it is."""
    if isinstance(source, pd.DataFrame):
        return source
    path, (rows, columns) = Path(source), rough_shape(source)
    if rows * columns > MOST_VALUES:
        raise InputError(
            f"{path} has about {rows:,} rows of {columns:,} columns, and at most {MOST_VALUES:,} values are "
            "loaded at once. Give a part of it."
        )
    match path.suffix.lower():
        case ".parquet":
            return _with_named_index(read_parquet(path))
        case ".xlsx":
            return open_workbook(path).read()
        case _:
            return open_delimited(path).read()


def rough_shape(source: str | Path | pd.DataFrame) -> tuple[int, int]:
    """The rows and columns, without reading them. Zeros for a workbook, which its bytes limit."""
    if isinstance(source, pd.DataFrame):
        return source.shape
    extension = check_extension(path := Path(source), EXTENSIONS, "table")
    if extension == ".xlsx":
        return 0, 0
    return parquet_shape(path) if extension == ".parquet" else delimited_shape(path)


def open_table(source: str | Path | pd.DataFrame) -> OpenTable:
    """A table that may be too large to read whole. Several header rows are joined, with spaces."""
    if isinstance(source, pd.DataFrame):
        frame = _with_named_index(source)
        frame = frame.set_axis([_joined(label) for label in frame.columns], axis=1)
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()][0]
            raise InputError(f"The table has two columns called {repeated!r}. Rename or delete one.")
        return OpenTable(frame.head(_HEAD_ROWS), lambda names: frame[list(names)])
    path = Path(source)
    extension = check_extension(path, EXTENSIONS, "table")
    if extension == ".parquet":
        return OpenTable(next(parquet_batches(path, _HEAD_ROWS)), partial(parquet_columns, path))
    text = (open_workbook if extension == ".xlsx" else open_delimited)(path, stacked=True)
    return OpenTable(text.head(), text.read)


def source_name(source: str | Path | pd.DataFrame) -> str:
    """What messages call a table."""
    return "The table" if isinstance(source, pd.DataFrame) else str(source)


def check_table_path(path: str | Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a name or a place that `write_table` would refuse, before the work is done."""
    check_extension(Path(path), EXTENSIONS, "table")
    check_writable(Path(path))
    if Path(path).exists() and any(read and read.exists() and read.samefile(path) for read in inputs):
        raise InputError(f"{path} is also the input, which the result would replace. Choose another name.")


def check_table_size(path: str | Path, rows: int, columns: int) -> None:
    """Refuse a size that `write_table` would refuse, before the work is done."""
    if Path(path).suffix.lower() == ".xlsx":
        check_sheet(Path(path), rows, columns)


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a table without its index. The file appears whole or not at all."""
    write_batches([frame], path)


def write_batches(batches: Iterable[pd.DataFrame], path: str | Path) -> None:
    """Like `write_table`, for a table that comes in batches of the same columns and types."""
    path = Path(path)
    extension = check_extension(path, EXTENSIONS, "table")
    with new_file(path) as scratch:
        if extension == ".parquet":
            write_parquet(map(_with_plain_text, batches), scratch)
        elif extension == ".xlsx":
            write_workbook(batches, scratch, name=path)
        else:
            write_delimited(map(_with_plain_text, batches), scratch, "\t" if extension == ".tsv" else ",")


def find_columns(frame: pd.DataFrame, names: Iterable[str], source: str = "The table") -> dict[str, Any]:
    """The table's own label for each name that it has, ignoring letter case and padding."""
    labels = frame.columns.tolist()
    return {name: labels[position] for name, position in _positions(frame, names, source).items()}


def numeric_columns(
    frame: pd.DataFrame, names: Sequence[str], source: str, allow_empty: bool | NDArray[np.bool_] = False
) -> NDArray[np.float64]:
    """The named columns as a new [row, name] array of finite numbers.

    `source` names the table in messages. With `allow_empty`, for all rows or for each, an empty cell
    becomes NaN.
    """
    positions = _positions(frame, names, source)
    if missing := [name for name in names if name not in positions]:
        raise InputError(
            f"{source} has no column {listed(missing)}. Its columns are {listed(frame.columns)}. "
            "Add what is missing, or correct the header."
        )
    chosen = frame.take(np.array([positions[name] for name in names], dtype=np.intp), axis=1)
    for column, dtype in enumerate(chosen.dtypes.tolist()):
        if dtype.kind not in "fiub":
            chosen.isetitem(column, _parse_cells(chosen.iloc[:, column], source))
    values = np.array(chosen.to_numpy(dtype=np.float64, na_value=np.nan), order="C")

    unusable = np.isinf(values) | (np.isnan(values) & ~np.reshape(allow_empty, (-1, 1)))
    if unusable.any():
        row, column = divmod(int(unusable.argmax()), len(names))
        found = "the cell is empty" if np.isnan(values[row, column]) else f"{values[row, column]} is infinite"
        raise _cell_error(source, row, chosen.columns[column], found)
    return values


def _positions(frame: pd.DataFrame, names: Iterable[str], source: str) -> dict[str, int]:
    labels = [str(label) for label in frame.columns.tolist()]
    by_key = defaultdict(list)
    for position, label in enumerate(labels):
        by_key[label.strip().casefold()].append(position)

    wanted = dict.fromkeys(names)
    positions = {}
    for name in wanted:
        matches = by_key.get(str(name).strip().casefold(), [])
        if len(matches) > 1:
            rivals = [labels[position] for position in matches]
            # A caller that asks for both `x` and `X` has told them apart.
            if rivals.count(name) != 1 or not all(rival in wanted for rival in rivals):
                raise InputError(
                    f"{source} has {len(rivals)} columns that could be {name}: "
                    f"{listed(map(repr, rivals))}. Rename or delete all but one."
                )
            matches = [labels.index(name)]
        if matches:
            positions[name] = matches[0]
    return positions


def _parse_cells(column: "pd.Series[Any]", source: str) -> NDArray[np.float64]:
    values = np.full(len(column), np.nan)
    for row, (cell, empty) in enumerate(zip(column.tolist(), column.isna().tolist(), strict=True)):
        if not empty and str(cell).strip():
            try:
                values[row] = float(cell)
            except (TypeError, ValueError):
                raise _cell_error(source, row, column.name, f"{str(cell)!r} is not a number") from None
    return values


def _cell_error(source: str, row: int, column: object, found: str) -> InputError:
    return InputError(
        f"{source}, row {row + 1} below the header, column {column}: {found}. "
        "Put a number there, or delete the row."
    )


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas keeps a named index, such as `time`, apart from the columns."""
    is_data = any(name is not None and name not in frame.columns for name in frame.index.names)
    return frame.reset_index(drop=not is_data)


def _joined(label: object) -> str:
    return " ".join(map(str, label if isinstance(label, tuple) else [label])).strip()


def _with_plain_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Arrow wants text for names and one type to a column."""
    mixed = [
        label
        for label, dtype in frame.dtypes.items()
        if pd.api.types.is_object_dtype(dtype) and pd.api.types.infer_dtype(frame[label]).startswith("mixed")
    ]
    return (frame.astype(dict.fromkeys(mixed, "string")) if mixed else frame).rename(columns=str)
