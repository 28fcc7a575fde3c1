"""The one graph type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency
from nodewise.options.reading import ReadOptions
from nodewise.tables.cells import Column
from nodewise.tables.ids import as_text
from nodewise.tables.views import LazyMapping, numpy_view

if TYPE_CHECKING:
    from nodewise.graph.database import Database


class LabelRows(NamedTuple):
    """The table that ``--labels`` joined to the nodes."""

    name: str
    columns: tuple[str, ...]
    lines: np.ndarray  # each node's row number in it, or 0


@dataclass(frozen=True)
class Source:
    """Where a graph came from, and what the reader decided."""

    name: str = "the node table"
    paths: tuple[str, ...] = ()  # every file read; none of them may be overwritten
    options: ReadOptions = field(default_factory=ReadOptions)
    lines: np.ndarray | None = None  # each node's row number as an editor shows it
    labels: LabelRows | None = None
    decimal: str | None = None  # "." or ",", where the file itself settles it
    target: str | None = None  # the column that the format itself marks as the labels
    class_names: tuple[str, ...] | None = None  # of that column, where it is a 0/1 matrix
    masks: Mapping[str, np.ndarray] | None = None  # train, val, test: bool, splits × nodes
    id_column: str | None = None  # what the node table calls it
    end_names: Sequence[str] = ("source", "target")  # what an edge table calls its ends
    display: str | None = None  # the column of names to show beside ids
    prefixes: tuple[str, ...] = ("", "")  # added to sources' and targets' ids to keep them apart
    counts: Mapping[str, int] = field(default_factory=dict)  # rows, repeats, self-loops, ...
    remarks: tuple[str, ...] = ()

    def name_of(self, column: str) -> str:
        """The file or frame that a column came from."""
        return self.labels.name if self.labels and column in self.labels.columns else self.name

    def place(self, node: int, column: str) -> str:
        """The start of a message about one cell."""
        lines = self.labels.lines if self.labels and column in self.labels.columns else self.lines
        row = lines[node] if lines is not None and node < len(lines) else node + 1
        return f"{self.name_of(column)}, row {row}, column {column!r}"


@dataclass(frozen=True, eq=False)
class EdgeRows:
    """Every row of the edge table, in its order: repeats, self-loops and weights of 0 too.

    Attributes:
        ends: under ``source`` and ``target``, each row's node numbers, as int32.
        table: the other columns, the weights among them.
        origin: where they came from.
    """

    ends: Mapping[str, np.ndarray]
    table: Mapping[str, Column]
    origin: Source = field(default_factory=lambda: Source("the edge table", decimal="."))

    @property
    def source(self) -> np.ndarray:
        return self.ends["source"]

    @property
    def target(self) -> np.ndarray:
        return self.ends["target"]


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Node ids, node columns and links. Make one with :func:`nodewise.read_graph`.

    Attributes:
        keys: each node's id, in the node table's order, then unknown endpoints. They are int64 if
            they all came as whole numbers from a source that has types, and otherwise text.
        table: the node table without its id column. Unknown endpoints are blank throughout.
        topology: the links as models see them.
        arcs: the links as they were listed (row: target), repeats merged, self-loops kept.
        both_ways: when weighted and undirected, how a pair listed both ways was counted:
            ``once`` or ``add``.
        edges: the edge table's rows. A store of format 1 did not keep them.
        database: every table and key, if there are others than a node table and an edge table, or
            the nodes are the edge table's rows. ``database_of`` serves both cases.
        node_table: the table whose rows the nodes are.
        dated: each node is an example with a time, and may see only what came before it.
    """

    keys: pa.Array
    table: Mapping[str, Column]
    topology: Topology
    arcs: Adjacency | None = None
    both_ways: str | None = None
    source: Source = field(default_factory=Source)
    edges: EdgeRows | None = None
    database: "Database | None" = None
    node_table: str = "nodes"
    dated: bool = False

    @cached_property
    def ids(self) -> np.ndarray:
        """Every node's id as text."""
        return self.text_ids(slice(None))

    @cached_property
    def columns(self) -> Mapping[str, Column]:
        """The node table as NumPy arrays, each made when it is first asked for."""
        return LazyMapping(self.table, partial(numpy_view, self.table))

    def text_ids(self, rows: slice | np.ndarray) -> np.ndarray:
        """The ids of some nodes, without making a string of every other."""
        return as_text(self._keys_at(rows)).to_numpy(zero_copy_only=False)

    def typed_ids(self, rows: slice | np.ndarray) -> np.ndarray:
        """The ids of some nodes as they came: int64 or text."""
        return self._keys_at(rows).to_numpy(zero_copy_only=False, writable=True)

    def _keys_at(self, rows: slice | np.ndarray) -> pa.Array:
        return self.keys[rows] if isinstance(rows, slice) else self.keys.take(np.asarray(rows, int))

    @property
    def end_names(self) -> tuple[str, ...]:
        """What the edge table calls an edge's source and its target."""
        return tuple(self.edges.origin.end_names if self.edges else Source.end_names)

    @property
    def num_nodes(self) -> int:
        return self.topology.shape[0]

    @property
    def num_edges(self) -> int:
        """Distinct links, self-loops included. An undirected link counts once."""
        loops = 0 if self.topology.loops is None else int(np.count_nonzero(self.topology.loops))
        return self.topology.sides[0].num_edges // (1 if self.directed else 2) + loops

    @property
    def directed(self) -> bool:
        return self.topology.directed

    @cached_property
    def adjacency(self) -> Adjacency:
        """Row ``i`` lists the nodes that link to ``i``."""
        return self.topology.rule("sum", "given")[0]

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        size = f"{self.num_nodes:,} nodes, {self.num_edges:,} {kind} edges"
        return f"Graph({size}, {len(self.table):,} columns)"
