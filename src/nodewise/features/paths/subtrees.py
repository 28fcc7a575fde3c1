"""Whole graphs, as counts of their nodes' neighbourhoods (Weisfeiler and Lehman's colours)."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from nodewise.features.blocks.base import Matrix
from nodewise.features.paths.aggregates import Aggregate
from nodewise.features.paths.hashing import row_totals, scrambled
from nodewise.features.paths.related import Walker
from nodewise.graph.database import Database, Relation
from nodewise.graph.paths import Path, Walk, path_name

ROUNDS = 4
_MOST = 30_000  # colours


@dataclass(eq=False)
class Subtrees(Aggregate):
    """The path ends at nodes, and ``column`` names their edge table.

    A node's first colour is a hash of its ``node_columns``. Each round hashes it with the colours
    of its neighbours and the ``edge_columns`` that lead to them. A feature is log(1 + count) of a
    colour that at least two graphs had at fit. ``kept`` holds the commonest first.
    """

    kind, role = "subtrees", "patterns"
    node_columns: list[str] = field(default_factory=list)
    edge_columns: list[str] = field(default_factory=list)

    def paths(self, database: Database) -> list[Path]:
        ends = database.tables[self.column].ends
        assert ends is not None
        return [(*self.path, Relation(self.column, ends, self.path[-1].end, True))]

    def fit(self, walker: Walker, seen: set[int]) -> None:
        colors = self._colors(walker)
        distinct = np.unique(colors)
        counts = self._counts(walker.walk(self.path), colors, distinct)
        graphs = np.bincount(counts.indices, minlength=len(distinct))
        commonest = np.argsort(-graphs, kind="stable")[:_MOST]
        self.kept = distinct[commonest[graphs[commonest] > 1]]

    def encode(self, walker: Walker) -> Matrix:
        counts = self._counts(walker.walk(self.path), self._colors(walker), self.kept)
        return counts.log1p().astype(np.float32)

    @property
    def name(self) -> str:
        return f"patterns of {path_name(self.path)} and {self.column}"

    def _counts(self, walk: Walk, colors: np.ndarray, known: np.ndarray) -> csr_array:
        order = np.argsort(known)
        places = order[np.searchsorted(known[order], colors).clip(max=len(known) - 1)]
        found = known[places] == colors
        cells = np.ones(found.sum()), (np.nonzero(found)[0], places[found])
        return walk.steps[0] @ csr_array(cells, (len(colors), len(known)))

    def _colors(self, walker: Walker) -> np.ndarray:
        """The nodes that the path reaches × rounds, as int64. Edges to other nodes are left out."""
        related, table, nodes = walker.related, self.path[-1].end, walker.walk(self.path).ends
        ends = related.database.tables[self.column].ends
        assert ends is not None
        number = np.full(related.database.tables[table].length + 1, -1)
        number[nodes] = np.arange(len(nodes))
        sides = []
        for columns in [ends[:1], ends[1:]] if related.directed else [ends]:
            edges = related.adjacency(Relation(self.column, columns, table, True)).take(nodes)
            source, target = related.database.parents(Relation(self.column, ends, table, True))
            other = source[edges.indices] + target[edges.indices] - nodes[edges.targets()]
            edges, other = edges.keep(number[other] >= 0), number[other][number[other] >= 0]
            rows, where = np.unique(edges.indices, return_inverse=True)
            kinds = related.contents(self.column, rows, self.edge_columns)[where]
            sides.append((edges.indptr, other, scrambled(kinds)))
        rounds = [scrambled(related.contents(table, nodes, self.node_columns))]
        for _ in range(ROUNDS):
            colors = rounds[-1]
            for indptr, other, kinds in sides:
                colors = scrambled(colors) + row_totals(
                    indptr, scrambled(rounds[-1][other] ^ kinds)
                )
            rounds.append(scrambled(colors))
        return np.column_stack(rounds).view(np.int64)
