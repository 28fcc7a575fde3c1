"""Attention's two kernels. Each row is owned by one thread, so sums repeat exactly.

A ``tile`` holds the channels of a ``group`` of narrow heads, or a stretch of one wide head.
``stats`` keeps four numbers per target and head, side by side so that one fetch brings them all.
"""

from typing import Any

import numpy as np

from nodewise.ops.cpu.simd import at, fold, load, prefetch, store, upcoming, zeros
from nodewise.ops.cpu.simd_math import exp, if_greater, kept, sqrt
from nodewise.ops.jit import inline, kernel
from nodewise.ops.noise import COLUMN, HEAD

COSINE, DOT, ADDITIVE, GATV2 = range(4)
# The highest score; 1 / the softmax's denominator; the gradient's row mean; the query's scalar.
PEAK, INVERSE, DELTA, OWN = range(4)


@inline
def _dot(tile: Any, group: Any, a: Any, at: int, b: Any, bt: int, span: int) -> Any:
    total = zeros(tile)
    for c in range(0, span, 1 << len(tile)):
        total = total + load(tile, a, at + c, span - c) * load(tile, b, bt + c, span - c)
    return fold(group, total)


@inline
def _add(tile: Any, array: Any, at: int, count: int, term: Any) -> None:
    store(array, at, count, load(tile, array, at, count) + term)


@inline
def _mixed(tile: Any, operands: Any, qi: int, kj: int, ev: int, left: int) -> Any:
    """GATv2's sum before its non-linearity."""
    query, key, _, _, _, edge = operands
    z = load(tile, query, qi, left) + load(tile, key, kj, left)
    return z + load(tile, edge, ev, left) if len(edge) else z


@inline
def _score(tile: Any, group: Any, settings: Any, operands: Any, own: Any, where: Any) -> Any:
    """One edge's score for a group of heads, and the inner value that its gradient needs."""
    kind, heads, width, slope, _ = settings
    query, key, _, scalars, scale, edge = operands
    i, j, e, h, count = where
    qi, kj, span = (i * heads + h) * width, (j * heads + h) * width, count * width
    if kind == GATV2:
        total = zeros(tile)
        for c in range(0, span, 1 << len(tile)):
            z = _mixed(tile, operands, qi + c, kj + c, (e * heads + h) * width + c, span - c)
            weight = load(tile, scale, h * width + c, span - c)
            total = total + if_greater(z, 0.0, z, z * slope) * weight
        score = fold(group, total)
        return score, score
    extra = load(group, edge, e * heads + h, count) if len(edge) else zeros(group)
    if kind == ADDITIVE:
        inner = own + load(group, scalars, j * heads + h, count) + extra
        return if_greater(inner, 0.0, inner, inner * slope), inner
    inner = _dot(tile, group, query, qi, key, kj, span)
    if kind == COSINE:
        inner = inner * own * load(group, scalars, j * heads + h, count)
    return inner * load(group, scale, h, count) + extra, inner


@inline
def _request(tile: Any, a: Any, b: Any, at: int, span: int) -> None:
    for c in range(0, span, 1 << len(tile)):
        prefetch(tile, a, at + c)
        if len(b) and a.ctypes.data != b.ctypes.data:
            prefetch(tile, b, at + c)


@inline
def _dropout(group: Any, noise: Any, ids: Any, i: int, j: int, h: int) -> Any:
    if not noise[1]:
        return zeros(group) + 1.0
    target = ids[0][i] if len(ids[0]) else i
    source = ids[1][j] if len(ids[1]) else j
    return kept(group, noise, target, source * COLUMN + h * HEAD, HEAD)


@kernel
def inverse_norms(_: int, start: int, stop: int, tile: Any, x: Any, width: int, out: Any) -> None:
    for i in range(start, stop):
        square = _dot(tile, (), x, i * width, x, i * width, width)
        store(out, i, 1, if_greater(square, 1e-36, 1.0 / sqrt(square), 0.0))


@kernel
def forward(
    part: int, start: int, stop: int, tile: Any, group: Any, call: Any, outputs: Any
) -> None:
    """The softmax runs online: whenever the highest score rises, the sums so far shrink."""
    (indptr, indices, weights), ids, settings, operands, stats = call
    _, heads, width, _, noise = settings
    key, value, scalars = operands[1], operands[2], operands[3]
    out, attention, scratch = outputs
    size, sums = 1 << len(tile), part * scratch.shape[1]
    for i in range(start, stop):
        for h in range(0, heads, 1 << len(group)):
            count = min(heads - h, 1 << len(group))
            span, own = count * width, load(group, stats, (i * 4 + OWN) * heads + h, count)
            peak, total = zeros(group) - 3e38, zeros(group)
            for c in range(0, span, size):
                store(scratch, sums + c, size, zeros(tile))
            for e in range(indptr[i], indptr[i + 1]):
                j, ahead = at(indices, e), upcoming(indices, e) * heads + h
                _request(tile, value, key, ahead * width, span)
                prefetch(group, scalars, ahead)
                weight = at(weights, e) if len(weights) else np.float32(1)
                score = _score(tile, group, settings, operands, own, (i, j, e, h, count))[0]
                if weight == 0:
                    score = zeros(group) - np.inf
                if len(attention):
                    store(attention, e * heads + h, count, score)
                small = exp(if_greater(score, peak, peak - score, score - peak))
                shrink = if_greater(score, peak, small, 1.0)
                share = if_greater(score, peak, 1.0, small) * weight
                peak, total = if_greater(score, peak, score, peak), total * shrink + share
                share = share * _dropout(group, noise, ids, i, j, h)
                for c in range(0, span, size):
                    message = load(tile, value, (j * heads + h) * width + c, span - c) * share
                    so_far = load(tile, scratch, sums + c, size)
                    store(scratch, sums + c, size, so_far * shrink + message)
            inverse = if_greater(total, 0.0, 1.0 / total, 0.0)
            store(stats, (i * 4 + PEAK) * heads + h, count, peak)
            store(stats, (i * 4 + INVERSE) * heads + h, count, inverse)
            for c in range(0, span, size):
                result = load(tile, scratch, sums + c, size) * inverse
                store(out, (i * heads + h) * width + c, span - c, result)
            for e in range(indptr[i], indptr[i + 1] if len(attention) else 0):
                share = exp(load(group, attention, e * heads + h, count) - peak) * inverse
                share = share * _dropout(group, noise, ids, i, at(indices, e), h)
                store(attention, e * heads + h, count, share * (at(weights, e) if len(weights) else 1))


@kernel
def backward(
    part: int, start: int, stop: int, tile: Any, group: Any, call: Any, given: Any, outputs: Any
) -> None:
    """Recompute the scores and sum their gradients: by target, then on the transpose by source.

    ``grad_own`` is the gradient of the query or of the key. It is added to, as is ``grad_value``,
    since the two may be one tensor.
    """
    (indptr, indices, weights), ids, settings, operands, stats = call
    kind, heads, width, slope, noise = settings
    query, key, value, scalars, scale, edge = operands
    by_source, order, out, grad, grad_attention = given
    grad_own, grad_value, grad_edge, grad_scale, scratch = outputs
    mine, theirs = (key, query) if by_source else (query, key)
    size, per_edge = 1 << len(tile), len(edge) + len(grad_attention)
    sums = part * scratch.shape[1]
    messages, scales = sums + scratch.shape[1] // 2, part * grad_scale.shape[1]
    for row in range(start, stop):
        for h in range(0, heads, 1 << len(group)):
            count = min(heads - h, 1 << len(group))
            span, here = count * width, (row * heads + h) * width
            if not by_source:
                delta = _dot(tile, group, grad, here, out, here, span)
                _add(group, stats, (row * 4 + DELTA) * heads + h, count, delta)
            for c in range(0, span, size):
                store(scratch, sums + c, size, zeros(tile))
                store(scratch, messages + c, size, zeros(tile))
            total = zeros(group)
            for entry in range(indptr[row], indptr[row + 1]):
                other, ahead = at(indices, entry), upcoming(indices, entry)
                i, j = (other, row) if by_source else (row, other)
                e = order[entry] if by_source and per_edge else entry
                _request(
                    tile, grad if by_source else value, theirs, (ahead * heads + h) * width, span
                )
                if by_source:
                    prefetch(group, stats, ahead * 4 * heads + h)
                    prefetch(group, stats, (ahead * 4 + OWN) * heads + h)
                else:
                    prefetch(group, scalars, ahead * heads + h)
                qi, kj = (i * heads + h) * width, (j * heads + h) * width
                slot = i * 4 * heads + h
                own = load(group, stats, slot + OWN * heads, count)
                score, inner = _score(tile, group, settings, operands, own, (i, j, e, h, count))
                score = score - load(group, stats, slot + PEAK * heads, count)
                share = exp(if_greater(score, 0.0, 0.0, score))
                share = share * load(group, stats, slot + INVERSE * heads, count)
                share = share * (at(weights, entry) if len(weights) else np.float32(1))
                passed = share * _dropout(group, noise, ids, i, j, h)
                pull = _dot(tile, group, grad, qi, value, kj, span)
                if len(grad_attention):
                    pull = pull + load(group, grad_attention, e * heads + h, count)
                change = passed * pull - share * load(group, stats, slot + DELTA * heads, count)
                if kind == ADDITIVE:
                    change = if_greater(inner, 0.0, change, change * slope)
                total = total + (change if kind == ADDITIVE else change * inner)
                if len(grad_edge) and kind != GATV2:
                    store(grad_edge, e * heads + h, count, change)
                if kind == COSINE:
                    change = change * (
                        own if by_source else load(group, scalars, j * heads + h, count)
                    )
                for c in range(0, span, size):
                    if by_source:
                        term = load(tile, grad, qi + c, span - c) * passed
                        _add(tile, scratch, messages + c, size, term)
                    if kind == ADDITIVE:
                        continue
                    if kind == GATV2:
                        ev = (e * heads + h) * width + c
                        z = _mixed(tile, operands, qi + c, kj + c, ev, span - c)
                        term = if_greater(z, 0.0, change, change * slope)
                        if not by_source:
                            _add(tile, scratch, messages + c, size, term * z)
                        term = term * load(tile, scale, h * width + c, span - c)
                        if len(grad_edge):
                            store(grad_edge, ev, span - c, term)
                    else:
                        term = load(tile, theirs, (qi if by_source else kj) + c, span - c) * change
                    _add(tile, scratch, sums + c, size, term)
            gain, radial = zeros(group) + 1.0, zeros(group)
            if kind == ADDITIVE:
                store(grad_own, row * heads + h, count, total)
            elif kind != GATV2:
                gain = load(group, scale, h, count)
                _add(group, grad_scale, scales + h, count, total)
            if kind == COSINE:  # moving a vector along itself leaves its cosines alone
                norms, place = (scalars, row) if by_source else (stats, row * 4 + OWN)
                norm = load(group, norms, place * heads + h, count)
                gain, radial = gain * norm, total * norm
            for c in range(0, span, size):
                if kind != ADDITIVE:
                    term = (
                        load(tile, scratch, sums + c, size)
                        - load(tile, mine, here + c, span - c) * radial
                    )
                    _add(tile, grad_own, here + c, span - c, term * gain)
                term = load(tile, scratch, messages + c, size)
                if by_source:
                    _add(tile, grad_value, here + c, span - c, term)
                elif kind == GATV2:
                    _add(tile, grad_scale, scales + h * width + c, span - c, term)
