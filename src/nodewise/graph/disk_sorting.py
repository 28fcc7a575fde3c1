"""Sorting edges through temporary files, for ``graph.build`` to work out of core.

Each piece of the edges is sorted and appended to a file. Then a range of rows at a time is
gathered from all the pieces and merged in memory, so the disk is read in long runs.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from nodewise.files.scratch import Spool, slices
from nodewise.graph.sorting import PIECE, Rows, Sorter, keyed, merged
from nodewise.ops.adjacency import Adjacency

Piece = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # sources, targets, weights


@dataclass
class OnDisk(Sorter):
    folder: Path | None

    def spool(self, dtype: type) -> Spool:
        return Spool(dtype, self.folder)

    def sorted(
        self, count: int, src: np.ndarray, dst: np.ndarray, weights: np.ndarray | None
    ) -> Adjacency:
        spans = slices(len(src), PIECE)
        pieces = ((src[s], dst[s], None if weights is None else weights[s]) for s in spans)
        return self.stacked(count, self._merged(count, pieces, weights is not None))

    def reverse(self, matrix: Adjacency) -> Adjacency:
        pieces = ((dst, src, weights) for src, dst, weights in _entries(matrix))
        count = matrix.shape[0]
        return self.stacked(count, self._merged(count, pieces, matrix.weights is not None))

    def _merged(self, count: int, pieces: Iterable[Piece], weighted: bool) -> Iterator[Rows]:
        rows = np.unique(np.linspace(0, count, 1 << 14).astype(np.int64))  # where a range may start
        keys, weights, cuts = self._sorted_pieces(pieces, rows << 32)
        _, chosen = np.unique((cuts - cuts[:, :1]).sum(axis=0)[:-1] // PIECE, return_index=True)
        for a, b in pairwise([*chosen, len(rows) - 1]):
            runs = [slice(*run) for run in cuts[:, [a, b]].tolist()]
            own = np.concatenate([keys[run] for run in runs])
            own -= rows[a] << 32
            own_weights = np.concatenate([weights[run] for run in runs]) if weighted else None
            part = merged(rows[b] - rows[a], own, own_weights)
            yield part.indptr, part.indices, part.weights

    def _sorted_pieces(self, pieces: Iterable[Piece], marks: np.ndarray) -> tuple[np.ndarray, ...]:
        """The keys and weights, and for each piece where in them it reaches each mark."""
        keys, weights, cuts = Spool(np.int64, self.folder), Spool(np.float64, self.folder), []
        for piece in pieces:
            own, values = keyed(*piece)
            if values is None:
                own.sort()
            else:
                own = own[order := np.argsort(own)]
                weights.add(values[order])
            cuts.append(keys.size + np.searchsorted(own, marks))
            keys.add(own)
        return keys.array(), weights.array(), np.array(cuts)


def _entries(matrix: Adjacency) -> Iterator[Piece]:
    for span in slices(matrix.num_edges, PIECE):
        first, last = np.searchsorted(matrix.indptr, [span.start, span.stop - 1], "right") - 1
        counts = np.diff(matrix.indptr[first : last + 2].clip(span.start, span.stop))
        rows = np.repeat(np.arange(first, first + len(counts), dtype=np.int32), counts)
        yield matrix.indices[span], rows, None if matrix.weights is None else matrix.weights[span]
