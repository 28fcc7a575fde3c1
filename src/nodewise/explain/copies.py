"""Many changes in one pass: a copy of the node's neighbourhood for each, side by side.

A network of k hops reads the links of the nodes within k - 1 hops, and of those at k hops only
the features and degrees. No change touches that rim, so the copies of one neighbourhood share it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from nodewise.explain.changes import Case, Change, of_nodes, sever, with_rows, without_columns
from nodewise.features.paths.encoder import PathEncoder
from nodewise.graph.sampling import Sampler
from nodewise.graph.topology import Topology
from nodewise.members.network import NetworkMember
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import offsets
from nodewise.pipeline.predictor import Predictor
from nodewise.pipeline.preprocessor import NO_LABELS
from nodewise.training.inputs import Inputs

_PASS = 600_000  # links and stored features in one pass


def is_local(predictor: Predictor) -> bool:
    """Its answers depend on a neighbourhood in the way that these copies preserve."""
    networks = all(isinstance(member, NetworkMember) for member in predictor.members)
    encoder = predictor.preprocessor.encoder
    own_columns = encoder.structure is None and not isinstance(encoder, PathEncoder)
    return networks and own_columns and not (predictor.uses_labels or predictor.typed)


class _Piece(NamedTuple):
    ball: Topology
    changes: list[Change]
    results: list[np.ndarray]  # a view for each change, to be filled


def measure_copies(predictor: Predictor, inputs: Inputs, cases: Sequence[Case]) -> list[np.ndarray]:
    """For each case, the node's outputs under each of its changes."""
    sampler, hops = Sampler(inputs.topology), max(predictor.reach, 2)
    matrix = inputs.features.matrix
    widest = int(inputs.budget.footprint.source) // 16  # a hidden value counts a quarter
    per_node = 1 + max(matrix.size // matrix.shape[0], widest) // 4
    results = [np.empty((len(changes), predictor.task.width)) for _, changes in cases]
    waiting: dict[range | None, list[_Piece]] = defaultdict(list)
    sizes: dict[range | None, int] = defaultdict(int)
    for (node, changes), result in zip(cases, results, strict=True):
        ball = sampler.neighborhood(np.array([node]), hops).blocks[0]
        size = sum(side.num_edges for side in ball.sides) + ball.shape[0] * per_node
        for blank, numbers in _groups(changes, max(1, _PASS // size)):
            piece = _Piece(ball, [changes[n] for n in numbers], [result[n] for n in numbers])
            waiting[blank].append(piece)
            sizes[blank] += size * len(numbers) + ball.shape[1] * per_node
            if sizes[blank] >= _PASS:
                _run(predictor, inputs, waiting.pop(blank))
                del sizes[blank]
    for pieces in waiting.values():
        _run(predictor, inputs, pieces)
    return results


def _groups(changes: list[Change], most: int) -> Iterator[tuple[range | None, list[int]]]:
    """Blank columns change the rim too, so only changes that agree on them can share it."""
    groups = defaultdict(list)
    for number, change in enumerate(changes):
        groups[change.blank].append(number)
    for blank, numbers in groups.items():
        for start in range(0, len(numbers), most):
            yield blank, numbers[start : start + most]


def _run(predictor: Predictor, inputs: Inputs, pieces: list[_Piece]) -> None:
    topology, nodes, centers = _joined(inputs.topology, pieces)
    changes = [change for piece in pieces for change in piece.changes]
    features = of_nodes(inputs.features, nodes)
    rows = {int(at): c.row for at, c in zip(centers, changes, strict=True) if c.row is not None}
    features = without_columns(with_rows(features, rows), changes[0].blank)
    outputs = predictor.outputs(Inputs(topology, features, NO_LABELS, inputs.device), centers)
    for result, output in zip((r for p in pieces for r in p.results), outputs, strict=True):
        result[:] = output


def _joined(graph: Topology, pieces: list[_Piece]) -> tuple[Topology, np.ndarray, np.ndarray]:
    """One graph of every piece, each of its nodes' number in ``graph``, and the copies' centres."""
    nodes, inside, centers, start = [], [], [], 0
    parts: list[list[Any]] = [[] for _ in graph.sides]
    for ball, changes, _ in pieces:
        (inner, count), copies = ball.shape, len(changes)
        members: Any = ball.sides[0].col_ids
        kept = [np.ones((copies, side.num_edges), bool) for side in ball.sides]
        for copy, change in enumerate(changes):
            if change.link is not None:
                sever(ball.sides, [flags[copy] for flags in kept], 0, change.link)
        for part, side, flags in zip(parts, ball.sides, kept, strict=True):
            part.append(_repeated(side, flags, start))
        nodes += [members[:inner]] * copies + [members[inner:]]
        inside.append(np.arange(inner * (copies - 1) + count) < inner * copies)
        centers.append(start + inner * np.arange(copies))
        start += len(inside[-1])
    numbers, is_inner = np.concatenate(nodes), np.concatenate(inside)
    sides = tuple(_adjacency(part, start) for part in parts)
    degrees = tuple(
        np.where(is_inner, side.row_sums, degree[numbers])
        for side, degree in zip(sides, graph.degrees, strict=True)
    )
    loops = None if graph.loops is None else graph.loops[numbers]
    return Topology(sides, loops, graph.loop_weight, degrees), numbers, np.concatenate(centers)


def _repeated(side: Adjacency, kept: np.ndarray, start: int) -> tuple[Any, ...]:
    """Row lengths, columns and weights of the copies (rows of ``kept``), followed by the rim."""
    (inner, count), copies = side.shape, len(kept)
    own = side.indices < inner
    indices = np.arange(copies, dtype=np.int32)[:, None] * (own * np.int32(inner))
    indices += side.indices + np.int32(start) + ~own * np.int32(inner * (copies - 1))
    counts = np.zeros(inner * (copies - 1) + count, np.int64)
    counts[: inner * copies].reshape(copies, inner)[:] = side.counts
    copy, entry = np.divmod(np.flatnonzero(~kept), max(side.num_edges, 1))
    np.subtract.at(counts, copy * inner + np.searchsorted(side.indptr, entry, "right") - 1, 1)
    weights = None if side.weights is None else np.broadcast_to(side.weights, kept.shape)[kept]
    return counts, indices[kept], weights


def _adjacency(parts: list[Any], count: int) -> Adjacency:
    counts, indices, weights = zip(*parts, strict=True)
    joined = None if weights[0] is None else np.concatenate(weights)
    indptr = offsets(np.concatenate(counts))
    return Adjacency(indptr, np.concatenate(indices), (count, count), joined, trusted=True)
