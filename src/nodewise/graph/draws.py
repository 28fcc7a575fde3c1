"""Kernels that draw some of each row's neighbours, and number the nodes that were drawn.

A row's draw is a hash of the seed and its whole-graph number, so it is the same in any batch and
on any worker. Nearly every read here misses the cache, so each is requested well before its use.
"""

from typing import Any, NamedTuple

import numpy as np

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.cpu.simd import prefetch
from nodewise.ops.jit import inline, kernel

_AHEAD = 48
_MARKS = 4096
_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_HALF = np.uint64(32)


class Drawn(NamedTuple):
    indptr: np.ndarray
    sources: np.ndarray  # whole-graph numbers
    weights: np.ndarray | None


@inline
def _scrambled(state: Any) -> Any:
    """SplitMix64's output function."""
    state = (state ^ (state >> np.uint64(30))) * _FIRST
    state = (state ^ (state >> np.uint64(27))) * _SECOND
    return state ^ (state >> np.uint64(31))


@kernel
def _measure(indptr: Any, rows: Any, fanout: int, spans: Any, taken: Any) -> None:
    taken[0] = 0
    for i in range(len(rows)):
        prefetch((), indptr, rows[min(i + _AHEAD, len(rows) - 1)])
        start = indptr[rows[i]]
        degree = indptr[rows[i] + 1] - start
        spans[i, 0], spans[i, 1], taken[i + 1] = start, degree, taken[i] + min(degree, fanout)


@kernel
def _uniform(indices: Any, rows: Any, spans: Any, taken: Any, seed: Any, out: Any) -> None:
    """Floyd's algorithm: every subset is equally likely, at a cost that ignores the degree."""
    (entries, sources, marks), fetched = out, 0
    for i in range(len(rows)):
        start, degree, first, end = spans[i, 0], spans[i, 1], taken[i], taken[i + 1]
        if degree == end - first:
            prefetch((), indices, start)
            prefetch((), indices, start + degree - 1)
            for e in range(first, end):
                entries[np.uint64(e)] = start + e - first
        else:
            state = _scrambled(seed + np.uint64(rows[i]) * _STEP)
            for e in range(first, end):
                state, last = state + _STEP, degree - (end - e)
                pick = np.int64(((_scrambled(state) >> _HALF) * np.uint64(last + 1)) >> _HALF)
                seen = marks[np.uint64(pick & (_MARKS - 1))] == i
                if degree > _MARKS and seen:  # several positions share a mark
                    seen = False
                    for earlier in range(first, e):
                        seen |= entries[earlier] == start + pick
                pick += (last - pick) * seen
                marks[np.uint64(pick & (_MARKS - 1))] = i
                entries[np.uint64(e)] = start + pick
                prefetch((), indices, start + pick)
        ready = end if i == len(rows) - 1 else max(fetched, end - 2 * _AHEAD)
        for e in range(fetched, ready):
            sources[np.uint64(e)] = indices[np.uint64(entries[np.uint64(e)])]
        fetched = ready


@inline
def _replace_least(keys: Any, entries: Any, key: float, entry: int) -> None:
    """Of a binary heap with its least key first."""
    at, child = 0, 1
    while child < len(keys):
        child += child + 1 < len(keys) and keys[child + 1] < keys[child]
        if keys[child] >= key:
            break
        keys[at], entries[at], at, child = keys[child], entries[child], child, 2 * child + 1
    keys[at], entries[at] = key, entry


@kernel
def _by_priority(graph: Any, rows: Any, spans: Any, taken: Any, seed: Any, out: Any) -> None:
    """Priority sampling (Duffield, Lund and Thorup, 2007): keep the highest ``weight / uniform``.

    A kept edge weighs at least the highest priority left out, which makes up for those edges.
    """
    (indices, weights), (sources, kept) = graph, out
    for i in range(len(rows)):
        start, degree, first, count = spans[i, 0], spans[i, 1], taken[i], taken[i + 1] - taken[i]
        if degree == count:
            for k in range(count):
                sources[first + k], kept[first + k] = indices[start + k], weights[start + k]
            continue
        keys, entries = np.full(count + 1, -1.0), np.zeros(count + 1, np.int64)
        state, whole, part = _scrambled(seed + np.uint64(rows[i]) * _STEP), 0.0, 0.0
        for e in range(start, start + degree):
            state, whole = state + _STEP, whole + weights[e]
            key = weights[e] * 2.0**32 / (np.float64(_scrambled(state) >> _HALF) + 0.5)
            if key > keys[0]:
                _replace_least(keys, entries, key, e)
        for k in range(1, count + 1):
            keys[k] = max(np.float64(weights[entries[k]]), keys[0])
            part += keys[k]
        for k in range(count):
            sources[first + k] = indices[entries[k + 1]]
            kept[first + k] = min(keys[k + 1] / part * whole, 1e38) if part else 0.0


def draw(side: Adjacency, rows: np.ndarray, fanout: int | None, seed: int) -> Drawn:
    """At most ``fanout`` distinct entries of each of ``rows``, which the caller has checked."""
    spans, taken = np.empty((len(rows), 2), np.int64), np.empty(len(rows) + 1, np.int64)
    most = side.num_edges if fanout is None else min(fanout, side.num_edges)
    _measure(side.indptr, rows, most, spans, taken)
    sources, state = np.empty(taken[-1], np.int32), np.uint64(seed * int(_FIRST) % 2**64)
    if side.weights is None:
        room = np.empty(taken[-1], np.int64), sources, np.full(_MARKS, -1, np.int32)
        _uniform(side.indices, rows, spans, taken, state, room)
        return Drawn(taken, sources, None)
    weights = np.empty(taken[-1], np.float32)
    _by_priority((side.indices, side.weights), rows, spans, taken, state, (sources, weights))
    return Drawn(taken, sources, weights)


@kernel
def number(found: np.ndarray, local: np.ndarray, base: int, nodes: Any, count: int) -> int:
    """Replace whole-graph numbers by block numbers, giving the next free one to each newcomer.

    ``local`` holds ``base`` plus a node's block number. Lower values are left by earlier blocks.
    """
    for e in range(len(found)):
        prefetch((), local, found[np.uint64(min(e + _AHEAD, len(found) - 1))])
        node = np.uint64(found[e])
        slot = int(local[node]) - base
        new = slot < 0
        slot += (count - slot) * new  # no branch: it would be a coin toss
        local[node], nodes[np.uint64(count)], found[e] = slot + base, node, slot
        count += int(new)
    return count


@kernel
def mark_neighbors(indptr: Any, indices: Any, rows: Any, marked: Any) -> None:
    for row in rows:
        for e in range(indptr[row], indptr[row + 1]):
            marked[np.uint64(indices[e])] = True
