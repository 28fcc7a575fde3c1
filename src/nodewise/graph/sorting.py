"""Lists of edges to sorted rows, in memory. ``disk_sorting`` does the same on disk.

An edge is one 64-bit key, target above source, so that a single vectorised sort groups the rows,
orders each row and brings repeats together. The order of the input never shows in the result.
"""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from nodewise.errors import InputError
from nodewise.files.scratch import MemorySpool, Spool
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import offsets

Weights = np.ndarray | None
Rows = tuple[np.ndarray, np.ndarray, Weights]  # as CSR: offsets, columns, weights
PIECE = 1 << 21  # edges worked on at a time; a run of rows may exceed it by its last few
_LIGHTEST, _HEAVIEST = 1e-37, 1e37  # within float32, with room to add two


class Sorter:
    """Makes every array of a graph that is as long as its edges."""

    def spool(self, dtype: type) -> MemorySpool | Spool:
        return MemorySpool(dtype)

    def sorted(self, count: int, src: np.ndarray, dst: np.ndarray, weights: Weights) -> Adjacency:
        return merged(count, *keyed(src, dst, weights))

    def reverse(self, matrix: Adjacency) -> Adjacency:
        """The transpose."""
        columns = block(matrix, slice(0, matrix.shape[0])).tocsc()
        weights = None if matrix.weights is None else columns.data
        return Adjacency(columns.indptr, columns.indices, matrix.shape, weights, trusted=True)

    def stacked(self, count: int, parts: Iterable[Rows]) -> Adjacency:
        """The square matrix that has these runs of rows."""
        counts, indices, values, weighted = [], self.spool(np.int32), self.spool(np.float32), False
        for indptr, columns, weights in parts:
            counts.append(np.diff(indptr))
            indices.add(columns)
            if weights is not None:
                values.add(weights)
                weighted = True
        indptr, kept = offsets(np.concatenate(counts)), values.array() if weighted else None
        return Adjacency(indptr, indices.array(), (count, count), kept, trusted=True)


def block(matrix: Adjacency, rows: slice) -> csr_array:
    """Some rows for SciPy, sharing the matrix's arrays. Without weights, entries are True."""
    indptr = matrix.indptr[rows.start : rows.stop + 1]
    entries, size = slice(indptr[0], indptr[-1]), indptr[-1] - indptr[0]
    values = np.ones(size, bool) if matrix.weights is None else matrix.weights[entries]
    indptr = (indptr - indptr[0]).astype(np.int32 if size < 2**31 else np.int64)
    return csr_array((values, matrix.indices[entries], indptr), (len(indptr) - 1, matrix.shape[1]))


def keyed(src: np.ndarray, dst: np.ndarray, weights: Weights) -> tuple[np.ndarray, Weights]:
    """The keys and weights of the edges, less those that weigh 0."""
    keys = dst.astype(np.int64)
    keys <<= 32
    np.bitwise_or(keys, src, out=keys, dtype=np.int64, casting="unsafe")
    return (keys, None) if weights is None else (keys[weights > 0], weights[weights > 0])


def merged(count: int, keys: np.ndarray, weights: Weights) -> Adjacency:
    """The matrix of these keys, which may be sorted in place. Repeats add their weights."""
    if weights is None:
        keys.sort()
    else:
        order = np.argsort(keys)
        keys, weights = keys[order], weights[order]
    first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    if not first.all():
        keys = keys[first]
        weights = None if weights is None else np.add.reduceat(weights, np.flatnonzero(first))
    if weights is not None:
        if weights.max(initial=0) > _HEAVIEST:
            raise InputError(f"An edge weighs more than {_HEAVIEST:.0e}; scale the weights down.")
        weights = np.maximum(weights, _LIGHTEST)
    indptr = np.searchsorted(keys, np.arange(count + 1, dtype=np.int64) << 32)
    return Adjacency(indptr, keys.astype(np.int32), (count, count), weights, trusted=True)
