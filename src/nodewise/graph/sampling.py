"""The blocks that a network needs in order to compute some nodes: all neighbours, or a sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nodewise.graph.draws import draw, mark_neighbors, number
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import MAX_NODES, Adjacency, check_range
from nodewise.ops.csr import frozen
from nodewise.ops.noise import derive

Fanouts = Sequence[int | None]  # per hop, the nearest first; None is every neighbour


@dataclass(frozen=True, eq=False)
class Neighborhood:
    """One block per hop, in the order in which layers use them.

    The first ``whole`` blocks are the whole graph, in its own order. From there on (from the
    start, if ``whole`` is 0) only ``nodes`` are needed, and a block's rows are its first columns.
    """

    blocks: tuple[Topology, ...]
    nodes: np.ndarray | None = None  # None: every node throughout
    whole: int = 0
    lasting: bool = False  # it serves every epoch, so what follows from it is worth keeping

    @property
    def inputs(self) -> np.ndarray | None:
        """The nodes whose features go in, or None for all."""
        return None if self.whole else self.nodes

    @cached_property
    def picker(self) -> Adjacency:
        """A sum over it takes the rows of ``nodes`` out of the whole graph's."""
        assert self.nodes is not None
        shape = len(self.nodes), self.blocks[0].shape[0]
        return Adjacency(np.arange(shape[0] + 1), self.nodes, shape)


class Numbering:
    """Gives a block's numbers to some of ``count`` nodes, in scratch space that it keeps."""

    def __init__(self, count: int) -> None:
        self._local, self._base = np.zeros(count, np.int32), 1
        self._nodes = np.empty(count + 1, np.int32)

    def __call__(self, *lists: np.ndarray) -> np.ndarray:
        """Renumbers the lists in place, and returns the nodes in order of first appearance."""
        if self._base + len(self._local) > MAX_NODES:
            self._local[:], self._base = 0, 1
        count = 0
        for numbers in lists:
            count = number(numbers, self._local, self._base, self._nodes, count)
        self._base += count
        return self._nodes[:count].copy()


class Sampler:
    """Cuts blocks out of one graph. It keeps scratch space, so use one per thread."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self._number = Numbering(topology.shape[0])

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
            nodes = nodes_of(block)
        whole = hops - len(blocks)
        return Neighborhood((self.topology,) * whole + tuple(reversed(blocks)), nodes, whole)

    def sample(self, rows: np.ndarray, fanouts: Fanouts, seed: int) -> Neighborhood:
        """One sampled block per hop around the distinct ``rows``."""
        blocks, nodes = [], self._checked(rows)
        for hop, fanout in enumerate(fanouts):
            blocks.append(self.block(nodes, fanout, derive(seed, hop)))
            nodes = nodes_of(blocks[-1])
        return Neighborhood(tuple(reversed(blocks)), nodes)

    def block(self, rows: np.ndarray, fanout: int | None = None, seed: int = 0) -> Topology:
        """The distinct ``rows`` with at most ``fanout`` of their neighbours on each side.

        Neighbours are drawn without replacement: uniformly, or in proportion to their weights.
        """
        if fanout is not None and fanout < 0:
            raise ValueError(f"a fan-out is 0 or more, or None for all; not {fanout}")
        graph, rows = self.topology, self._checked(rows)
        drawn = [draw(side, rows, fanout, 2 * seed + k) for k, side in enumerate(graph.sides)]
        nodes = self._number(rows.copy(), *(part.sources for part in drawn))
        if not np.array_equal(nodes[: len(rows)], rows):
            raise ValueError("the nodes of a block must be distinct")
        shape = len(rows), len(nodes)
        sides = tuple(
            Adjacency(indptr, indices, shape, weights, row_ids=rows, col_ids=nodes, trusted=True)
            for indptr, indices, weights in drawn
        )
        loops = None if graph.loops is None else graph.loops.take(nodes)
        degrees = tuple(degree.take(nodes) for degree in graph.degrees)
        return Topology(sides, loops, graph.loop_weight, degrees)

    def _checked(self, rows: np.ndarray) -> np.ndarray:
        check_range(rows, self.topology.shape[0], "nodes")
        return frozen(rows, np.int32)


def nodes_of(block: Topology) -> np.ndarray:
    """The whole-graph numbers of a block's columns."""
    nodes = block.sides[0].col_ids
    assert nodes is not None
    return nodes


def widened(topology: Topology, rows: np.ndarray, hops: int = 1) -> np.ndarray:
    """``rows`` and the nodes within ``hops`` of them, ascending."""
    check_range(rows, topology.shape[0], "nodes")
    marked, rows = np.zeros(topology.shape[0], bool), frozen(rows, np.int32)
    marked[rows] = True
    for _ in range(hops):
        if not len(rows) or marked.all():
            break
        before = marked.copy()
        for side in topology.sides:
            mark_neighbors(side.indptr, side.indices, rows, marked)
        rows = frozen(np.flatnonzero(marked > before), np.int32)
    return np.flatnonzero(marked).astype(np.int32)
