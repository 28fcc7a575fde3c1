"""An exact hash table over the bytes of an Arrow column: the one kernel that reading uses.

A look-up in a large table is two trips to main memory. The kernel starts each trip many
look-ups ahead, which is several times quicker than Arrow's own ``index_in``; the benchmark
``reading`` compares the two.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from nodewise.ops.csr import frozen
from nodewise.ops.jit import inline, kernel
from nodewise.tables.cells import text_buffers

_AHEAD, _RING = 16, 63
_LOW = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)
_ODD = np.uint64(0x9E3779B97F4A7C15)


def _fetch_early(typing: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        values = [address, *map(ir.IntType(32), (0, 3, 1))]  # to read, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), values)

    return types.void(array, position), emit


_prefetch: Any = intrinsic(_fetch_early)


@inline
def _word(words: np.ndarray, start: int, end: int) -> np.uint64:
    """Up to eight bytes as one number."""
    at, spare = min(start, len(words) - 1), np.uint64(8 * max(0, start + 8 - end))
    return (words[np.uint64(at)] >> np.uint64(8 * (start - at)) << spare) >> spare


@inline
def _hash(words: np.ndarray, start: int, end: int) -> np.uint64:
    value = np.uint64(end - start) * _ODD
    while start < end:
        value = (value ^ _word(words, start, end)) * _ODD
        value, start = value ^ (value >> _HALF), start + 8
    return (value * _ODD) >> _HALF


@inline
def _holds(store: np.ndarray, at: int, words: np.ndarray, start: int, end: int) -> bool:
    if store[at] >> _HALF != np.uint64(end - start):
        return False
    while start < end and store[at + 1] == _word(words, start, end):
        at, start = at + 1, start + 8
    return start >= end


@kernel
def _number(
    words: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    slots: np.ndarray,
    store: np.ndarray,
    state: np.ndarray,
    grow: bool,
    codes: np.ndarray,
    firsts: np.ndarray,
    tags: np.ndarray,
) -> int:
    """Returns how many texts are new; ``firsts`` gets the place where each first appears."""
    # A slot is a 32-bit hash above a place in the store, or 0. The store holds, for each id, its
    # length above its number, then its bytes.
    mask, count, used = np.uint64(len(slots) - 1), state[0], state[1]
    for step in range(len(codes) + 2 * _AHEAD):
        if step < len(codes):
            tag = _hash(words, starts[step], ends[step])
            tags[step & _RING] = tag
            _prefetch(slots, tag & mask)
        if _AHEAD <= step < len(codes) + _AHEAD:
            tag = tags[(step - _AHEAD) & _RING]
            entry = slots[tag & mask]
            entry = entry if entry >> _HALF == tag else slots[(tag + np.uint64(1)) & mask]
            _prefetch(store, entry & _LOW)
            _prefetch(store, (entry & _LOW) + np.uint64(2))
        k = step - 2 * _AHEAD
        if k >= 0:
            start, end, tag = starts[k], ends[k], tags[k & _RING]
            slot = tag & mask
            while slots[slot]:
                at = np.int64(slots[slot] & _LOW)
                if slots[slot] >> _HALF == tag and _holds(store, at, words, start, end):
                    break
                slot = (slot + np.uint64(1)) & mask
            if grow and not slots[slot]:
                firsts[count - state[0]] = k
                slots[slot] = tag << _HALF | np.uint64(used)
                store[used] = np.uint64(end - start) << _HALF | np.uint64(count)
                for position in range(start, end, 8):
                    used += 1
                    store[used] = _word(words, position, end)
                count, used = count + 1, used + 1
            codes[k] = np.int64(store[slots[slot] & _LOW] & _LOW) if slots[slot] else -1
    new, state[0], state[1] = count - state[0], count, used
    return new


class HashTable:
    """Numbers distinct texts in order of first appearance. It has room for ``capacity`` of them."""

    def __init__(self, capacity: int) -> None:
        self._slots = np.zeros(1 << (2 * capacity).bit_length(), np.uint64)
        self._store = np.zeros(8, np.uint64)
        self._state = np.array([0, 1], np.int64)  # the texts held, and the words of the store used
        self.capacity = len(self._slots) // 2

    def look_up(self, texts: pa.Array, add: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each text's number or -1, and where in ``texts`` each new one first appears."""
        bounds, data = text_buffers(texts)
        if add:
            self._reserve(2 * len(texts) + int(bounds[-1] - bounds[0]) // 8)
        data = frozen(data if len(data) >= 16 else np.pad(data, (0, 16)), np.uint8)
        words = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))  # one at every byte
        bounds, tags = frozen(bounds, np.int64), np.empty(_RING + 1, np.uint64)
        codes, firsts = np.empty(len(texts), np.int32), np.empty(len(texts), np.int64)
        tables = self._slots, self._store, self._state
        new = _number(words, bounds[:-1], bounds[1:], *tables, add, codes, firsts, tags)
        return codes, firsts[:new]

    def _reserve(self, more: int) -> None:
        words = int(self._state[1]) + more + 3
        if words > _LOW:
            raise MemoryError("the distinct ids take more than 32 GB")
        if words > len(self._store):
            old, self._store = self._store, np.zeros(2 * words, np.uint64)
            self._store[: len(old)] = old
