"""Attention's forward kernel. Each row is owned by one thread, so sums repeat exactly."""

from typing import Any

import numpy as np

from nodewise.ops.cpu.simd import at, lanes, load, prefetch, store, upcoming, zeros
from nodewise.ops.cpu.simd_attention import (
    INVERSE,
    KEPT,
    OWN,
    PEAK,
    SCORE,
    SHARE,
    VECTOR,
    chunk_after,
    dot,
    dropout,
    extent,
    heads_at,
    note,
    noted,
    piece,
    request,
    scored,
    weighed,
)
from nodewise.ops.cpu.simd_math import exp, if_greater, repeated, sqrt
from nodewise.ops.jit import kernel

_ANY_WIDTH = lanes(16), (), (), ()


@kernel
def inverse_norms(_: int, start: int, stop: int, x: Any, width: int, out: Any) -> None:
    for i in range(start, stop):
        square = dot(_ANY_WIDTH, x, i * width, x, i * width, width)
        store(out, i, 1, if_greater(square, 1e-36, 1.0 / sqrt(square), 0.0))


@kernel
def attend(part: int, start: int, stop: int, form: Any, call: Any, outputs: Any) -> None:
    """The softmax runs online: if a later piece of a row scores higher, the earlier sums shrink."""
    (indptr, indices, weights), ids, settings, operands, stats = call
    tile, group, (heads, width, _, noise) = form[0], form[1], settings
    key, value, scalars = operands[1], operands[2], operands[3]
    out, attention, notes = outputs[0], outputs[1], outputs[2][part]
    for h in range(0, heads, 1 << len(group)):
        count = heads_at(form, heads, h)
        span, peak, shrink, total = count * width, zeros(group), zeros(group), zeros(group)
        chunk = start, start, at(indptr, start), at(indptr, start)
        while True:
            chunk = chunk_after(indptr, chunk, stop)
            top, bottom, base, limit = chunk
            if top == stop:
                break

            # Each edge's score goes to SCORE, its row's highest to SHARE, and its dropout to KEPT.
            for i in range(top, bottom):
                (first, end), slot = piece(indptr, i, chunk), i * 4 * heads + h
                own, before = load(group, stats, slot + OWN * heads, count), peak
                if first == at(indptr, i):
                    peak = zeros(group) - 3e38
                for e in range(first, end):
                    ahead = upcoming(indices, e) * heads + h
                    request(form, value, key, ahead * width, span)
                    prefetch(group, scalars, ahead)
                    score = scored(form, settings, operands, own, (i, at(indices, e), e, h, count))[
                        0
                    ]
                    if len(weights) and at(weights, e) == 0:
                        score = zeros(group) - np.inf
                    note(group, notes, SCORE, e - base, score)
                    peak = if_greater(score, peak, score, peak)
                if first > at(indptr, i):
                    shrink = exp(before - peak)
                store(stats, slot + PEAK * heads, count, peak)
                for k in range((first - base) << len(group), (end - base) << len(group), 16):
                    store(notes, SHARE + k, 16, repeated(VECTOR, peak))
                for e in range(first, end if noise[1] else 0):
                    note(
                        group,
                        notes,
                        KEPT,
                        e - base,
                        dropout(group, noise, ids, i, at(indices, e), h),
                    )
            for e in range(base, limit if len(attention) else 0):
                store(attention, e * heads + h, count, noted(group, notes, SCORE, e - base))

            # SHARE becomes its weight, not yet normalised, and KEPT that weight after dropout.
            for k in range(0, (limit - base) << len(group), 16):
                share = exp(load(VECTOR, notes, SCORE + k, 16) - load(VECTOR, notes, SHARE + k, 16))
                share = weighed(form, weights, chunk, k, share)
                store(notes, SHARE + k, 16, share)
                store(
                    notes,
                    KEPT + k,
                    16,
                    share * load(VECTOR, notes, KEPT + k, 16) if noise[1] else share,
                )

            for i in range(top, bottom):
                (first, end), here = piece(indptr, i, chunk), (i * heads + h) * width
                resumed, ended = first > at(indptr, i), end == at(indptr, i + 1)
                earlier, inverse = total * shrink if resumed else zeros(group), zeros(group)
                for c in range(0, extent(form, span), 1 << len(tile)):
                    sums = load(tile, out, here + c, span - c) * shrink if resumed else zeros(tile)
                    total = earlier
                    for e in range(first, end):
                        row = load(tile, value, (at(indices, e) * heads + h) * width + c, span - c)
                        sums = sums + row * noted(group, notes, KEPT, e - base)
                        total = total + noted(group, notes, SHARE, e - base)
                    inverse = if_greater(total, 0.0, 1.0 / total, 0.0)
                    store(out, here + c, span - c, sums * inverse if ended else sums)
                store(stats, (i * 4 + INVERSE) * heads + h, count, inverse)

        for i in range(start, stop if len(attention) else 0):  # its scores become the weights
            for e in range(indptr[i], indptr[i + 1]):
                slot, score = i * 4 * heads + h, load(group, attention, e * heads + h, count)
                given = exp(score - load(group, stats, slot + PEAK * heads, count))
                given = given * load(group, stats, slot + INVERSE * heads, count)
                given = given * dropout(group, noise, ids, i, at(indices, e), h)
                store(
                    attention, e * heads + h, count, given * (at(weights, e) if len(weights) else 1)
                )
