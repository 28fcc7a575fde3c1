"""The kernel for bias, activation and dropout, and for their gradient."""

# Triton reads annotations as its own types, so kernels carry only tl.constexpr.
# ruff: noqa: ANN001, ANN201
# mypy: ignore-errors

import triton.language as tl

from nodewise.ops.gpu.tiles import kept, kernel, load, lookup, store

_RELU, _ELU = tl.constexpr(1), tl.constexpr(2)

# fmt: off


@kernel
def pointwise(
    count, x, out,
    KIND: tl.constexpr, WIDTH: tl.constexpr,
    ROWS: tl.constexpr, BLOCK: tl.constexpr, STEPS: tl.constexpr,
    bias=None, ids=None, seed=None, threshold=None, gain=None, saved=None, sums=None,
):
    """With ``sums``, this is the backward pass: ``x`` is the gradient of the ``saved`` output."""
    program = tl.program_id(0).to(tl.int64)
    channel = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    lane = (channel, channel < WIDTH, WIDTH)
    shift = 0.0 if bias is None else tl.load(bias + channel, lane[1], 0.0).to(tl.float32)
    boost = 1.0 if seed is None else gain
    total = tl.full((ROWS, BLOCK), 0, tl.float32)
    first = program * (ROWS * STEPS)
    for step in range(0, tl.minimum(count - first, ROWS * STEPS).to(tl.int32), ROWS):
        row = first + step + tl.arange(0, ROWS)[:, None]
        live = row < count
        value = load(x, row, live, lane) + shift
        if seed is None:
            factor = 1.0
        else:
            factor = kept(seed, threshold, gain, lookup(ids, row, live), channel, None)
        if sums is None:
            if KIND == _RELU:
                value = tl.where(value < 0, 0.0, value)
            elif KIND == _ELU:
                value = tl.where(value < 0, tl.exp(value) - 1.0, value)
            value *= factor
        else:
            if KIND == _RELU:  # a dropped value is zero in the output too
                value = tl.where(load(saved, row, live, lane) > 0, value * boost, 0.0)
            elif KIND == _ELU:
                y = load(saved, row, live, lane)
                value *= tl.where(y < 0, y + boost, factor)
            else:
                value *= factor
            total += value
        store(out, row, live, lane, value)
    if sums is not None:
        tl.store(sums + program * WIDTH + channel, tl.sum(total, 0), lane[1])
