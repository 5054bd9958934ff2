"""Single files: reading text, and writing so that a file appears whole or not at all."""

import glob
import os
import tempfile
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import charset_normalizer

from gridsieve.errors import GridsieveError, InputError, listed

# Among all code pages, the few accents of a file of numbers are too little to go by.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]
_MOST_BYTES = 200_000_000


def read_bytes(path: Path) -> bytes:
    """A file that is parsed in Python, which takes many times its size in memory."""
    with reading(path):
        if (size := path.stat().st_size) > _MOST_BYTES:
            raise InputError(
                f"{path} has {size / 1e6:,.0f} MB; such a file may have {_MOST_BYTES / 1e6:.0f} MB. "
                "Check that it is the right one. A table can be larger as CSV or Parquet."
            )
        return path.read_bytes()


def read_text(path: Path, encodings: list[str] | None = _ENCODINGS) -> str:
    """The text of a user's file, in whichever of these encodings it was saved. None allows any."""
    return decoded(read_bytes(path), path, encodings)


def decoded(content: bytes, path: Path, encodings: list[str] | None = _ENCODINGS) -> str:
    # Statistics can take a short UTF-8 file for another encoding. Zero bytes speak for UTF-16.
    if b"\0" not in content[:100]:
        with suppress(UnicodeDecodeError):
            return content.decode("utf-8-sig")
    # The default threshold takes rows of figures and punctuation for noise.
    text = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=1.0).best()
    if text is None:
        raise InputError(f"{path} is not text in a known encoding. Save it again as UTF-8.")
    return str(text)


def check_extension(path: Path, known: Collection[str], what: str) -> str:
    """The path's extension in lower case, which must be a known one."""
    if path.suffix.lower() not in known:
        raise InputError(f"{path}: the name of a {what} must end in one of {listed(known)}.")
    return path.suffix.lower()


def check_writable(path: Path) -> None:
    """Refuse a place where this file cannot be written. Creates nothing."""
    with writing(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        check_parent(path)


def check_parent(path: Path) -> None:
    """Refuse a path whose nearest existing parent cannot take new files."""
    with writing(path):
        parent = next((folder for folder in path.resolve().parents if folder.exists()), path)
        if not parent.is_dir():
            raise InputError(f"Cannot write {path}: {parent} is not a folder. Choose another place.")
        # Trying is the only test that is right on Windows and on network drives.
        tempfile.TemporaryFile(dir=parent).close()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report the system's refusal to read a file in the user's terms."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk or a missing permission in the user's terms."""
    try:
        yield
    except OSError as error:
        raise GridsieveError(
            f"Cannot write {path}: {error.strerror or error}. Check that there is room, that you may "
            "write there and that no other program has it open."
        ) from error


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path to fill, which replaces `path` on success."""
    check_writable(path)
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with writing(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            flush(scratch)
            scratch.replace(target)
    finally:
        with suppress(OSError):
            scratch.unlink()


def clear_scratch(path: Path) -> None:
    """Delete what killed commands had written of this file. Nobody may be writing it now."""
    for scratch in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 8}.partial"):
        scratch.unlink()


def flush(path: Path) -> None:
    """Without this, a power cut can leave a file that has its final name but not its content."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
