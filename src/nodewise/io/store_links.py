"""Sorting edges through temporary files, for ``graph.build`` to work out of core.

Each piece of the edges is sorted and appended to a file. Then a range of rows at a time is
gathered from all the pieces and merged in memory, so the disk is read in long runs.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from nodewise.graph import build, symmetry
from nodewise.graph.graph import Graph, Source
from nodewise.graph.topology import Topology
from nodewise.io.edges import Edges
from nodewise.io.scratch import Spool, slices, zeros
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import offsets

PIECE = 1 << 21  # edges in memory at a time; a range may exceed it by its last few rows
Piece = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # sources, targets, weights


@dataclass
class OnDisk:
    folder: Path | None

    def zeros(self, size: int, dtype: type) -> np.ndarray:
        return zeros((size,), dtype, folder=self.folder)

    def sorted(
        self, count: int, src: np.ndarray, dst: np.ndarray, weights: np.ndarray | None
    ) -> Adjacency:
        spans = slices(len(src), PIECE)
        pieces = ((src[s], dst[s], None if weights is None else weights[s]) for s in spans)
        return self._merged(count, pieces, weights is not None)

    def reverse(self, matrix: Adjacency) -> Adjacency:
        pieces = ((dst, src, weights) for src, dst, weights in _entries(matrix))
        return self._merged(matrix.shape[0], pieces, matrix.weights is not None)

    def _merged(self, count: int, pieces: Iterable[Piece], weighted: bool) -> Adjacency:
        rows = np.unique(np.linspace(0, count, 1 << 14).astype(np.int64))  # where a range may start
        keys, weights, cuts = self._sorted_pieces(pieces, rows << 32)
        _, chosen = np.unique((cuts - cuts[:, :1]).sum(axis=0)[:-1] // PIECE, return_index=True)
        indices, values, counts = Spool(np.int32, self.folder), Spool(np.float32, self.folder), []
        for a, b in pairwise([*chosen, len(rows) - 1]):
            runs = [slice(*run) for run in cuts[:, [a, b]].tolist()]
            own = np.concatenate([keys[run] for run in runs])
            own -= rows[a] << 32
            own_weights = np.concatenate([weights[run] for run in runs]) if weighted else None
            part = build._merged(rows[b] - rows[a], own, own_weights)
            counts.append(part.counts)
            indices.add(part.indices)
            if part.weights is not None:
                values.add(part.weights)
        indptr, kept = offsets(np.concatenate(counts)), values.array() if weighted else None
        return Adjacency(indptr, indices.array(), (count, count), kept, trusted=True)

    def _sorted_pieces(self, pieces: Iterable[Piece], marks: np.ndarray) -> tuple[np.ndarray, ...]:
        """The keys and weights, and for each piece where in them it reaches each mark."""
        keys, weights, cuts = Spool(np.int64, self.folder), Spool(np.float64, self.folder), []
        for src, dst, values in pieces:
            own = np.left_shift(dst, 32, dtype=np.int64)
            own |= src
            if values is None:
                own.sort()
            else:
                own, values = own[values > 0], values[values > 0]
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


def build_on_disk(
    ids: Any, columns: dict[str, Any], edges: Edges, directed: bool, source: Source, disk: OnDisk
) -> Graph:
    count, weights, rows = len(ids), edges.weights, len(edges.src)
    arcs, loops = disk.sorted(count, edges.src, edges.dst, weights), np.zeros(count)
    for src, dst, values in _entries(arcs):
        loops[src[src == dst]] = 1.0 if values is None else values[src == dst]
    sides, rule, remark = _sides(arcs, int(np.count_nonzero(loops)), directed, disk)
    values = sides[0].weights
    ones = values is not None and values.min(initial=1) == values.max(initial=1) == 1
    if ones and np.isin(loops, (0, 1)).all():
        sides = tuple(side.with_weights(None) for side in sides)
    kept = rows if weights is None else int(np.count_nonzero(weights))
    counts = {"edge_rows": rows, "zero_weights": rows - kept, "repeats": kept - arcs.num_edges}
    counts["self_loops"] = int(np.count_nonzero(loops))
    tally = build._tally(counts, weights is not None)
    remarks = (*source.remarks, *tally, build._DIRECTION + remark)
    source = replace(source, counts={**source.counts, **counts}, remarks=remarks)
    return Graph(ids, columns, Topology(sides, loops if loops.any() else None), arcs, rule, source)


def _sides(
    arcs: Adjacency, loops: int, directed: bool, disk: OnDisk
) -> tuple[tuple[Adjacency, ...], str | None, str]:
    count, weighted = arcs.shape[0], arcs.weights is not None
    other, room = arcs if directed else disk.reverse(arcs), (2 - directed) * arcs.num_edges
    halves = symmetry._arrays(arcs), symmetry._arrays(other)
    indptr = np.zeros(count + 2, np.int64)
    joined = indptr, disk.zeros(room, np.int32), disk.zeros(room * weighted, np.float32)
    rule = "once" if weighted else None
    if symmetry._join(*halves, 0.5, joined):
        rule = "add"
        symmetry._join(*halves, 1.0, joined)
    links = symmetry._matrix(arcs, joined, int(indptr[count]))
    if directed:
        return (links, disk.reverse(links)), None, "directed: in- and out-neighbours are separate."
    return (links,), rule, build._undirected(arcs.num_edges - loops - links.num_edges // 2, rule)
