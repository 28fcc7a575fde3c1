"""What the layers have made from a caller's tensors, found again by comparing their content.

A tensor's identity and version counter both miss writes through NumPy or ``.data``, so each entry
keeps a private copy to compare with. The entries are a tuple that is only ever replaced whole:
threads, finalisers and forked children need no lock, and a lost update costs one conversion.
"""

import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from nodewise.ops.jit import kernel
from nodewise.ops.threads import even_split, run

T = TypeVar("T")
MAX_ENTRIES = 64
# An entry may outlive its tensor, since `edge_index.flip(0)` makes an equal one at every step.
MAX_ORPHANED_EDGES = 3_000_000
_BLOCK, _SAMPLE = 4096, 16
_BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


@dataclass(eq=False)
class _Entry:
    key: Hashable
    owner: weakref.ref
    sample: bytes
    copies: list[Tensor]
    value: Any


_entries: tuple[_Entry, ...] = ()  # the most recently used first


def remember(key: Hashable, owner: Tensor, parts: Sequence[Tensor], make: Callable[[], T]) -> T:
    """``make()``, or what it gave before for the same ``key`` and the same content of ``parts``.

    ``parts`` hold indices that ``make`` validates, or floats; the last has one column per edge.
    ``owner`` is the caller's object that they came from.
    """
    key = key, *((part.shape, part.dtype, part.device) for part in parts)
    sample = _sample(parts[-1])
    for entry in _entries:
        if entry.sample == sample and entry.key == key and all(map(_equal, parts, entry.copies)):
            if entry.owner() is None:
                entry.owner = weakref.ref(owner, _trim)
            if _entries[:1] != (entry,):
                _keep([entry, *(other for other in _entries if other is not entry)])
            return entry.value
    entry = _Entry(key, weakref.ref(owner, _trim), sample, [_copy(part) for part in parts], make())
    _keep([entry, *(old for old in _entries if old.owner() is not owner or old.key != key)])
    return entry.value


def clear_cache() -> None:
    """Free every converted graph. Results never depend on this."""
    _keep([])


def _trim(_: weakref.ref) -> None:
    _keep(_entries)


def _keep(entries: Sequence[_Entry]) -> None:
    global _entries
    kept, room = [], MAX_ORPHANED_EDGES
    for entry in entries[:MAX_ENTRIES]:
        orphaned = entry.copies[-1].shape[-1] if entry.owner() is None else 0
        if orphaned <= room:
            kept.append(entry)
            room -= orphaned
    _entries = tuple(kept)


def _bits(part: Tensor) -> Tensor:
    """Floats as integers, so that NaN equals itself."""
    return part.detach().view(_BITS[part.element_size()]) if part.is_floating_point() else part


def _sample(part: Tensor) -> bytes:
    """A few of the values, which tell most batches of one size apart without a full comparison."""
    if not part.is_cpu:
        return b""
    return _bits(part).numpy()[..., :: part.shape[-1] // _SAMPLE + 1].tobytes()


def _copy(part: Tensor) -> Tensor:
    dtype = torch.int32 if part.dtype == torch.int64 else None  # half as much to keep and read
    return _bits(part).to(dtype=dtype, memory_format=torch.contiguous_format, copy=True)


def _equal(part: Tensor, copy: Tensor) -> bool:
    if not part.is_cpu:
        return bool((_bits(part) == copy).all())
    given, differs = _bits(part).contiguous().numpy().reshape(-1), np.zeros(1, np.bool_)
    run(_compare, even_split(len(given), 3), given, copy.numpy().reshape(-1), differs)
    return not differs[0]


@kernel
def _compare(_: int, start: int, stop: int, given: Any, copy: Any, differs: Any) -> None:
    for block in range(start, stop, _BLOCK):
        left, right, changed = given[block:stop], copy[block:stop], np.int64(0)
        for i in range(min(_BLOCK, stop - block)):  # no early exit, so that LLVM vectorises it
            changed |= np.int64(left[i]) ^ np.int64(right[i])
        if changed:
            differs[0] = True
            return
