"""Parquet files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from gridsieve.errors import InputError
from gridsieve.storage.files import reading


def read_parquet(path: Path) -> pd.DataFrame:
    with _opened(path) as file:
        return file.read().to_pandas()


def parquet_columns(path: Path, names: Collection[str]) -> pd.DataFrame:
    with _opened(path) as file:
        return file.read(list(names)).to_pandas(ignore_metadata=True, split_blocks=True)


def parquet_shape(path: Path) -> tuple[int, int]:
    with _opened(path) as file:
        return file.metadata.num_rows, file.metadata.num_columns


def parquet_batches(path: Path, rows: int) -> Iterator[pd.DataFrame]:
    """A file without rows gives one empty batch."""
    with _opened(path) as file:
        for batch in file.iter_batches(rows) if file.metadata.num_rows else [file.read()]:
            yield batch.to_pandas(ignore_metadata=True)


def write_parquet(frames: Iterator[pd.DataFrame], path: Path) -> None:
    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    first = next(tables)
    # Measured values do not repeat, so a dictionary of them would only cost time and room.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pa.parquet.ParquetWriter(path, first.schema, use_dictionary=repeating) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


@contextmanager
def _opened(path: Path) -> Iterator[pa.parquet.ParquetFile]:
    with reading(path):
        path.stat()
    try:
        with pa.parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} cannot be read as Parquet ({cause}). Copy or export it again.") from error
