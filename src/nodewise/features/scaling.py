"""Robust standardisation that keeps the order of values."""

from collections.abc import Mapping

import numpy as np

Scale = Mapping[str, np.ndarray]  # pivot, center and spread, one entry per column
_LINEAR = 3.0  # standard deviations; beyond them growth is logarithmic
_HUGE = 1e100  # squares must stay finite


def fit_scale(values: np.ndarray) -> dict[str, np.ndarray]:
    """Statistics for each column of ``values``, ignoring NaN."""
    stats = np.array([_fit(np.array(column, np.float64)) for column in values.T]).reshape(-1, 3)
    return {name: stats[:, at].copy() for at, name in enumerate(("pivot", "center", "spread"))}


def _fit(column: np.ndarray) -> tuple[float, float, float]:
    values = np.sort(column[np.isfinite(column)].clip(-_HUGE, _HUGE))
    if not len(values):
        return 0.0, 0.0, 1.0
    cut = max(1, len(values) // 50) if len(values) >= 20 else 0
    pivot = _pivot(values[cut : len(values) - cut])
    if pivot:
        values = np.arcsinh(values / pivot)
    inner = values.clip(values[cut], values[-1 - cut])
    if inner[0] == inner[-1]:
        inner = values
    return pivot, inner.mean(), (inner.std() if inner[0] < inner[-1] else 0.0) or 1.0


def _pivot(values: np.ndarray) -> float:
    """For amounts that span orders of magnitude, where their logarithm takes over; else 0."""
    sizes = np.sort(np.abs(values[values != 0]))
    if len(sizes) < 10 or sizes[-1] < 10 * sizes[len(sizes) // 2]:
        return 0.0
    return max(float(sizes[len(sizes) // 10]), 1 / _HUGE)


def scaled(values: np.ndarray, scale: Scale) -> np.ndarray:
    """A new float32 array. Blanks become 0, the typical value."""
    result = np.clip(values, -_HUGE, _HUGE, dtype=np.float64)
    if (bent := scale["pivot"] > 0).any():
        result[:, bent] = np.arcsinh(result[:, bent] / scale["pivot"][bent])
    result -= scale["center"]
    result /= scale["spread"]
    flat = result.ravel(order="K")
    odd = np.flatnonzero(~(np.abs(flat) <= _LINEAR))
    tails = np.nan_to_num(flat[odd])
    flat[odd] = np.sign(tails) * (_LINEAR + np.log1p(np.maximum(np.abs(tails) - _LINEAR, 0)))
    return result.astype(np.float32, order="C")
