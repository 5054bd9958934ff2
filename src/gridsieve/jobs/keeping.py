"""Files of results that can be made again. Any number of commands may write one at once, or be killed."""

import uuid
import zlib
from contextlib import suppress
from pathlib import Path

_CHECK_BYTES = 4


def keep(path: Path, content: bytes) -> None:
    scratch = path.with_name(f".{uuid.uuid4().hex}")
    try:
        with scratch.open("wb") as file:
            file.writelines([_check(content), content])
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def kept(path: Path) -> bytes | None:
    """None for a file that is missing, or that a power cut has damaged."""
    with suppress(OSError), path.open("rb") as file:
        check, content = file.read(_CHECK_BYTES), file.read()
        if content and check == _check(content):
            return content
    return None


def _check(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECK_BYTES)
