"""Which aggregates a model gets. Labels have no say: short paths come first, up to a budget."""

from collections.abc import Iterator
from itertools import groupby, zip_longest

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

from nodewise.features.blocks.base import Block
from nodewise.features.cells import evenly
from nodewise.features.paths.aggregates import Aggregate, Amounts, ByKind, Count, Means
from nodewise.features.paths.hashing import row_hashes
from nodewise.features.paths.related import Related, Walker
from nodewise.features.paths.subtrees import Subtrees
from nodewise.graph.paths import Path

MOST_COLUMNS = 256  # of all aggregates together, apart from the patterns of whole graphs
SAMPLE = 20_000  # rows
_NARROW, _DIRECTIONS = 24, 16  # a column that encodes wider is projected, on so many directions
_KINDS = 8  # the most values of a category that counts as the rows' kind
_DISCRETE = 12  # the most values of a number that is part of a node's colour


def choose_aggregates(related: Related, paths: list[Path]) -> tuple[list[Aggregate], bool]:
    """The fitted aggregates, and whether the budget left any out."""
    walker = Walker(related, _sample(related.database.tables[related.node_table].length))
    chosen, seen, left = list[Aggregate](), set[int](), MOST_COLUMNS
    offers = _Offers(related)
    for path in paths:
        for patterns in offers.patterns(path):
            patterns.fit(walker, seen)
            chosen += [patterns] if patterns.width else []
    for _, alike in groupby(paths, len):
        # Paths of one length take turns, so that one wide table cannot crowd out the rest.
        for turn in zip_longest(*map(offers.along, alike)):
            for aggregate in filter(None, turn):
                if left <= 0:
                    return chosen, True
                aggregate.fit(walker, seen)
                chosen += [aggregate] if aggregate.width else []
                left -= aggregate.width
    return chosen, False


def _sample(count: int) -> np.ndarray:
    return np.arange(count)[evenly(count, SAMPLE)]


class _Offers:
    def __init__(self, related: Related) -> None:
        self.related = related
        self._bases: dict[tuple[str, str], np.ndarray] = {}

    def along(self, path: Path) -> Iterator[Aggregate]:
        """The cheapest first."""
        table, fans = path[-1].end, sum(step.to_many for step in path)
        direct = sum(step.down for step in path) == 1 and len(path) <= 2
        blocks = sorted(self.related.encoders[table].blocks, key=lambda block: block.width)
        yield Count(path)
        for block in blocks:
            if block.role in ("number", "date") and fans:
                yield Amounts(path, block.name, full=direct)
            elif block.width <= _NARROW:
                counted = direct and block.role in ("category", "boolean")
                yield Means(path, block.name, counted=counted)
            else:
                yield Means(path, block.name, self._basis(table, block))
        for kind in blocks if len(path) == 1 and path[0].down else ():
            if kind.role == "category" and kind.width <= _KINDS:
                numbers = [block for block in blocks if block.role == "number"]
                yield from (ByKind(path, block.name, kind.name) for block in numbers)

    def patterns(self, path: Path) -> Iterator[Subtrees]:
        """If the path leads to rows that edges join, and mostly within one parent."""
        step, database = path[0], self.related.database
        if len(path) > 1 or not step.down or step.end == step.start:
            return
        owners = np.append(database.parents(step)[0], -1)
        for edges in self.related.relations():
            ends = database.tables[edges.table].ends
            if edges.down and edges.parent == step.end and ends and edges.columns[0] == ends[0]:
                source, target = database.parents(edges._replace(columns=ends))
                if len(source) and np.mean(owners[source] == owners[target]) > 0.9:
                    columns = self._discrete(step.end), self._discrete(edges.table)
                    yield Subtrees(path, edges.table, *columns)

    def _rows(self, table: str, block: Block) -> np.ndarray | csr_array:
        rows = _sample(self.related.database.tables[table].length)
        return self.related.encoded(table, block.name, rows).matrix

    def _discrete(self, table: str) -> list[str]:
        def few(block: Block) -> bool:
            if block.role == "number":
                return len(np.unique(self._rows(table, block)[:, 0])) <= _DISCRETE
            return block.role in ("category", "boolean") or (
                block.role in ("vector", "bag") and _few_differ(self._rows(table, block))
            )

        return [block.name for block in self.related.encoders[table].blocks if few(block)]

    def _basis(self, table: str, block: Block) -> np.ndarray:
        """The column's main directions."""
        if (table, block.name) not in self._bases:
            rows = self._rows(table, block).astype(np.float64)
            count = min(_DIRECTIONS, min(rows.shape) - 1)
            basis = np.zeros((block.width, 1))
            if count > 0 and abs(rows).sum() > 0:
                start = np.random.default_rng(0).normal(size=min(rows.shape))
                _, sizes, directions = svds(rows, count, v0=start, tol=1e-4)
                basis = directions[np.argsort(-sizes)].T / (sizes.max() / rows.shape[0] ** 0.5)
            self._bases[table, block.name] = basis.astype(np.float32, "C")
        return self._bases[table, block.name]


def _few_differ(rows: np.ndarray | csr_array) -> bool:
    return len(np.unique(row_hashes(rows))) <= rows.shape[0] // 50
