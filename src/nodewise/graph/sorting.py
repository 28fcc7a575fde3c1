"""Lists of edges to sorted rows, in memory. ``io.store_links`` does the same on disk.

An edge is one 64-bit key, target above source, so that a single vectorised sort groups the rows,
orders each row and brings repeats together. The order of the input never shows in the result.
"""

import numpy as np

from nodewise.errors import InputError
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import Csr, offsets
from nodewise.ops.jit import kernel

Weights = np.ndarray | None
_LIGHTEST, _HEAVIEST = 1e-37, 1e37  # within float32, with room to add two


class Sorter:
    """Makes every array of a graph that is as long as its edges."""

    def empty(self, size: int, dtype: type) -> np.ndarray:
        return np.empty(size, dtype)

    def sorted(self, count: int, src: np.ndarray, dst: np.ndarray, weights: Weights) -> Adjacency:
        return merged(count, *keyed(src, dst, weights))

    def reverse(self, matrix: Adjacency) -> Adjacency:
        """The transpose, which the matrix does not then hold on to."""
        return matrix.with_weights(matrix.weights).transpose

    def room(self, like: Adjacency, size: int) -> Csr:
        weights = self.empty(0 if like.weights is None else size, np.float32)
        return np.zeros(like.shape[0] + 1, np.int64), self.empty(size, np.int32), weights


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
    counts, indices = np.zeros(count, np.int64), np.empty(len(keys), np.int32)
    sums = np.empty(0) if weights is None else weights
    size = _distinct(keys, counts, indices, sums)
    if (sums := np.maximum(sums[:size], _LIGHTEST)).max(initial=0) > _HEAVIEST:
        raise InputError(f"An edge weighs more than {_HEAVIEST:.0e}; scale the weights down.")
    kept = None if weights is None else sums
    return Adjacency(offsets(counts), indices[:size], (count, count), kept, trusted=True)


@kernel
def _distinct(keys: np.ndarray, counts: np.ndarray, indices: np.ndarray, sums: np.ndarray) -> int:
    size, last = 0, -1
    for at in range(len(keys)):
        new, last = keys[at] != last, keys[at]
        size += new
        counts[last >> 32] += new
        indices[size - 1] = last & 0xFFFFFFFF
        if len(sums):
            sums[size - 1] = sums[at] if new else sums[size - 1] + sums[at]
    return size


def matrix_of(like: Adjacency, room: Csr) -> Adjacency:
    indptr, indices, weights = room
    kept = None if like.weights is None else weights[: indptr[-1]]
    return Adjacency(indptr, indices[: indptr[-1]], like.shape, kept, trusted=True)
