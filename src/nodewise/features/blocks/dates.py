"""Dates and times: when, and where in the year, the week and the day."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from nodewise.features.blocks.base import Block, Matrix
from nodewise.features.blocks.numbers import with_flag
from nodewise.features.cells import Cells
from nodewise.features.scaling import Scale, fit_scale, scaled
from nodewise.features.words import NO_VALUE

_DAY = 86_400.0
_PERIODS = {"year": 365.2425 * _DAY, "week": 7 * _DAY, "day": _DAY}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"[T ,]{1,3}(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?"
    r"(?:z|utc|gmt|([+-])(\d\d):?(\d\d)?)?$",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)|(\d{4})-(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_NAMED = re.compile(r"(?:(\d\d?)[- ])?([a-z]{3,9})\.?[- ](?:(\d\d?),? )?(\d{4}|\d\d)")


def seconds(text: str, day_first: bool) -> float:
    """Seconds since 1970, whatever the machine's locale and time zone; NaN if it is no date."""
    if len(text) > 48:
        return np.nan
    clock = _CLOCK.search(text)
    try:
        year, month, day = _day(text[: clock.start()] if clock else text, day_first)
        year += 0 if year >= 100 else 2000 if year < 69 else 1900
        moment = datetime(year, month, day, tzinfo=UTC).timestamp()
    except ValueError:
        return np.nan
    if clock is None:
        return moment
    hour, minute, second, _, _, ahead, minutes_ahead = (
        int(part) if part and part.isdigit() else 0 for part in clock.groups()
    )
    if clock[4]:
        hour = hour % 12 + 12 * (clock[4].lower() == "pm")
    zone = (ahead * 60 + minutes_ahead) * (-1 if clock[5] == "-" else 1)
    return moment + (hour * 60 + minute - zone) * 60 + second


def _day(text: str, day_first: bool) -> tuple[int, int, int]:
    if match := _YEAR_FIRST.fullmatch(text):
        return int(match[1] or match[5]), int(match[3] or match[6]), int(match[4] or 1)
    if match := _YEAR_LAST.fullmatch(text):
        day, month = (1, 3) if day_first or match[2] == "." else (3, 1)
        return int(match[4]), int(match[month]), int(match[day])
    if match := _NAMED.fullmatch(text.lower()):
        return int(match[4]), _MONTHS.index(match[2][:3]) + 1, int(match[1] or match[3] or 1)
    raise ValueError(text)


def settled_order(texts: Sequence[str]) -> bool | None:
    """Whether the day comes first in 03/04/2020, if another date in the column tells."""
    pairs = [(int(m[1]), int(m[3])) for text in texts if (m := _YEAR_LAST.match(text))]
    days, months = sum(first > 12 for first, _ in pairs), sum(second > 12 for _, second in pairs)
    return None if days == months else days > months


def is_ambiguous(texts: Sequence[str]) -> bool:
    matches = (match for text in texts if (match := _YEAR_LAST.match(text)))
    unsure = any(match[2] != "." and int(match[1]) != int(match[3]) for match in matches)
    return unsure and settled_order(texts) is None


def moments(cells: Cells, day_first: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's time, and the rows that hold neither a date nor a blank."""
    times = cells.spread([seconds(text, day_first) for text in cells.texts], np.nan, np.float64)
    filled = cells.spread([text.casefold() not in NO_VALUE for text in cells.texts], False, bool)
    return times, filled & np.isnan(times)


@dataclass(eq=False)
class Date(Block):
    kind = role = "date"
    scale: Scale
    cycles: list[str]
    day_first: bool | None  # None: no date at fit was written like 03/04/2020
    flag: bool
    lenient: bool

    @classmethod
    def fit(cls, cells: Cells) -> "Date":
        day_first = False if is_ambiguous(cells.texts) else settled_order(cells.texts)
        times, strays = moments(cells, bool(day_first))
        seen = times[~np.isnan(times)]
        if not len(seen):
            cells.refuse(cells.filled, "dates, such as 2024-03-31")
        cycles = [
            name
            for name, period in _PERIODS.items()
            if np.ptp(seen) >= period and np.ptp(seen % period) > 0
        ]
        scale, blanks = fit_scale(times[:, None]), len(seen) < len(times)
        return cls([cells.name], scale, cycles, day_first, blanks, bool(strays.any()))

    def encode(self, *columns: Cells) -> tuple[Matrix, np.ndarray]:
        (cells,) = columns
        day_first = self.day_first
        if day_first is None:
            if is_ambiguous(cells.texts):
                cells.refuse(cells.filled, "year-month-day, and 03/04 could be March or April")
            day_first = bool(settled_order(cells.texts))
        times, strays = moments(cells, day_first)
        if not self.lenient or (np.isnan(times).all() and strays.sum() >= 5):
            order = "day/month/year" if day_first else "month/day/year"
            cells.refuse(strays, f"dates, written year-month-day or {order}")
        parts = [scaled(times[:, None], self.scale)]
        for cycle in self.cycles:
            angle = times % _PERIODS[cycle] * (2 * np.pi / _PERIODS[cycle])
            parts += [np.nan_to_num(np.sin(angle)), np.nan_to_num(np.cos(angle))]
        return with_flag(np.column_stack(parts), ~np.isnan(times), self.flag)

    def names(self) -> list[str]:
        waves = [f"{self.name}: time of {c} ({f})" for c in self.cycles for f in ("sin", "cos")]
        return [self.name, *waves] + [f"{self.name} is blank"] * self.flag
