"""Kernels that build and rearrange CSR arrays."""

import numpy as np

from nodewise.ops.jit import inline, kernel

Csr = tuple[np.ndarray, np.ndarray, np.ndarray]  # offsets, indices, and weights or nothing


@inline
def _tally(keys: np.ndarray, cursor: np.ndarray) -> None:
    """Leaves where each key's group starts in ``cursor[key + 1]``, which then counts up."""
    for position in range(len(keys)):
        cursor[np.uint64(keys[position] + 2)] += 1
    for key in range(2, len(cursor)):
        cursor[key] += cursor[key - 1]


@inline
def _next(cursor: np.ndarray, key: int) -> np.uint64:
    place = cursor[np.uint64(key + 1)]
    cursor[np.uint64(key + 1)] = place + 1
    return np.uint64(place)


@kernel
def _place(keys: np.ndarray, cursor: np.ndarray, order: np.ndarray) -> None:
    _tally(keys, cursor)
    for position in range(len(keys)):
        order[_next(cursor, keys[position])] = position


def group(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort of ``keys`` in ``[0, count)``: each group's offset, and the order."""
    cursor = np.zeros(count + 2, np.int64)
    order = np.empty(len(keys), np.int64)
    _place(frozen(keys, np.int32), cursor, order)
    return cursor[:-1], order


@kernel
def _turn(graph: Csr, cursor: np.ndarray, rows: np.ndarray, moved: np.ndarray) -> None:
    indptr, indices, weights = graph
    _tally(indices, cursor)
    for row in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            place = _next(cursor, indices[entry])
            rows[place] = row
            if len(weights):
                moved[place] = weights[entry]


def transposed(graph: Csr, columns: int) -> Csr:
    """Its entries are in the order that :func:`group` gives the indices."""
    cursor, rows, moved = np.zeros(columns + 2, np.int64), *map(np.empty_like, graph[1:])
    _turn(graph, cursor, rows, moved)
    return cursor[:-1], rows, moved


@kernel
def scale(graph: Csr, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Each entry's weight times its row's factor, and its column's if there are any."""
    indptr, indices, weights = graph
    for row in range(len(rows)):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            weight = rows[row] * weights[entry] if len(weights) else rows[row]
            out[entry] = weight * columns[np.uint64(indices[entry])] if len(columns) else weight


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
