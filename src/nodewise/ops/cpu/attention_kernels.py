"""Attention's kernels. Each row is owned by one thread, so sums repeat exactly."""

from typing import Any

import numpy as np

from nodewise.ops.cpu.simd import at, lanes, load, prefetch, store, upcoming, zeros
from nodewise.ops.cpu.simd_attention import (
    ADDITIVE,
    COSINE,
    DELTA,
    GATV2,
    INVERSE,
    OWN,
    PEAK,
    add_to,
    dot,
    dropout,
    extent,
    heads_at,
    mixed,
    request,
    scored,
)
from nodewise.ops.cpu.simd_math import exp, if_greater, sqrt
from nodewise.ops.jit import kernel

_ANY_WIDTH = lanes(16), (), (), ()


@kernel
def inverse_norms(_: int, start: int, stop: int, x: Any, width: int, out: Any) -> None:
    for i in range(start, stop):
        square = dot(_ANY_WIDTH, x, i * width, x, i * width, width)
        store(out, i, 1, if_greater(square, 1e-36, 1.0 / sqrt(square), 0.0))


@kernel
def forward(part: int, start: int, stop: int, form: Any, call: Any, outputs: Any) -> None:
    """The softmax runs online: whenever the highest score rises, the sums so far shrink."""
    (indptr, indices, weights), ids, settings, operands, stats = call
    tile, group = form[0], form[1]
    heads, width, _, noise = settings
    key, value, scalars = operands[1], operands[2], operands[3]
    out, attention, scratch = outputs
    size, sums = 1 << len(tile), part * scratch.shape[1]
    for i in range(start, stop):
        for h in range(0, heads, 1 << len(group)):
            count = heads_at(form, heads, h)
            span, own = count * width, load(group, stats, (i * 4 + OWN) * heads + h, count)
            peak, total = zeros(group) - 3e38, zeros(group)
            for c in range(0, extent(form, span), size):
                store(scratch, sums + c, size, zeros(tile))
            for e in range(indptr[i], indptr[i + 1]):
                j, ahead = at(indices, e), upcoming(indices, e) * heads + h
                request(form, value, key, ahead * width, span)
                prefetch(group, scalars, ahead)
                weight = at(weights, e) if len(weights) else np.float32(1)
                score = scored(form, settings, operands, own, (i, j, e, h, count))[0]
                if weight == 0:
                    score = zeros(group) - np.inf
                if len(attention):
                    store(attention, e * heads + h, count, score)
                small = exp(if_greater(score, peak, peak - score, score - peak))
                shrink = if_greater(score, peak, small, 1.0)
                share = if_greater(score, peak, 1.0, small) * weight
                peak, total = if_greater(score, peak, score, peak), total * shrink + share
                share = share * dropout(group, noise, ids, i, j, h)
                for c in range(0, extent(form, span), size):
                    message = load(tile, value, (j * heads + h) * width + c, span - c) * share
                    so_far = load(tile, scratch, sums + c, size)
                    store(scratch, sums + c, size, so_far * shrink + message)
            inverse = if_greater(total, 0.0, 1.0 / total, 0.0)
            store(stats, (i * 4 + PEAK) * heads + h, count, peak)
            store(stats, (i * 4 + INVERSE) * heads + h, count, inverse)
            for c in range(0, extent(form, span), size):
                result = load(tile, scratch, sums + c, size) * inverse
                store(out, (i * heads + h) * width + c, span - c, result)
            for e in range(indptr[i], indptr[i + 1] if len(attention) else 0):
                share = exp(load(group, attention, e * heads + h, count) - peak) * inverse
                share = share * dropout(group, noise, ids, i, at(indices, e), h)
                store(
                    attention, e * heads + h, count, share * (at(weights, e) if len(weights) else 1)
                )


@kernel
def backward(
    part: int, start: int, stop: int, form: Any, call: Any, given: Any, outputs: Any
) -> None:
    """Recompute the scores and sum their gradients: by target, then on the transpose by source.

    ``grad_own`` is the gradient of the query or of the key. It is added to, as is ``grad_value``,
    since the two may be one tensor.
    """
    (indptr, indices, weights), ids, settings, operands, stats = call
    tile, group, kind = form[0], form[1], len(form[2])
    heads, width, slope, noise = settings
    query, key, value, scalars, scale, edge = operands
    direction, order, out, grad, grad_attention = given
    by_source = len(direction) > 0
    grad_own, grad_value, grad_edge, grad_scale, scratch = outputs
    mine, theirs = (key, query) if by_source else (query, key)
    size, per_edge = 1 << len(tile), len(edge) + len(grad_attention)
    sums = part * scratch.shape[1]
    messages, scales = sums + scratch.shape[1] // 2, part * grad_scale.shape[1]
    for row in range(start, stop):
        for h in range(0, heads, 1 << len(group)):
            count = heads_at(form, heads, h)
            span, here = count * width, (row * heads + h) * width
            if not by_source and len(out):
                delta = dot(form, grad, here, out, here, span)
                add_to(group, stats, (row * 4 + DELTA) * heads + h, count, delta)
            for c in range(0, extent(form, span), size):
                store(scratch, sums + c, size, zeros(tile))
                store(scratch, messages + c, size, zeros(tile))
            total, mean, slack = zeros(group), zeros(group), zeros(group)
            for entry in range(indptr[row], indptr[row + 1]):
                other, ahead = at(indices, entry), upcoming(indices, entry)
                i, j = (other, row) if by_source else (row, other)
                e = order[entry] if by_source and per_edge else entry
                request(
                    form, grad if by_source else value, theirs, (ahead * heads + h) * width, span
                )
                if by_source:
                    prefetch(group, stats, ahead * 4 * heads + h)
                    prefetch(group, stats, (ahead * 4 + OWN) * heads + h)
                else:
                    prefetch(group, scalars, ahead * heads + h)
                qi, kj = (i * heads + h) * width, (j * heads + h) * width
                slot = i * 4 * heads + h
                own = load(group, stats, slot + OWN * heads, count)
                score, inner = scored(form, settings, operands, own, (i, j, e, h, count))
                score = score - load(group, stats, slot + PEAK * heads, count)
                share = exp(if_greater(score, 0.0, 0.0, score))
                share = share * load(group, stats, slot + INVERSE * heads, count)
                share = share * (at(weights, entry) if len(weights) else np.float32(1))
                passed = share * dropout(group, noise, ids, i, j, h)
                pull = dot(form, grad, qi, value, kj, span)
                if len(grad_attention):
                    pull = pull + load(group, grad_attention, e * heads + h, count)
                change = passed * pull - share * load(group, stats, slot + DELTA * heads, count)
                if kind == ADDITIVE:
                    mean = mean + passed * pull
                    slack = slack + if_greater(inner, 0.0, share, share * slope)
                    change = if_greater(inner, 0.0, change, change * slope)
                total = total + (change if kind == ADDITIVE else change * inner)
                if len(grad_edge) and kind != GATV2:
                    store(grad_edge, e * heads + h, count, change)
                if kind == COSINE:
                    change = change * (
                        own if by_source else load(group, scalars, j * heads + h, count)
                    )
                for c in range(0, extent(form, span), size):
                    if by_source:
                        term = load(tile, grad, qi + c, span - c) * passed
                        add_to(tile, scratch, messages + c, size, term)
                    if kind == ADDITIVE:
                        continue
                    if kind == GATV2:
                        ev = (e * heads + h) * width + c
                        z = mixed(tile, operands, qi + c, kj + c, ev, span - c)
                        term = if_greater(z, 0.0, change, change * slope)
                        if not by_source:
                            add_to(tile, scratch, messages + c, size, term * z)
                        term = term * load(tile, scale, h * width + c, span - c)
                        if len(grad_edge):
                            store(grad_edge, ev, span - c, term)
                    else:
                        term = load(tile, theirs, (qi if by_source else kj) + c, span - c) * change
                    add_to(tile, scratch, sums + c, size, term)
            gain, radial = zeros(group) + 1.0, zeros(group)
            if kind == ADDITIVE:
                if not (by_source or len(out)):  # the row mean is known only now
                    store(stats, (row * 4 + DELTA) * heads + h, count, mean)
                    total = total - mean * slack
                store(grad_own, row * heads + h, count, total)
            elif kind != GATV2:
                gain = load(group, scale, h, count)
                add_to(group, grad_scale, scales + h, count, total)
            if kind == COSINE:  # moving a vector along itself leaves its cosines alone
                norms, place = (scalars, row) if by_source else (stats, row * 4 + OWN)
                norm = load(group, norms, place * heads + h, count)
                gain, radial = gain * norm, total * norm
            for c in range(0, extent(form, span), size):
                if kind != ADDITIVE:
                    term = (
                        load(tile, scratch, sums + c, size)
                        - load(tile, mine, here + c, span - c) * radial
                    )
                    add_to(tile, grad_own, here + c, span - c, term * gain)
                term = load(tile, scratch, messages + c, size)
                if by_source:
                    add_to(tile, grad_value, here + c, span - c, term)
                elif kind == GATV2:
                    add_to(tile, grad_scale, scales + h * width + c, span - c, term)
