"""CSV files. The first rows show the layout; Arrow then reads the rest at full speed."""

import codecs
import mmap
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gridsieve.errors import InputError
from gridsieve.storage import cells
from gridsieve.storage.files import decoded, reading
from gridsieve.storage.layout import commonest, header_position, split_sample, stacked_header

# A comma comes last: it may also be the decimal mark.
_DELIMITERS = "\t;|,"
_NEEDS_QUOTES = f'["\r\n{_DELIMITERS}]'
SAMPLE_BYTES = 4_000_000
_BLOCK_BYTES = 2_000_000
_GLANCE_BYTES = 500_000


class Delimited:
    """The table in UTF-8 `content` that uses one of these delimiters. `source` names it in messages.

    With `stacked`, the header may have several rows, which are joined.
    """

    def __init__(
        self, content: bytes | mmap.mmap, source: str, delimiters: str = _DELIMITERS, *, stacked: bool = False
    ) -> None:
        self._content, self._source = content, source
        skipped = len(codecs.BOM_UTF8) * (content[:3] == codecs.BOM_UTF8)
        text = content[skipped:SAMPLE_BYTES].decode(errors="ignore")
        if len(content) > SAMPLE_BYTES:
            text = text[: max(map(text.rfind, "\r\n")) + 1]
        self._delimiter, rows = split_sample(text, source, delimiters)
        position = header_position(rows, source)
        header, body = stacked_header(rows, position) if stacked else (rows[position], rows[position + 1 :])
        self._header_line = header.line
        self._start, self._sample_end = (
            skipped + len(text[: row.end].encode()) for row in (header, rows[-1])
        )

        sample = pa.array([cell for row in body for cell in row.cells], pa.string())
        self._mark = cells.decimal_mark(sample)
        if self._mark is None and self._delimiter == ";":
            # Spreadsheets write semicolons where the comma is the decimal mark.
            self._refuse_ambiguous(sample, ".")
            self._mark = "," if cells.first_ambiguous(sample, ",") else None
        width = max(header.extent, commonest([len(row.cells) for row in body]))
        self._names = cells.tidy_text(
            pa.array((header.cells + [""] * width)[:width], pa.string())
        ).to_pylist()

    def head(self) -> pd.DataFrame:
        """The first rows."""
        return self._table(list(range(len(self._names))), self._sample_end).to_pandas()

    def read(self, wanted: Collection[str] | None = None) -> pd.DataFrame:
        """Every row of the named columns, or of all."""
        positions = [at for at in range(len(self._names)) if wanted is None or self._name(at) in wanted]
        table = self._table(positions, len(self._content), keep_empty=wanted is not None)
        return table.to_pandas(split_blocks=wanted is not None)

    def _name(self, position: int) -> str:
        return self._names[position] or f"Unnamed: {position}"

    def _table(self, positions: list[int], end: int, keep_empty: bool = False) -> pa.Table:
        named = {}
        for position, column in zip(positions, map(self._tidy, self._columns(positions, end)), strict=True):
            name, is_empty = self._name(position), column.null_count == len(column)
            if name in named:
                raise InputError(
                    f"{self._source}, line {self._header_line}: two columns are called {name!r}. "
                    "Rename or delete one."
                )
            if self._names[position] or keep_empty or not is_empty:
                # An empty column is NaN, as pandas has it, whether its cells were bare, quoted or padded.
                named[name] = pa.nulls(len(column), pa.float64()) if is_empty else column
        table = pa.table(named)
        if all(column.null_count for column in table.columns):
            table = table.filter(reduce(pc.or_, map(pc.is_valid, table.columns)))
        return table

    def _columns(self, positions: list[int], end: int) -> list[pa.ChunkedArray]:
        content, source, width = self._content, self._source, len(self._names)
        ragged = []

        def on_ragged(row: Any) -> str:
            if not row.text.replace(self._delimiter, "").strip():
                return "skip"
            ragged.append(row)
            return "error"

        if end == self._start:
            return [pa.chunked_array([], pa.null())] * len(positions)
        has_quotes = content.find(b'"', self._start, end) >= 0
        # Arrow takes all that follows an unclosed quote for one last cell, so that cell is looked at.
        included = sorted({*positions, width - 1}) if has_quotes else positions
        # Small blocks stay in the cache, but each must hold many rows.
        block = max(_BLOCK_BYTES, 8 * (self._sample_end - self._start))

        # Handing blocks to a thread adds half to the processor time, which one core cannot win back.
        read_options = pa.csv.ReadOptions(
            column_names=[*map(str, range(width))], block_size=block, use_threads=pa.cpu_count() > 1
        )

        def parse(end: int, types: pa.Schema | None = None) -> pa.Table:
            return pa.csv.read_csv(
                pa.py_buffer(content)[self._start : end],
                read_options,
                pa.csv.ParseOptions(
                    delimiter=self._delimiter, newlines_in_values=has_quotes, invalid_row_handler=on_ragged
                ),
                pa.csv.ConvertOptions(
                    column_types=types, decimal_point=self._mark or ".", include_columns=[*map(str, included)]
                ),
            )

        table = None
        if end > block:
            # While Arrow infers types it keeps the whole text, so those of the first rows are tried first.
            with suppress(pa.ArrowInvalid):
                table = parse(end, parse(self._sample_end).schema)
        try:
            table = parse(end) if table is None else table
        except pa.ArrowInvalid as error:
            if not ragged:
                raise InputError(f"{source} cannot be read as CSV ({error}). Export it again.") from error
            row = ragged[0]
            raise InputError(
                f"{source}, line {self._line_of(row.text)}: {row.text[:40]!r} has {row.actual_columns} cells "
                f"where the table has {width}. If the file was cut short, copy it again; otherwise correct "
                f"or delete the line, and put quotes around cells that hold {self._delimiter!r}."
            ) from error
        if has_quotes and len(table) and "\n" in str(table.columns[-1][-1]) and content[:end].count(b'"') % 2:
            line = self._line_at(content.rfind(b'"', 0, end))
            raise InputError(f"{source}, line {line}: a quote is never closed. Close or delete it.")
        return table.columns[: len(positions)]

    def _tidy(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Finish a column that Arrow left as text."""
        if not _is_text(column):
            return column
        # Names repeat, so each is looked at once.
        distinct = pc.unique(column)
        tidy = cells.tidy_text(distinct)
        column = pc.take(tidy, pc.index_in(column, distinct))
        if not cells.count_numbers(tidy) or not cells.holds_numbers(column):
            return column
        own_mark = cells.decimal_mark(column)
        if self._mark is None and own_mark is None:
            self._refuse_ambiguous(column, ",")
        # In a file with decimal points, `14,15` is more likely a list than a number.
        return cells.as_numbers(column, "." if self._mark == "." else own_mark or self._mark or ".")

    def _refuse_ambiguous(self, column: pa.Array, mark: str) -> None:
        if cell := cells.first_ambiguous(column, mark):
            raise InputError(
                f"{self._source}, line {self._line_of(cell)}: {cell} may mean {cell.replace(mark, '')} or "
                f"{cell.replace(mark, '.')}0. Save the file without thousands separators, or with a "
                "fourth decimal."
            )

    def _line_of(self, fragment: str) -> int:
        """The first line that is this fragment or, failing that, holds it."""
        found = re.search(rb"(?m)^%b\r?$" % re.escape(fragment.encode()), self._content)
        return self._line_at(found.start() if found else self._content.find(fragment.encode(), 0))

    def _line_at(self, offset: int) -> int:
        return self._content[:offset].count(b"\n") + 1


def open_delimited(path: Path, *, stacked: bool = False) -> Delimited:
    """A UTF-8 file is mapped, not loaded: only the columns that are read take memory."""
    with reading(path), path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else b""
    return Delimited(as_utf8(content, path), str(path), stacked=stacked)


def delimited_shape(path: Path) -> tuple[int, int]:
    """The rows and columns, roughly, from the file's size and its start."""
    with reading(path), path.open("rb") as file:
        start, size = file.read(_GLANCE_BYTES), path.stat().st_size
    lines = max(start.count(b"\n"), start.count(b"\r"), 1)
    return lines * size // max(len(start), 1), max(map(start.count, _DELIMITERS.encode())) // lines + 1


def as_utf8(content: bytes | mmap.mmap, path: Path) -> bytes | mmap.mmap:
    return content if _is_utf8(content) else decoded(content[:], path).encode()


def write_delimited(frames: Iterable[pd.DataFrame], path: Path, delimiter: str) -> None:
    with path.open("wb") as file:
        for frame in frames:
            names = cells.guard_formulas(pa.array(list(frame.columns), pa.string())).to_pylist()
            if not file.tell():
                file.write(f"{delimiter.join(map(_quoted, names))}\n".encode())
            columns = [*map(_guarded, pa.Table.from_pandas(frame, preserve_index=False).columns)]
            # Arrow quotes all text or none, and bare words suit grep and awk better.
            needs_quotes = any(
                pc.any(pc.match_substring_regex(text, _NEEDS_QUOTES)).as_py()
                for text in filter(_is_text, columns)
            )
            options = pa.csv.WriteOptions(
                include_header=False, delimiter=delimiter, quoting_style="needed" if needs_quotes else "none"
            )
            pa.csv.write_csv(pa.table(columns, names=names), file, options)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"' if re.search(_NEEDS_QUOTES, name) else name


def _guarded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return cells.guard_formulas(column) if _is_text(column) else column


def _is_utf8(content: bytes | mmap.mmap) -> bool:
    bounds = pa.py_buffer(np.array([0, len(content)], np.int64))
    try:
        pa.Array.from_buffers(pa.large_string(), 1, [None, bounds, pa.py_buffer(content)]).validate(full=True)
    except pa.ArrowInvalid:
        return False
    # UTF-16 without a byte-order mark passes for UTF-8, but every other byte of it is zero.
    return b"\0" not in content[:100]


def _is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
