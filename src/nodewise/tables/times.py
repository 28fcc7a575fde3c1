"""Times as numbers: seconds since 1970 for dates, and otherwise the numbers as they were."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.tables.blanks import MISSING
from nodewise.tables.cells import Column, is_flat, is_numeric, is_text, text_column
from nodewise.tables.dates import DAY, parse_dates
from nodewise.tables.numbers import parse_numbers

_UNITS = {
    "year": (365 * DAY, "y"),
    "month": (30 * DAY, "mo"),
    "week": (7 * DAY, "w"),
    "day": (DAY, "d"),
    "hour": (3600.0, "h"),
    "minute": (60.0, "min"),
    "second": (1.0, "s"),
}
_BLANKS = sorted(MISSING | {"none"})
_GLANCE = 200  # cells


class Times(NamedTuple):
    values: np.ndarray  # NaN for a blank
    dates: bool


def holds_dates(cells: Column) -> bool:
    if not is_flat(cells):
        return False
    if not is_text(cells):
        return bool(pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type))
    some = cells[: 100 * _GLANCE].drop_null()[:_GLANCE]
    if not len(some := some.filter(~_blank(some))):
        return False
    dates = parse_dates(some)
    return bool(np.isnan(np.fmax(dates.if_day_first, dates.if_month_first)).mean() < 0.2)


def read_times(cells: Column, where: str, place: Callable[[int], str] | None = None) -> Times:
    """``where`` names the column in a message, and ``place`` one of its cells."""
    if dates := holds_dates(cells):
        parsed = parse_dates(cells)
        if parsed.ambiguous:
            raise InputError(
                f"{where}: the day or the month could come first. Write dates as 2024-03-31."
            )
        values = parsed.seconds().astype(np.float64)
    elif is_numeric(cells) or is_text(cells):
        values = parse_numbers(cells, None, where).values.astype(np.float64)
    else:
        raise InputError(f"{where} holds neither dates nor numbers. Name another with --time.")
    if not np.isfinite(values).all() and (wrong := ~np.isfinite(values) & ~_blank(cells)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{place(row) if place else where}: {cells[row].as_py()!r} is not a time. Write dates "
            "as 2024-03-31 or 2024-03-31 14:30, or use numbers throughout."
        )
    return Times(values, dates)


def _blank(cells: Column) -> np.ndarray:
    blank = np.asarray(cells.is_null(nan_is_null=True))
    if not is_text(cells):
        return blank
    return blank | np.asarray(pc.is_in(pc.utf8_lower(cells), text_column(_BLANKS)))


def moment(given: object, dates: bool, flag: str) -> float:
    """One time, from an option."""
    times = read_times(text_column([str(given)]), flag)
    if times.dates != dates or np.isnan(times.values[0]):
        form = "a date, such as 2024-03-31" if dates else "a number"
        raise InputError(f"{flag} is {given!r}. Write it as the tables' times are: {form}.")
    return float(times.values[0])


def duration(given: object, dates: bool, flag: str) -> float:
    """``30d`` or ``2 weeks`` among dates, and a plain number among numbers."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", str(given).strip().lower())
    sizes = {"": 1.0}
    if dates:
        sizes = {
            w: size for name, (size, short) in _UNITS.items() for w in (name, f"{name}s", short)
        }
    if match and match[2] in sizes:
        return float(match[1]) * sizes[match[2]]
    if match and not float(match[1]):
        return 0.0
    form = "The times are plain numbers, so give one in their unit, such as 30."
    if dates:
        form = "Give a number and one of s, min, h, d, w, mo (30 days) or y, such as 30d."
    raise InputError(f"{flag} is {given!r}. {form}")


def time_text(time: float, dates: bool) -> str:
    if not dates:
        return f"{time:.15g}"
    return str(np.datetime64(int(time), "s")).removesuffix("T00:00:00")


def duration_text(length: float, dates: bool) -> str:
    """``30 days``; among numbers, ``30 units of time``."""
    if not dates:
        return f"{length:,.6g} {'unit' if length == 1 else 'units'} of time"
    name = next((n for n in ("day", "hour", "minute") if length >= _UNITS[n][0]), "second")
    count = round(length / _UNITS[name][0], 1)
    return f"{count:,g} {name}{'' if count == 1 else 's'}"
