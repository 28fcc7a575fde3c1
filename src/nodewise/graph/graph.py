"""The one graph type."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency
from nodewise.options.reading import ReadOptions

# One value per node, in one of these forms:
#   an object array of str, with None for blank (every cell of a text file; booleans and dates too)
#   an object array of tuples of str, with None for blank (a list of words)
#   an int64 array, or a float array with NaN for blank (only from formats that have types)
#   a 2-D float array with NaN rows for blank, or a SciPy csr_array (vectors)
Column = Any


@dataclass(frozen=True)
class Source:
    """Where a graph came from, and what the reader decided."""

    name: str = "the node table"
    paths: tuple[str, ...] = ()  # every file read; none of them may be overwritten
    options: ReadOptions = field(default_factory=ReadOptions)
    lines: np.ndarray | None = None  # each node's row number as an editor shows it
    decimal: str | None = None  # "." or ",", where the file itself settles it
    target: str | None = None  # the column that the format itself marks as the labels
    class_names: tuple[str, ...] | None = None  # of that column, where it is a 0/1 matrix
    masks: Mapping[str, np.ndarray] | None = None  # train, val, test: bool, splits × nodes
    id_column: str | None = None  # what the node table calls it
    display: str | None = None  # the column of names to show beside ids
    counts: Mapping[str, int] = field(default_factory=dict)  # rows, repeats, self-loops, ...
    remarks: tuple[str, ...] = ()

    def place(self, node: int, column: str) -> str:
        """The start of a message about one cell."""
        known = self.lines is not None and node < len(self.lines)
        row = self.lines[node] if known and self.lines is not None else node + 1
        return f"{self.name}, row {row}, column {column!r}"


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Node ids, node columns and links. Make one with :func:`nodewise.read_graph`.

    Attributes:
        ids: each node's id as text, in the node table's order, then unknown endpoints.
        columns: the node table without its id column. Unknown endpoints are blank throughout.
        topology: the links as models see them.
        arcs: the links as they were listed (row: target), repeats merged, self-loops kept.
        both_ways: when weighted and undirected, how a pair listed both ways was counted:
            ``once`` or ``add``.
    """

    ids: np.ndarray
    columns: Mapping[str, Column]
    topology: Topology
    arcs: Adjacency | None = None
    both_ways: str | None = None
    source: Source = field(default_factory=Source)

    @cached_property
    def table(self) -> dict[str, Column]:
        """The node table: Arrow arrays, and NumPy or SciPy matrices for vectors."""
        return {name: _arrow(column) for name, column in self.columns.items()}

    def text_ids(self, rows: slice | np.ndarray) -> np.ndarray:
        """The ids of some nodes."""
        return self.ids[rows]

    def typed_ids(self, rows: slice | np.ndarray) -> np.ndarray:
        """The ids of some nodes, for tables of results."""
        return self.ids[rows]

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
        return f"Graph({size}, {len(self.columns):,} columns)"


def _arrow(column: Column) -> Column:
    if isinstance(column, pa.Array | pa.ChunkedArray) or column.ndim == 2:
        return column
    if column.dtype != object:
        return pa.array(column, from_pandas=True)
    cells = column.tolist()
    lists = any(isinstance(cell, tuple) for cell in cells)
    return pa.array(cells, pa.large_list(pa.large_string()) if lists else pa.large_string())
