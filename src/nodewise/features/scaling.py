"""Robust standardisation that keeps the order of values."""

from collections.abc import Mapping

import numpy as np

from nodewise.files.scratch import slices

Scale = Mapping[str, np.ndarray]  # pivot, center and spread, one entry per column
_LINEAR = 3.0  # standard deviations; beyond them growth is logarithmic
_HUGE = 1e100  # squares must stay finite
_LARGEST = np.finfo(np.float64).max
_TILE = 1 << 16  # values handled at a time, within the cache


def fit_scale(values: np.ndarray, rounded: bool = False) -> dict[str, np.ndarray]:
    """Statistics for each column of ``values``, ignoring NaN.

    A pivot is one of the values, unless it is ``rounded``, as it must be for users' cells.
    """
    columns = np.empty(values.shape[::-1], values.dtype)
    for span in slices(len(values), max(256, _TILE // max(1, len(columns)))):
        columns[:, span] = values[span].T
    columns.sort()
    stats = np.array([_fit(column, rounded) for column in columns]).reshape(-1, 3)
    return {name: stats[:, at].copy() for at, name in enumerate(("pivot", "center", "spread"))}


def _fit(column: np.ndarray, rounded: bool) -> tuple[float, float, float]:
    values = column.astype(np.float64, copy=False)
    if not len(values) or not -_HUGE <= values[0] <= values[-1] <= _HUGE:
        values = values[np.isfinite(values)].clip(-_HUGE, _HUGE)
    if not len(values):
        return 0.0, 0.0, 1.0
    cut = max(1, len(values) // 50) if len(values) >= 20 else 0
    pivot = _pivot(values[cut : len(values) - cut])
    if pivot:
        pivot = float(f"{pivot:.2g}") if rounded else pivot
        values = np.arcsinh(values / pivot)
    inner = values.clip(values[cut], values[-1 - cut])
    if inner[0] == inner[-1]:
        inner = values
    return pivot, inner.mean(), (inner.std() if inner[0] < inner[-1] else 0.0) or 1.0


def _pivot(values: np.ndarray) -> float:
    """For amounts that span orders of magnitude, where their logarithm takes over; else 0."""
    limit = max(-values[0], values[-1]) / 10
    up_to = np.searchsorted(values, [0, limit], "right")
    zeros, small = up_to - np.searchsorted(values, [0, -limit])
    if (count := len(values) - zeros) < 10 or small - zeros <= count // 2:
        return 0.0
    return max(float(np.sort(np.abs(values))[zeros + count // 10]), 1 / _HUGE)


def scaled(values: np.ndarray, scale: Scale) -> np.ndarray:
    """A new float32 array. Blanks become 0, the typical value."""
    if not values.shape[1:] == scale["center"].shape == scale["spread"].shape:
        raise ValueError(f"expected {len(scale['center'])} columns, not the shape {values.shape}")
    result, bent = np.empty(values.shape, np.float32), scale["pivot"] > 0
    for span in slices(len(values), max(1, _TILE // max(1, values.shape[1]))):
        scores = values[span].astype(np.float64)
        np.clip(scores, -_HUGE, _HUGE, out=scores)
        if bent.any():
            scores[:, bent] = np.arcsinh(scores[:, bent] / scale["pivot"][bent])
        scores -= scale["center"]
        with np.errstate(over="ignore"):
            scores /= scale["spread"]
        far = np.flatnonzero(~(np.abs(scores) <= _LINEAR))  # blanks too
        tail = scores.flat[far]
        sizes = _LINEAR + np.log1p(np.minimum(np.abs(tail), _LARGEST) - _LINEAR)
        scores.flat[far] = np.where(np.isnan(tail), 0, np.copysign(sizes, tail))
        result[span] = scores
    return result
