"""A graph's tables as one fitted model reads them."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.features.blocks.base import Block, Encoded
from nodewise.features.cells import ALL, Cells, Rows
from nodewise.features.encoder import Encoder, Features
from nodewise.features.frame import Frame
from nodewise.features.paths.hashing import row_hashes, scrambled
from nodewise.graph.database import Database, Key, Relation
from nodewise.graph.paths import Path, Walk
from nodewise.ops.adjacency import Adjacency
from nodewise.tables.ids import as_text


def frame_of(database: Database, name: str) -> Frame:
    table = database.tables[name]
    return Frame(table.columns, table.length, table.source, table.padding)


@dataclass(frozen=True, eq=False)
class Related:
    """
    Attributes:
        node_table: the table whose rows are the graph's nodes.
        encoders: of every table that a path reaches, and of the nodes' own columns.
        label_paths: those that come back to the nodes' table, where known labels are.
    """

    database: Database
    node_table: str
    directed: bool
    encoders: Mapping[str, Encoder]
    label_paths: Sequence[Path] = ()
    _kept: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def relations(self) -> list[Relation]:
        """Between the tables that have encoders."""
        found = self.database.relations(self.directed)
        return [r for r in found if r.table in self.encoders and r.parent in self.encoders]

    def features(self, table: str) -> Features:
        """A whole table's own columns, of which there may be none."""
        if table not in self._kept:
            encoder, frame = self.encoders[table], frame_of(self.database, table)
            if encoder.blocks and frame.length:
                self._kept[table] = encoder.transform(frame)
            else:
                blank = np.zeros((frame.length, sum(b.width for b in encoder.blocks)), np.float32)
                groups = encoder.groups if encoder.blocks else ()
                self._kept[table] = Features(blank, np.zeros(frame.length, bool), groups)
        return self._kept[table]

    def block(self, table: str, column: str) -> Block:
        return next(block for block in self.encoders[table].blocks if block.name == column)

    def cells(self, table: str, block: Block, rows: np.ndarray) -> list[Cells]:
        """``rows`` are ascending and distinct."""
        frame = self.encoders[table].select(frame_of(self.database, table))
        wanted: Rows = ALL if len(rows) == frame.length else rows
        return [frame.cells(name, wanted) for name in block.columns]

    def encoded(self, table: str, column: str, rows: np.ndarray) -> Encoded:
        """One column of these rows. Where they are most of the table, it is kept for next time."""
        block, length = self.block(table, column), self.database.tables[table].length
        if not len(rows):
            return Encoded(np.zeros((0, block.width), np.float32), np.zeros(0, bool))
        if (table, column) not in self._kept:
            if 2 * len(rows) < length:
                return block.encode(*self.cells(table, block, rows))
            self._kept[table, column] = block.encode(*self.cells(table, block, np.arange(length)))
        whole = self._kept[table, column]
        return whole if len(rows) == length else Encoded(whole.matrix[rows], whole.filled[rows])

    def adjacency(self, relation: Relation) -> Adjacency:
        """As the database's, but an undirected edge that is listed alike both ways counts once."""
        for column in relation.columns:
            if Key(relation.table, column, relation.parent) not in self.database.keys:
                raise InputError(
                    f"The model follows {relation.table}.{column} to {relation.parent}, and the "
                    "input has no such key. Give the tables that it was fitted on, as --tables."
                )
        every = self.database.adjacency(relation)
        if not relation.down or len(relation.columns) == 1:
            return every
        if relation not in self._kept:
            mirrored = self._mirrored(relation)
            self._kept[relation] = every.keep(~mirrored[every.indices]) if mirrored.any() else every
        return self._kept[relation]

    def listings(self, table: str, row: int) -> np.ndarray:
        """The row, and any that list the same undirected edge alike, but the other way round."""
        rows, ends = np.array([row]), self.database.tables[table].ends
        if self.directed or not ends:
            return rows
        both = next(r for r in self.relations() if r.table == table and r.columns == ends)
        source, target = self.database.parents(both)
        back = np.flatnonzero((source == target[row]) & (target == source[row]))
        return np.union1d(rows, back[self.contents(table, back) == self.contents(table, rows)])

    def _mirrored(self, relation: Relation) -> np.ndarray:
        """Of rows that are alike, those in the direction that has fewer."""
        source, target = self.database.parents(relation)
        backward, mirrored = source > target, np.zeros(len(source), bool)
        if backward.all() or not backward.any():
            return mirrored
        pairs = scrambled(scrambled(source) + scrambled(target))
        rows = np.flatnonzero(np.isin(pairs, np.intersect1d(pairs[backward], pairs[~backward])))
        alike = np.unique(pairs[rows] + self.contents(relation.table, rows), return_inverse=True)[1]
        lead = np.bincount(alike, np.where(backward[rows], -1, 1))
        mirrored[rows] = backward[rows] == (lead[alike] >= 0)
        return mirrored

    def contents(
        self, table: str, rows: np.ndarray, columns: Sequence[str] | None = None
    ) -> np.ndarray:
        """A hash of what the model reads in each of these rows; or in some ``columns`` of them."""
        hashes = np.zeros(len(rows), np.uint64)
        for column in [b.name for b in self.encoders[table].blocks] if columns is None else columns:
            hashes = scrambled(hashes) + row_hashes(self.encoded(table, column, rows).matrix)
        return hashes

    @cached_property
    def row_names(self) -> np.ndarray | None:
        """For nodes that are edges or have no ids, hashes of their keys and columns. The two
        listings of an undirected edge get the same one, and no order of the rows changes any."""
        table = self.database.tables[self.node_table]
        leaving = [r for r in self.relations() if r.table == self.node_table and not r.down]
        if table.ids is not None and not table.ends:
            return None
        names = self.contents(self.node_table, np.arange(table.length))
        for relation in leaving:
            if (ids := self.database.tables[relation.parent].ids) is not None:
                sums = [zlib.crc32(name.encode()) for name in as_text(ids).to_pylist()]
                hashes = scrambled(np.array([*sums, 0]))
                names = scrambled(names) + sum(hashes[p] for p in self.database.parents(relation))
        return scrambled(names)

    @cached_property
    def label_walks(self) -> list[Walk]:
        """From every node. Both listings of an edge are followed: either may hold the label."""
        count = self.database.tables[self.node_table].length
        walker = Walker(self, np.arange(count), every_row=True)
        return [walker.walk(path) for path in self.label_paths]


class Walker:
    """Walks from some of the nodes, which are ascending and distinct. Paths share their starts.

    Args:
        every_row: both listings of an undirected edge are followed.
        dropped: rows, by table, that no walk enters.
    """

    def __init__(
        self,
        related: Related,
        rows: np.ndarray,
        every_row: bool = False,
        dropped: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.related, self.rows, self._dropped = related, rows, dropped or {}
        self._adjacency = related.database.adjacency if every_row else related.adjacency
        self._walks: dict[Path, Walk] = {(): Walk((), rows)}

    def walk(self, path: Path) -> Walk:
        if path not in self._walks:
            step = path[-1]
            links, dropped = self._adjacency(step), self._dropped.get(step.end)
            self._walks[path] = self.walk(path[:-1]).then(links, step.to_many, dropped)
        return self._walks[path]

    def encoded(self, path: Path, column: str) -> Encoded:
        """A column of the rows at which the path ends."""
        return self.related.encoded(path[-1].end, column, self.walk(path).ends)
