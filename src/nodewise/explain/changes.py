"""What can be taken away from a node, and the links and features that are left."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from nodewise.features.encoder import Features
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import offsets, spans

EVERY_LINK = -1


class Row(NamedTuple):
    """One node's features, as the matrix columns that are not zero."""

    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, matrix: Any, node: int) -> "Row":
        if isinstance(matrix, np.ndarray):
            columns = np.flatnonzero(matrix[node])
            return cls(columns, matrix[node, columns])
        entries = slice(matrix.indptr[node], matrix.indptr[node + 1])
        return cls(matrix.indices[entries], matrix.data[entries])


class Change(NamedTuple):
    """One question about one node. The default changes nothing."""

    link: int | None = None  # a position in the node's NodeLinks, or EVERY_LINK
    row: Row | None = None  # other features for the node itself
    blank: range | None = None  # matrix columns that every node loses
    related: tuple[str, int] | None = None  # a table's row, which the node's aggregates lose
    labels: bool = True  # whether other nodes' known labels are shown


Case = tuple[int, list[Change]]


class NodeLinks(NamedTuple):
    """The links of some nodes, node by node: in-neighbours first, if the graph is directed."""

    owner: np.ndarray  # a position in the list of nodes
    side: np.ndarray
    neighbor: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, topology: Topology, nodes: np.ndarray) -> "NodeLinks":
        parts = []
        for number, side in enumerate(topology.sides):
            indptr, entries = spans(side.indptr, nodes)
            owner = np.repeat(np.arange(len(nodes)), np.diff(indptr))
            weight = np.ones(len(owner)) if side.weights is None else side.weights[entries]
            parts.append((owner, np.full(len(owner), number), side.indices[entries], weight))
        links = cls(*map(np.concatenate, zip(*parts, strict=True)))
        return links.take(np.argsort(links.owner, kind="stable")) if topology.directed else links

    def take(self, positions: np.ndarray | slice) -> "NodeLinks":
        return NodeLinks(*(array[positions] for array in self))

    def starts(self, count: int) -> np.ndarray:
        return offsets(np.bincount(self.owner, minlength=count))


def sever(sides: Sequence[Adjacency], kept: Sequence[np.ndarray], node: int, link: int) -> None:
    """Clear in ``kept``, a flag per entry of each side, both ends of a link of ``node``."""
    if link == EVERY_LINK:
        for side, flags in zip(sides, kept, strict=True):
            flags[side.indptr[node] : side.indptr[node + 1]] = False
            flags[side.indices == node] = False
        return
    first = sides[0].indptr[node + 1] - sides[0].indptr[node]
    here, link = (0, link) if link < first else (1, link - first)
    entry = sides[here].indptr[node] + link
    other, back = sides[here].indices[entry], sides[-1 - here]
    span = slice(back.indptr[other], back.indptr[other + 1])
    kept[here][entry] = False
    kept[-1 - here][span] &= back.indices[span] != node


def of_nodes(features: Features, nodes: np.ndarray) -> Features:
    return replace(features, matrix=features.matrix[nodes], present=features.present[nodes])


def with_rows(features: Features, rows: dict[int, Row]) -> Features:
    """A node that is left with nothing counts as one whose cells are blank."""
    if not rows:
        return features
    nodes, matrix = np.fromiter(rows, np.int64), features.matrix
    columns, values = map(np.concatenate, zip(*rows.values(), strict=True))
    counts = np.array([len(row.columns) for row in rows.values()])
    parts = values.astype(np.float32), columns.astype(np.int32), offsets(counts).astype(np.int32)
    new = csr_array(parts, (len(rows), matrix.shape[1]))
    if isinstance(matrix, np.ndarray):
        matrix = matrix.copy()
        matrix[nodes] = new.toarray()
    else:
        order = np.arange(matrix.shape[0])
        order[nodes] = len(order) + np.arange(len(nodes))
        matrix = vstack([matrix, new], format="csr")[order]
    present = features.present.copy()
    present[nodes] &= counts > 0
    return replace(features, matrix=matrix, present=present)


def without_columns(features: Features, blank: range | None) -> Features:
    if blank is None:
        return features
    matrix = features.matrix.copy()
    if isinstance(matrix, np.ndarray):
        matrix[:, blank.start : blank.stop] = 0
    else:
        matrix.data[(matrix.indices >= blank.start) & (matrix.indices < blank.stop)] = 0
        matrix.eliminate_zeros()
    return replace(features, matrix=matrix)
