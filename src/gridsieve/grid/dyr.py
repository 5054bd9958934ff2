"""Read a PSS/E .dyr file into records. Binding them to models is the simulator's job."""

import math
import re
from pathlib import Path

from gridsieve.errors import InputError
from gridsieve.grid.case import DynamicRecord
from gridsieve.grid.case_text import device_id, read_text, split_fields

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([ED][+-]?\d+)?", re.IGNORECASE | re.ASCII)
_BUS_NUMBER = re.compile(r"[0-9]{1,18}")
_RECORD_START = re.compile(r"""\s*\d+[\s,]*['"][A-Za-z]\w{3,}\s*['"]""")
_SECOND_RECORD = re.compile(rf"[^/]*/{_RECORD_START.pattern}.*/")
_END_MARK = re.compile(r"\s*(0\s*/.*|Q|END)\s*", re.IGNORECASE)
_COMMENT_MARKS = ("@!", "#", "!", "%")


def parse_number(text: str) -> float:
    """Return the value of a field, which may have a Fortran exponent (1.5D-2). Raises ValueError."""
    if _NUMBER.fullmatch(text.strip()):
        value = float(text.upper().replace("D", "E"))
        if math.isfinite(value):
            return value
    raise ValueError(f"{text!r} is not a finite number")


def read_dyr(path: Path) -> tuple[DynamicRecord, ...]:
    """Return the file's records in order. A record runs up to a slash, after which the line is a comment."""
    records = []
    fields: list[str] = []
    where = ""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.lstrip().startswith(_COMMENT_MARKS) or (not fields and _END_MARK.fullmatch(line)):
            continue
        if not fields:
            where = f"{path.name} line {number}"
        elif _RECORD_START.match(line) and not _is_user_written(fields):
            raise InputError(
                f"{where}: the record has no closing slash before the next one starts on line {number}. "
                "End the record with /, or start the line with // if it is a comment."
            )
        line_fields, closed = split_fields(line)
        fields += line_fields
        if closed and fields:
            if _SECOND_RECORD.match(line):
                raise InputError(
                    f"{path.name} line {number} has a second record after its slash, which PSS/E skips. "
                    "Give it a line of its own, or put // before it if it is a comment."
                )
            records.append(_record(fields, where))
            fields = []
    if fields:
        raise InputError(
            f"{where}: the file ends inside this record, so it is probably truncated. "
            "Copy it again, or end the record with / if it is complete."
        )
    return tuple(records)


def running_records(
    records: tuple[DynamicRecord, ...], idle_units: frozenset[tuple[int, str]]
) -> tuple[DynamicRecord, ...]:
    """Return the records less those of the units with these bus numbers and ids."""
    return tuple(record for record in records if unit_of(record) not in idle_units)


def unit_of(record: DynamicRecord) -> tuple[int, str] | None:
    """Return the bus number and id of the unit that the record may belong to."""
    # The names of load models end in BL, and their id is a load's, whatever units share the bus.
    return None if record.bus is None or record.model.endswith("BL") else (record.bus, record.id)


def _is_user_written(fields: list[str]) -> bool:
    """Such records hold quoted names among their values, which can look like the start of a record."""
    return len(fields) > 1 and fields[1].upper().startswith("USR")


def _record(fields: list[str], where: str) -> DynamicRecord:
    if len(fields) < 2 or not fields[1] or _NUMBER.fullmatch(fields[1]):
        raise InputError(
            f"{where}: expected a record such as 30 'GENROU' 1 ... / but found {' '.join(fields[:4])!r}. "
            "Check that this is a .dyr file, and that the record before does not have a slash too many."
        )
    return DynamicRecord(
        model=fields[1].upper(),
        bus=int(fields[0]) if _BUS_NUMBER.fullmatch(fields[0]) else None,
        id=device_id(fields[2] if len(fields) > 2 else ""),
        values=tuple(fields[3:]),
        where=where,
    )
