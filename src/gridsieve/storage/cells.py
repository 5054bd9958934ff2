"""The text of cells: numbers as different countries write them, and text that looks like a formula."""

import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " '\u00a0\u202f\u2009\u2019"
_MINUS = "\u2212"
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = r"'*[=+\-@\t\r]"


def _number(mark: str) -> str:
    """The pattern of a number with this decimal mark, its thousands grouped or not."""
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}{_SPACERS}]\d{{3}})+)"
    return rf"^[-+{_MINUS}]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


_EITHER_NUMBER = re.compile("|".join(map(_number, _OTHER_MARK)))


def _fits(cells: pa.Array, mark: str) -> pa.Array:
    return pc.match_substring_regex(cells, _number(mark))


def _count(flags: pa.Array) -> int:
    return pc.sum(flags).as_py() or 0


def is_number(cell: str) -> bool:
    return bool(_EITHER_NUMBER.match(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in _MISSING and not is_number(cell)


def count_numbers(cells: pa.Array) -> int:
    return _count(pc.or_(_fits(cells, "."), _fits(cells, ",")))


def decimal_mark(cells: pa.Array) -> str | None:
    """The mark that most cells can only be read with. `1,5` speaks for a comma; `1,234` for neither."""
    point, comma = _fits(cells, "."), _fits(cells, ",")
    lead = _count(pc.and_not(point, comma)) - _count(pc.and_not(comma, point))
    return None if lead == 0 else "." if lead > 0 else ","


def first_ambiguous(cells: pa.Array, mark: str) -> str | None:
    """The first cell in which `mark` may set off either decimals or thousands."""
    found = pc.filter(cells, pc.match_substring_regex(cells, rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"))
    return found[0].as_py() if len(found) else None


def tidy_text(cells: pa.Array) -> pa.Array:
    """Drop padding and the apostrophe of `guard_formulas`. Blank cells become null."""
    cells = pc.replace_substring_regex(pc.utf8_trim_whitespace(cells), f"^'({_FORMULA})", r"\1")
    return pc.if_else(pc.equal(cells, ""), None, cells)


def holds_numbers(cells: pa.Array) -> bool:
    """Whether at least half of the filled cells are numbers."""
    numbers = count_numbers(cells)
    return numbers > 0 and 2 * numbers >= len(cells) - cells.null_count - _count(_is_missing(cells))


def as_numbers(cells: pa.Array, mark: str) -> pa.Array:
    """Read a column with this decimal mark.

    If some cell is no number the column stays text, but with the others in plain spelling, so that
    whoever needs the column can name the cell that is at fault.
    """
    plain = pc.replace_substring_regex(cells, f"^\\+|[{_OTHER_MARK[mark]}{_SPACERS}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, mark, "."), _MINUS, "-")
    plain = pc.if_else(_is_missing(cells), None, pc.if_else(_fits(cells, mark), plain, cells))
    for number_type in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            return pc.cast(plain, number_type)
    return plain


def guard_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run."""
    guarded = pc.replace_substring_regex(cells, f"^({_FORMULA})", r"'\1")
    return pc.if_else(_fits(cells, "."), cells, guarded)


def _is_missing(cells: pa.Array) -> pa.Array:
    return pc.is_in(pc.utf8_lower(cells), pa.array(_MISSING))
