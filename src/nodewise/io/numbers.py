"""Numbers as people save them: ``1.234,5``, ``$1,200``, ``12 %``, ``(3.5)``."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from math import isnan

import numpy as np

from nodewise.errors import InputError
from nodewise.io.digits import bare_numbers
from nodewise.io.index import IdIndex
from nodewise.io.texts import Texts

_MONEY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₴₦₱]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|kr\.?|zł|Kč)"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?(?:{_MONEY} ?)?(?P<inner>[-+])?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<power>[eE][-+]?\d+)?"
    rf" ?(?:(?P<percent>%)|{_MONEY})?(?(open)\))(?P<after>-)?"
)
# Thousands come in threes; in India, in twos before the last three.
_BODIES = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?P<gap>[{other}' ])(\d{{3}}(?P=gap))*\d{{3}}"
        rf"|[1-9]\d?(,\d\d)+{'(?!)' if mark == ',' else ''},\d{{3}})([{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}
_LOOKALIKES = str.maketrans("−–’", "--'")
_FRACTION = re.compile(r"-?[0-9]{1,20}([.,])([0-9]{1,2}|[0-9]{4,30})")  # no thousands
_DIGIT = re.compile(r"\d")


def parse_numbers(
    cells: Texts | np.ndarray | Sequence[str | None], decimal: str | None = None, where: str = ""
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value (NaN if it has none), and which non-blank cells are not numbers.

    Words are never numbers, not even ``NaN`` and ``inf``. The column's own cells settle the
    decimal mark; where they cannot (``1,234``), ``decimal`` does, or else it is an error, which
    starts with ``where``.
    """
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        values = cells.astype(np.float64)
    else:
        values = _from_text(Texts.of(cells), decimal, where)
    values[wrong := np.isinf(values)] = np.nan
    return values, wrong


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more of these cells are numbers, if there is one."""
    balance = 0
    for cell in cells:
        if fraction := _FRACTION.fullmatch(cell):
            balance += 1 if fraction[1] == "." else -1
        elif "," in cell or "." in cell:
            balance += isnan(_value(cell, ",")) - isnan(_value(cell, "."))
    return None if balance == 0 else "." if balance > 0 else ","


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


def is_number(cell: str) -> bool:
    return bool(_FRACTION.fullmatch(cell)) or not (
        isnan(_value(cell, ".")) and isnan(_value(cell, ","))
    )


def _from_text(cells: Texts, decimal: str | None, where: str) -> np.ndarray:
    """Infinity stands for "not a number", as NaN stands for blank."""
    mark = decimal or "."
    values, rest, dressed, codes = _bare_and_dressed(cells, mark)
    # Bare numbers never speak against the mark they were read with; the others may.
    if decimal_mark(dressed) not in (None, mark) or (decimal is None and two_readings(dressed)):
        (index := IdIndex()).add(cells)
        settled = decimal_mark(index.texts) or decimal
        if settled is None and (cell := two_readings(text for text in dressed if "," in text)):
            raise ambiguous(cell, where)
        if settled not in (None, mark):
            values, rest, dressed, codes = _bare_and_dressed(cells, mark := settled)
    parsed = np.array([_value(text, mark) for text in dressed], np.float64)
    values[rest] = np.where(np.isnan(parsed), np.inf, parsed)[codes]
    return values


def _bare_and_dressed(
    cells: Texts, mark: str
) -> tuple[np.ndarray, np.ndarray, list[str], np.ndarray]:
    """The bare numbers; the other filled rows, their distinct texts, and which row has which."""
    values = bare_numbers(cells, mark)
    if not len(rest := np.flatnonzero(np.isnan(values) & (cells.lengths() > 0))):
        return values, rest, [], rest
    codes = (index := IdIndex()).add(cells.take(rest))
    return values, rest, index.texts, codes


def _value(text: str, mark: str) -> float:
    if len(text) > 64 or not _DIGIT.search(text):
        return np.nan
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    parts = _DRESSED.fullmatch(text.strip())
    if not parts or not _BODIES[mark].fullmatch(parts["digits"]):
        return np.nan
    signs = [parts[name] for name in ("open", "sign", "inner", "after") if parts[name]]
    if len(signs) > 1:
        return np.nan
    whole, _, fraction = parts["digits"].partition(mark)
    power = int((parts["power"] or "e0")[1:]) - (2 if parts["percent"] else 0)
    value = float(f"{''.join(filter(str.isdigit, whole))}.{fraction}e{power}")
    return -value if signs and signs != ["+"] else value
