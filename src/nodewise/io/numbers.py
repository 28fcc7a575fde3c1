"""Numbers as people save them: ``1.234,5``, ``$1,200``, ``12 %``, ``(3.5)``."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import isnan

import numpy as np

from nodewise.errors import InputError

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
_DIGIT = re.compile(r"\d")


def parse_numbers(
    cells: np.ndarray | Sequence[str | None], decimal: str | None = None, where: str = ""
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value (NaN if it has none), and which non-blank cells are not numbers.

    Words are never numbers, not even ``NaN`` and ``inf``. The column's own cells settle the
    decimal mark; where they cannot (``1,234``), ``decimal`` does, or else it is an error, which
    starts with ``where``.
    """
    cells = np.asarray(cells, None if isinstance(cells, np.ndarray) else object)
    if cells.dtype.kind in "biuf":
        values = cells.astype(np.float64)
        wrong = np.isinf(values)
    else:
        values, wrong = _from_text(cells.astype(object, copy=False), decimal, where)
    values[wrong] = np.nan
    return values, wrong


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more of these cells are numbers, if there is one."""
    balance = 0
    for cell in cells:
        if "," in cell or "." in cell:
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
    return not (isnan(_value(cell, ".")) and isnan(_value(cell, ",")))


def _from_text(cells: np.ndarray, decimal: str | None, where: str) -> tuple[np.ndarray, np.ndarray]:
    listed = cells.tolist()
    distinct = dict.fromkeys(listed)
    distinct.pop(None, None)
    distinct.pop("", None)
    texts = [str(cell) for cell in distinct]
    parsed = _plain(texts, decimal)
    if parsed is None:
        mark = decimal_mark(texts) or decimal
        if mark is None and (cell := two_readings(t for t in texts if "," in t)):
            raise ambiguous(cell, where)
        parsed = np.array([_value(text, mark or ".") for text in texts], np.float64)
    parsed[~np.isfinite(parsed)] = np.inf  # stands for "not a number", as NaN stands for blank
    if len(parsed) < len(listed):
        lookup = {None: np.nan, "": np.nan} | dict(zip(distinct, parsed.tolist(), strict=True))
        parsed = np.fromiter(map(lookup.__getitem__, listed), np.float64, len(listed))
    return parsed, np.isinf(parsed)


def _plain(texts: list[str], decimal: str | None) -> np.ndarray | None:
    """The quick way, for a column of bare numbers with one mark, which is surely the decimal."""
    joined = " ".join(texts)
    if "_" in joined or ("." in joined and (decimal == "," or "," in joined)):
        return None  # Python would read 1_2 as twelve
    if "," in joined:
        if decimal != "," and not re.search(r",(?!\d{3}\b)", joined):
            return None
        texts = [text.replace(",", ".") for text in texts]
    with suppress(ValueError):
        return np.fromiter(map(float, texts), np.float64, len(texts))
    return None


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
