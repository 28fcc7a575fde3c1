"""Numbering ids: an exact hash table over their bytes, which no Python object passes through.

A look-up in a large table is two trips to main memory. The kernel starts each trip many
look-ups ahead, which is several times quicker than a dict or a join in DuckDB.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from nodewise.ops.csr import frozen, offsets
from nodewise.ops.jit import inline, kernel

_AHEAD, _RING = 16, 63
_BATCH = 1 << 17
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
    spare = np.uint64(8 * max(0, start + 8 - end))
    return (words[np.uint64(start)] << spare) >> spare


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
    ends: np.ndarray,
    slots: np.ndarray,
    store: np.ndarray,
    state: np.ndarray,
    codes: np.ndarray,
    tags: np.ndarray,
) -> None:
    # A slot is a 32-bit hash above a place in the store, or 0. The store holds, for each id, its
    # length above its number, then its bytes.
    mask, count, used = np.uint64(len(slots) - 1), state[0], state[1]
    for step in range(len(codes) + 2 * _AHEAD):
        if step < len(codes):
            tag = _hash(words, ends[step], ends[step + 1])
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
            start, end, tag = ends[k], ends[k + 1], tags[k & _RING]
            slot = tag & mask
            while slots[slot]:
                at = np.int64(slots[slot] & _LOW)
                if slots[slot] >> _HALF == tag and _holds(store, at, words, start, end):
                    break
                slot = (slot + np.uint64(1)) & mask
            if not slots[slot]:
                slots[slot] = tag << _HALF | np.uint64(used)
                store[used] = np.uint64(end - start) << _HALF | np.uint64(count)
                for position in range(start, end, 8):
                    used += 1
                    store[used] = _word(words, position, end)
                count, used = count + 1, used + 1
            codes[k] = store[slots[slot] & _LOW] & _LOW
    state[0], state[1] = count, used


@kernel
def _move(old: np.ndarray, new: np.ndarray) -> None:
    mask = np.uint64(len(new) - 1)
    for entry in old:
        if entry:
            slot = (entry >> _HALF) & mask
            while new[slot]:
                slot = (slot + np.uint64(1)) & mask
            new[slot] = entry


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


class IdIndex:
    """Gives each distinct text a number, in order of first appearance; ``texts`` lists them."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._slots, self._store = np.zeros(0, np.uint64), np.zeros(0, np.uint64)
        self._state = np.array([0, 1], np.int64)

    def add(self, texts: Sequence[str] | np.ndarray) -> np.ndarray:
        parts = [np.empty(0, np.int32)]
        for start in range(0, len(texts), _BATCH):
            batch = texts[start : start + _BATCH]
            data = _encode("".join(batch))
            sizes = map(len, batch if data.isascii() else map(_encode, batch))
            ends = offsets(np.fromiter(sizes, np.int64, len(batch)))
            codes, new = self._look_up(np.frombuffer(data, np.uint8), ends)
            self.texts.extend(batch if len(new) == len(batch) else [batch[k] for k in new])
            parts.append(codes)
        return np.concatenate(parts)

    def add_bytes(self, data: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Text ``k`` is the UTF-8 in ``data[ends[k]:ends[k + 1]]``."""
        codes, new = self._look_up(data, ends)
        if len(new):
            raw, spans = (
                data.tobytes(),
                zip(ends[new].tolist(), ends[new + 1].tolist(), strict=True),
            )
            self.texts.extend([raw[start:end].decode() for start, end in spans])
        return codes

    def _look_up(self, data: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each text's number, and the positions at which new texts first appear."""
        if ends[0] < 0 or ends[-1] > len(data) or (ends[1:] < ends[:-1]).any():
            raise IndexError("offsets must rise, within the bytes")
        codes, before = np.empty(len(ends) - 1, np.int32), len(self.texts)
        self._reserve(len(codes), len(data))
        padded = np.concatenate([data, np.zeros(8, np.uint8)])
        words = np.ndarray(len(data) + 1, "<u8", padded, strides=(1,))  # one at every byte
        tables = (self._slots, self._store, self._state)
        _number(words, frozen(ends, np.int64), *tables, codes, np.empty(_RING + 1, np.uint64))
        if self._state[0] == before:
            return codes, np.empty(0, np.int64)
        highest = np.maximum.accumulate(np.maximum(codes, before - 1))
        return codes, np.flatnonzero(np.diff(highest, prepend=before - 1))

    def _reserve(self, texts: int, size: int) -> None:
        if (slots := 2 * (len(self.texts) + texts) + 1) > len(self._slots):
            old, self._slots = self._slots, np.zeros(1 << slots.bit_length(), np.uint64)
            _move(old, self._slots)
        if (words := int(self._state[1]) + 2 * texts + size // 8 + 3) > len(self._store):
            if words > _LOW:
                raise MemoryError("the distinct ids take more than 32 GB")
            old, self._store = self._store, np.zeros(2 * words, np.uint64)
            self._store[: len(old)] = old
