"""What is encoded: any table of named columns, such as a graph's nodes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from nodewise.features.cells import ALL, Cells, Rows, evenly
from nodewise.graph.graph import Column, Graph, Source
from nodewise.tables.names import find_column, matching, usual_display


@dataclass(frozen=True, eq=False)
class Frame:
    """Columns of one length, and where they came from.

    Attributes:
        columns: Arrow arrays, and NumPy or SciPy matrices for vectors.
        padding: blank rows at the end that no file held, such as a graph's unknown endpoints.
        ids: gives some rows' ids as text, so that a copy of them is not taken for a feature.
    """

    columns: Mapping[str, Column]
    length: int
    source: Source
    padding: int = 0
    ids: Callable[[np.ndarray], np.ndarray] | None = None

    @classmethod
    def of(cls, table: "Graph | Frame") -> "Frame":
        if isinstance(table, Frame):
            return table
        padding = table.source.counts.get("unknown_endpoints", 0)
        return cls(table.table, table.num_nodes, table.source, padding, table.text_ids)

    def cells(self, name: str, rows: Rows = ALL) -> Cells:
        return Cells(name, self.columns[name], self.source, rows)

    def sample(self, most: int) -> Rows:
        """Rows to take statistics from."""
        return evenly(self.length - self.padding, most)

    def find(self, wanted: str) -> str:
        """The column that a user means, or an error that lists the likely ones."""
        labels = f", with {self.source.labels.name}," if self.source.labels else ""
        return find_column(self.columns, wanted.strip(), self.source.name + labels)

    def find_all(self, entries: Collection[str]) -> list[str]:
        """The same for several entries, each a name or a comma-separated list of names."""
        lists = ([entry] if lookup(self.columns, entry) else entry.split(",") for entry in entries)
        return list(dict.fromkeys(self.find(name) for names in lists for name in names))


def lookup(names: Collection[str], name: str | None) -> str | None:
    """A saved column's name among these, however it is cased or spaced; None if it is absent."""
    matches = [] if name is None else matching(names, name)
    return matches[0] if len(matches) == 1 else None


def display_names(graph: Graph, nodes: np.ndarray, targets: Collection[str]) -> list[str | None]:
    """What to show beside the ids of ``nodes``, if the graph has a column of names."""
    columns, name = graph.table, graph.source.display
    # A column called "label" passes for names. If it is the target, it holds test labels.
    hidden = {lookup(columns, target) for target in targets}
    if name and name in hidden:
        name = next((other for other in usual_display(list(columns)) if other not in hidden), None)
    cells = Frame.of(graph).cells(name, nodes) if name and name in columns else None
    if cells is None or cells.form == "vectors":
        return [None] * len(nodes)
    return cells.strings.to_pylist()
