"""The time column of a recording: seconds, timestamps, or a date beside a time of day."""

import logging
import re
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gridsieve.errors import InputError, listed
from gridsieve.grid.case import Floats
from gridsieve.measurements.naming import words

_NAMES = ("time", "timestamp", "datetime", "seconds", "t", "sec", "date")
_OF_THE_CLOCK = {"quality", "zone", "error", "sync", "status"}
_UNITS = {"ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "min": 60.0}
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d:\d\d")
_YEAR_LAST = re.compile(r"\d{1,2}([-/.])\d{1,2}\1(\d{4}|\d\d)\b")
_FRACTION = r"(:\d\d:\d\d)[.:](\d+)"
_UNIX_SECONDS = (1e9, 4e9)  # the years 2001 to 2096
_DAY = 86_400
_log = logging.getLogger(__name__)


def time_columns(head: pd.DataFrame, source: str) -> list[str]:
    """The column that holds the time, after that of the date if there is one."""
    said = {name: words(name) for name in sorted(head.columns, key=len)}
    names = [name for name in said if _OF_THE_CLOCK.isdisjoint(said[name])]
    found = [name for clue in _NAMES for name in names if said[name][:1] == [clue]]
    found += [name for name in head.columns if len(head) and _TIME_OF_DAY.search(str(head[name].iloc[0]))]
    found += [name for name in names if "time" in said[name]]
    if not found:
        raise InputError(
            f"{source} has no column `time`. Its columns are {listed(head.columns)}. "
            "Give that name to the one with seconds or timestamps."
        )
    dates = [name for name in found[1:] if said[name][:1] == ["date"]]
    return (
        [*dates[:1], found[0]] if len(head) and _TIME_OF_DAY.match(str(head[found[0]].iloc[0])) else found[:1]
    )


def read_times(table: pd.DataFrame, source: str) -> tuple[Floats, datetime | None]:
    """The seconds in `time_columns`, and the moment of second 0 where they tell it."""
    name, column = str(table.columns[-1]), table.iloc[:, -1]
    if column.dtype.kind in "fiu":
        unit = next((_UNITS[word] for word in words(name) if word in _UNITS), 1.0)
        return _from_numbers(_finite(column * unit, column, source))
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(), None
    if column.dtype.kind == "M":
        return _since_first(column)

    text = column.astype(str).str.strip().str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if table.shape[1] == 2:
        text = table.iloc[:, 0].astype(str).str.removesuffix(" 00:00:00") + " " + text
    if not _TIME_OF_DAY.search(text.iloc[0]):
        return _from_numbers(_finite(pd.to_numeric(text, errors="coerce"), text, source))
    if _TIME_OF_DAY.match(text.iloc[0]):
        seconds = _finite(pd.to_timedelta(text, errors="coerce").dt.total_seconds(), text, source)
        return np.unwrap(seconds, period=_DAY) - seconds[0], None
    return _timestamps(text, source)


def _from_numbers(seconds: Floats) -> tuple[Floats, datetime | None]:
    """Numbers the size of Unix time are that, whether they count seconds or smaller parts."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] < seconds.min() / per_second <= seconds.max() / per_second < _UNIX_SECONDS[1]:
            return seconds / per_second, datetime.fromtimestamp(0, UTC)
    return seconds, None


def _timestamps(text: "pd.Series[str]", source: str) -> tuple[Floats, datetime | None]:
    # A name such as CST stands for several zones, so its times stay local.
    if local := re.search(r" (?!GMT)[A-Z]{2,4}T$", text.iloc[0]):
        text = text.str.removesuffix(local[0])
    # Dates in any layout are slow to parse, so each whole second is parsed once.
    place, wholes = pd.factorize(text.str.replace(_FRACTION, r"\1", regex=True))
    digits = text.str.replace(f"^.*{_FRACTION}.*$|^.*$", r"0.\2", regex=True)
    fraction = pd.to_timedelta(np.rint(digits.astype(float).to_numpy() * 1e9).astype(np.int64))
    has_zone = bool(wholes.str.contains(r":\d\d(?: [AP]M)? ?(?:Z|UTC|GMT|[-+][\d:]+)$").any())
    date = _YEAR_LAST.match(text.iloc[0])
    readings = [
        pd.Series(
            pd.to_datetime(wholes, format="mixed", dayfirst=dayfirst, errors="coerce", utc=has_zone)[place]
            + fraction
        )
        for dayfirst in ([False] if not date else [True] if date[1] == "." else [True, False])
    ]

    # Read the wrong way round, midnight takes a month. A date that has one reading gets it either way.
    def strangeness(stamps: "pd.Series[Any]") -> tuple[int, float]:
        return int(stamps.isna().sum()), (stamps.max() - stamps.min()).total_seconds()

    best, *others = sorted(readings, key=strangeness)
    seconds, start = _since_first(best)
    _finite(seconds, text, source)
    if others and strangeness(others[0]) == strangeness(best) and not others[0].equals(best):
        _log.warning(
            "%s: %s may have the day or the month first, so times are given from the first frame only. "
            "Dates such as 2024-12-31 settle it.",
            *(source, text.iloc[0]),
        )
        return seconds, None
    return seconds, start


def _since_first(stamps: "pd.Series[Any]") -> tuple[Floats, datetime]:
    first = stamps.min().floor("us")
    return (stamps - first).dt.total_seconds().to_numpy(), first.to_pydatetime()


def _finite(numbers: ArrayLike, column: "pd.Series[Any]", source: str) -> Floats:
    seconds = np.asarray(numbers, np.float64)
    if not (is_finite := np.isfinite(seconds)).all():
        cell = str(column.iloc[int(is_finite.argmin())])
        raise InputError(
            f"{source}: {cell!r} is no time. Give seconds, or timestamps "
            "such as 2024-12-31 23:59:59.967, in every row."
        )
    return seconds
