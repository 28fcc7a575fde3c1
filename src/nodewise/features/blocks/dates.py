"""Dates and times: when, and where in the year, the week and the day."""

from dataclasses import dataclass

import numpy as np

from nodewise.features.blocks.base import Block, Matrix
from nodewise.features.blocks.numbers import with_flag
from nodewise.features.cells import Cells
from nodewise.features.scaling import Scale, fit_scale, scaled

_DAY = 86_400.0
_PERIODS = {"year": 365.2425 * _DAY, "week": 7 * _DAY, "day": _DAY}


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
        moments = cells.moments
        day_first = False if moments.ambiguous else moments.day_first
        times = moments.seconds(bool(day_first))
        seen = times[~np.isnan(times)]
        if not len(seen):
            cells.refuse(cells.filled, "dates, such as 2024-03-31")
        cycles = [
            name
            for name, period in _PERIODS.items()
            if np.ptp(seen) >= period and np.ptp(_past(seen, period)) > 0
        ]
        scale, blanks = fit_scale(times[:, None]), len(seen) < len(times)
        lenient = len(seen) < int(moments.stated.sum())
        return cls([cells.name], scale, cycles, day_first, blanks, lenient)

    def encode(self, *columns: Cells) -> tuple[Matrix, np.ndarray]:
        (cells,) = columns
        moments, day_first = cells.moments, self.day_first
        if day_first is None:
            if moments.ambiguous:
                cells.refuse(cells.filled, "year-month-day, and 03/04 could be March or April")
            day_first = bool(moments.day_first)
        times = moments.seconds(day_first)
        strays = moments.stated & np.isnan(times)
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

    def names(self) -> list[str]:
        waves = [f"{self.name}: time of {c} ({f})" for c in self.cycles for f in ("sin", "cos")]
        return [self.name, *waves] + [f"{self.name} is blank"] * self.flag
