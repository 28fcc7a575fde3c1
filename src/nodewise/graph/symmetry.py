"""Reversing an adjacency, and joining it with its reverse. Sorted rows stay sorted."""

import numpy as np

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import frozen
from nodewise.ops.jit import kernel

Csr = tuple[np.ndarray, np.ndarray, np.ndarray]  # weights are empty where there are none
_AGREEMENT = 1e-6


@kernel
def _flip(matrix: Csr, flipped: Csr) -> None:
    (indptr, indices, weights), (cursor, new_indices, new_weights) = matrix, flipped
    for column in indices:
        cursor[column + 2] += 1
    for column in range(2, len(cursor)):
        cursor[column] += cursor[column - 1]
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            place = cursor[indices[entry] + 1]
            cursor[indices[entry] + 1] = place + 1
            new_indices[place] = row
            if len(weights):
                new_weights[place] = weights[entry]


@kernel
def _join(one: Csr, other: Csr, share: float, joined: Csr) -> int:
    """Returns how many entries both have, with different weights. The diagonal is left out."""
    (a_ptr, a_indices, a_weights), (b_ptr, b_indices, b_weights) = one, other
    indptr, indices, weights = joined
    size, differing, beyond = 0, 0, len(a_ptr)
    for row in range(len(a_ptr) - 1):
        a, b, a_end, b_end = a_ptr[row], b_ptr[row], a_ptr[row + 1], b_ptr[row + 1]
        while a < a_end or b < b_end:
            left = a_indices[a] if a < a_end else beyond
            right = b_indices[b] if b < b_end else beyond
            indices[size] = min(left, right)
            if len(weights):
                x = np.float64(a_weights[a]) if left <= right else 0.0
                y = np.float64(b_weights[b]) if right <= left else 0.0
                weights[size] = (x + y) * (share if left == right else 1.0)
                differing += left == right and abs(x - y) > _AGREEMENT * max(x, y)
            a, b, size = a + (left <= right), b + (right <= left), size + (indices[size] != row)
        indptr[row + 1] = size
    return differing


def reverse(matrix: Adjacency) -> Adjacency:
    """The transpose of a square matrix, without the map back that ``transpose`` keeps."""
    flipped = _room(matrix, matrix.num_edges)
    _flip(_arrays(matrix), flipped)
    return _matrix(matrix, flipped, matrix.num_edges)


def both_ways(arcs: Adjacency, rule: str | None) -> tuple[Adjacency, str | None]:
    """Every arc but the self-loops, in both directions; and the rule for pairs that were already.

    ``once`` gives such a pair the mean of its two weights, ``add`` their sum. Without a rule it
    is ``once`` if every pair agrees.
    """
    halves, joined = (_arrays(arcs), _arrays(reverse(arcs))), _room(arcs, 2 * arcs.num_edges)
    if _join(*halves, 1.0 if rule == "add" else 0.5, joined) and rule is None:
        rule = "add"
        _join(*halves, 1.0, joined)
    size = int(joined[0][arcs.shape[0]])
    return _matrix(arcs, joined, size), None if arcs.weights is None else rule or "once"


def _arrays(matrix: Adjacency) -> Csr:
    weights = frozen(np.empty(0), np.float32) if matrix.weights is None else matrix.weights
    return matrix.indptr, matrix.indices, weights


def _room(like: Adjacency, size: int) -> Csr:
    weights = np.empty(0 if like.weights is None else size, np.float32)
    return np.zeros(like.shape[0] + 2, np.int64), np.empty(size, np.int32), weights


def _matrix(like: Adjacency, arrays: Csr, size: int) -> Adjacency:
    indptr, indices, weights = arrays
    kept = None if like.weights is None else weights[:size]
    return Adjacency(indptr[:-1], indices[:size], like.shape, kept, trusted=True)
