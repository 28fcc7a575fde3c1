"""What attention's forward and backward kernels share: the score of one edge, and its dropout.

A kernel is compiled for a ``form``: a ``tile``, which holds the channels of a ``group`` of narrow
heads or a stretch of one wide head; the kind of score; whether one tile is enough; and the edges
whose groups fill a ``VECTOR``. Each is the length of a tuple, which Numba knows when it compiles.

Edges are taken a chunk at a time, in three short loops. The first scores each edge, and writes to
columns of a thread's ``notes``. The second does the softmax's arithmetic on those, for several
edges at once. The third sums the neighbours' rows, which are still in cache.

``stats`` keeps four numbers per target and head, side by side so that one fetch brings them all.
"""

from typing import Any

import numpy as np

from nodewise.ops.cpu.simd import at, fold, lanes, load, prefetch, store, zeros
from nodewise.ops.cpu.simd_math import if_greater, kept
from nodewise.ops.jit import inline
from nodewise.ops.noise import COLUMN, HEAD

COSINE, DOT, ADDITIVE, GATV2 = range(4)
# The highest score; 1 / the softmax's denominator; the gradient's row mean; the query's scalar.
PEAK, INVERSE, DELTA, OWN = range(4)
VECTOR, CHUNK = lanes(16), 48
NOTES = 7 * (8 * CHUNK + 16)  # floats
# Where each column of them starts. For plain ints, Numba would compile a function for each value.
SCORE, KEPT, SHARE, MEAN, INNER, CHANGE, NORM = np.arange(0, NOTES, NOTES // 7)


@inline
def extent(form: Any, span: int) -> int:
    """Where a loop over tiles ends. For a single tile it is a constant, and the loop vanishes."""
    return 1 if len(form[3]) else span


@inline
def dot(form: Any, a: Any, first: int, b: Any, second: int, span: int) -> Any:
    tile = form[0]
    total = load(tile, a, first, span) * load(tile, b, second, span)
    for c in range(1 << len(tile), extent(form, span), 1 << len(tile)):
        total = total + load(tile, a, first + c, span - c) * load(tile, b, second + c, span - c)
    return fold(form[1], total)


@inline
def add_to(tile: Any, array: Any, place: int, count: int, term: Any) -> None:
    store(array, place, count, load(tile, array, place, count) + term)


@inline
def mixed(tile: Any, operands: Any, qi: int, kj: int, ev: int, left: int) -> Any:
    """GATv2's sum before its non-linearity."""
    query, key, _, _, _, edge = operands
    z = load(tile, query, qi, left) + load(tile, key, kj, left)
    return z + load(tile, edge, ev, left) if len(edge) else z


@inline
def scored(form: Any, settings: Any, operands: Any, own: Any, where: Any) -> Any:
    """One edge's score for a group of heads, and the inner value that its gradient needs."""
    tile, group, kind = form[0], form[1], len(form[2])
    heads, width, slope, _ = settings
    query, key, _, scalars, scale, edge = operands
    i, j, e, h, count = where
    qi, kj, span = (i * heads + h) * width, (j * heads + h) * width, count * width
    if kind == GATV2:
        total = zeros(tile)
        for c in range(0, extent(form, span), 1 << len(tile)):
            z = mixed(tile, operands, qi + c, kj + c, (e * heads + h) * width + c, span - c)
            weight = load(tile, scale, h * width + c, span - c)
            total = total + if_greater(z, 0.0, z, z * slope) * weight
        score = fold(group, total)
        return score, score
    extra = load(group, edge, e * heads + h, count) if len(edge) else zeros(group)
    if kind == ADDITIVE:
        inner = own + load(group, scalars, j * heads + h, count) + extra
        return if_greater(inner, 0.0, inner, inner * slope), inner
    inner = dot(form, query, qi, key, kj, span)
    if kind == COSINE:
        inner = inner * (own * load(group, scalars, j * heads + h, count))
    return inner * load(group, scale, h, count) + extra, inner


@inline
def request(form: Any, a: Any, b: Any, place: int, span: int) -> None:
    """Ask memory for a row of ``a``, and of ``b`` if the score reads it and it is another array."""
    for c in range(0, extent(form, span), 1 << len(form[0])):
        prefetch(form[0], a, place + c)
        if len(form[2]) != ADDITIVE and a.ctypes.data != b.ctypes.data:
            prefetch(form[0], b, place + c)
    if len(form[0]) <= len(VECTOR):  # a narrow row may lie across two cache lines
        prefetch((), a, place + span - 1)
        if len(form[2]) != ADDITIVE:
            prefetch((), b, place + span - 1)


@inline
def dropout(group: Any, noise: Any, ids: Any, i: int, j: int, h: int) -> Any:
    if not noise[1]:
        return zeros(group) + 1.0
    target = at(ids[0], i) if len(ids[0]) else i
    source = at(ids[1], j) if len(ids[1]) else j
    return kept(group, noise, target, source * COLUMN + h * HEAD, HEAD)


@inline
def heads_at(form: Any, heads: int, h: int) -> int:
    return min(heads - h, 1 << len(form[1])) if len(form[1]) else 1


@inline
def note(group: Any, notes: Any, column: int, edge: int, value: Any) -> None:
    store(notes, column + (edge << len(group)), 1 << len(group), value)


@inline
def noted(group: Any, notes: Any, column: int, edge: int) -> Any:
    return load(group, notes, column + (edge << len(group)), 1 << len(group))


@inline
def weighed(form: Any, weights: Any, chunk: Any, k: int, shares: Any) -> Any:
    """The vector at ``k`` in a column of the notes, times its edges' weights."""
    e = chunk[2] + (k >> len(form[1]))
    return shares * load(form[4], weights, e, chunk[3] - e) if len(weights) else shares


@inline
def chunk_after(indptr: Any, chunk: Any, stop: int) -> Any:
    """The next range of rows, and of entries. Only a row that is longer than a chunk is cut."""
    base = chunk[3]
    top = bottom = chunk[1] - (at(indptr, chunk[1]) > base)
    while bottom < stop and at(indptr, bottom + 1) <= base + CHUNK:
        bottom += 1
    if bottom == top:
        return top, top + 1, base, base + CHUNK
    return top, bottom, base, at(indptr, bottom)


@inline
def piece(indptr: Any, row: int, chunk: Any) -> Any:
    """The row's entries in the chunk."""
    return max(at(indptr, row), chunk[2]), min(at(indptr, row + 1), chunk[3])
