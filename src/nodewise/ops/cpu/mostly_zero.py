"""Products of a dense matrix that is nearly all zeros, as a bag of words is. Zeros are skipped."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from nodewise.ops.cpu.simd import at, lanes, load, store
from nodewise.ops.cpu.simd_attention import add_to
from nodewise.ops.cpu.simd_math import nonzero_lanes
from nodewise.ops.jit import inline, kernel

_SCAN = lanes(64)
_SAMPLE = 16  # rows


def is_mostly_zero(a: np.ndarray, rows: int, depth: int, width: int) -> bool:
    """Whether skipping pays, judged by some rows. Finding a nonzero costs 2,000 multiply-adds."""
    if width < 32 or depth < 128 or rows < 256:
        return False
    sample = a.reshape(rows, depth)[:: -(-rows // _SAMPLE)]
    return int(np.count_nonzero(sample != 0)) * 2000 < sample.size * min(width, 200)


@inline
def _nonzeros(a: Any, first: int, depth: int, found: Any) -> int:
    count = 0
    for k in range(0, depth, 64):
        bits = nonzero_lanes(load(_SCAN, a, first + k, depth - k))
        while bits:
            found[np.uint64(count)] = k + trailing_zeros(bits)
            count, bits = count + 1, bits & (bits - 1)
    return count


@kernel
def product(_: int, start: int, stop: int, tile: Any, sizes: Any, tensors: Any) -> None:
    (depth, width), (a, b, bias, add, out) = sizes, tensors
    found = np.empty(depth, np.int64)
    for i in range(start, stop):
        count = _nonzeros(a, i * depth, depth, found)
        for c in range(0, width, 1 << len(tile)):
            total = load(tile, bias, c, width - c if len(bias) else 0)
            for n in range(count):
                k = at(found, n)
                total = total + load(tile, b, k * width + c, width - c) * at(a, i * depth + k)
            if len(add):
                total = total + load(tile, add, i * width + c, width - c)
            store(out, i * width + c, width - c, total)


@kernel
def gram(part: int, start: int, stop: int, tile: Any, sizes: Any, tensors: Any) -> None:
    (height, width), (a, b, sums) = sizes, tensors
    found = np.empty(height, np.int64)
    for i in range(start, stop):
        count = _nonzeros(a, i * height, height, found)
        for c in range(0, width, 1 << len(tile)):
            row = load(tile, b, i * width + c, width - c)
            for n in range(count):
                k = at(found, n)
                to = (part * height + k) * width + c
                add_to(tile, sums, to, width - c, row * at(a, i * height + k))
