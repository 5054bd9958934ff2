"""`NAME.partial/`, where work on `NAME` waits until it is whole. Finished steps outlive an interruption."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from gridsieve import __version__
from gridsieve.errors import GridsieveError, InputError, listed
from gridsieve.storage.files import check_parent, clear_scratch, writing

STEPS = "steps"
"""The subfolder for finished steps. Each must be a file that appears whole or not at all."""
DRAFT = "draft"
"""The subfolder that `move_in` turns into `NAME/`."""
_REPLACED = "replaced"
UNFINISHED = ".gridsieve-unfinished"
"""Holds the settings, and tells our unfinished work from someone else's folder of the same name."""

_held: ContextVar[Path | None] = ContextVar("held", default=None)
_log = logging.getLogger(__name__)


@contextmanager
def working_on(path: str | Path, settings: Mapping[str, Any] | None = None) -> Iterator[Path]:
    """Yield `NAME.partial/`, for this command alone. It goes at the end, unless a failure leaves steps in it.

    `settings` are all that the steps depend on, and a file among them counts by its content. Steps that were
    made with other settings are refused. A block without settings shares the folder of one that has them.
    """
    target = Path(path).resolve()
    partial = partial_of(target)
    if settings is None and _held.get() == target:
        yield partial
        return
    wanted = {name: _described(value) for name, value in {**(settings or {}), "version": __version__}.items()}
    check_parent(Path(path))
    with writing(Path(path)), _parents_of(target), _sole_writer(target):
        check_free(target)
        clear_scratch(target)
        _drop_draft(partial, target)
        resumed, existed = _has_steps(partial), target.exists()
        (_take_up if resumed else _begin)(partial, wanted)
        token = _held.set(None if settings is None else target)
        try:
            yield partial
            shutil.rmtree(partial / STEPS, ignore_errors=True)
        except InputError:
            # The same command would meet the same bad input, unless that is the place having been taken.
            if not resumed and existed == target.exists():
                shutil.rmtree(partial / STEPS, ignore_errors=True)
            raise
        finally:
            _held.reset(token)
            _drop_draft(partial, target)
            if _has_steps(partial):
                _log.warning("The finished steps wait in %s. Run the same command to go on.", partial)
            else:
                # The mark goes last, so that what a kill leaves is still known to be ours.
                shutil.rmtree(partial / STEPS, ignore_errors=True)
                shutil.rmtree(partial, ignore_errors=True)


def move_in(partial: Path, target: Path) -> None:
    """The steps, and what `target` held, stay until the draft has taken its place."""
    if target.exists():
        target.rename(partial / _REPLACED)
    (partial / DRAFT).rename(target)


def _drop_draft(partial: Path, target: Path) -> None:
    """After a `move_in` that stopped half way, what was to be replaced returns."""
    if (partial / DRAFT).exists() and (partial / _REPLACED).exists():
        (partial / _REPLACED).rename(target)
    for name in (_REPLACED, DRAFT):
        shutil.rmtree(partial / name, ignore_errors=True)


def partial_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


def check_free(path: Path) -> None:
    if is_taken(partial := partial_of(path)) and not (partial / UNFINISHED).exists():
        raise InputError(
            f"{partial} is in the way, and gridsieve did not leave it. Move it, or choose another name."
        )


def is_taken(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()


def _begin(partial: Path, wanted: dict[str, str]) -> None:
    partial.mkdir(exist_ok=True)
    (partial / UNFINISHED).write_text(json.dumps(wanted), encoding="utf-8")


def _take_up(partial: Path, wanted: dict[str, str]) -> None:
    try:
        found = dict(json.loads((partial / UNFINISHED).read_bytes()))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{partial} holds unfinished work with unreadable settings. Delete it, or choose another name."
        ) from error
    if found != wanted:
        changes = [f"{name} was {value}" for name, value in found.items() if value != wanted.get(name, value)]
        reason = listed(changes, 3) or "another command made it"
        raise InputError(
            f"{partial} holds unfinished work with other settings ({reason}). "
            "Repeat that command to finish it, choose another name, or delete the folder."
        )
    _log.info("Resuming the work in %s.", partial)


def _described(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_described, value))
    with suppress(OSError, ValueError):
        if isinstance(value, str | Path) and Path(value).is_file():
            with Path(value).open("rb") as file:
                return f"a file with SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"
    return str(value)


def _has_steps(partial: Path) -> bool:
    return any((partial / STEPS).glob("[!.]*"))


@contextmanager
def _parents_of(folder: Path) -> Iterator[None]:
    """Create the missing parents, and take them away again if they stay empty."""
    missing = [parent for parent in folder.parents if not parent.exists()]
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for parent in missing:
                parent.rmdir()


@contextmanager
def _sole_writer(folder: Path) -> Iterator[None]:
    """The system frees the lock of a killed command, which is how its leftovers are known to be stale."""
    import filelock  # It loads asyncio, which commands that only read should not wait for.

    path = folder.with_name(f".{folder.name}.lock")
    lock = filelock.FileLock(path)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise GridsieveError(
            f"Another command is writing {folder}. Wait for it, or choose another name."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        lock.release()
