"""Robust standardisation that keeps the order of values."""

from collections.abc import Iterable, Mapping

import numpy as np

from nodewise.files.scratch import slices
from nodewise.ops.csr import frozen
from nodewise.ops.jit import kernel

Scale = Mapping[str, np.ndarray]  # pivot, center and spread, one entry per column
_LINEAR = 3.0  # standard deviations; beyond them growth is logarithmic
_HUGE = 1e100  # squares must stay finite
_LARGEST = np.finfo(np.float64).max
_TILE = 1 << 16  # values transposed at a time, within the cache


def fit_scale(values: np.ndarray) -> dict[str, np.ndarray]:
    """Statistics for each column of ``values``, ignoring NaN."""
    columns = np.empty(values.shape[::-1], values.dtype)
    for span in slices(len(values), max(256, _TILE // max(1, len(columns)))):
        columns[:, span] = values[span].T
    columns.sort()
    return scale_of(columns)


def scale_of(columns: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """The same, from each column's sorted values."""
    stats = np.array([_fit(column) for column in columns]).reshape(-1, 3)
    return {name: stats[:, at].copy() for at, name in enumerate(("pivot", "center", "spread"))}


def _fit(column: np.ndarray) -> tuple[float, float, float]:
    values = column.astype(np.float64, copy=False)
    if not len(values) or not -_HUGE <= values[0] <= values[-1] <= _HUGE:
        values = values[np.isfinite(values)].clip(-_HUGE, _HUGE)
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
    limit = max(-values[0], values[-1]) / 10
    up_to = np.searchsorted(values, [0, limit], "right")
    zeros, small = up_to - np.searchsorted(values, [0, -limit])
    if (count := len(values) - zeros) < 10 or small - zeros <= count // 2:
        return 0.0
    return max(float(np.sort(np.abs(values))[zeros + count // 10]), 1 / _HUGE)


@kernel
def _standardise(
    values: np.ndarray, center: np.ndarray, spread: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(values)):
        for at in range(len(center)):
            value = np.float64(values[row, at])
            score = (min(max(value, -_HUGE), _HUGE) - center[at]) / spread[at]
            if value != value:
                score = 0.0
            elif abs(score) > _LINEAR:
                score = np.sign(score) * (_LINEAR + np.log1p(min(abs(score), _LARGEST) - _LINEAR))
            out[row, at] = score


def scaled(values: np.ndarray, scale: Scale) -> np.ndarray:
    """A new float32 array. Blanks become 0, the typical value."""
    if not values.shape[1:] == scale["center"].shape == scale["spread"].shape:
        raise ValueError(f"expected {len(scale['center'])} columns, not the shape {values.shape}")
    if (bent := scale["pivot"] > 0).any():
        values = np.clip(values, -_HUGE, _HUGE, dtype=np.float64)
        values[:, bent] = np.arcsinh(values[:, bent] / scale["pivot"][bent])
    values = frozen(values, np.float32 if values.dtype == np.float32 else np.float64)
    center, spread = (frozen(scale[name], np.float64) for name in ("center", "spread"))
    _standardise(values, center, spread, result := np.empty(values.shape, np.float32))
    return result
