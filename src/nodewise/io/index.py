"""Numbering ids: an exact hash table over their bytes, which no Python object passes through.

A look-up in a large table is two trips to main memory. The kernel starts each trip many
look-ups ahead, which is several times quicker than a dict or a join in a database.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from nodewise.files.scratch import slices
from nodewise.io.texts import Texts
from nodewise.ops.csr import frozen
from nodewise.ops.jit import inline, kernel

_AHEAD, _RING = 16, 63
_BATCH = 1 << 15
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


@kernel
def _move(old: np.ndarray, new: np.ndarray) -> None:
    mask = np.uint64(len(new) - 1)
    for entry in old:
        if entry:
            slot = (entry >> _HALF) & mask
            while new[slot]:
                slot = (slot + np.uint64(1)) & mask
            new[slot] = entry


@kernel
def _gather(table: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(places)):
        _prefetch(table, places[min(k + 4 * _AHEAD, len(places) - 1)])
        out[k] = table[places[k]]


class IdIndex:
    """Gives each distinct text a number, in order of first appearance; ``texts`` lists them."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._slots, self._store = np.zeros(0, np.uint64), np.zeros(0, np.uint64)
        self._state = np.array([0, 1], np.int64)
        self._by_value = np.empty(0, np.int32)  # the numbers of small whole numbers seen, or -1

    def add(self, ids: Sequence[str] | np.ndarray | Texts) -> np.ndarray:
        """Each one's number. A whole number stands for its digits."""
        if not (isinstance(ids, np.ndarray) and ids.dtype.kind == "i" and len(ids)):
            return self._look_up(Texts.of(ids), True)
        top, size = int(ids.max()), len(self._by_value)
        if ids.min() < 0 or top >= max(size, 8 * (len(self.texts) + len(ids))):
            return self._look_up(Texts.of(ids), True)
        if top >= size:
            self._by_value = np.append(self._by_value, np.full(top + 1, -1, np.int32))
        _gather(self._by_value, frozen(ids, np.int64), codes := np.empty(len(ids), np.int32))
        if len(new := np.flatnonzero(codes < 0)):
            codes[new] = self._by_value[ids[new]] = self._look_up(Texts.of(ids[new]), True)
        return codes

    def find(self, ids: Sequence[str] | np.ndarray | Texts) -> np.ndarray:
        """Each one's number, or -1 if it was never added."""
        return self._look_up(Texts.of(ids), False)

    def _look_up(self, texts: Texts, grow: bool) -> np.ndarray:
        codes = np.empty(len(texts), np.int32)
        for span in slices(len(texts), _BATCH):
            data, starts, ends = (batch := texts.take(span)).arrays()
            data = data if len(data) >= 8 else frozen(np.append(data, [0] * 8), np.uint8)
            words = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))  # one at every byte
            self._reserve(grow * len(batch), grow * int((ends - starts).sum()))
            tables, firsts = (self._slots, self._store, self._state), np.empty(len(batch), np.int64)
            tags = np.empty(_RING + 1, np.uint64)
            if new := _number(words, starts, ends, *tables, grow, codes[span], firsts, tags):
                self.texts += batch.take(firsts[:new]).strings()
        return codes

    def _reserve(self, texts: int, size: int) -> None:
        if (slots := 2 * (len(self.texts) + texts) + 1) > len(self._slots):
            old, self._slots = self._slots, np.zeros(1 << slots.bit_length(), np.uint64)
            _move(old, self._slots)
        if (words := int(self._state[1]) + 2 * texts + size // 8 + 3) > len(self._store):
            if words > _LOW:
                raise MemoryError("the distinct ids take more than 32 GB")
            old, self._store = self._store, np.zeros(2 * words, np.uint64)
            self._store[: len(old)] = old
