"""Products of one tall matrix, which is all that a graph network multiplies.

The small operand stays in cache, so the tall one needs no packing, and the result goes straight
to our own buffers with its bias or summand.
"""

from typing import Any

from torch import Tensor

from nodewise.ops.cpu import mostly_zero
from nodewise.ops.cpu.buffers import empty, flat, scratch, zeroed
from nodewise.ops.cpu.simd import WIDE, lanes_for, load, store
from nodewise.ops.cpu.simd_tiles import emit, six_rows
from nodewise.ops.jit import inline, kernel
from nodewise.ops.threads import even_split, run

_MOST = 64 if WIDE else 16  # six rows of this many floats fill most of the registers
_ROWS = 96  # of the tall matrices, held in cache while the tiles that need them are made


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
                s = six_rows(tile, a, i * depth, (depth, 1), end - i, panels, panel, depth, ahead)
                s = (
                    s[0] + shift,
                    s[1] + shift,
                    s[2] + shift,
                    s[3] + shift,
                    s[4] + shift,
                    s[5] + shift,
                )
                emit(tile, s, out, i * width + c, width, end - i, width - c, add)


def product(a: Tensor, b: Tensor, bias: Tensor | None, add: Tensor | None) -> Tensor:
    """``a @ b + bias + add`` for a tall ``a``."""
    (rows, depth), width = a.shape, b.shape[1]
    out, tile = empty(rows, width), lanes_for(width, _MOST)
    tensors = flat(a), flat(b), flat(bias), flat(add), flat(out)
    if mostly_zero.is_mostly_zero(tensors[0], rows, depth, width):
        run(mostly_zero.product, even_split(rows, depth + width), tile, (depth, width), tensors)
        return out
    bounds = even_split(rows, depth * max(width, 32) // 16 + width)
    panels = scratch((len(bounds) - 1) * depth * (width + (1 << len(tile))))
    run(_product, bounds, tile, (depth, width), (*tensors, panels))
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
                s = six_rows(tile, a, at, (1, height), height - i, panels, panel, depth, ahead)
                to = (part * height + i) * width + c
                emit(tile, s, sums, to, width, height - i, width - c, sums)


def gram(a: Tensor, b: Tensor) -> Tensor:
    """``a.T @ b`` for tall ``a`` and ``b``."""
    (rows, height), width = a.shape, b.shape[1]
    tall = flat(a)
    skip = mostly_zero.is_mostly_zero(tall, rows, height, width)
    bounds = even_split(rows, height * (1 if skip else max(width // 16, 2)) + width)
    parts, tile = len(bounds) - 1, lanes_for(width, _MOST)
    sums = zeroed(parts * height, width)
    tensors = tall, flat(b), flat(sums)
    if skip:
        run(mostly_zero.gram, bounds, tile, (height, width), tensors)
    else:
        run(_gram, bounds, tile, (height, width), (*tensors, scratch(parts * _ROWS << len(tile))))
    return sums.view(parts, height, width).sum(0) if parts > 1 else sums
