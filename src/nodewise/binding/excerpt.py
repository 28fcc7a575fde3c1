"""An excerpt of several tables: only the rows that a few answers depend on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nodewise.binding.tables import as_listed
from nodewise.errors import InputError
from nodewise.features.cells import evenly
from nodewise.features.frame import lookup
from nodewise.features.words import quote
from nodewise.graph.database import Database, Key, KeyedTable, Relation
from nodewise.graph.focus import graph_of_table
from nodewise.graph.forecast import steps_down
from nodewise.graph.graph import Graph
from nodewise.graph.paths import Path
from nodewise.graph.timeline import EXAMPLES, is_dated, owners_and_times
from nodewise.ops.csr import spans
from nodewise.tables.ids import IdIndex, check_ids
from nodewise.tables.table import Table, take

_SAMPLE = 32  # rows of each table, which show how its dates are written and how fine they are
_NOBODY = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class IndexedTables:
    """
    Attributes:
        indexes: of the tables that have ids.
        always: by table, the rows that every excerpt has, so that it is read as the whole was.
    """

    graph: Graph
    database: Database
    indexes: Mapping[str, IdIndex]
    always: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, graph: Graph) -> Self:
        database, indexes, always = as_listed(graph), {}, {}
        for name, table in database.tables.items():
            always[name] = np.arange(table.length)[evenly(table.length, _SAMPLE)]
            if table.padding:
                always[name] = np.append(always[name], table.length - 1)
            if table.ids is not None and name != EXAMPLES:
                indexes[name] = IdIndex()
                indexes[name].add(table.ids)
        if graph.node_table == EXAMPLES:  # a forecast is made as of the latest row
            for path in steps_down(database, graph.source.options.per or ""):
                last = path[-1].table
                if is_dated(database, path) and database.tables[last].length:
                    times = np.nan_to_num(owners_and_times(database, path)[1], nan=-np.inf)
                    always[last] = np.append(always[last], times.argmax())
        for relation in database.relations(graph.directed):
            database.adjacency(relation)  # so that no request is the one to make it
        return cls(graph, database, indexes, always)

    def find(self, name: str, new: Table, column: str | None) -> np.ndarray:
        """The rows of table ``name`` whose ids are in a column of ``new``."""
        if not (title := lookup(new.titles, column)):
            return _NOBODY
        check_ids(ids := new.columns[new.titles.index(title)], f"{new.name}, column {title!r}")
        rows = self.indexes[name].find(ids)
        return rows[rows >= 0]


class Excerpt:
    """It grows as paths are followed. They may also lead through the ``new`` rows."""

    def __init__(self, tables: IndexedTables, new: Mapping[str, Table]) -> None:
        self.tables, self.database, self.new = tables, tables.database, new
        self._rows = {name: [rows] for name, rows in tables.always.items()}
        self._named = {
            key: tables.find(key.parent, new[key.table], key.column)
            for key in self.database.keys
            if key.table in new
        }
        for key, rows in self._named.items():
            self.keep(key.parent, rows)
        self._filled = {name: self._dangling(name) for name in new if name in tables.indexes}

    def keep(self, table: str, rows: np.ndarray) -> None:
        self._rows[table].append(rows)

    def follow(self, starts: np.ndarray, paths: Iterable[Path]) -> dict[Path, np.ndarray]:
        """Keeps the rows along each path, from ``starts`` and from the new rows; and gives the
        rows at which each one ends."""
        ends = {Path(): starts}
        for path in paths:
            for length in range(1, len(path) + 1):
                if path[:length] not in ends:
                    ends[path[:length]] = self._step(path[length - 1], ends[path[: length - 1]])
        return ends

    def cut(self) -> tuple[Graph, np.ndarray]:
        """The graph of these rows and their parents, and its nodes' numbers in the whole."""
        graph, database, root = self.tables.graph, self.database, self.tables.graph.node_table
        found = {name: np.concatenate(pieces) for name, pieces in self._rows.items()}
        lists = {name: [rows] for name, rows in found.items()}
        for key, parents in database.keys.items():
            lists[key.parent].append(parents[found[key.table]])
        rows = {name: np.setdiff1d(np.concatenate(some), -1) for name, some in lists.items()}
        if root == EXAMPLES:
            rows[root] = rows[graph.source.options.per or ""]
        tables = {name: self._table(name, rows[name]) for name in rows}
        keys = {
            key: _places(rows[key.parent], parents[rows[key.table]])
            for key, parents in database.keys.items()
        }
        small = graph_of_table(Database(tables, keys), root, graph.source, graph.directed, False)
        nodes = rows[root][: small.num_nodes]
        source = replace(graph.source, lines=small.source.lines, labels=None)
        table = {name: take(column, nodes) for name, column in graph.table.items()}
        return replace(small, table=table, source=source, dated=graph.dated), nodes

    def _step(self, step: Relation, rows: np.ndarray) -> np.ndarray:
        if step.parent not in self.database.tables:  # edges of one pair, which share a node
            ends = self.database.tables[step.table].ends
            assert ends is not None
            nodes = next(k.parent for k in self.database.keys if k[:2] == (step.table, ends[0]))
            step = Relation(step.table, ends if step.down else ends[:1], nodes, step.down)
        links = self.database.adjacency(step)
        rows = np.union1d(rows, self._filled.get(step.start, _NOBODY))
        found = [links.indices[spans(links.indptr, rows)[1]]]
        if not step.down:
            keys = [Key(step.table, column, step.parent) for column in step.columns]
            found += [self._named.get(key, _NOBODY) for key in keys]
        ends_reached = np.unique(np.concatenate(found))
        self.keep(step.end, ends_reached)
        return ends_reached

    def _dangling(self, name: str) -> np.ndarray:
        """The blank rows, kept for dangling keys, whose ids the table's new rows have."""
        table = self.database.tables[name]
        rows = self.tables.find(name, self.new[name], table.source.id_column or "id")
        if len(taken := rows[rows < table.length - table.padding]):
            raise InputError(
                f"{name}: the id {quote(take(table.ids, taken).to_pylist())} is repeated from the "
                "bound tables. Ask for that row by its id, or give the new row another."
            )
        return rows

    def _table(self, name: str, rows: np.ndarray) -> KeyedTable:
        """In a message, new rows are counted from 1."""
        whole, new = self.database.tables[name], self.new.get(name)
        listed = int(np.count_nonzero(rows < whole.length - whole.padding))
        lines = np.append(np.zeros(listed, np.int64), 1 + np.arange(new.num_rows if new else 0))
        return replace(
            whole,
            length=len(rows),
            columns={title: take(column, rows) for title, column in whole.columns.items()},
            source=replace(whole.source, lines=lines),
            ids=None if whole.ids is None else take(whole.ids, rows),
            padding=len(rows) - listed,
        )


def _places(ascending: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """-1 for a row that is not among them."""
    return np.where(np.isin(rows, ascending), np.searchsorted(ascending, rows), -1).astype(np.int32)
