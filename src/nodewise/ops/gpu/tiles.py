"""The pieces that kernels share. A tile is segments × heads × channels.

A ``lane`` says where a tile's values lie in one row of a tensor: their offsets, which of them
exist, and the row's length. Row and entry numbers are int64 before they are multiplied.
"""

# Triton reads annotations as its own types, so kernels carry only tl.constexpr.
# ruff: noqa: ANN001, ANN201, ANN202
# mypy: ignore-errors

import triton
import triton.language as tl

from nodewise.ops import noise

# Triton would otherwise compile again whenever one of these is 1 or a multiple of 16.
kernel = triton.jit(do_not_specialize=["count", "carried_rows", "seed", "threshold"])

_ROW, _COLUMN, _HEAD = map(tl.constexpr, (noise.ROW, noise.COLUMN, noise.HEAD))
_TIMES_A, _TIMES_B = map(tl.constexpr, noise.MULTIPLIERS)
_SHIFT_A, _SHIFT_B, _SHIFT_C = map(tl.constexpr, noise.SHIFTS)


@triton.jit
def segments(table, count, ROWS: tl.constexpr):
    """This program's part of a level's table. Segments past the end have no entries."""
    first = tl.program_id(0).to(tl.int64) * ROWS
    segment = first + tl.arange(0, ROWS)[:, None, None]
    real, fields = segment < count, table + segment * 5
    start = tl.load(fields, real, 0)
    length = tl.load(fields + 1, real, 0).to(tl.int32)
    owner = (tl.load(fields + 2, real, 0), tl.load(fields + 3, real, 0), real)  # row, slot
    leads = tl.load(fields + 4, real, 1) == 0
    return start, length, tl.load(table + first * 5 + 1).to(tl.int32), owner, leads


@triton.jit
def lookup(numbers, index, live):
    """``numbers[index]``, where no array stands for 0, 1, 2..."""
    if numbers is not None:
        index = tl.load(numbers + index, live, 0).to(tl.int64)
    return index


@triton.jit
def load(tensor, row, live, lane):
    """Rows as float32. Masked values, which a GPU would leave undefined, are 0."""
    return tl.load(tensor + row * lane[2] + lane[0], live & lane[1], 0.0).to(tl.float32)


@triton.jit
def store(tensor, row, live, lane, values):
    tl.store(tensor + row * lane[2] + lane[0], values, live & lane[1])


@triton.jit
def finish(out, partial, owner, lane, values):
    """Write a whole row to the result, and a piece of a row to its slot."""
    row, slot, real = owner
    store(out, row, real & (slot < 0), lane, values)
    store(partial, slot, real & (slot >= 0), lane, values)


@triton.jit
def kept(seed, threshold, gain, row, column, head):
    """Dropout's factor, 0 or ``gain``, by the hash in :mod:`nodewise.ops.noise`."""
    draw = _absorb(seed.to(tl.uint32), row, _ROW)
    draw = _absorb(_mix(draw), column, _COLUMN)
    if head is not None:
        draw = _absorb(draw, head, _HEAD)
    return tl.where(_mix(draw) >= threshold.to(tl.uint32), gain, 0.0)


@triton.jit
def _absorb(word, number, FACTOR: tl.constexpr):
    # The hash wraps on purpose, which Triton's debug mode would otherwise stop at.
    term = tl.mul(number.to(tl.uint32), FACTOR, sanitize_overflow=False)
    return tl.add(word, term, sanitize_overflow=False)


@triton.jit
def _mix(word):
    word = tl.mul(word ^ (word >> _SHIFT_A), _TIMES_A, sanitize_overflow=False)
    word = tl.mul(word ^ (word >> _SHIFT_B), _TIMES_B, sanitize_overflow=False)
    return word ^ (word >> _SHIFT_C)
