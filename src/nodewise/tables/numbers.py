"""What a number is: plain, as ``-1.5e3``, or formatted, as ``1.234,5``, ``$1,200`` or ``12 %``.

Words are never numbers, not even ``NaN`` and ``inf``.
"""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from math import isnan
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError

_PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
_IS_PLAIN = re.compile(_PLAIN).fullmatch
_MONEY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₴₦₱]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|kr\.?|zł|Kč)"
_FORMATTED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?(?:{_MONEY} ?)?(?P<inner>[-+])?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<power>[eE][-+]?\d{1,3})?"
    rf" ?(?:(?P<percent>%)|{_MONEY})?(?(open)\))(?P<after>-)?"
)
# By decimal mark. Thousands come in threes; in India, in twos before the last three.
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ])(\d{3}\2)*\d{3}|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ])(\d{3}\2)*\d{3})(,\d*)?"),
}
_LOOKALIKES = str.maketrans("−–’", "--'")
_LONGEST = 64  # characters
_EVIDENCE = 2_000  # different cells that are asked for the decimal mark


class Numbers(NamedTuple):
    values: np.ndarray  # float64; NaN for blanks and strays
    strays: np.ndarray  # the cells that are neither blank nor a finite number


def parse_numbers(
    cells: pa.Array | pa.ChunkedArray, decimal: str | None = None, where: str = ""
) -> Numbers:
    """The numbers in a column of text, or of any numeric type.

    The column's own cells settle the decimal mark. Where they cannot (``1,234``), ``decimal``
    does, or else it is an error, which starts with ``where``.
    """
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        values = _from_text(cells, decimal, where)
    else:
        values = _floats(cells)
    strays = np.isinf(values)
    return Numbers(np.where(strays, np.nan, values), strays)


def is_number(cell: str) -> bool:
    return not (isnan(_value(cell, ".")) and isnan(_value(cell, ",")))


def plain_number(cell: str) -> Decimal | None:
    """The exact value of a number written without formatting; None for any other cell."""
    return Decimal(cell) if len(cell) <= _LONGEST and _IS_PLAIN(cell) else None


def counts_from(start: int, cells: Iterable[str]) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more of these cells are numbers, if there is one."""
    marked = (cell for cell in cells if "," in cell or "." in cell)
    balance = sum(isnan(_value(cell, ",")) - isnan(_value(cell, ".")) for cell in marked)
    if balance == 0:
        return None
    return "." if balance > 0 else ","


def two_readings(cells: Iterable[str]) -> str | None:
    """A cell that is one number with a decimal point, and another with a decimal comma."""
    marked = (cell for cell in cells if "," in cell or "." in cell)
    return next((cell for cell in marked if abs(_value(cell, ".") - _value(cell, ",")) > 0), None)


def ambiguous(cell: str, where: str) -> InputError:
    readings = f"{_value(cell, '.'):.12g} or {_value(cell, ','):.12g}"
    return InputError(
        f"{where + ': ' if where else ''}{cell!r} could be {readings}, and no other number "
        "settles it. Say --decimal point or --decimal comma."
    )


def _floats(cells: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.asarray(cells if cells.type == pa.float64() else cells.cast(pa.float64(), safe=False))


def _from_text(cells: pa.Array | pa.ChunkedArray, decimal: str | None, where: str) -> np.ndarray:
    """Infinity stands for a stray, as NaN stands for a blank."""
    if decimal != ",":
        with suppress(pa.ArrowInvalid):  # most columns hold only plain numbers
            if len(cells) > 5_000:
                _floats(cells[:100])  # a failing cast is slow, so fail early
            values = _floats(cells)
            if np.count_nonzero(np.isnan(values)) == cells.null_count:
                return values
    distinct = pc.unique(cells).drop_null()
    mark = _settled_mark(distinct, decimal, where)
    # With the marks exchanged, 1,5 is plain and 1.500 is not.
    pointed = distinct
    if mark == ",":
        pointed = pc.replace_substring(pc.replace_substring(distinct, ".", "_"), ",", ".")
    plain = np.asarray(pc.match_substring_regex(pointed, f"^{_PLAIN}$"))
    values = np.full(len(distinct) + 1, np.nan)
    values[:-1][plain] = _floats(pointed.filter(plain))
    others = np.array([_value(cell, mark) for cell in distinct.filter(~plain).to_pylist()])
    values[:-1][~plain] = np.where(np.isnan(others), np.inf, others)
    return values[np.asarray(pc.index_in(cells, distinct).fill_null(-1))]


def _settled_mark(distinct: pa.Array, decimal: str | None, where: str) -> str:
    marked = distinct.filter(pc.match_substring_regex(distinct, r"[.,]\pN"))
    # Only a mark that is followed by exactly three digits can be read both ways.
    unsure = pc.match_substring_regex(marked, r"^[^.,]*[1-9]\d{0,2}[.,]\d{3}([^\d.,][^.,]*)?$")
    telling = marked.filter(pc.invert(unsure))[:_EVIDENCE].to_pylist()
    open_cases = marked.filter(unsure)[:_EVIDENCE].to_pylist()
    mark = decimal_mark(telling + open_cases) or decimal
    if mark is None and (cell := two_readings(cell for cell in open_cases if "," in cell)):
        raise ambiguous(cell, where)
    return mark or "."


def _value(cell: str, mark: str) -> float:
    if len(cell) > _LONGEST:
        return np.nan
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_LOOKALIKES)
    parts = _FORMATTED.fullmatch(cell.strip())
    if not parts or not _DIGITS[mark].fullmatch(parts["digits"]):
        return np.nan
    signs = [sign for sign in parts.group("open", "sign", "inner", "after") if sign]
    if len(signs) > 1:
        return np.nan
    whole, _, fraction = parts["digits"].partition(mark)
    power = int((parts["power"] or "e0")[1:]) - (2 if parts["percent"] else 0)
    value = float(f"{''.join(filter(str.isdigit, whole))}.{fraction}e{power}")
    return -value if signs and signs != ["+"] else value
