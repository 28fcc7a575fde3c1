"""From ids to node numbers."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Graph

_CHUNK = 200_000


def rows_of(graph: Graph, ids: Iterable[Any] | str | int) -> np.ndarray:
    """The nodes with these ids, each once, in the order given."""
    several = isinstance(ids, Iterable) and not isinstance(ids, str)
    rows = dict.fromkeys((str(name).strip() for name in (ids if several else [ids])), -1)  # type: ignore[union-attr]
    for start in range(0, graph.num_nodes, _CHUNK):
        names = graph.ids[start : start + _CHUNK].tolist()
        rows.update({name: row for row, name in enumerate(names, start) if name in rows})
    if missing := [name for name, row in rows.items() if row < 0]:
        examples = ", ".join(map(repr, graph.ids[:3].tolist()))
        raise InputError(
            f"No node has the id {', '.join(map(repr, missing[:5]))}. Ids are matched as exact "
            f"text; those of {graph.source.name} look like {examples}."
        )
    return np.fromiter(rows.values(), np.int64, len(rows))
