"""From ids to node numbers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.files.scratch import slices
from nodewise.graph.graph import Graph
from nodewise.tables.cells import text, text_column
from nodewise.tables.ids import as_text

_CHUNK = 1 << 22


def id_texts(ids: Any) -> list[str]:
    """One id or several, each as a file would hold it: ``7.0`` is ``7``."""
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        ids = [ids]
    return [text(name) or str(name) for name in ids]


def rows_of(graph: Graph, ids: Iterable[Any] | str | int) -> np.ndarray:
    """The nodes with these ids, each once, in the order given."""
    wanted = list(dict.fromkeys(id_texts(ids)))
    rows, texts = np.full(len(wanted), -1, np.int64), text_column(wanted)
    for span in slices(graph.num_nodes, _CHUNK):
        found = pc.index_in(as_text(graph.keys[span]), texts).fill_null(-1).to_numpy()
        rows[found[found >= 0]] = span.start + np.flatnonzero(found >= 0)
    if missing := [name for name, row in zip(wanted, rows, strict=True) if row < 0]:
        examples = ", ".join(map(repr, graph.text_ids(slice(3))))
        raise InputError(
            f"No node has the id {', '.join(map(repr, missing[:5]))}. Ids are matched as exact "
            f"text; those of {graph.source.name} look like {examples}."
        )
    return rows
