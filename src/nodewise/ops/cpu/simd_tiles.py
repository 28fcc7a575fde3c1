"""Tiles of rows, held in registers: one neighbour's, or six rows of a dense product."""

from typing import Any

from nodewise.ops.cpu.simd import at as entry
from nodewise.ops.cpu.simd import lanes, load, prefetch, store, upcoming, zeros
from nodewise.ops.jit import inline

_LINE = lanes(16)


@inline
def neighbor(tile: Any, indices: Any, e: int, x: Any, width: int, c: int) -> Any:
    """A tile of the neighbour in entry ``e``. A later entry's is requested meanwhile."""
    prefetch(tile, x, upcoming(indices, e) * width + c)
    return load(tile, x, entry(indices, e) * width + c, width - c)


@inline
def six_rows(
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
def emit(
    tile: Any, sums: Any, out: Any, at: int, width: int, rows: int, left: int, add: Any
) -> None:
    for r in range(6):
        if r < rows:
            value = sums[r]
            if len(add):
                value = value + load(tile, add, at + r * width, left)
            store(out, at + r * width, left, value)
