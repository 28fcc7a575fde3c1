"""Bare numbers such as ``-12.5e3``, from their bytes, to just the values that ``float`` gives."""

import numpy as np

from nodewise.io.texts import Texts
from nodewise.ops.jit import inline, kernel

_TENS = np.array([float(10**power) for power in range(23)])  # those that a float holds exactly
_PLUS, _MINUS, _ZERO, _NINE, _E = b"+-09e"


@inline
def _halves(value: float) -> tuple[float, float]:
    """Two parts of 26 bits, whose products are exact (Dekker)."""
    high = 134217729.0 * value
    high -= high - value
    return high, value - high


@inline
def _scaled(whole: int, power: int) -> float:
    """``whole`` × 10^``power``, correctly rounded; infinite where that is not certain."""
    if abs(power) > 22 or (whole > 2**53 and power > 0):
        return np.inf
    top, ten = np.float64(whole), _TENS[abs(power)]
    value = top * ten if power > 0 else top / ten
    if whole <= 2**53:
        return value
    (a, b), (c, d), product = _halves(value), _halves(ten), value * ten
    lost = a * c - product + a * d + b * c + b * d
    rest = (top - product - lost + (whole - np.int64(top))) / ten
    return value + rest if value + rest * 0.9999 == value + rest * 1.0001 else np.inf


@inline
def _digits(data: np.ndarray, at: int, end: int, whole: int) -> tuple[int, int]:
    """Append a run of digits to ``whole``, which turns negative if they are too many."""
    while at < end and _ZERO <= data[np.uint64(at)] <= _NINE:
        digit = data[np.uint64(at)] - _ZERO
        whole = 10 * whole + digit if np.uint64(whole) < np.uint64(10**17) else -1
        at += 1
    return at, whole


@kernel
def _parse(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, mark: int, out: np.ndarray
) -> None:
    for k in range(len(starts)):
        start, end, out[k] = starts[k], ends[k], np.nan
        if not 0 < end - start <= 64:
            continue
        first = start + (data[start] == _MINUS or data[start] == _PLUS)
        at, whole = _digits(data, first, end, 0)
        power, good = 0, at > first
        if at < end and data[at] == mark:
            first = at + 1
            at, whole = _digits(data, first, end, whole)
            power, good = first - at, at > first
        if at + 1 < end and data[at] | 32 == _E:
            sign = data[at + 1]
            first = at + 1 + (sign in (_MINUS, _PLUS))
            at, exponent = _digits(data, first, min(end, first + 2), 0)
            power, good = power + (-exponent if sign == _MINUS else exponent), good and at > first
        if good and at == end:
            value = _scaled(whole, power) if whole >= 0 else np.inf
            out[k] = -value if data[start] == _MINUS else value


def bare_numbers(texts: Texts, mark: str) -> np.ndarray:
    """NaN for a blank, and for any cell that is more than a sign, digits, ``mark`` and a power."""
    _parse(*texts.arrays(), ord(mark), values := np.empty(len(texts)))
    if len(hard := np.flatnonzero(np.isinf(values))):
        values[hard] = [float(text.replace(mark, ".")) for text in texts.take(hard).strings()]
    return values
