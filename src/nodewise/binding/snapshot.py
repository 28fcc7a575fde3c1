"""A bound graph at one moment. It never changes, so any number of threads may ask it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nodewise.binding.additions import Additions
from nodewise.binding.enlarging import enlarged
from nodewise.binding.whole import Whole
from nodewise.errors import InputError
from nodewise.features.labels import Labels
from nodewise.features.words import quote
from nodewise.graph.graph import Graph
from nodewise.tables.cells import text, text_column


def id_names(ids: Any) -> list[str]:
    """One id or several, as text and each once."""
    several = isinstance(ids, Iterable) and not isinstance(ids, str)
    return list(dict.fromkeys(text(name) or "" for name in (ids if several else [ids])))


@dataclass(frozen=True, eq=False)
class Snapshot:
    """
    Attributes:
        bare: the graph has endpoints without a row, so a new link may name another such.
        grown: of several tables, the graph with its new rows. Then only labels lie over it.
    """

    whole: Whole
    bare: bool
    added: Additions = field(default_factory=Additions)
    grown: Graph | None = None

    @property
    def changed(self) -> bool:
        return self.grown is not None or len(self.added.touched) > 0

    @property
    def count(self) -> int:
        return self.whole.graph.num_nodes + len(self.added.ids)

    def rows_of(self, ids: Any, field: str) -> np.ndarray:
        """The nodes with these ids, each once, in the order given."""
        names = id_names(ids)
        rows = self.find(names)
        if missing := [name for name, row in zip(names, rows, strict=True) if row < 0]:
            raise InputError(f"{field}: no node has the id {quote(missing)}. Ids are exact text.")
        return rows

    def built(self) -> tuple[Graph, Labels]:
        """The graph with the additions built in."""
        graph = self.whole.predictor.preprocessor.orient(
            self.grown or enlarged(self.whole.graph, self.added)
        )
        return graph, self.added.labels_of(self.whole.labels, np.arange(self.count))

    def find(self, names: list[str], more: Mapping[str, int] | None = None) -> np.ndarray:
        """-1 for an id that no node has."""
        rows = self.whole.index.find(text_column(names)).astype(np.int64)
        for at in np.flatnonzero(rows < 0):
            rows[at] = self.added.ids.get(names[at], (more or {}).get(names[at], -1))
        return rows
