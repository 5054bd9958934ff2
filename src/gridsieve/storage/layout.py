"""The layout of a CSV file, as its first rows show it: the delimiter and the header."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, islice

from gridsieve.errors import InputError, listed
from gridsieve.storage import cells

_SAMPLE_ROWS = 60
_CLOCK = re.compile(r"(?<![\w:])\d{1,2}:\d\d:\d\d|\dT\d\d:\d\d")


@dataclass(frozen=True)
class Row:
    cells: list[str]
    line: int
    end: int
    """Where the next row starts in the text."""

    @property
    def extent(self) -> int:
        """The number of cells up to the last filled one."""
        return next((size for size in range(len(self.cells), 0, -1) if self.cells[size - 1]), 0)


def split_sample(text: str, source: str, delimiters: str) -> tuple[str, list[Row]]:
    """The delimiter that splits the first rows most evenly, and those rows."""
    if declared := re.match(r'"?sep=(.)"?[^\r\n]*', text, re.IGNORECASE):
        delimiters = declared[1]
    delimiters = "".join(mark for mark in delimiters if mark in text or mark == delimiters[-1])
    samples = {delimiter: _first_rows(text, delimiter)[bool(declared) :] for delimiter in delimiters}

    def evenness(delimiter: str) -> tuple[int, bool]:
        sizes = [len(row.cells) for row in samples[delimiter]]
        usual = commonest([size for size in sizes if size > 1])
        # One stray mark in a single column of text does not make a table.
        score = sizes.count(usual) if sizes and sizes[-1] > 1 else sizes.count(usual) - 1
        return max(score, 0), score <= 0 and delimiter == ","

    delimiter = max(delimiters, key=evenness)
    if not samples[delimiter]:
        raise InputError(f"{source} holds no table. It needs a row of column names, then rows of values.")
    return delimiter, samples[delimiter]


def _first_rows(text: str, delimiter: str) -> list[Row]:
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    rows = (Row([*map(str.strip, row)], reader.line_num, stream.tell()) for row in reader)
    try:
        return list(islice((row for row in rows if row.extent), _SAMPLE_ROWS))
    except csv.Error:
        # With the wrong delimiter, a row of a wide table is one overlong cell.
        return []


def commonest(sizes: list[int]) -> int:
    counts = Counter(sizes)
    return max(counts, key=lambda size: (counts[size], size), default=0)


def header_position(rows: list[Row], source: str) -> int:
    """The header is the first row that is as wide as the table. Titles and notes are narrower."""
    usual = commonest([row.extent for row in rows if row.extent > 1])
    position = next(index for index, row in enumerate(rows) if row.extent >= usual)
    header = rows[position]
    numbers = [cells.is_number(cell) for cell in header.cells if cell]
    if all(numbers) or (position > 0 and any(numbers)):
        raise InputError(
            f"{source}, line {header.line}: found values ({listed(header.cells, 4)}) before a header with "
            f"{header.extent} names. Give every column a name, in one row above the values."
        )
    return position


def stacked_header(rows: list[Row], position: int) -> tuple[Row, list[Row]]:
    """The header at `position` joined with its further rows, such as one of units; and the rows below."""
    lead = next((column for column, cell in enumerate(rows[-1].cells) if _is_value(cell)), None)

    def is_heading(row: Row) -> bool:
        if lead is None or any(map(_CLOCK.search, row.cells)):
            return False
        return any(
            map(cells.is_word, row.cells[lead : lead + 1] if any(map(_is_value, row.cells)) else row.cells)
        )

    end = next((index for index in range(position + 1, len(rows)) if not is_heading(rows[index])), len(rows))
    names = _joined(rows[position:end])
    # A name in merged cells leaves its row narrow, like a title. It is needed if the others repeat.
    if position and len(set(filter(None, names))) < len(list(filter(None, names))):
        names = _joined(rows[position - 1 : end])
    return Row(names, rows[position].line, rows[end - 1].end), rows[end:]


def _is_value(cell: str) -> bool:
    return cells.is_number(cell) or bool(_CLOCK.search(cell))


def _joined(rows: list[Row]) -> list[str]:
    width = max(row.extent for row in rows)
    top, *lower = ((row.cells + [""] * width)[:width] for row in rows)
    spread = accumulate(top, _or_left)
    names = []
    for own, name, *parts in zip(top, spread, *lower, strict=True):
        joined = name if any(parts) else own
        for part in parts:
            if part.strip("-[]()") and not re.search(rf"(?<!\w){re.escape(part)}(?!\w)", joined):
                joined = f"{joined} {part}".strip()
        names.append(joined)
    return names


def _or_left(left: str, cell: str) -> str:
    return cell or left
