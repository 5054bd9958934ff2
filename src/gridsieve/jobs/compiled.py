"""Compile functions with Numba and keep the machine code in the user's cache folder."""

import hashlib
import inspect
import logging
import os
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.ccallback import CFunc
from numba.core.compiler import CompileResult
from platformdirs import user_cache_path

from gridsieve.jobs.keeping import keep, kept

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_log = logging.getLogger(__name__)
_PACKAGE = Path(__file__).parents[1]
_OWN_IMPORT = re.compile(r"^from gridsieve\.([\w.]+) import", re.MULTILINE)
# Full fastmath would let the compiler remove the checks for NaN.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile `function` on its first call. It runs without the GIL. It must not be a closure."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = _MachineCode(function, _file_fingerprint(Path(inspect.getfile(function))))
    return compiled


def helper(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Like `kernel`, for a function that only kernels call: it compiles faster, but not for Python."""
    return numba.njit(**_HELPER_OPTIONS)(function)


def inner(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A `helper` that allocates nothing. It counts no references, which threads would contend for."""
    return numba.njit(_nrt=False, **_HELPER_OPTIONS)(function)


def callback(function: Callable[..., None], signature: Any, source: str) -> Any:
    """Compile `function`, which `source` defines, now, for kernels to call through its `address`."""
    compiled = CFunc(function, (signature.args, signature.return_type), locals={}, options=_OPTIONS)
    compiled._cache = _MachineCode(function, fingerprint(source))
    compiled.compile()
    return compiled


def fingerprint(source: str) -> str:
    """Hash a module with ours that it imports, whose functions and constants are compiled into its own."""
    imported = [_PACKAGE / f"{name.replace('.', '/')}.py" for name in _OWN_IMPORT.findall(source)]
    return _digest(source, *(_file_fingerprint(path) for path in imported if path.is_file()))


@cache
def _file_fingerprint(path: Path) -> str:
    return fingerprint(path.read_text(encoding="utf-8"))


def _digest(*texts: object) -> str:
    return hashlib.sha256("\0".join(map(str, texts)).encode()).hexdigest()[:16]


class _MachineCode(NullCache):
    """A function's code for each signature, in a file that is named by all that the code depends on.

    Numba's own cache numbers its files and lists them in an index. Two commands can take one number, and the
    index then leads to code for other types.
    """

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        self._folder = Path(os.environ.get("GRIDSIEVE_CACHE") or user_cache_path("gridsieve")).absolute()
        self._name = f"{function.__module__}.{function.__name__}"
        self._origin = source, sys.implementation.cache_tag, numba.__version__, np.__version__

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if content := kept(self._path(signature, context)):
            return CompileResult._rebuild(context, *pickle.loads(content))
        _say_once(
            logging.INFO, "Compiling kernels for this machine. This happens once and takes under a minute."
        )
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        assert not compiled.library.has_dynamic_globals, f"{self._name} holds addresses of this process"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            keep(self._path(signature, compiled.target_context), serialize.dumps(compiled._reduce()))
        except OSError as error:
            _say_once(
                logging.WARNING,
                f"Cannot keep compiled kernels in {self._folder}: {error.strerror}. Each run will compile "
                "them again. Set GRIDSIEVE_CACHE to a folder that you can write to.",
            )

    def _path(self, signature: Any, context: Any) -> Path:
        processor = context.codegen().magic_tuple()
        return self._folder / f"{self._name}-{_digest(*self._origin, _OPTIONS, signature, processor)}.nbc"


@cache
def _say_once(level: int, message: str) -> None:
    _log.log(level, "%s", message)
