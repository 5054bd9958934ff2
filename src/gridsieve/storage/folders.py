"""Study folders, which appear whole or not at all, and the summary and arrays that they hold."""

import json
import math
import platform
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gridsieve.errors import InputError
from gridsieve.storage.files import check_parent, flush, new_file, reading, writing
from gridsieve.storage.resuming import (
    DRAFT,
    UNFINISHED,
    check_free,
    is_taken,
    move_in,
    partial_of,
    working_on,
)

FORMAT_VERSION = 1
_SUMMARY = "summary.json"


def check_destination(path: str | Path, replace: bool = False) -> None:
    """Refuse a place that `new_folder` would refuse, before the work is done."""
    folder = Path(path).resolve()
    with writing(Path(path)):
        if Path.cwd().resolve().is_relative_to(folder):
            raise InputError(f"{path} is, or holds, the current folder. Name a new folder for the study.")
        check_parent(Path(path))
        if is_taken(folder):
            if _summary_of(folder) is None:
                raise InputError(f"{path} exists and is not a gridsieve study. Choose another name.")
            if not replace:
                raise InputError(f"{path} already holds a study. Choose another name, or add --overwrite.")
        check_free(folder)


@contextmanager
def new_folder(path: str | Path, replace: bool = False) -> Iterator[Path]:
    """Yield a folder in `NAME.partial/` to fill, which becomes `NAME/` on success.

    With `replace`, a study that is there gives way at the last moment. Files that its user added are kept.
    """
    check_destination(path, replace)
    folder = Path(path).resolve()
    with working_on(path) as partial:
        (draft := partial / DRAFT).mkdir()
        yield draft
        # The work may have taken hours, in which the place may have been taken.
        check_destination(path, replace)
        _record_files(draft)
        for name in _files_in(draft):
            flush(draft / name)
        _copy_users_files(folder, draft)
        move_in(partial, folder)


def write_summary(folder: str | Path, kind: str, content: Mapping[str, Any]) -> None:
    """Write `summary.json` as strict JSON. NumPy values become plain ones; NaN and infinity, null."""
    versions = {name: metadata.version(name) for name in ("gridsieve", "numpy", "numba", "scikit-learn")}
    versions["python"] = platform.python_version()
    heading = {"format_version": FORMAT_VERSION, "kind": kind, "versions": versions}
    _write_json(Path(folder) / _SUMMARY, heading | _plain(content) | heading)


def read_summary(folder: str | Path, kind: str) -> dict[str, Any]:
    """The summary of a finished study of this kind."""
    folder = Path(folder)
    with reading(folder):
        if (folder / UNFINISHED).exists() or (not folder.exists() and partial_of(folder).exists()):
            raise InputError(f"The study {folder} is unfinished. Wait for its command, or run that again.")
        if not folder.exists():
            raise InputError(f"There is no study at {folder}. Check the path.")
        if not (folder / _SUMMARY).is_file():
            raise InputError(
                f"{folder} is not a study: it holds no {_SUMMARY}. Give the folder that `learn` wrote."
            )
        summary = _summary_of(folder)
    if summary is None:
        raise InputError(
            f"{folder / _SUMMARY} is damaged, or gridsieve did not write it. Copy or learn the study again."
        )
    if summary["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format {summary['format_version']}, and this gridsieve reads up to "
            f"{FORMAT_VERSION}. Upgrade gridsieve."
        )
    if summary.get("kind") != kind:
        raise InputError(f"{folder} is a {summary.get('kind')} study. Give a {kind} study.")
    return summary


def write_arrays(path: str | Path, arrays: Mapping[str, ArrayLike]) -> None:
    """Write an npz file. Arrays of Python objects are refused, since they would need pickle."""
    plain: dict[str, Any] = {name: np.asarray(array) for name, array in arrays.items()}
    if objects := [name for name, array in plain.items() if array.dtype.hasobject]:
        raise TypeError(f"Arrays of Python objects cannot be stored: {objects}")
    with new_file(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez(file, **plain)


def read_arrays(path: str | Path) -> dict[str, NDArray[Any]]:
    with reading(Path(path)), Path(path).open("rb") as file:
        try:
            return dict(np.load(file, allow_pickle=False).items())
        except Exception as error:  # Damage surfaces as any of a dozen zip, header and array errors.
            raise InputError(f"{path} is damaged. Copy or learn the study again.") from error


def _summary_of(folder: Path) -> dict[str, Any] | None:
    """The folder's summary, if it has one of ours."""
    if not (folder / _SUMMARY).is_file():
        return None
    with suppress(ValueError):
        summary = json.loads((folder / _SUMMARY).read_bytes())
        if isinstance(summary, dict) and isinstance(summary.get("format_version"), int):
            return summary
    return None


def _files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _record_files(folder: Path) -> None:
    """List our files in the summary, so that a later overwrite can tell the user's from them."""
    if summary := _summary_of(folder):
        _write_json(folder / _SUMMARY, summary | {"files": _files_in(folder)})


def _copy_users_files(old: Path, new: Path) -> None:
    ours = {_SUMMARY, *(_summary_of(old) or {}).get("files", [])}
    for name in set(_files_in(old)) - ours:
        target = new / name
        while target.exists() or (
            target.name != Path(name).name and (old / target.relative_to(new)).exists()
        ):
            target = target.with_stem(f"{target.stem}-kept")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(old / name, target, follow_symlinks=False)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def _write_json(path: Path, content: dict[str, Any]) -> None:
    with new_file(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
