"""Dates and times as people write them, whatever the machine's locale and time zone."""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DAY = 86_400.0
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = (
    r"(?i)[T ,]{1,3}(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?"
    r"(?P<half>[ap]m)? ?(?:z|utc|gmt|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
    r"(?: \([a-z]+\))?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:([-/.])(\d\d?)\2(\d\d?)|-(\d\d))")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_NAMED = re.compile(_WEEKDAY + r"(?:(\d\d?)[- ])?([a-z]{3,9})\.?[- ](?:(\d\d?),? )?(\d{4}|\d\d)")


class Dates(NamedTuple):
    """Whole seconds since 1970 in UTC, NaN for what is no date, under each reading of 03/04/2020.

    Attributes:
        day_first: whether the day comes first, if a date such as 31/03/2020 tells.
    """

    if_month_first: np.ndarray
    if_day_first: np.ndarray
    day_first: bool | None = None

    @property
    def ambiguous(self) -> bool:
        differ = np.abs(self.if_month_first - self.if_day_first) > 0
        return self.day_first is None and bool(differ.any())

    def seconds(self, day_first: bool | None = None) -> np.ndarray:
        """By default in the order that the cells show, and failing that with the month first."""
        order = self.day_first if day_first is None else day_first
        return self.if_day_first if order else self.if_month_first


def parse_dates(cells: pa.Array | pa.ChunkedArray) -> Dates:
    """The times in a column of text, of dates or of timestamps."""
    if pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type):
        return _from_typed(cells)
    texts = cells.cast(pa.large_string())
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):  # Arrow reads ISO 8601 itself
            texts[:100].cast(pa.timestamp("us", zone))  # a failing cast is slow, so fail early
            return _from_typed(texts.cast(pa.timestamp("us", zone)))
    days = pc.replace_substring_regex(texts, _CLOCK, "").fill_null("")
    distinct = pc.unique(days)
    codes = np.asarray(pc.index_in(days, distinct))
    readings = np.array([_readings(day) for day in distinct.to_pylist()]).reshape(-1, 3)[codes]
    clock, votes = _time_of_day(texts), readings[:, 2].sum()
    month_first, day_first = (DAY * readings[:, order] + clock for order in (0, 1))
    return Dates(month_first, day_first, bool(votes > 0) if votes else None)


def _from_typed(cells: pa.Array | pa.ChunkedArray) -> Dates:
    times = np.asarray(cells).astype("datetime64[s]")
    seconds = np.where(np.isnat(times), np.nan, times.astype(np.int64))
    return Dates(seconds, seconds)


def _readings(text: str) -> tuple[float, float, int]:
    """Days since 1970 if the month comes first, and if the day does; and a vote for the latter."""
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.group(1, 3, 4))
        day_first = _days(year, second, first)
        month_first = day_first if match[2] == "." else _days(year, first, second)
        return month_first, day_first, (first > 12) - (second > 12)
    days = np.nan
    if match := _YEAR_FIRST.fullmatch(text):
        days = _days(int(match[1]), int(match[3] or match[5]), int(match[4] or 1))
    elif (match := _NAMED.fullmatch(text.lower())) and match[2][:3] in _MONTHS:
        days = _days(int(match[4]), _MONTHS.index(match[2][:3]) + 1, int(match[1] or match[3] or 1))
    return days, days, 0


def _days(year: int, month: int, day: int) -> float:
    if year < 100:
        year += 2000 if year < 69 else 1900
    try:
        return (date(year, month, day) - date(1970, 1, 1)).days
    except ValueError:
        return np.nan


def _time_of_day(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Seconds after midnight in UTC; 0 where no time is written."""
    clock = pc.extract_regex(texts, _CLOCK)

    def text(name: str) -> pa.Array:
        return pc.ascii_lower(pc.struct_field(clock, name).fill_null(""))

    def number(name: str) -> np.ndarray:
        return np.asarray(pc.ascii_lpad(text(name), 1, "0").cast(pa.int64()))

    hour = number("hour")
    for half, start in (("am", 0), ("pm", 12)):
        hour = np.where(pc.equal(text("half"), half), hour % 12 + start, hour)
    ahead = np.where(pc.equal(text("sign"), "-"), -1, 1) * (
        60 * number("hours") + number("minutes")
    )
    return 60 * (60 * hour + number("minute") - ahead) + number("second")
