"""Products of one tall matrix, which is all that a graph network multiplies.

The small operand stays in cache, so the tall one needs no packing, and the result goes straight to our
own buffers with its bias or summand. That is about twice as fast as the general libraries.
"""

from typing import Any

from torch import Tensor

from nodewise.ops.cpu.buffers import empty, flat, zeroed
from nodewise.ops.cpu.simd import WIDE, lanes, lanes_for, load, prefetch, store, zeros
from nodewise.ops.jit import inline, kernel
from nodewise.ops.threads import even_split, run

_MOST = 64 if WIDE else 16  # six rows of this many floats fill most of the registers
_ROWS = 96  # of the tall matrices, held in cache while the tiles that need them are made
_LINE = lanes(16)


@inline
def _six_rows(
    tile: Any, a: Any, at: int, strides: Any, rows: int, b: Any, panel: Any, depth: int, ahead: int
) -> Any:
    """``Σ_k a[at + r * down + k * along] * b[start + k * step:]`` for r below 6 (and ``rows``)."""
    down, along = strides
    start, step = panel
    r1, r2, r3 = min(1, rows - 1) * down, min(2, rows - 1) * down, min(3, rows - 1) * down
    r4, r5 = min(4, rows - 1) * down, min(5, rows - 1) * down
    s0 = s1 = s2 = s3 = s4 = s5 = zeros(tile)
    for k in range(depth):
        prefetch(_LINE, a, ahead + 6 * k)
        row, here = load(tile, b, start + k * step, 1 << len(tile)), at + k * along
        s0 = s0 + row * load((), a, here, 1)
        s1 = s1 + row * load((), a, here + r1, 1)
        s2 = s2 + row * load((), a, here + r2, 1)
        s3 = s3 + row * load((), a, here + r3, 1)
        s4 = s4 + row * load((), a, here + r4, 1)
        s5 = s5 + row * load((), a, here + r5, 1)
    return s0, s1, s2, s3, s4, s5


@inline
def _emit(
    tile: Any, sums: Any, out: Any, at: int, width: int, rows: int, left: int, add: Any
) -> None:
    for r in range(6):
        if r < rows:
            value = sums[r]
            if len(add):
                value = value + load(tile, add, at + r * width, left)
            store(out, at + r * width, left, value)


@inline
def _pack(tile: Any, b: Any, first: int, rows: int, width: int, c: int, to: Any, at: int) -> None:
    """One tile's columns of some rows of ``b``, made contiguous and padded with zeros."""
    size = 1 << len(tile)
    for k in range(rows):
        store(to, at + k * size, size, load(tile, b, (first + k) * width + c, width - c))


@kernel
def _product(part: int, start: int, stop: int, tile: Any, sizes: Any, tensors: Any) -> None:
    (depth, width), (a, b, bias, add, out, panels) = sizes, tensors
    size = 1 << len(tile)
    own = part * depth * ((width + size - 1) // size * size)
    for c in range(0, width, size):
        _pack(tile, b, 0, depth, width, c, panels, own + c * depth)
    for block in range(start, stop, _ROWS):
        end = min(block + _ROWS, stop)
        for c in range(0, width, size):
            shift = load(tile, bias, c, width - c if len(bias) else 0)
            for i in range(block, end, 6):
                panel, ahead = (own + c * depth, size), (i + 12) * depth
                s = _six_rows(tile, a, i * depth, (depth, 1), end - i, panels, panel, depth, ahead)
                s = (
                    s[0] + shift,
                    s[1] + shift,
                    s[2] + shift,
                    s[3] + shift,
                    s[4] + shift,
                    s[5] + shift,
                )
                _emit(tile, s, out, i * width + c, width, end - i, width - c, add)


def product(a: Tensor, b: Tensor, bias: Tensor | None, add: Tensor | None) -> Tensor:
    """``a @ b + bias + add`` for a tall ``a``."""
    (rows, depth), width = a.shape, b.shape[1]
    out, tile = empty(rows, width), lanes_for(width, _MOST)
    bounds = even_split(rows, depth * max(width, 32) // 16 + width)
    panels = empty(len(bounds) - 1, depth, width + _MOST)
    tensors = flat(a), flat(b), flat(bias), flat(add), flat(out), flat(panels)
    run(_product, bounds, tile, (depth, width), tensors)
    return out


@kernel
def _gram(part: int, start: int, stop: int, tile: Any, sizes: Any, tensors: Any) -> None:
    (height, width), (a, b, sums, panels) = sizes, tensors
    size = 1 << len(tile)
    panel = part * _ROWS * size, size
    for block in range(start, stop, _ROWS):
        depth = min(_ROWS, stop - block)
        for c in range(0, width, size):
            _pack(tile, b, block, depth, width, c, panels, panel[0])
            for i in range(0, height, 6):
                at, ahead = block * height + i, (block + _ROWS) * height + i * _ROWS
                s = _six_rows(tile, a, at, (1, height), height - i, panels, panel, depth, ahead)
                to = (part * height + i) * width + c
                _emit(tile, s, sums, to, width, height - i, width - c, sums)


def gram(a: Tensor, b: Tensor) -> Tensor:
    """``a.T @ b`` for tall ``a`` and ``b``."""
    (rows, height), width = a.shape, b.shape[1]
    bounds = even_split(rows, height * max(width, 32) // 16 + width)
    sums = zeroed(len(bounds) - 1, height, width)
    tensors = flat(a), flat(b), flat(sums), flat(empty(len(sums), _ROWS, _MOST))
    run(_gram, bounds, lanes_for(width, _MOST), (height, width), tensors)
    return sums.sum(0) if len(sums) > 1 else sums[0]
