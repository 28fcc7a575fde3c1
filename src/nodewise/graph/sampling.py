"""The blocks that a network needs in order to compute some nodes: all neighbours, or a sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency, check_range
from nodewise.ops.csr import frozen, spans
from nodewise.ops.jit import kernel


@dataclass(frozen=True, eq=False)
class Neighborhood:
    """One block per hop, in the order in which layers use them.

    The first ``whole`` blocks are the whole graph, in its own order. From there on (from the
    start, if ``whole`` is 0) only ``nodes`` are needed, and each block's rows are its first columns.
    """

    blocks: tuple[Topology, ...]
    nodes: np.ndarray | None = None  # None: every node throughout
    whole: int = 0

    @property
    def inputs(self) -> np.ndarray | None:
        """The nodes whose features go in, or None for all."""
        return None if self.whole else self.nodes


@kernel
def _number(found: np.ndarray, local: np.ndarray, nodes: Any, count: int) -> int:
    """Replace whole-graph numbers by block numbers, giving the next free one to each newcomer."""
    for e in range(len(found)):
        node = found[e]
        if local[node] < 0:
            local[node], nodes[count] = count, node
            count += 1
        found[e] = local[node]
    return count


class Sampler:
    """Cuts blocks out of one graph. It keeps scratch space, so use one per thread."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self._local = np.full(topology.shape[0], -1, np.int32)
        self._nodes = np.empty(topology.shape[0], np.int32)

    def neighborhood(self, rows: np.ndarray, hops: int, widest: float = 1.0) -> Neighborhood:
        """Everything within ``hops`` of ``rows``, which must be distinct.

        Once that is more than the share ``widest`` of the nodes, the remaining hops use the
        whole graph, which then costs less than a copy of most of it.
        """
        blocks: list[Topology] = []
        nodes = frozen(rows, np.int32)
        while len(blocks) < hops:
            closed = blocks and blocks[-1].shape[0] == blocks[-1].shape[1]
            block = blocks[-1] if closed else self.block(nodes)
            if block.shape[1] > widest * self.topology.shape[0]:
                break
            blocks.append(block)
            nodes = block.sides[0].col_ids  # type: ignore[assignment]
        whole = hops - len(blocks)
        return Neighborhood((self.topology,) * whole + tuple(reversed(blocks)), nodes, whole)

    def block(self, rows: np.ndarray) -> Topology:
        graph = self.topology
        check_range(rows, graph.shape[0], "nodes")
        picked = [spans(side.indptr, rows) for side in graph.sides]
        found = [side.indices[entries] for side, (_, entries) in zip(graph.sides, picked)]
        count = 0
        for numbers in (rows.astype(np.int32), *found):
            count = _number(numbers, self._local, self._nodes, count)
        nodes = self._nodes[:count].copy()
        self._local[nodes] = -1
        if not np.array_equal(nodes[: len(rows)], rows):
            raise ValueError("the nodes of a block must be distinct")
        sides = tuple(
            Adjacency(
                indptr,
                indices,
                (len(rows), count),
                None if side.weights is None else side.weights[entries],
                row_ids=rows,
                col_ids=nodes,
                trusted=True,
            )
            for side, (indptr, entries), indices in zip(graph.sides, picked, found, strict=True)
        )
        loops = None if graph.loops is None else graph.loops[nodes]
        degrees = tuple(degree[nodes] for degree in graph.degrees)
        return Topology(sides, loops, graph.loop_weight, degrees)
