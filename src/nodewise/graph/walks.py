"""Short random walks, and the negatives that they are contrasted with.

Every draw is a hash of the seed, a whole-graph node number and a position, so a node's walk is
the same in any batch.
"""

import numpy as np

from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency, check_range
from nodewise.ops.csr import frozen
from nodewise.ops.jit import kernel
from nodewise.ops.noise import COLUMN, ROW, mix

_FLATTENING = 0.75  # word2vec's exponent: hubs are drawn more often, but not in proportion


def uniform(seed: int, nodes: np.ndarray, count: int) -> np.ndarray:
    """``count`` draws in (0, 1) for each node."""
    keys = mix(mix(seed) + nodes.astype(np.int64) * ROW)
    return (mix(keys[:, None] + np.arange(count) * COLUMN) + 0.5) / 2**32


@kernel
def _accumulate(indptr: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> None:
    """Running shares within each row, so that a heavy row cannot round a light one away."""
    for row in range(len(indptr) - 1):
        total = running = 0.0
        for e in range(indptr[row], indptr[row + 1]):
            total += weights[e]
        for e in range(indptr[row], indptr[row + 1]):
            running += weights[e]
            shares[e] = running / total


@kernel
def _walk(
    indptr: np.ndarray,
    indices: np.ndarray,
    shares: np.ndarray,
    starts: np.ndarray,
    draws: np.ndarray,
    visited: np.ndarray,
) -> None:
    for k in range(len(starts)):
        node = starts[k]
        for step in range(draws.shape[1]):
            if indptr[node] == indptr[node + 1]:
                node = starts[k]
            low, high = indptr[node], indptr[node + 1]
            if low < high and len(shares):
                node = indices[low + np.searchsorted(shares[low : high - 1], draws[k, step])]
            elif low < high:
                node = indices[low + int(draws[k, step] * (high - low))]
            visited[k, step] = node


class RandomWalker:
    """Walks follow a link in proportion to its weight, and in a directed graph only forwards."""

    def __init__(self, topology: Topology) -> None:
        self.links: Adjacency = topology.sides[-1]
        self._shares = np.empty(0 if self.links.weights is None else self.links.num_edges, "f4")
        if self.links.weights is not None:
            _accumulate(self.links.indptr, self.links.weights, self._shares)
        self._popularity = np.cumsum(sum(topology.degrees) ** _FLATTENING)

    def walks(self, starts: np.ndarray, length: int, seed: int) -> np.ndarray:
        """The ``length`` nodes visited after each start.

        From a dead end a walk sets out from its start again; a start with no way out stays put.
        """
        links, visited = self.links, np.empty((len(starts), length), np.int32)
        check_range(starts, links.shape[0], "nodes")
        draws = uniform(seed, starts, length)
        _walk(links.indptr, links.indices, self._shares, frozen(starts, np.int32), draws, visited)
        return visited

    def negatives(self, count: int, seed: int) -> np.ndarray:
        """Nodes drawn by degree^0.75, ascending, with repeats. The graph must have a link."""
        draws = np.sort(uniform(seed, np.arange(count), 1)[:, 0])
        return np.searchsorted(self._popularity, draws * self._popularity[-1]).astype(np.int32)
