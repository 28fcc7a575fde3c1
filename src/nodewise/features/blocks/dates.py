"""Dates and times: when, and where in the year, the week and the day."""

from dataclasses import dataclass

import numpy as np

from nodewise.features.blocks.base import Block, Encoded, with_flag
from nodewise.features.cells import Cells
from nodewise.features.scaling import Scale, fit_scale, scaled
from nodewise.tables.blanks import NO_VALUE
from nodewise.tables.dates import DAY

_PERIODS = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}


def not_dates(cells: Cells, times: np.ndarray) -> np.ndarray:
    """The rows that hold neither a date nor a blank."""
    strays = cells.filled & np.isnan(times)
    return strays & ~cells.among(NO_VALUE) if strays.any() else strays


def _past(times: np.ndarray, period: float) -> np.ndarray:
    """``times % period``, which is far slower. Whole seconds keep this exact."""
    return times - np.floor(times / period) * period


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
        dates = cells.dates
        day_first = False if dates.ambiguous else dates.day_first
        times = dates.seconds(bool(day_first))
        seen = times[~np.isnan(times)]
        if not len(seen):
            cells.refuse(cells.filled, "dates, such as 2024-03-31")
        cycles = [
            name
            for name, period in _PERIODS.items()
            if len(seen) and np.ptp(seen) >= period and np.ptp(_past(seen, period)) > 0
        ]
        scale, blanks = fit_scale(times[:, None], rounded=True), len(seen) < len(times)
        lenient = bool(not_dates(cells, times).any())
        return cls([cells.name], scale, cycles, day_first, blanks, lenient)

    def encode(self, *columns: Cells) -> Encoded:
        (cells,) = columns
        dates, day_first = cells.dates, self.day_first
        if day_first is None:
            if dates.ambiguous:
                cells.refuse(cells.filled, "year-month-day, and 03/04 could be March or April")
            day_first = bool(dates.day_first)
        times = dates.seconds(day_first)
        strays = not_dates(cells, times)
        if not self.lenient or (np.isnan(times).all() and strays.sum() >= 5):
            order = "day/month/year" if day_first else "month/day/year"
            cells.refuse(strays, f"dates, written year-month-day or {order}")
        parts = [scaled(times[:, None], self.scale)[:, 0]]
        for cycle in self.cycles:
            angle = _past(times, _PERIODS[cycle]) * (2 * np.pi / _PERIODS[cycle])
            parts += [np.sin(angle), np.cos(angle)]
        matrix = np.array(parts, np.float32).T
        matrix[blank := np.isnan(times)] = 0
        return with_flag(matrix, ~blank, self.flag)

    @property
    def width(self) -> int:
        return 1 + 2 * len(self.cycles) + self.flag
