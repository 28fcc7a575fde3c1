"""Sums and dot products over each row's neighbours, accumulated in registers."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.cpu.buffers import csr, empty, finite, flat, numbering
from nodewise.ops.cpu.dense import product
from nodewise.ops.cpu.simd import (
    AHEAD,
    CACHED,
    WIDE,
    at,
    fold,
    lanes_for,
    load,
    prefetch,
    store,
    zeros,
)
from nodewise.ops.cpu.simd_math import scramble
from nodewise.ops.cpu.simd_tiles import neighbor
from nodewise.ops.csr import frozen
from nodewise.ops.jit import inline, kernel
from nodewise.ops.noise import COLUMN, ROW, Noise
from nodewise.ops.threads import edge_split, even_split, run

_MOST = 128 if WIDE else 64
_NARROW = _MOST // 4  # four tiles of this size fit in the registers
_LONG = 16  # entries; a shorter row would lose more to a second loop's end than it gains


@inline
def _four(tile: Any, graph: Any, e: int, x: Any, width: int, c: int) -> Any:
    """The sum of four entries, which need not wait for the sum so far."""
    _, indices, weights = graph
    if len(x) > CACHED and e + AHEAD + 4 <= len(indices):
        for k in range(4):
            prefetch(tile, x, at(indices, e + AHEAD + k) * width + c)
    p = load(tile, x, at(indices, e) * width + c, width - c)
    q = load(tile, x, at(indices, e + 1) * width + c, width - c)
    r = load(tile, x, at(indices, e + 2) * width + c, width - c)
    s = load(tile, x, at(indices, e + 3) * width + c, width - c)
    if not len(weights):
        return (p + q) + (r + s)
    total = p * at(weights, e) + q * at(weights, e + 1)
    return total + r * at(weights, e + 2) + s * at(weights, e + 3)


@kernel
def _sum(
    _: int, start: int, stop: int, tile: Any, graph: Any, x: Any, width: int, out: Any
) -> None:
    indptr, indices, weights = graph
    for i in range(start, stop):
        for c in range(0, width, 1 << len(tile)):
            total, first, end = zeros(tile), at(indptr, i), at(indptr, i + 1)
            if end - first >= _LONG and 1 << len(tile) <= _NARROW:
                while first + 4 <= end:
                    total, first = total + _four(tile, graph, first, x, width, c), first + 4
            for e in range(first, end):
                weight = at(weights, e) if len(weights) else np.float32(1)
                total = total + neighbor(tile, indices, e, x, width, c) * weight
            store(out, i * width + c, width - c, total)


def _full(adj: Adjacency) -> Tensor:
    cells = adj.targets() * np.int64(adj.shape[1]) + adj.indices
    sums = np.bincount(cells, adj.weights, adj.shape[0] * adj.shape[1])
    return torch.from_numpy(sums.astype(np.float32).reshape(adj.shape))


def neighbor_sum(adj: Adjacency, x: Tensor, weights: Tensor | None) -> Tensor:
    """Where a third of all pairs are linked, a dense product is faster than any gather."""
    width, crowded = x.shape[1], adj.num_edges > max(adj.shape[0] * adj.shape[1] // 3, 20_000)
    if crowded and weights is None and finite(x):  # or zeros would spread a NaN
        return product(adj.derived("full", lambda: _full(adj)), x, None, None)
    out = empty(adj.shape[0], width)
    # Each vector length is another compilation, which a narrow sum repays on long rows only.
    least = 8 if adj.num_edges >= _LONG * adj.shape[0] else 16
    tile, bounds = lanes_for(width, _MOST, least), edge_split(adj, width + 8)
    run(_sum, bounds, tile, csr(adj, weights), flat(x), width, flat(out))
    return out


@kernel
def _drop(
    _: int, start: int, stop: int, rows: Any, columns: Any, values: Any, noise: Any, out: Any
) -> None:
    seed, threshold, gain = noise
    rows, columns, values, out = rows[start:], columns[start:], values[start:], out[start:]
    for e in range(stop - start):  # counted from zero, so that LLVM vectorises it
        draw = scramble(scramble(seed + rows[e] * ROW) + columns[e] * COLUMN)
        out[e] = values[e] * np.float32(gain) * np.float32(draw >= threshold)


def dropped_sum(adj: Adjacency, x: Tensor, draw: Noise, transposed: bool) -> Tensor:
    """The neighbour sum after dropout on the entries of a feature matrix, or of its transpose."""
    if not draw.threshold:
        return neighbor_sum(adj, x, None)

    def coordinates() -> tuple[np.ndarray, ...]:
        rows = adj.targets() if adj.row_ids is None else np.repeat(adj.row_ids, adj.counts)
        columns = adj.indices if adj.col_ids is None else adj.col_ids[adj.indices]
        values = np.ones(adj.num_edges) if adj.weights is None else adj.weights
        return numbering(rows), numbering(columns), frozen(values, np.float32)

    rows, columns, values = adj.derived("coordinates", coordinates)
    nodes, channels = (columns, rows) if transposed else (rows, columns)
    kept = empty(adj.num_edges)
    run(_drop, even_split(adj.num_edges, 4), nodes, channels, values, tuple(draw), flat(kept))
    return neighbor_sum(adj, x, kept)


@kernel
def _dots(
    _: int, start: int, stop: int, tile: Any, graph: Any, a: Any, b: Any, width: int, out: Any
) -> None:
    indptr, indices = graph[0], graph[1]
    for i in range(start, stop):
        for e in range(indptr[i], indptr[i + 1]):
            total = zeros(tile)
            for c in range(0, width, 1 << len(tile)):
                own = load(tile, a, i * width + c, width - c)
                total = total + own * neighbor(tile, indices, e, b, width, c)
            store(out, e, 1, fold((), total))


def edge_dots(adj: Adjacency, targets: Tensor, sources: Tensor) -> Tensor:
    width, out = targets.shape[1], empty(adj.num_edges)
    tile, bounds = lanes_for(width, 64), edge_split(adj, width + 16)
    run(_dots, bounds, tile, csr(adj), flat(targets), flat(sources), width, flat(out))
    return out
