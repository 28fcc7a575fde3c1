"""Attention's backward kernel, which runs by target, and then on the transpose by source."""

from typing import Any

from nodewise.ops.cpu.simd import at, load, prefetch, store, upcoming, zeros
from nodewise.ops.cpu.simd_attention import (
    ADDITIVE,
    CHANGE,
    COSINE,
    DELTA,
    GATV2,
    INNER,
    INVERSE,
    KEPT,
    MEAN,
    NORM,
    OWN,
    PEAK,
    SCORE,
    SHARE,
    VECTOR,
    add_to,
    chunk_after,
    dot,
    dropout,
    extent,
    heads_at,
    mixed,
    note,
    noted,
    piece,
    request,
    scored,
    weighed,
)
from nodewise.ops.cpu.simd_math import exp, if_greater
from nodewise.ops.jit import inline, kernel


@inline
def _softmax(form: Any, notes: Any, weights: Any, chunk: Any, slope: float, dropped: int) -> None:
    """Leave in SHARE each edge's weight, in CHANGE its score's gradient, in NORM that times the
    other end's inverse norm, and in INNER its term in the scale's gradient.

    Additive scores have neither, and leave in INNER and NORM their terms in two of the row's
    means: of the pull, and of the slope.
    """
    for k in range(0, (chunk[3] - chunk[2]) << len(form[1]), 16):
        score, inner = load(VECTOR, notes, SCORE + k, 16), load(VECTOR, notes, INNER + k, 16)
        share = exp(if_greater(score, 0.0, 0.0, score)) * load(VECTOR, notes, SHARE + k, 16)
        share = weighed(form, weights, chunk, k, share)
        passed = share * load(VECTOR, notes, KEPT + k, 16) if dropped else share
        pull = passed * load(VECTOR, notes, CHANGE + k, 16)
        change = pull - share * load(VECTOR, notes, MEAN + k, 16)
        if len(form[2]) == ADDITIVE:
            change = if_greater(inner, 0.0, change, change * slope)
            store(notes, NORM + k, 16, if_greater(inner, 0.0, share, share * slope))
        elif len(form[2]) == COSINE:
            store(notes, NORM + k, 16, change * load(VECTOR, notes, NORM + k, 16))
        store(notes, INNER + k, 16, pull if len(form[2]) == ADDITIVE else change * inner)
        store(notes, SHARE + k, 16, passed)
        store(notes, CHANGE + k, 16, change)


@kernel
def sweep(part: int, start: int, stop: int, form: Any, call: Any, given: Any, outputs: Any) -> None:
    """Recompute the scores, and sum their gradients.

    ``grad_own`` is the gradient of the query or of the key. It is added to, as is ``grad_value``,
    since the two may be one tensor.
    """
    (indptr, indices, weights), ids, settings, operands, stats = call
    tile, group, kind, (heads, width, slope, noise) = form[0], form[1], len(form[2]), settings
    query, key, value, scalars, scale, _ = operands
    by_source, order, out, grad, grad_attention = given
    grad_own, grad_value, grad_edge = outputs[0], outputs[1], outputs[2]
    grad_scale, notes = outputs[3][part], outputs[4][part]
    mine, theirs = (key, query) if by_source else (query, key)
    for h in range(0, heads, 1 << len(group)):
        count = heads_at(form, heads, h)
        span, total, mean, slack = count * width, zeros(group), zeros(group), zeros(group)
        chunk = start, start, at(indptr, start), at(indptr, start)
        while True:
            chunk = chunk_after(indptr, chunk, stop)
            top, bottom, base, limit = chunk
            if top == stop:
                break

            # Note each edge's score again, and its pull: what the loss gains from its message.
            for row in range(top, bottom):
                (first, end), here = piece(indptr, row, chunk), (row * heads + h) * width
                if not by_source and len(out) and first == at(indptr, row):
                    delta = dot(form, grad, here, out, here, span)
                    add_to(group, stats, (row * 4 + DELTA) * heads + h, count, delta)
                for entry in range(first, end):
                    other, ahead, k = at(indices, entry), upcoming(indices, entry), entry - base
                    i, j = (other, row) if by_source else (row, other)
                    e = at(order, entry) if by_source and len(order) else entry
                    request(
                        form,
                        grad if by_source else value,
                        theirs,
                        (ahead * heads + h) * width,
                        span,
                    )
                    if by_source:
                        prefetch(group, stats, ahead * 4 * heads + h)
                        prefetch(group, stats, (ahead * 4 + OWN) * heads + h)
                    else:
                        prefetch(group, scalars, ahead * heads + h)
                    slot = i * 4 * heads + h
                    own = load(group, stats, slot + OWN * heads, count)
                    score, inner = scored(form, settings, operands, own, (i, j, e, h, count))
                    pull = dot(
                        form, grad, (i * heads + h) * width, value, (j * heads + h) * width, span
                    )
                    if len(grad_attention):
                        pull = pull + load(group, grad_attention, e * heads + h, count)
                    note(
                        group,
                        notes,
                        SCORE,
                        k,
                        score - load(group, stats, slot + PEAK * heads, count),
                    )
                    note(group, notes, SHARE, k, load(group, stats, slot + INVERSE * heads, count))
                    note(group, notes, MEAN, k, load(group, stats, slot + DELTA * heads, count))
                    note(group, notes, INNER, k, inner)
                    note(group, notes, CHANGE, k, pull)
                    if kind == COSINE:
                        norm = own if by_source else load(group, scalars, j * heads + h, count)
                        note(group, notes, NORM, k, norm)
                    if noise[1]:
                        note(group, notes, KEPT, k, dropout(group, noise, ids, i, j, h))

            _softmax(form, notes, weights, chunk, slope, noise[1])
            for e in range(base, limit if len(grad_edge) and kind != GATV2 else 0):
                store(grad_edge, e * heads + h, count, noted(group, notes, CHANGE, e - base))

            # Sum each row's scalars, and then its vectors. Only additive sums carry over pieces.
            for row in range(top, bottom):
                (first, end), here = piece(indptr, row, chunk), (row * heads + h) * width
                if kind != ADDITIVE or first == at(indptr, row):
                    total = mean = slack = zeros(group)
                for k in range(first - base, end - base if kind != GATV2 else 0):
                    total = total + noted(group, notes, CHANGE if kind == ADDITIVE else INNER, k)
                    if kind == ADDITIVE and not by_source:
                        mean = mean + noted(group, notes, INNER, k)
                        slack = slack + noted(group, notes, NORM, k)
                gain = radial = zeros(group)
                if kind == ADDITIVE:
                    if not (by_source or len(out)) and end == at(indptr, row + 1):
                        store(stats, (row * 4 + DELTA) * heads + h, count, mean)  # known only now
                        total = total - mean * slack
                    store(grad_own, row * heads + h, count, total)
                elif kind != GATV2:
                    gain = load(group, scale, h, count)
                    add_to(group, grad_scale, h, count, total)
                if kind == COSINE:  # moving a vector along itself leaves its cosines alone
                    norms, place = (scalars, row) if by_source else (stats, row * 4 + OWN)
                    norm = load(group, norms, place * heads + h, count)
                    gain, radial = gain * norm, total * norm
                for c in range(
                    0, extent(form, span) if by_source or kind != ADDITIVE else 0, 1 << len(tile)
                ):
                    sums, messages, left = zeros(tile), zeros(tile), span - c
                    vector = load(tile, scale, h * width + c, left) if kind == GATV2 else sums
                    for entry in range(first, end):
                        there, k = (at(indices, entry) * heads + h) * width + c, entry - base
                        if by_source:
                            messages = messages + load(tile, grad, there, left) * noted(
                                group, notes, SHARE, k
                            )
                        change = noted(group, notes, NORM if kind == COSINE else CHANGE, k)
                        if kind == GATV2:
                            e = at(order, entry) if by_source and len(order) else entry
                            qi, kj = (there, here + c) if by_source else (here + c, there)
                            z = mixed(tile, operands, qi, kj, (e * heads + h) * width + c, left)
                            term = if_greater(z, 0.0, change, change * slope)
                            sums = sums + term
                            if not by_source:
                                messages = messages + term * z
                                if len(grad_edge):
                                    store(
                                        grad_edge, (e * heads + h) * width + c, left, term * vector
                                    )
                        elif kind != ADDITIVE:
                            sums = sums + load(tile, theirs, there, left) * change
                    if kind == GATV2:
                        add_to(tile, grad_own, here + c, left, sums * vector)
                    elif kind != ADDITIVE:
                        sums = sums - load(tile, mine, here + c, left) * radial
                        add_to(tile, grad_own, here + c, left, sums * gain)
                    if by_source:
                        add_to(tile, grad_value, here + c, left, messages)
                    elif kind == GATV2:
                        add_to(tile, grad_scale, h * width + c, left, messages)
