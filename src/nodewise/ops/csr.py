"""Kernels that build and rearrange CSR arrays."""

import numpy as np

from nodewise.ops.jit import kernel


@kernel
def _place(keys: np.ndarray, cursor: np.ndarray, order: np.ndarray) -> None:
    for position in range(len(keys)):
        cursor[keys[position] + 2] += 1
    for key in range(2, len(cursor)):
        cursor[key] += cursor[key - 1]
    for position in range(len(keys)):
        slot = keys[position] + 1
        order[cursor[slot]] = position
        cursor[slot] += 1


def group(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort of ``keys`` in ``[0, count)``: each group's offset, and the order."""
    cursor = np.zeros(count + 2, np.int64)
    order = np.empty(len(keys), np.int64)
    _place(frozen(keys, np.int32), cursor, order)
    return cursor[:-1], order


def offsets(counts: np.ndarray) -> np.ndarray:
    result = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=result[1:])
    return result


def spans(indptr: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets of a matrix of just ``rows``, and where each of its entries is stored now."""
    starts = indptr[rows]
    counts = indptr[rows + 1] - starts
    taken = offsets(counts)
    return taken, np.repeat(starts - taken[:-1], counts) + np.arange(taken[-1])


def frozen(array: np.ndarray, dtype: type) -> np.ndarray:
    """A read-only contiguous view. One array type everywhere also means one compilation."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view(np.ndarray)
    view.flags.writeable = False
    return view
