"""Sums, maxima and dot products. A program walks a tile of segments in step, one entry each."""

# Triton reads annotations as its own types, so kernels carry only tl.constexpr.
# ruff: noqa: ANN001, ANN201
# mypy: ignore-errors

import triton.language as tl

from nodewise.ops.gpu.tiles import finish, kept, kernel, load, lookup, segments

# fmt: off


@kernel
def gather(
    table, count, x, out, partial,
    WIDTH: tl.constexpr, ROWS: tl.constexpr, BLOCK: tl.constexpr,
    indices=None, weights=None,
    row_ids=None, col_ids=None, seed=None, threshold=None, gain=None,
    TRANSPOSED: tl.constexpr = False,
    MAX: tl.constexpr = False, x_ties=None, ties=None, partial_ties=None,
    rivals=None, winners=None,
    edges=None, edge=None, KIND: tl.constexpr = 0, targets=None, grad=None,
):
    """The sum or maximum of the rows of ``x`` that each segment lists.

    Without ``indices`` entry e is row e, which is how slots are merged. With ``winners``, only
    channels where the segment's row of ``rivals`` equals the listed winner count: max's gradient.
    With ``edge``, each row has its edge's added and is activated; with ``grad`` too, the terms are
    the gradients of those messages.
    """
    start, length, longest, owner, _ = segments(table, count, ROWS)
    row, real = owner[0], owner[2]
    channel = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    lane = (channel, channel < WIDTH, WIDTH)
    result = tl.full((ROWS, 1, BLOCK), 0, tl.float32)
    if MAX:
        tied = result
        result = tl.where(length > 0, float("-inf"), result)
    if winners is not None:
        own = load(rivals, row, real, lane)
    row_id = lookup(row_ids, row, real)
    for step in range(longest):
        live, entry = step < length, start + step
        other = lookup(indices, entry, live)
        value = load(x, other, live, lane)
        if edge is not None:
            z = value + load(edge, lookup(edges, entry, live), live, lane)
            value = z
            if grad is not None:
                value = load(grad, lookup(targets, entry, live), live, lane)
                if KIND == 1:
                    value = tl.where(z > 0, value, 0.0)
                if KIND == 2:
                    value = tl.where(z > 0, value, value * tl.exp(z))
            elif KIND == 1:
                value = tl.where(z < 0, 0.0, z)
            elif KIND == 2:
                value = tl.where(z < 0, tl.exp(z) - 1.0, z)
        if MAX:
            wins = live & ((value > result) | (value != value))  # NaN wins, and stays
            votes = 1.0 if x_ties is None else load(x_ties, other, live, lane)
            tied = tl.where(wins, votes, tl.where(live & (value == result), tied + votes, tied))
            result = tl.where(wins, value, result)
        else:
            if weights is not None:
                value *= tl.load(weights + entry, live, 0.0).to(tl.float32)
            if seed is not None:
                col_id = lookup(col_ids, other, live)
                if TRANSPOSED:
                    value *= kept(seed, threshold, gain, col_id, row_id, None)
                else:
                    value *= kept(seed, threshold, gain, row_id, col_id, None)
            if winners is not None:
                value = tl.where(load(winners, other, live, lane) == own, value, 0.0)
            result += value
    finish(out, partial, owner, lane, result)
    if ties is not None:
        finish(ties, partial_ties, owner, lane, tied)


@kernel
def dots(
    table, count, indices, targets, sources, out,
    WIDTH: tl.constexpr, ROWS: tl.constexpr, BLOCK: tl.constexpr,
):
    start, length, longest, owner, _ = segments(table, count, ROWS)
    for step in range(longest):
        live, entry = step < length, start + step
        other = lookup(indices, entry, live)
        total = tl.full((ROWS, 1, BLOCK), 0, tl.float32)
        for first in range(0, WIDTH, BLOCK):
            channel = first + tl.arange(0, BLOCK)
            lane = (channel, channel < WIDTH, WIDTH)
            total += load(targets, owner[0], live, lane) * load(sources, other, live, lane)
        tl.store(out + entry, tl.sum(total, 2, keep_dims=True), live)
