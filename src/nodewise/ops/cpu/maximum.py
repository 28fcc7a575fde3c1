"""The maximum over each row's neighbours, whose gradient the tied ones share.

Where rows are short, the backward pass walks the edges again. Where they are long, most edges win
nothing, so the forward pass notes each winner's place, and the gradient goes straight to it.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.cpu.buffers import empty, finite, flat, zeroed
from nodewise.ops.cpu.simd import (
    CACHED,
    at,
    lanes,
    lanes_for,
    load,
    prefetch,
    store,
    upcoming,
    zeros,
)
from nodewise.ops.cpu.simd_attention import add_to
from nodewise.ops.cpu.simd_math import if_equal, if_greater, nonzero_lanes
from nodewise.ops.cpu.simd_tiles import neighbor
from nodewise.ops.jit import inline, kernel
from nodewise.ops.threads import edge_split, even_split, run

_LINE = lanes(16)
_TIED = -1.0  # in the stead of a place
_COUNTABLE = 1 << 24  # a float holds a place in the row up to here


def _long_rows(adj: Adjacency) -> bool:
    return adj.num_edges >= 48 * adj.shape[0]


@kernel
def _counting(
    _: int, start: int, stop: int, tile: Any, graph: Any, tensors: Any, width: int
) -> None:
    """Each maximum, where NaN wins, and how many neighbours reach it."""
    (indptr, indices), (x, out, ties) = graph[:2], tensors
    for i in range(start, stop):
        first, end = at(indptr, i), at(indptr, i + 1)
        for c in range(0, width, 1 << len(tile)):
            best, count = zeros(tile) - (np.inf if first < end else 0.0), zeros(tile)
            for e in range(first, end):
                value = neighbor(tile, indices, e, x, width, c)
                count = if_greater(value, best, 1.0, if_equal(value, best, count + 1.0, count))
                best = if_equal(value, value, if_greater(value, best, value, best), value)
            store(out, i * width + c, width - c, best)
            if len(ties):
                store(ties, i * width + c, width - c, count)


@inline
def _greatest(
    tile: Any, indices: Any, first: int, end: int, x: Any, width: int, c: int, placed: bool
) -> Any:
    best, winner = zeros(tile) - (np.inf if first < end else 0.0), zeros(tile) + _TIED
    for e in range(first, end):
        if len(x) > CACHED:
            prefetch(tile, x, upcoming(indices, e) * width + c)
        there = at(indices, e) * width + c
        value = load(tile, x, there, len(x) - there)  # into the next row: a mask would cost more
        if placed:
            winner = if_greater(value, best, e - first, if_equal(value, best, _TIED, winner))
        best = if_greater(value, best, value, best)
    return best, winner if end - first <= _COUNTABLE else zeros(tile) + _TIED


@kernel
def _placing(
    _: int, start: int, stop: int, tile: Any, graph: Any, tensors: Any, width: int
) -> None:
    """Each maximum of finite values, and its winner's place in the row."""
    (indptr, indices), (x, out, winners) = graph[:2], tensors
    for i in range(start, stop):
        first, end = at(indptr, i), at(indptr, i + 1)
        for c in range(0, width, 1 << len(tile)):
            if len(winners):
                best, winner = _greatest(tile, indices, first, end, x, width, c, True)
                store(winners, i * width + c, width - c, winner)
            else:
                best = _greatest(tile, indices, first, end, x, width, c, False)[0]
            store(out, i * width + c, width - c, best)


def neighbor_max(adj: Adjacency, x: Tensor, tracked: bool) -> tuple[Tensor, Tensor | None]:
    width, long = x.shape[1], _long_rows(adj)
    out, placing = empty(adj.shape[0], width), long and finite(x)
    notes, tile = empty(*out.shape) if tracked else None, lanes_for(width, 64, 8 if long else 16)
    bounds, tensors = edge_split(adj, width + 8), (flat(x), flat(out), flat(notes))
    run(_placing if placing else _counting, bounds, tile, adj.arrays, tensors, width)
    if notes is not None and long and not placing:
        notes.fill_(_TIED)
    return out, notes


@kernel
def _claim(
    _: int, start: int, stop: int, tile: Any, graph: Any, tensors: Any, width: int, result: Any
) -> None:
    """On the transpose, each node takes its share of the maxima that it equals."""
    indptr, indices = graph[0], graph[1]
    x, out, share = tensors
    for j in range(start, stop):
        for c in range(0, width, 1 << len(tile)):
            own, total = load(tile, x, j * width + c, width - c), zeros(tile)
            for e in range(indptr[j], indptr[j + 1]):
                best, part = (
                    neighbor(tile, indices, e, out, width, c),
                    neighbor(tile, indices, e, share, width, c),
                )
                total = if_equal(own, best, total + part, total)
            store(result, j * width + c, width - c, total)


@inline
def _share(
    indices: Any, first: int, end: int, x: Any, best: Any, grad: Any, place: Any, result: Any
) -> None:
    """Neighbours that tie get equal parts."""
    (width, c), ties = place, zeros(_LINE)
    for e in range(first, end):
        ties = ties + if_equal(
            load(_LINE, x, at(indices, e) * width + c, width - c), best, 1.0, 0.0
        )
    part = grad / ties
    for e in range(first, end):
        there = at(indices, e) * width + c
        won = if_equal(load(_LINE, x, there, width - c), best, part, 0.0)
        add_to(_LINE, result, there, width - c, won)


@kernel
def _award(
    _: int, start: int, stop: int, graph: Any, tensors: Any, width: int, result: Any
) -> None:
    """A part owns the channels from ``16 * start`` to ``16 * stop``, of every row."""
    (indptr, indices), (x, out, winners, grad) = graph[:2], tensors
    for i in range(len(indptr) - 1):
        first, end = at(indptr, i), at(indptr, i + 1)
        for c in range(16 * start, 16 * stop if first < end else 0, 16):
            here, left = i * width + c, min(width - c, 16)
            given = load(_LINE, grad, here, left)
            if nonzero_lanes(if_equal(load(_LINE, winners, here, left), _TIED, given, 0.0)):
                _share(
                    indices, first, end, x, load(_LINE, out, here, left), given, (width, c), result
                )
                continue
            for k in range(left):  # a tie that is left has no gradient, so any place will do
                source = at(indices, first + max(np.int64(at(winners, here + k)), 0))
                result[np.uint64(source * width + c + k)] += at(grad, here + k)


def neighbor_max_backward(
    adj: Adjacency, x: Tensor, out: Tensor, notes: Tensor, grad: Tensor
) -> Tensor:
    rows, width = out.shape
    if _long_rows(adj):
        result, bounds = zeroed(*x.shape), even_split(-(-width // 16), 64 * rows)
        tensors = flat(x), flat(out), flat(notes), flat(grad)
        run(_award, bounds, adj.arrays, tensors, width, flat(result))
        return result
    result, share = empty(*x.shape), torch.div(grad, notes, out=empty(rows, width))
    tile, bounds = lanes_for(width, 64), edge_split(adj.transpose, 2 * width + 8)
    run(
        _claim,
        bounds,
        tile,
        adj.transpose.arrays,
        (flat(x), flat(out), flat(share)),
        width,
        flat(result),
    )
    return result
