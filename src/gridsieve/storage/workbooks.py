"""Excel workbooks. openpyxl is slow to import, so it is loaded on first use."""

import csv
import io
import math
import warnings
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from gridsieve.errors import InputError
from gridsieve.storage.delimited import Delimited
from gridsieve.storage.files import read_bytes

_MOST_ROWS = 1_048_575
_MOST_COLUMNS = 16_384
_MOST_CHARACTERS = 32_767
_MOST_CELLS = 10_000_000  # our own limit: more would take minutes to write, and to read


def open_workbook(path: Path, *, stacked: bool = False) -> Delimited:
    """The table on the first visible sheet that has one."""
    content = io.BytesIO(read_bytes(path))
    try:
        title, rows = _first_table(content)
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(
            f"{path} is damaged, locked with a password or not an xlsx workbook. "
            "Open it in a spreadsheet and save it again as xlsx or CSV."
        ) from error
    # As text, a sheet goes through the same search for its header and numbers as a CSV file.
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    csv.writer(text).writerows([*map(_without_mark, row), *[None] * (width - len(row))] for row in rows)
    return Delimited(text.getvalue().encode(), f"{path}, sheet {title!r}", ",", stacked=stacked)


def check_sheet(name: Path, rows: int, columns: int) -> None:
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS or rows * columns > _MOST_CELLS:
        raise InputError(
            f"{name}: a table of {rows:,} rows and {columns:,} columns does not fit a sheet, which holds "
            f"{_MOST_ROWS:,} rows, {_MOST_COLUMNS:,} columns and {_MOST_CELLS:,} cells. "
            "Write a .parquet or .csv file."
        )


def write_workbook(batches: Iterable[pd.DataFrame], path: Path, name: Path) -> None:
    """Write one sheet to `path`. Messages call the file `name`."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell

    frames = []
    for frame in batches:
        frames.append(frame)
        check_sheet(name, sum(map(len, frames)), frame.shape[1])
        texts = [frame.columns, *(column for _, column in frame.items() if column.dtype.kind == "O")]
        if any(len(str(text)) > _MOST_CHARACTERS for column in texts for text in column):
            raise InputError(
                f"{name}: a text of over {_MOST_CHARACTERS:,} characters does not fit a sheet. "
                "Write a .parquet or .csv file."
            )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Table")
    sheet.freeze_panes = "A2"

    def typed(text: str, data_type: str) -> Any:
        cell = Cell(sheet, row=1, column=1, value=ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
        cell.data_type = data_type
        return cell

    def to_cell(value: Any) -> Any:
        if pd.isna(value) is True:
            return None
        if isinstance(value, float) and math.isfinite(value):
            # openpyxl would round to 16 digits, and some floats need 17.
            return typed(repr(float(value)), "n")
        if isinstance(value, int) or (isinstance(value, datetime) and value.tzinfo is None):
            return value
        return typed(str(value), "s")

    sheet.append([typed(str(label), "s") for label in frames[0].columns])
    for frame in frames:
        for row in frame.astype(object).itertuples(index=False, name=None):
            sheet.append([to_cell(value) for value in row])
    book.save(path)


def _without_mark(value: Any) -> Any:
    """Spell 1.234 as 1234e-3, so that true numbers read the same whichever mark the typed ones have."""
    if not isinstance(value, float):
        return value
    digits, _, exponent = repr(value).partition("e")
    whole, _, decimals = digits.partition(".")
    return f"{whole}{decimals}e{int(exponent or 0) - len(decimals)}"


def _first_table(content: io.BytesIO) -> tuple[str, list[tuple[Any, ...]]]:
    from openpyxl import load_workbook

    sheets = []
    # Its warnings are about styles and validation rules, which do not touch the values.
    with warnings.catch_warnings(action="ignore"):
        for sheet in load_workbook(content, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state != "visible":
                continue
            # Some programs state a wrong size, which would cut the table short.
            sheet.reset_dimensions()
            rows = [tuple(row) for row in sheet.iter_rows(values_only=True)]
            # A cover sheet has no two rows of several cells.
            if sum(len(row) - row.count(None) > 1 for row in rows) > 1:
                return sheet.title, rows
            sheets.append((sheet.title, rows))
    return max(sheets, key=lambda sheet: len(sheet[1]))
