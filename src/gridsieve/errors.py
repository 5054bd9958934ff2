"""The errors that users see. The command line prints their text and exits with status 2."""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real


class GridsieveError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""


class InputError(GridsieveError, ValueError):
    """A file, table, event or setting that cannot be used."""


class PowerFlowError(GridsieveError):
    """A case whose power flow has no solution."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, cutting a long list short."""
    names = [str(item) for item in items]
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


@contextmanager
def as_input_error() -> Iterator[None]:
    """Pass on a library's complaint about input, in its words, as the error that our users catch."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from error


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a setting that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"There is no {name} {value!r}. Choose from {', '.join(choices)}.")


def check_whole(name: str, value: object, least: int = 1) -> None:
    """Refuse a setting that is not a whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_between(
    name: str, value: object, low: float, high: float = math.inf, *, closed: bool = False
) -> None:
    """Refuse a setting that is not a finite number between `low` and `high`, which count if `closed`."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not (low < number < high or (closed and number in (low, high) and math.isfinite(number))):
        above, below = ("of at least", "at most") if closed else ("above", "below")
        upper = f" and {below} {high:g}" if high < math.inf else ""
        raise InputError(f"{name} must be a number {above} {low:g}{upper}, not {value!r}.")
