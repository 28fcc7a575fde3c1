"""Joining an adjacency with its reverse, and parting it from its self-loops. Rows stay sorted.

SciPy does the sums, on one run of rows at a time, so the matrices may lie on disk.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from nodewise.graph.sorting import PIECE, Rows, Sorter, block
from nodewise.ops.adjacency import Adjacency

_AGREEMENT = 1e-6


def self_loops(arcs: Adjacency) -> np.ndarray:
    """The weight of each node's, or 0."""
    diagonals = [block(arcs, rows).diagonal(rows.start) for rows in _runs(arcs.indptr)]
    return np.concatenate(diagonals, dtype=np.float64)


def without_loops(arcs: Adjacency, sorter: Sorter) -> Adjacency:
    parts = (_off_diagonal(block(arcs, rows), rows) for rows in _runs(arcs.indptr))
    return sorter.stacked(arcs.shape[0], parts)


def both_ways(arcs: Adjacency, rule: str | None, sorter: Sorter) -> tuple[Adjacency, str | None]:
    """Every arc but the self-loops, in both directions; and the rule for pairs that were already.

    ``once`` gives such a pair the mean of its two weights, ``add`` their sum. Without a rule it
    is ``once`` if every pair agrees.
    """
    reverse = sorter.reverse(arcs)
    runs = _runs(arcs.indptr + reverse.indptr)
    if arcs.weights is None:
        rule = None
    elif rule is None:
        agreed = all(_agree(block(arcs, rows), block(reverse, rows)) for rows in runs)
        rule = "once" if agreed else "add"

    def joined() -> Iterator[Rows]:
        for rows in runs:
            one, other = block(arcs, rows), block(reverse, rows)
            total = one + other
            if rule == "once":
                total.data /= (one.sign() + other.sign()).data
            yield _off_diagonal(total, rows)

    return sorter.stacked(arcs.shape[0], joined()), rule


def _runs(indptr: np.ndarray) -> list[slice]:
    inner = np.searchsorted(indptr, np.arange(PIECE, indptr[-1], PIECE))
    cuts = np.unique([0, *inner, len(indptr) - 1]).tolist()
    return [slice(start, stop) for start, stop in pairwise(cuts)] or [slice(0, 0)]


def _agree(one: csr_array, other: csr_array) -> bool:
    """Whether the entries that both have are alike."""
    left, right = one.multiply(other.sign()).data, other.multiply(one.sign()).data
    return bool((np.abs(left - right) <= _AGREEMENT * np.maximum(left, right)).all())


def _off_diagonal(matrix: csr_array, rows: slice) -> Rows:
    own = np.repeat(np.arange(rows.start, rows.stop, dtype=np.int32), np.diff(matrix.indptr))
    kept = matrix.indices != own
    indptr = matrix.indptr - np.searchsorted(np.flatnonzero(~kept), matrix.indptr)
    return indptr, matrix.indices[kept], None if matrix.dtype == bool else matrix.data[kept]
