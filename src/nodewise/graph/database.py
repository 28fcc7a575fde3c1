"""Tables and the keys between them. A node table with an edge table is the smallest case."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from nodewise.graph.graph import Graph, Source
from nodewise.ops.adjacency import Adjacency
from nodewise.tables.cells import Column

T = TypeVar("T")
NODES, EDGES = "nodes", "edges"
ENDS = ("source", "target")


class Key(NamedTuple):
    """A foreign key: a column of ``table`` that holds ids of ``parent``."""

    table: str
    column: str
    parent: str


class Relation(NamedTuple):
    """A key, followed one way: up from a row to its parent, or ``down`` to the rows that name it.

    The two ends of an undirected edge are one relation, with both ``columns``.
    """

    table: str
    columns: tuple[str, ...]
    parent: str
    down: bool

    @property
    def start(self) -> str:
        return self.parent if self.down else self.table

    @property
    def end(self) -> str:
        return self.table if self.down else self.parent

    @property
    def reverse(self) -> "Relation":
        return self._replace(down=not self.down)

    @property
    def to_many(self) -> bool:
        return self.down or len(self.columns) > 1


@dataclass(frozen=True, eq=False)
class KeyedTable:
    """
    Attributes:
        columns: all but its keys.
        ids: its primary key. Without one, its rows are only numbered.
        padding: blank rows at the end, one for each id that a key holds and the table lacks.
        time: the column that dates its rows.
        ends: if its rows are edges, the keys of their source and target.
    """

    length: int
    columns: Mapping[str, Column]
    source: Source
    ids: pa.Array | None = None
    padding: int = 0
    time: str | None = None
    ends: tuple[str, str] | None = None


@dataclass(frozen=True, eq=False)
class Database:
    """``keys`` gives each row's parent as a row number (int32), or -1 where the key is blank."""

    tables: Mapping[str, KeyedTable]
    keys: Mapping[Key, np.ndarray]
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def relations(self, directed: bool) -> list[Relation]:
        """Every key in both directions, in an order that the order of the tables cannot change."""
        found = []
        for name, column, parent in sorted(self.keys):
            ends = self.tables[name].ends or ()
            columns = ends if column in ends and not directed else (column,)
            found += [Relation(name, columns, parent, down) for down in (False, True)]
        return list(dict.fromkeys(found))

    def parents(self, relation: Relation) -> list[np.ndarray]:
        """For each of the relation's columns, each row's parent."""
        return [self.keys[Key(relation.table, c, relation.parent)] for c in relation.columns]

    def adjacency(self, relation: Relation) -> Adjacency:
        """Row ``i`` lists the rows of ``relation.end`` that row ``i`` of its start leads to."""
        return self.derived(relation, lambda: self._adjacency(relation))

    def derived(self, key: Hashable, make: Callable[[], T]) -> T:
        """Something computed from these tables, made once and kept as long as they live."""
        if key not in self._derived:
            self._derived[key] = make()
        return self._derived[key]

    def _adjacency(self, relation: Relation) -> Adjacency:
        ends = self.parents(relation)
        filled = [end >= 0 for end in ends]
        if len(ends) == 2:
            filled[1] &= ends[0] != ends[1]  # a self-loop counts once
        rows = np.concatenate([np.flatnonzero(some).astype(np.int32) for some in filled])
        parents = np.concatenate([end[some] for end, some in zip(ends, filled, strict=True)])
        shape = self.tables[relation.start].length, self.tables[relation.end].length
        if relation.down:
            return Adjacency.from_edges(rows, parents, shape)
        return Adjacency.from_edges(parents, rows, shape)


_DATABASES: WeakKeyDictionary[Graph, Database] = WeakKeyDictionary()


def database_of(graph: Graph) -> Database:
    """The graph as tables. The one named ``graph.node_table`` is exactly the graph's nodes."""
    if graph not in _DATABASES:
        whole = graph.database
        _DATABASES[graph] = _two_tables(graph) if whole is None else _around_nodes(graph, whole)
    return _DATABASES[graph]


def _nodes(graph: Graph) -> KeyedTable:
    padding = graph.source.counts.get("unknown_endpoints", 0)
    return KeyedTable(graph.num_nodes, graph.table, graph.source, graph.keys, padding)


def _two_tables(graph: Graph) -> Database:
    rows, nobody = graph.edges, np.zeros(0, np.int32)
    ends = dict.fromkeys(ENDS, nobody) if rows is None else rows.ends
    source = Source("the edge table") if rows is None else rows.origin
    edges = KeyedTable(len(ends["source"]), rows.table if rows else {}, source, ends=ENDS)
    keys = {Key(EDGES, end, NODES): ends[end] for end in ENDS}
    return Database({NODES: _nodes(graph), EDGES: edges}, keys)


def _around_nodes(graph: Graph, whole: Database) -> Database:
    """A graph leaves out its table's padding, and may have gained columns from ``--labels``."""
    name, count = graph.node_table, graph.num_nodes
    own = replace(whole.tables[name], length=count, columns=graph.table, padding=0)
    own = replace(own, source=graph.source, ids=None if own.ids is None else graph.keys)

    def parents(key: Key) -> np.ndarray:
        found = whole.keys[key][:count] if key.table == name else whole.keys[key]
        return np.where(found < count, found, np.int32(-1)) if key.parent == name else found

    tables, keys = {**whole.tables, name: own}, {key: parents(key) for key in whole.keys}
    if own.ends:  # edges between the same two nodes meet in a table of pairs
        ends = [rows for key, rows in keys.items() if key.table == name and key.column in own.ends]
        low, high = np.minimum(*ends).astype(np.int64), np.maximum(*ends)
        pairs, numbers = np.unique((low << 32) + high, return_inverse=True)
        tables[f"{name} pair"] = KeyedTable(len(pairs), {}, Source("the pairs of nodes"))
        keys[Key(name, "pair", f"{name} pair")] = np.where(low < 0, -1, numbers).astype(np.int32)
    return Database(tables, keys)
