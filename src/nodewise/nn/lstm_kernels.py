"""The LSTM's recurrence over groups of rows, forward and backward, in Numba.

Rows come longest first, so at each step a group's live rows are its first ones. Each (step, live
row) has a *slot* of the tape, in that order, which holds the four gates (i, f, g, o), the hidden
state before the step, the cell after it, and the neighbour that was read.
"""

# Numba types an intrinsic by its definition, which has one argument more than a call.
# mypy: disable-error-code="call-arg, var-annotated"

from typing import Any

from nodewise.ops.cpu.simd import lanes, load, prefetch, store, zeros
from nodewise.ops.cpu.simd_math import exp, if_greater
from nodewise.ops.cpu.simd_tiles import emit, six_rows
from nodewise.ops.jit import inline, kernel

_V = lanes(16)


@inline
def _sigmoid(x: Any) -> Any:
    return 1.0 / (1.0 + exp(if_greater(-80.0, x, 80.0, 0.0 - x)))


@inline
def _tanh(x: Any) -> Any:
    return 2.0 * _sigmoid(x + x) - 1.0


@inline
def _flushed(x: Any) -> Any:
    """Gradients vanish along a hub's neighbours, and denormal numbers are slow."""
    return if_greater(1e-30, x, if_greater(x, -1e-30, 0.0, x), x)


@inline
def _multiply(tile: Any, a: Any, panels: Any, out: Any, rows: int, depth: int, width: int) -> None:
    size, some = 1 << len(tile), rows > 1
    for k in range(0 if some else depth):  # far back along a hub, no gradient is left
        if a[k] != 0:
            some = True
            break
    for c in range(0, width, size):
        if rows == 1:  # the largest hub runs on alone
            total = zeros(tile)
            for k in range(depth if some else 0):
                total = total + load(tile, panels, c * depth + k * size, size) * load((), a, k, 1)
            store(out, c, width - c, total)
            continue
        for r in range(0, rows, 6):
            panel = c * depth, size
            sums = six_rows(tile, a, r * depth, (depth, 1), rows - r, panels, panel, depth, 0)
            emit(tile, sums, out, r * width + c, width, rows - r, width - c, out[:0])


@kernel
def forward(
    _: int, start: int, stop: int, tile: Any, plan: Any, origin: int, tensors: Any, tape: Any
) -> None:
    indices, rows, firsts, counts, slots, groups, n = plan
    inputs, panels, out, recorded = tensors
    gates, before, cells, sources = tape
    for group in range(start, stop):
        top = groups[group]
        live, base, previous = groups[group + 1] - top, slots[top] - origin, 0
        for t in range(counts[top]):
            if t:
                _multiply(tile, before[base * n :], panels, gates[base * 4 * n :], live, n, 4 * n)
            following = 0
            for r in range(live):
                entry, goes_on = firsts[top + r] + t, counts[top + r] > t + 1
                following += goes_on
                sources[base + r] = indices[entry]
                source, slot = indices[entry] * 4 * n, (base + r) * n
                ahead = indices[entry + 1 if goes_on else firsts[min(top + r + 6, len(rows) - 1)]]
                for c in range(0, n, 16):
                    for gate in range(4):
                        prefetch(_V, inputs, (ahead * 4 + gate) * n + c)
                    left, at, x = n - c, 4 * slot + c, source + c
                    past = left if t else 0  # a load of nothing gives the zero state
                    i = _sigmoid(load(_V, inputs, x, left) + load(_V, gates, at, past))
                    f = _sigmoid(load(_V, inputs, x + n, left) + load(_V, gates, at + n, past))
                    g = _tanh(load(_V, inputs, x + 2 * n, left) + load(_V, gates, at + 2 * n, past))
                    o = load(_V, inputs, x + 3 * n, left) + load(_V, gates, at + 3 * n, past)
                    o = _sigmoid(o)
                    cell = f * load(_V, cells, (previous + r) * n + c, past) + i * g
                    h = o * _tanh(cell)
                    store(cells, slot + c, left, cell)
                    if goes_on:
                        store(before, slot + live * n + c, left, h)
                    if len(out):
                        store(out, rows[top + r] * n + c, 0 if goes_on else left, h)
                    if not recorded:
                        continue
                    store(before, slot + c, left - past, zeros(_V))
                    store(gates, at, left, i)
                    store(gates, at + n, left, f)
                    store(gates, at + 2 * n, left, g)
                    store(gates, at + 3 * n, left, o)
            previous, base, live = base, base + live, following


@kernel
def backward(
    _: int, start: int, stop: int, tile: Any, plan: Any, origin: int, tensors: Any, tape: Any
) -> None:
    """Overwrites the tape's gates with the gradients of their inputs."""
    rows, counts, slots, groups, n = plan[1], plan[3], plan[4], plan[5], plan[6]
    grad, panels, grad_h, grad_cell = tensors  # the last two are carried from step to step
    gates, cells = tape[0], tape[2]
    for group in range(start, stop):
        top, size = groups[group], groups[group + 1] - groups[group]
        own, base, carried, live = (slots[top] - origin) * n, slots[top + size] - origin, 0, 0
        for t in range(counts[top] - 1, -1, -1):
            while live < size and counts[top + live] > t:
                live += 1
            earlier = live
            while earlier < size and counts[top + earlier] >= t:
                earlier += 1
            base -= live
            for r in range(live):
                slot = (base + r) * n
                for c in range(0, n, 16):
                    left, at, mine = n - c, 4 * slot + c, own + r * n + c
                    later = left if r < carried else 0
                    dh = load(_V, grad, rows[top + r] * n + c, left - later)
                    dh = _flushed(dh + load(_V, grad_h, mine, later))
                    i, f = load(_V, gates, at, left), load(_V, gates, at + n, left)
                    g, o = load(_V, gates, at + 2 * n, left), load(_V, gates, at + 3 * n, left)
                    squashed = _tanh(load(_V, cells, slot + c, left))
                    old = load(_V, cells, slot - earlier * n + c, left if t else 0)
                    dc = dh * o * (1.0 - squashed * squashed) + load(_V, grad_cell, mine, later)
                    store(grad_cell, mine, left, _flushed(dc * f))
                    store(gates, at, left, dc * g * i * (1.0 - i))
                    store(gates, at + n, left, dc * old * f * (1.0 - f))
                    store(gates, at + 2 * n, left, dc * i * (1.0 - g * g))
                    store(gates, at + 3 * n, left, dh * squashed * o * (1.0 - o))
            if t:
                _multiply(tile, gates[base * 4 * n :], panels, grad_h[own:], live, 4 * n, n)
            carried = live


@kernel
def scatter(_: int, start: int, stop: int, sources: Any, gates: Any, width: int, out: Any) -> None:
    """Add each slot's gradient to its neighbour's row. A part owns a range of the neighbours."""
    for slot in range(len(sources)):
        source, ahead = sources[slot], sources[min(slot + 6, len(sources) - 1)]
        if start <= ahead < stop:
            for c in range(0, width, 16):
                prefetch(_V, out, ahead * width + c)
        if start <= source < stop:
            for c in range(0, width, 16):
                at, left = source * width + c, width - c
                total = load(_V, out, at, left) + load(_V, gates, slot * width + c, left)
                store(out, at, left, total)
