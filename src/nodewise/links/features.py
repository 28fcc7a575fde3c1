"""A pair of nodes as one row of numbers, from which its own link is absent.

Without times, a pair that is linked, either way, is measured exactly as it would be if the graph
lacked that link. With times, a pair is measured on the links dated before it. So known links are
fair examples to learn from, and are scored as any other pair is.
"""

import threading
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nodewise.files.scratch import slices
from nodewise.links.columns import LEVELS, NodeColumns, coarse, cosines
from nodewise.links.graph import NEVER, LinkGraph, Pairs
from nodewise.links.overlap import common_neighbors, meetings
from nodewise.links.recency import Recency
from nodewise.links.walks import STAGES, Starts, Visits, Walk
from nodewise.training.known import folds_of

BLOCK = 8192  # pairs measured at a time


class Surroundings(NamedTuple):
    """Walks, and the columns of what they visit."""

    visits: Visits
    levels: Tensor | None


class PairFeatures:
    """Call it with pairs for a float32 table. It keeps each node's walk, and is thread-safe.

    Where all nodes have about the same degree, hiding a link marks its two ends, and anything that
    depends on their degrees would give it away. ``blind`` leaves all that out.
    """

    def __init__(
        self,
        graph: LinkGraph,
        walk: Walk,
        columns: NodeColumns | None,
        blind: bool,
        ids: Callable[[], Iterable[str]],
    ) -> None:
        self.once: dict[Hashable, Any] = {}  # what members work out from this graph
        self._ids = ids
        self.graph, self.walk, self.columns, self.blind = graph, walk, columns, blind
        self._kept, self._ready = self._room(graph.count), np.zeros(graph.count, bool)
        self._lock = threading.Lock()
        self._recency = Recency(graph) if graph.dated else None

    def __call__(self, pairs: Pairs) -> np.ndarray:
        blocks = [self._block(pairs.take(span)) for span in slices(pairs.size, BLOCK)]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def on(self, graph: LinkGraph) -> "PairFeatures":
        """For other links among the same nodes."""
        return PairFeatures(graph, self.walk, self.columns, self.blind, self._ids)

    @cached_property
    def folds(self) -> np.ndarray:
        """For members that can only hide many links at a time."""
        return folds_of(self._ids())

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
        """``both`` gathers features × pairs, and ``each`` gathers 2 × features × pairs."""
        graph, traits = self.graph, around.visits.traits
        products, sides, shared = meetings(graph.count, pairs, around.visits, (own, other))
        ends = np.stack([traits[own].T, traits[other].T])
        degrees, norms = np.maximum(ends[:, 0], 1), ends[:, -STAGES:]
        if not self.blind:
            both, each = [shared], [ends, sides]
            squares = [products * np.sqrt(degrees[0] * degrees[1])]
        else:
            both, each, squares = [shared[:1]], [ends[:, :0]], []
            if graph.bipartite:
                lengths = np.maximum(norms[0, :2, None] * norms[1, None, :2], 1e-30)
                squares.append(products[:2, :2] / lengths)
        if not graph.bipartite:
            wanted = [True] * 2 + [graph.weights is not None] + [graph.directed] * 4
            both.append(common_neighbors(graph, pairs)[wanted])
        if self._recency:
            of_pair, of_ends = self._recency(pairs)
            both, each = [*both, of_pair], [*each, of_ends]
        elif not self.blind and (graph.directed or graph.weights is not None):
            each.append(self._totals_without(pairs))
        if self.columns is not None and around.levels is not None:
            one, two = (around.levels[rows.astype(np.int64)] for rows in (own, other))
            squares += [_steady(cosines(one, two)), _steady(cosines(coarse(one), coarse(two)))]
            both.append(_steady(self.columns.compared(pairs)))
            each.append(_steady(np.stack([self.columns.own(end) for end in pairs[:2]])))
            each.append(_steady(np.stack([cosines(x[:, :1], x[:, 1:])[0] for x in (one, two)])))
            facing = (pairs.target, own), (pairs.source, other)
            nearest = [self.columns.nearest(far, around.visits, rows) for far, rows in facing]
            each.append(_steady(np.stack(nearest)[:, None]))
        for square in squares:  # the source's stages or levels against the target's
            upper, lower = np.triu_indices(len(square), 1)
            both.append(square.diagonal().T)
            each.append(np.stack([square[upper, lower], square[lower, upper]]))
        first, second = np.concatenate(each, axis=1)
        if graph.symmetric:
            first, second = np.minimum(first, second), np.maximum(first, second)
        return np.vstack([*both, first, second], dtype=np.float32).T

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


def _steady(values: np.ndarray) -> np.ndarray:
    """Rounded, since a tree can turn the last bit of a float32 sum into another answer."""
    return np.floor(values * 2000 + 0.3719) / 2000
