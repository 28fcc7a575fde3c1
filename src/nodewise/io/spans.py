"""Kernels over texts that are spans of one array of UTF-8: ``data[starts[k]:ends[k]]``."""

import numpy as np

from nodewise.ops.jit import inline, kernel

# The UTF-8 of everything that ``str.strip`` removes, each read as one number.
_SPACES = np.array([int.from_bytes(c.encode()) for c in map(chr, range(0x3001)) if c.isspace()])


@inline
def _is_space(data: np.ndarray, start: int, end: int) -> bool:
    value = 0
    for at in range(start, end):
        value = value << 8 | data[at]
    found = False
    for k in range(len(_SPACES)):
        found |= _SPACES[k] == value
    return found and data[start] != 0


@kernel
def inside(starts: np.ndarray, ends: np.ndarray, size: int) -> bool:
    signs = 0
    for k in range(len(starts)):
        signs |= starts[k] | ends[k] | (ends[k] - starts[k]) | (size - ends[k])
    return signs >= 0


@kernel
def strip(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> bool:
    """Narrow each span as ``str.strip`` would. Returns whether any changed."""
    narrowed = False
    for k in range(len(starts)):
        start, end, size = starts[k], ends[k], 1
        while size <= min(3, end - start) and not 32 < data[start] < 128:
            found = _is_space(data, start, start + size)
            start, size = (start + size, 1) if found else (start, size + 1)
        size = 1
        while size <= min(3, end - start) and not 32 < data[end - 1] < 128:
            end, size = (end - size, 1) if _is_space(data, end - size, end) else (end, size + 1)
        narrowed |= end - start < ends[k] - starts[k]
        starts[k], ends[k] = start, end
    return narrowed


@kernel
def pack(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, gap: int, out: np.ndarray) -> None:
    """Copy the spans end to end, passing over ``gap`` bytes of ``out`` after each."""
    size = np.uint64(0)
    for k in range(len(starts)):
        start, length = np.uint64(starts[k]), np.uint64(ends[k] - starts[k])
        for at in range(length):
            out[size + at] = data[start + at]
        size += length + np.uint64(gap)


@kernel
def spell(values: np.ndarray, data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    """Write whole numbers in decimal. ``data`` has 20 bytes for each."""
    for k in range(len(values)):
        at, rest = 20 * (k + 1), np.uint64(abs(values[k]))
        ends[k] = at
        while rest or at == ends[k]:
            at -= 1
            data[at], rest = np.uint64(48) + rest % np.uint64(10), rest // np.uint64(10)
        if values[k] < 0:
            at -= 1
            data[at] = 45
        starts[k] = at
