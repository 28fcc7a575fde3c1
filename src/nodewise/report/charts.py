"""Axes and lines in the coordinates of an SVG picture."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 382, 12, 216  # within 400 × 260
_MOST_POINTS = 250


@dataclass(frozen=True)
class Axis:
    """From ``low`` to ``high``, drawn from the coordinate ``start`` to ``stop``."""

    title: str
    low: float
    high: float
    start: int
    stop: int
    percent: bool = False

    def __call__(self, values: Any) -> Any:
        share = (np.asarray(values, np.float64) - self.low) / (self.high - self.low)
        return np.round(self.start + share * (self.stop - self.start), 1).tolist()

    @property
    def ticks(self) -> list[tuple[float, str]]:
        rough = (self.high - self.low) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = power * next(size for size in (1, 2, 5, 10) if size * power >= rough * 0.999)
        numbers = range(math.ceil(self.low / step - 1e-6), math.floor(self.high / step + 1e-6) + 1)
        return [(self(n * step), self._label(n * step)) for n in numbers]

    def _label(self, value: float) -> str:
        if self.percent:
            return f"{value:.0%}"
        for size, letter in (1e9, "G"), (1e6, "M"), (1e3, "k"):
            if self.high - self.low >= 5 * size and value:
                return f"{value / size:,.6g}{letter}"
        return f"{value:z,.7g}"


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis

    @classmethod
    def of(cls, x: tuple[str, Any], y: tuple[str, Any], percent: bool = False) -> "Chart":
        """Each axis is given as its title and the values that it must hold."""
        return cls(
            Axis(x[0], *_span(x[1]), _LEFT, _RIGHT, percent),
            Axis(y[0], *_span(y[1]), _BOTTOM, _TOP, percent),
        )

    def points(self, x: Any, y: Any) -> list[tuple[float, float]]:
        return list(zip(self.x(x), self.y(y), strict=True))

    def line(self, x: Any, y: Any) -> str:
        """The ``points`` of a polyline, averaged in runs if there are many."""
        starts = np.arange(0, len(x), 1 + len(x) // _MOST_POINTS)
        sizes = np.diff(np.append(starts, len(x)))
        means = (np.add.reduceat(np.asarray(v, np.float64), starts) / sizes for v in (x, y))
        return " ".join(f"{a:g},{b:g}" for a, b in self.points(*means))


def _span(values: Any) -> tuple[float, float]:
    values = np.asarray(values, np.float64)
    low, high = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
    return float(low), float(high if high > low else low + max(abs(low), 1))
