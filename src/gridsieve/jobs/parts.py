"""Keep each task's result in a file as it finishes, so that an interrupted job need not repeat it."""

import dataclasses
import io
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from gridsieve import __version__
from gridsieve.jobs.keeping import keep, kept
from gridsieve.jobs.packing import Resident, digest_of

Item = TypeVar("Item")
Result = TypeVar("Result")

_NUMPY_NAMES = {"_frombuffer", "_reconstruct", "dtype", "ndarray", "scalar"}


def remembering(folder: Path, task: Any, run: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """`run`, which carries out `task`, with a memory.

    A part is named by a hash of the task's code, its data and its item, so it can never stand in for another.
    """
    task_digest = _fingerprint((__version__, task))
    # Not in the task: one that ends after the job has failed must not bring the folder back.
    folder.mkdir(parents=True, exist_ok=True)

    def run_once(item: Item) -> Result:
        path = folder / f"{_fingerprint((task_digest, item))}.part"
        if content := kept(path):
            with suppress(pickle.UnpicklingError):
                return _DataReader(io.BytesIO(content)).load()
        keep(path, pickle.dumps(result := run(item), pickle.HIGHEST_PROTOCOL))
        return result

    return run_once


def _fingerprint(value: Any) -> str:
    _Fingerprinter(file := io.BytesIO()).dump(value)
    return digest_of(file.getvalue())


class _Fingerprinter(cloudpickle.Pickler):
    """A pickle also shows which values are one object, and that changes when they come from parts."""

    def persistent_id(self, value: Any) -> bytes | None:
        if isinstance(value, Resident):
            return value.digest.encode()
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return f"{value.dtype} {value.shape} {digest_of(value.tobytes())}".encode()
        return repr(value).encode() if isinstance(value, str | np.dtype) else None

    def reducer_override(self, value: Any) -> Any:
        if dataclasses.is_dataclass(type(value)):  # leaves out cached properties
            return type(value), tuple(getattr(value, field.name) for field in dataclasses.fields(value))
        return super().reducer_override(value)


class _DataReader(pickle.Unpickler):
    """Builds arrays and our own dataclasses only, so that a part cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        if package == "numpy" and name in _NUMPY_NAMES:
            return super().find_class(module, name)
        if package == "gridsieve" and not module.endswith("__main__") and "." not in name:
            found = super().find_class(module, name)
            if dataclasses.is_dataclass(found):
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
