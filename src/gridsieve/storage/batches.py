"""Tables of any length, read some rows at a time."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from gridsieve.errors import InputError
from gridsieve.storage.delimited import SAMPLE_BYTES, Delimited, as_utf8
from gridsieve.storage.files import reading
from gridsieve.storage.parquet import parquet_batches, parquet_shape
from gridsieve.storage.tables import read_table

BATCH_BYTES = 32_000_000
_OPENING_LINES = 100
_TEXT_FILES = (".csv", ".tsv", ".txt")


def read_batches(path: Path, batch_bytes: int = BATCH_BYTES) -> Iterator[pd.DataFrame]:
    """The rows that `read_table` gives, in order. A workbook comes whole."""
    with reading(path):
        if path.suffix.lower() == ".parquet":
            yield from parquet_batches(path, max(batch_bytes // (8 * max(parquet_shape(path)[1], 1)), 1))
        elif path.suffix.lower() in _TEXT_FILES and path.stat().st_size > batch_bytes:
            yield from _text_batches(path, batch_bytes)
        else:
            yield read_table(path)


@contextmanager
def counted_from(rows_before: int) -> Iterator[None]:
    """Make a message about a row or line of a batch count from the start of the table."""
    try:
        yield
    except InputError as error:
        shifted = re.sub(
            r"(, (?:row|line) )(\d+)", lambda at: f"{at[1]}{int(at[2]) + rows_before}", str(error), count=1
        )
        raise InputError(shifted) from None


def _text_batches(path: Path, batch_bytes: int) -> Iterator[pd.DataFrame]:
    """Each batch is parsed behind the file's opening lines, so that all are read in the same layout."""

    def parsed(text: bytes) -> pd.DataFrame:
        return Delimited(as_utf8(text, path), str(path)).read()

    with path.open("rb") as raw:
        file, opening = _without_utf16(raw), b""
        for _ in range(_OPENING_LINES):
            opening += file.readline() if len(opening) < SAMPLE_BYTES else b""
        opening, lines_before = opening + _rest_of_row(opening, file), 0
        yield (first := parsed(opening))
        while text := file.read(batch_bytes):
            rest = _rest_of_row(text, file)
            with counted_from(lines_before):
                batch = parsed(b"".join([opening, text, rest]))[len(first) :]
            if len(batch):
                yield batch
            lines_before += text.count(b"\n") + rest.count(b"\n")


def _without_utf16(file: io.BufferedReader) -> BinaryIO:
    """The file in an encoding that can be cut at a line feed."""
    start = file.peek(2)[:2]
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return codecs.EncodedFile(file, "utf-8", "utf-16", "replace")
    if 0 in start:
        return codecs.EncodedFile(file, "utf-8", "utf-16-le" if start[0] else "utf-16-be", "replace")
    return file


def _rest_of_row(text: bytes, file: BinaryIO) -> bytes:
    """What follows `text`, to the end of a line that is not within quotes."""
    lines = [file.readline()]
    quotes = text.count(b'"') + lines[-1].count(b'"')
    while quotes % 2 and lines[-1] and len(lines) < _OPENING_LINES:
        lines.append(file.readline())
        quotes += lines[-1].count(b'"')
    return b"".join(lines)
