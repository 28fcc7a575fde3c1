"""Float32 rows as text, as ``%.9g`` writes them: nine digits are enough to read each one back."""

import math

import numpy as np

from nodewise.ops.jit import kernel

_POWERS = np.array([float(f"1e{power}") for power in range(-31, 55)])
_INFINITY = np.frombuffer(b"inf", np.uint8)
_LONGEST = len("-0.000123456789,")
_ZERO, _POINT, _MINUS, _PLUS, _E, _NEWLINE = b"0.-+e\n"


def float_rows(matrix: np.ndarray, separator: str) -> list[str]:
    """A line for each row. NaN is blank."""
    text, digits = np.empty(matrix.size * _LONGEST, np.uint8), np.empty(9, np.uint8)
    length = _write(np.ascontiguousarray(matrix, np.float32), ord(separator), text, digits)
    return text[:length].tobytes().decode().split("\n")[:-1]


@kernel
def _write(matrix: np.ndarray, separator: int, text: np.ndarray, digits: np.ndarray) -> int:
    end = 0
    for row in matrix:
        for cell in row:
            size = abs(np.float64(cell))
            if size == size and math.copysign(1.0, cell) < 0:
                text[end], end = _MINUS, end + 1
            if size == math.inf:
                for letter in _INFINITY:  # a slice would take a second longer to compile
                    text[end], end = letter, end + 1
            elif size == size:
                power = math.floor(math.log10(size)) if size else 0
                whole, count = np.uint32(np.rint(size * _POWERS[39 - power])), 9
                if whole >= 10**9:
                    whole, power = np.uint32(whole // 10), power + 1
                for at in range(8, -1, -1):
                    whole, digits[at] = np.uint32(whole // 10), _ZERO + whole % 10
                while count > 1 and digits[count - 1] == _ZERO:
                    count -= 1
                units = power if -4 <= power < 9 else 0  # the digit that the point follows
                for at in range(min(units, 0), max(count, units + 1)):
                    if at == units + 1:
                        text[end], end = _POINT, end + 1
                    text[end], end = digits[at] if at >= 0 else _ZERO, end + 1
                if units != power:
                    text[end], text[end + 1] = _E, _MINUS if power < 0 else _PLUS
                    text[end + 2], text[end + 3] = _ZERO + abs(power) // 10, _ZERO + abs(power) % 10
                    end += 4
            text[end], end = separator, end + 1
        text[end - 1] = _NEWLINE
    return end
