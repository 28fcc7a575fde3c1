"""Attention's two kernels. A tile holds whole heads, so that a score never leaves its program.

``stats`` keeps three numbers per target and head, side by side so that one fetch brings them all:
the highest score, the softmax's denominator, and the row mean that its gradient subtracts.
"""

# Triton reads annotations as its own types, so kernels carry only tl.constexpr.
# ruff: noqa: ANN001, ANN201, ANN202
# mypy: ignore-errors

import triton
import triton.language as tl

from nodewise.ops.gpu.tiles import finish, kept, kernel, load, lookup, segments, store

# fmt: off


@triton.jit
def _lanes(
    SCORE: tl.constexpr, HEADS: tl.constexpr, WIDTH: tl.constexpr,
    GROUP: tl.constexpr, BLOCK: tl.constexpr,
):
    """The lanes of values, per-head numbers, stats, queries and keys, scales and edge terms."""
    head = tl.program_id(1) * GROUP + tl.arange(0, GROUP)[None, :, None]
    channel = tl.arange(0, BLOCK)[None, None, :]
    heads = tl.full((), HEADS, tl.int64)
    vector = (head * WIDTH + channel, (head < HEADS) & (channel < WIDTH), heads * WIDTH)
    scalar = (head, head < HEADS, heads)
    per_node = scalar if SCORE == "additive" else vector
    per_edge = vector if SCORE == "gatv2" else scalar
    return vector, scalar, (head, head < HEADS, heads * 3), per_node, per_edge


@triton.jit
def _dot(a, b):
    return tl.sum(a * b, 2, keep_dims=True)


@triton.jit
def _unit(x, SCORE: tl.constexpr):
    """A query or key as the score takes it, and what it was multiplied by."""
    shrink = 1.0
    if SCORE == "cosine":
        square = _dot(x, x)
        shrink = tl.where(square > 1e-36, tl.rsqrt(square), 0.0)
    return x * shrink, shrink


@triton.jit
def _score(q, k, factor, slope, edge, entry, live, per_edge, SCORE: tl.constexpr):
    """The score, and the inner value that its gradient needs."""
    extra = 0.0 if edge is None else load(edge, entry, live, per_edge)
    if SCORE == "cosine" or SCORE == "dot":
        inner = _dot(q, k)
        score = inner * factor + extra
    else:
        inner = q + k + extra
        score = tl.where(inner > 0, inner, inner * slope)
        if SCORE == "gatv2":
            score = _dot(score, factor)
    return score, inner


@triton.jit
def _share(score, weight, peak, total):
    """The softmax. A recomputed score may round above the peak, which must not overflow."""
    below = tl.where(score > peak, 0.0, score - peak)
    return tl.where((weight == 0) | (total == 0), 0.0, tl.exp(below) * weight / total)


@triton.jit
def _weight(weights, entry, live):
    return live.to(tl.float32) if weights is None else tl.load(weights + entry, live, 0.0)


@kernel
def forward(
    table, count, value, stats,
    HEADS: tl.constexpr, WIDTH: tl.constexpr,
    ROWS: tl.constexpr, GROUP: tl.constexpr, BLOCK: tl.constexpr,
    SCORE: tl.constexpr = "merge", query=None, key=None, scale=None, edge=None, slope=None,
    indices=None, weights=None,
    row_ids=None, col_ids=None, seed=None, threshold=None, gain=None,
    out=None, partial=None, partial_stats=None, value_stats=None, shares=None,
):
    """The softmax runs online: whenever the highest score rises, the sums so far shrink.

    Slots merge the same way, with their peaks for scores. With ``shares``, the stats are already
    complete, and the kernel only writes each entry's weight.
    """
    start, length, longest, owner, _ = segments(table, count, ROWS)
    row, slot, real = owner
    vector, scalar, stat, per_node, per_edge = _lanes(SCORE, HEADS, WIDTH, GROUP, BLOCK)
    if SCORE != "merge":
        q = _unit(load(query, row, real, per_node), SCORE)[0]
        factor = 1.0 if scale is None else load(scale, 0, True, per_edge)
        row_id = lookup(row_ids, row, real)
    if shares is None:
        peak = tl.full((ROWS, GROUP, 1), -3e38, tl.float32)  # finite, so peak - peak is 0
        total = tl.full((ROWS, GROUP, 1), 0, tl.float32)
        result = tl.full((ROWS, GROUP, BLOCK), 0, tl.float32)
    else:
        peak, total = load(stats, row, real, stat), load(stats + HEADS, row, real, stat)
    for step in range(longest):
        live, entry = step < length, start + step
        other = lookup(indices, entry, live)
        v = load(value, other, live, vector)
        if SCORE == "merge":
            score = load(value_stats, other, live, stat)
            weight, passed = load(value_stats + HEADS, other, live, stat), 1.0
        else:
            k = _unit(v if key is None else load(key, other, live, per_node), SCORE)[0]
            score = _score(q, k, factor, slope, edge, entry, live, per_edge, SCORE)[0]
            weight = _weight(weights, entry, live)
            passed = weight
        drop = 1.0
        if seed is not None:
            drop = kept(seed, threshold, gain, row_id, lookup(col_ids, other, live), scalar[0])
        if shares is None:
            score = tl.where(weight == 0, float("-inf"), score)
            top = tl.maximum(peak, score)
            shrink, share = tl.exp(peak - top), tl.exp(score - top)
            peak, total = top, total * shrink + share * weight
            result = result * shrink + v * (share * passed * drop)
        else:
            store(shares, entry, live, scalar, _share(score, weight, peak, total) * drop)
    if shares is None:
        result *= tl.where((slot < 0) & (total != 0), 1.0 / total, 1.0)
        finish(out, partial, owner, vector, result)
        finish(stats, partial_stats, owner, stat, peak)
        finish(stats + HEADS, partial_stats + HEADS, owner, stat, total)


@kernel
def backward(
    table, count, value, stats, grad, query, key, scale, edge, slope, grad_shares,
    SCORE: tl.constexpr, HEADS: tl.constexpr, WIDTH: tl.constexpr, BY_SOURCE: tl.constexpr,
    ROWS: tl.constexpr, GROUP: tl.constexpr, BLOCK: tl.constexpr,
    indices, weights, row_ids=None, col_ids=None, seed=None, threshold=None, gain=None,
    grad_own=None, partial_own=None,
    out=None, shares_mean=None, grad_scale=None, grad_edge=None,
    order=None, grad_value=None, partial_value=None, carried=None, carried_rows=None,
):
    """Recompute the scores and sum their gradients: by target, then on the transpose by source.

    ``grad_own`` is the gradient of the query, then of the key. Where the value stands in for those,
    their gradients join its own: the query's is ``carried`` over from the first sweep. Everything
    written is linear in the entries, so the pieces of a long row simply add up.
    """
    start, length, longest, owner, leads = segments(table, count, ROWS)
    row, real = owner[0], owner[2]
    vector, scalar, stat, per_node, per_edge = _lanes(SCORE, HEADS, WIDTH, GROUP, BLOCK)
    factor = 1.0 if scale is None else load(scale, 0, True, per_edge)
    row_id = lookup(row_ids, row, real)
    if BY_SOURCE:
        v = load(value, row, real, vector)
        k, shrink = _unit(v if key is None else load(key, row, real, per_node), SCORE)
        messages = tl.full((ROWS, GROUP, BLOCK), 0, tl.float32)
    else:
        q, shrink = _unit(load(query, row, real, per_node), SCORE)
        g = load(grad, row, real, vector)
        peak, total = load(stats, row, real, stat), load(stats + HEADS, row, real, stat)
        mean = _dot(g, load(out, row, real, vector))
        if shares_mean is not None:
            mean += load(shares_mean, row, real, scalar)
        store(stats + 2 * HEADS, row, leads, stat, mean)
    own = tl.full((ROWS, GROUP, 1 if SCORE == "additive" else BLOCK), 0, tl.float32)
    along = tl.full((ROWS, GROUP, BLOCK if SCORE == "gatv2" else 1), 0, tl.float32)
    for step in range(longest):
        live, entry = step < length, start + step
        other = lookup(indices, entry, live)
        if BY_SOURCE:
            q = _unit(load(query, other, live, per_node), SCORE)[0]
            g = load(grad, other, live, vector)
            peak, total = load(stats, other, live, stat), load(stats + HEADS, other, live, stat)
            mean = load(stats + 2 * HEADS, other, live, stat)
        else:
            v = load(value, other, live, vector)
            k = _unit(v if key is None else load(key, other, live, per_node), SCORE)[0]
        e = lookup(order, entry, live)
        score, inner = _score(q, k, factor, slope, edge, e, live, per_edge, SCORE)
        share = _share(score, _weight(weights, entry, live), peak, total)
        passed = share
        if seed is not None:
            col_id = lookup(col_ids, other, live)
            if BY_SOURCE:
                passed *= kept(seed, threshold, gain, col_id, row_id, scalar[0])
            else:
                passed *= kept(seed, threshold, gain, row_id, col_id, scalar[0])
        pull = _dot(g, v)
        if grad_shares is not None:
            pull += load(grad_shares, e, live, scalar)
        change = passed * pull - share * mean
        if SCORE == "cosine" or SCORE == "dot":
            own += change * (q if BY_SOURCE else k)
        else:
            change = tl.where(inner > 0, change, change * slope)
            own += change
        along += change * inner
        if grad_edge is not None:
            store(grad_edge, e, live, per_edge, change * factor if SCORE == "gatv2" else change)
        if BY_SOURCE:
            messages += g * passed
    if SCORE == "cosine":  # moving a vector along itself leaves its cosines alone
        own -= (k if BY_SOURCE else q) * along
    own *= factor * shrink
    if grad_scale is not None:
        program = tl.program_id(0).to(tl.int64)
        store(grad_scale, program, True, per_edge, tl.sum(along, 0, keep_dims=True))
    if grad_own is None:
        messages += own
    else:
        finish(grad_own, partial_own, owner, per_node, own)
    if carried is not None:
        messages += load(carried, row, leads & (row < carried_rows), vector)
    if BY_SOURCE:
        finish(grad_value, partial_value, owner, vector, messages)
