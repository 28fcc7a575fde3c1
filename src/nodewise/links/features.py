"""A pair of nodes as one row of numbers, from which its own link is absent.

Without times, a pair that is linked, either way, is measured exactly as it would be if the graph
lacked that link. With times, a pair is measured on the links dated before it. So known links are
fair examples to learn from, and are scored as any other pair is.
"""

import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from nodewise.files.scratch import slices
from nodewise.links.columns import LEVELS, NodeColumns, Surroundings
from nodewise.links.graph import NEVER, LinkGraph, Pairs
from nodewise.links.overlap import common_neighbors, meetings
from nodewise.links.recency import Recency
from nodewise.links.walks import STAGES, Rows, Starts, Visits, Walk

BLOCK = 8192  # pairs measured at a time


class PairFeatures:
    """Call it with pairs for a float32 table. It keeps each node's walk, and is thread-safe.

    Where all nodes have about the same degree, hiding a link marks its two ends, and anything that
    depends on their degrees would give it away. ``degree_free`` leaves all that out.
    """

    def __init__(
        self, graph: LinkGraph, walk: Walk, columns: NodeColumns | None, degree_free: bool
    ) -> None:
        self.once: dict[Hashable, Any] = {}  # what members work out from this graph
        self.graph, self.walk, self.columns, self.degree_free = graph, walk, columns, degree_free
        self._kept, self._ready = self._room(graph.count), np.zeros(graph.count, bool)
        self._lock = threading.Lock()
        self._recency = Recency(graph) if graph.dated else None

    def __call__(self, pairs: Pairs) -> np.ndarray:
        blocks = [self._block(pairs.take(span)) for span in slices(pairs.size, BLOCK)]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def on(self, graph: LinkGraph) -> "PairFeatures":
        """For other links among the same nodes."""
        return PairFeatures(graph, self.walk, self.columns, self.degree_free)

    def starts(self, pairs: Pairs) -> Starts:
        """The walks from the pairs' sources, each without the pair's own link."""
        hidden = np.full(pairs.size, -1)
        if not self.graph.dated:
            hidden = np.where(self.graph.entries(pairs) >= 0, pairs.target, -1)
        return Starts(pairs.source, hidden, self.graph.ticks(pairs))

    def prepare(self, nodes: np.ndarray) -> Surroundings:
        """Make sure that the walks of these nodes, on the whole graph, are kept."""
        with self._lock:
            missing = np.unique(nodes[~self._ready[nodes]])
            for span in slices(len(missing), BLOCK) if len(missing) else ():
                rows = missing[span]
                self._fill(self._kept, self.starts(Pairs(rows, rows)), rows)
            self._ready[missing] = True
        return self._kept

    def _room(self, count: int) -> Surroundings:
        visits = Visits.empty(count, self.walk.width)
        if self.columns is None:
            return Surroundings(visits, None)
        shape = count, LEVELS, self.columns.vectors.shape[1]
        return Surroundings(visits, torch.from_numpy(np.empty(shape, np.float32)))

    def _fill(self, into: Surroundings, starts: Starts, rows: np.ndarray) -> None:
        self.walk.run(self.graph, starts, into.visits, rows)
        if self.columns is not None and into.levels is not None:
            into.levels[rows.astype(np.int64)] = self.columns.levels(
                starts.nodes, into.visits, rows
            )

    def _block(self, pairs: Pairs) -> np.ndarray:
        starts = self.starts(pairs)
        usual = (starts.hidden < 0) & (starts.ticks >= self.graph.neighbors.ticks)
        plain = pairs.take(usual)
        table = self._table(plain, self.prepare(np.append(*plain[:2])), plain.source, plain.target)
        if usual.all():
            return table
        special, starts = pairs.take(~usual), starts.take(~usual)
        from_targets = self.starts(Pairs(special.target, special.source, special.time))
        walks, rows = np.unique(np.hstack([starts, from_targets]), axis=1, return_inverse=True)
        around = self._room(walks.shape[1])
        self._fill(around, Starts(*walks), np.arange(walks.shape[1]))
        out = np.empty((pairs.size, table.shape[1]), np.float32)
        out[usual], out[~usual] = table, self._table(special, around, *rows.reshape(2, -1))
        return out

    def _table(
        self, pairs: Pairs, around: Surroundings, own: np.ndarray, other: np.ndarray
    ) -> np.ndarray:
        """The ends' walks are the rows ``own`` and ``other`` of ``around``."""
        graph, found = self.graph, _Gathered()
        self._add_walks(found, pairs, around.visits, (own, other))
        if not graph.bipartite:
            wanted = [True] * 2 + [graph.weights is not None] + [graph.directed] * 4
            found.of_pair.append(common_neighbors(graph, pairs)[wanted])
        if self._recency:
            of_pair, of_ends = self._recency(pairs)
            found.of_pair.append(of_pair)
            found.of_ends.append(of_ends)
        elif not self.degree_free and (graph.directed or graph.weights is not None):
            found.of_ends.append(self._totals_without(pairs))
        if self.columns is not None:
            of_pair, of_ends, squares = self.columns.features_of(pairs, around, (own, other))
            found.of_pair.append(of_pair)
            found.of_ends.append(of_ends)
            for square in squares:
                found.add_square(square)
        return found.table(graph.symmetric)

    def _add_walks(self, found: "_Gathered", pairs: Pairs, visits: Visits, rows: Rows) -> None:
        products, sides, shared = meetings(self.graph.count, pairs, visits, rows)
        traits = np.stack([visits.traits[end].T for end in rows])
        if not self.degree_free:
            found.of_pair.append(shared)
            found.of_ends += [traits, sides]
            found.add_square(products * np.sqrt(np.maximum(traits[:, 0], 1).prod(0)))
            return
        found.of_pair.append(shared[:1])
        found.of_ends.append(traits[:, :0])
        if self.graph.bipartite:  # it has no common neighbours, so it gets the walks' cosines
            own, other = traits[:, -STAGES:][:, :2]
            found.add_square(products[:2, :2] / np.maximum(own[:, None] * other, 1e-30))

    @cached_property
    def _totals(self) -> tuple[np.ndarray, np.ndarray]:
        """What each entry adds to its row (a link out, a link in, a weight), and the rows' sums."""
        graph, matrix = self.graph, self.graph.neighbors
        parts = [matrix.outward != NEVER, matrix.inward != NEVER] if graph.directed else []
        if graph.weights is not None:
            parts.append(matrix.weights)
        sums = [np.bincount(graph.rows, part, graph.count) for part in parts]
        return np.pad(np.array(parts, np.float32), ((0, 0), (0, 1))), np.array(sums)

    def _totals_without(self, pairs: Pairs) -> np.ndarray:
        parts, sums = self._totals
        both_ways = pairs, Pairs(pairs.target, pairs.source)
        return np.stack([sums[:, p.source] - parts[:, self.graph.entries(p)] for p in both_ways])


@dataclass
class _Gathered:
    """Arrays of features × pairs, and of 2 × features × pairs."""

    of_pair: list[np.ndarray] = field(default_factory=list)
    of_ends: list[np.ndarray] = field(default_factory=list)

    def add_square(self, square: np.ndarray) -> None:
        """Each of the source's stages or levels against each of the target's, for every pair."""
        upper, lower = np.triu_indices(len(square), 1)
        self.of_pair.append(square.diagonal().T)
        self.of_ends.append(np.stack([square[upper, lower], square[lower, upper]]))

    def table(self, symmetric: bool) -> np.ndarray:
        first, second = np.concatenate(self.of_ends, axis=1)
        if symmetric:
            first, second = np.minimum(first, second), np.maximum(first, second)
        return np.vstack([*self.of_pair, first, second], dtype=np.float32).T
