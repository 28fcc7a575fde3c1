"""Lists of edges to sorted adjacencies, through temporary files: ``graph.build`` out of core.

Edges are dealt into buckets of neighbouring rows, and each bucket is merged in memory, so every
pass over the disk is sequential.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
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
from nodewise.ops.csr import group, offsets

PIECE = 1 << 22  # edges in memory at a time; a bucket may exceed it by its last few rows
Batch = tuple[np.ndarray, np.ndarray, np.ndarray | None]
Pieces = Callable[[], Iterator[Batch]]


def build_on_disk(
    ids: Any, columns: dict[str, Any], edges: Edges, directed: bool, source: Source, folder: Path
) -> Graph:
    count, weights, rows = len(ids), edges.weights, len(edges.src)

    def listed() -> Iterator[Batch]:
        for span in slices(rows, PIECE):
            piece = edges.src[span], edges.dst[span], None if weights is None else weights[span]
            yield piece if piece[2] is None else _where(piece, piece[2] > 0)

    arcs, loops = _sorted(count, listed, folder), np.zeros(count)
    for src, dst, values in _entries(arcs):
        loops[src[src == dst]] = 1.0 if values is None else values[src == dst]
    sides, rule, remark = _sides(arcs, int(np.count_nonzero(loops)), directed, folder)
    values = sides[0].weights
    ones = values is not None and values.min(initial=1) == values.max(initial=1) == 1
    if ones and np.isin(loops, (0, 1)).all():
        sides = tuple(side.with_weights(None) for side in sides)
    kept = rows if weights is None else int(np.count_nonzero(weights))
    counts = {"edge_rows": rows, "zero_weights": rows - kept, "repeats": kept - arcs.num_edges}
    counts["self_loops"] = int(np.count_nonzero(loops))
    remarks = (
        *source.remarks,
        *build._tally(counts, weights is not None),
        build._DIRECTION + remark,
    )
    source = replace(source, counts={**source.counts, **counts}, remarks=remarks)
    return Graph(ids, columns, Topology(sides, loops if loops.any() else None), arcs, rule, source)


def _sides(
    arcs: Adjacency, loops: int, directed: bool, folder: Path
) -> tuple[tuple[Adjacency, ...], str | None, str]:
    def links() -> Iterator[Batch]:
        return (_where(piece, piece[0] != piece[1]) for piece in _entries(arcs))

    count, weighted = arcs.shape[0], arcs.weights is not None
    reverse = _sorted(count, lambda: ((dst, src, w) for src, dst, w in links()), folder)
    if directed:
        incoming = _sorted(count, links, folder) if loops else arcs
        return (incoming, reverse), None, "directed: in- and out-neighbours are separate."
    room, halves = 2 * arcs.num_edges, (symmetry._arrays(arcs), symmetry._arrays(reverse))
    joined = (
        np.zeros(count + 2, np.int64),
        zeros((room,), np.int32, folder=folder),
        zeros((room * weighted,), np.float32, folder=folder),
    )
    rule = "once" if weighted else None
    if symmetry._join(*halves, 0.5, joined):
        rule = "add"
        symmetry._join(*halves, 1.0, joined)
    both = symmetry._matrix(arcs, joined, int(joined[0][count]))
    return (both,), rule, build._undirected(reverse.num_edges - both.num_edges // 2, rule)


def _where(piece: Batch, wanted: np.ndarray) -> Batch:
    src, dst, weights = piece
    return src[wanted], dst[wanted], None if weights is None else weights[wanted]


def _entries(matrix: Adjacency) -> Iterator[Batch]:
    for span in slices(matrix.num_edges, PIECE):
        first, last = np.searchsorted(matrix.indptr, [span.start, span.stop - 1], "right") - 1
        counts = np.diff(matrix.indptr[first : last + 2].clip(span.start, span.stop))
        rows = np.repeat(np.arange(first, first + len(counts), dtype=np.int32), counts)
        yield matrix.indices[span], rows, None if matrix.weights is None else matrix.weights[span]


def _sorted(count: int, pieces: Pieces, folder: Path) -> Adjacency:
    """Rows by target, each in order of source, with repeats merged."""
    shift = max(count.bit_length() - 16, 0)  # rows are counted in at most 65,536 runs
    runs, weighted = (count >> shift) + 1, next(pieces())[2] is not None
    ends = offsets(np.sum([np.bincount(dst >> shift, minlength=runs) for _, dst, _ in pieces()], 0))
    _, firsts, bucket_of = np.unique(ends[:-1] // PIECE, return_index=True, return_inverse=True)
    bounds = ends[[*firsts, runs]]
    keys = zeros((bounds[-1],), np.int64, folder=folder)
    weights = zeros((bounds[-1] * weighted,), np.float64, folder=folder)
    cursors, bucket_of = bounds[:-1].copy(), bucket_of.astype(np.int32)
    for src, dst, values in pieces():
        starts, order = group(bucket_of[dst >> shift], len(firsts))
        dealt = (dst.astype(np.int64) << 32 | src)[order]
        for bucket, (start, stop) in enumerate(pairwise(starts)):
            place = slice(cursors[bucket], cursors[bucket] + stop - start)
            keys[place], cursors[bucket] = dealt[start:stop], place.stop
            if values is not None:
                weights[place] = values[order[start:stop]]
    indices, merged_weights, counts = Spool(np.int32, folder), Spool(np.float32, folder), []
    rows = pairwise([*(firsts << shift).tolist(), count])
    for (first, last), (start, stop) in zip(rows, pairwise(bounds), strict=True):
        own = keys[start:stop] - (first << 32)
        part = build._merged(last - first, own, weights[start:stop] if weighted else None)
        counts.append(part.counts)
        indices.add(part.indices)
        if part.weights is not None:
            merged_weights.add(part.weights)
    indptr, kept = offsets(np.concatenate(counts)), merged_weights.array() if weighted else None
    return Adjacency(indptr, indices.array(), (count, count), kept, trusted=True)
