"""Joining an adjacency with its reverse, and parting it from its self-loops. Rows stay sorted."""

import numpy as np

from nodewise.graph.sorting import Sorter, matrix_of
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import Csr
from nodewise.ops.jit import kernel

_AGREEMENT = 1e-6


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


@kernel
def _diagonal(matrix: Csr, loops: np.ndarray) -> None:
    indptr, indices, weights = matrix
    for row in range(len(loops)):
        for entry in range(indptr[row], indptr[row + 1]):
            if indices[entry] == row:
                loops[row] = weights[entry] if len(weights) else 1.0


def self_loops(arcs: Adjacency) -> np.ndarray:
    """The weight of each node's, or 0."""
    _diagonal(arcs.arrays, loops := np.zeros(arcs.shape[0]))
    return loops


def without_loops(arcs: Adjacency, sorter: Sorter) -> Adjacency:
    _join(arcs.arrays, arcs.arrays, 0.5, joined := sorter.room(arcs, arcs.num_edges))
    return matrix_of(arcs, joined)


def both_ways(arcs: Adjacency, rule: str | None, sorter: Sorter) -> tuple[Adjacency, str | None]:
    """Every arc but the self-loops, in both directions; and the rule for pairs that were already.

    ``once`` gives such a pair the mean of its two weights, ``add`` their sum. Without a rule it
    is ``once`` if every pair agrees.
    """
    halves = arcs.arrays, sorter.reverse(arcs).arrays
    joined = sorter.room(arcs, 2 * arcs.num_edges)
    if _join(*halves, 1.0 if rule == "add" else 0.5, joined) and rule is None:
        rule = "add"
        _join(*halves, 1.0, joined)
    return matrix_of(arcs, joined), None if arcs.weights is None else rule or "once"
