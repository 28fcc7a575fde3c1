"""The tables, their keys and the uses of their columns, as plain JSON values."""

from typing import Any

import numpy as np

from nodewise.features.encoder import Encoder
from nodewise.features.paths.encoder import PathEncoder
from nodewise.graph.database import ENDS, Key, database_of
from nodewise.graph.graph import Graph
from nodewise.graph.naming import table_names
from nodewise.tables.names import usual_ends


def related_decisions(encoder: Encoder) -> list[tuple[str, str, str, int]]:
    """For each column of another table: its name, role, reason, and the features made of it."""
    if not isinstance(encoder, PathEncoder):
        return []
    decisions = []
    for table, own in encoder.encoders.items():
        for name, role, reason, _ in own.decisions if table != encoder.node_table else ():
            made = [a for a in encoder.aggregates if (a.path[-1].end, a.column) == (table, name)]
            decisions.append((f"{table}.{name}", role, reason, sum(a.width for a in made)))
    return decisions


def describe_tables(graph: Graph) -> dict[str, Any]:
    """Empty unless the graph was read as ``--tables``, or its edges are what is predicted."""
    schema = graph.source.options.schema
    if graph.database is None and not isinstance(schema, dict):
        return {}
    database = graph.database or database_of(graph)
    # Two tables that were read as a plain graph go by their own names.
    own = {inner: name for name, inner in table_names(graph).items()}
    # The pairs that edges join are a table of ours, which has no ids though a key refers to it.
    ours = {key.parent for key in database.keys if database.tables[key.parent].ids is None}
    tables = {
        own[name]: {
            "rows": table.length - table.padding,
            "pkey": None if table.ids is None else table.source.id_column,
            "time_col": table.time,
        }
        for name, table in database.tables.items()
        if name not in ours
    }
    keys = []
    for key, parents in database.keys.items():
        if key.parent in ours:
            continue
        listed = parents[: tables[own[key.table]]["rows"]]
        keys.append(
            {
                "table": own[key.table],
                "column": _column_name(key, own[key.table], schema),
                "parent": own[key.parent],
                "blank": int(np.count_nonzero(listed < 0)),
                "dangling": int(np.count_nonzero(listed >= tables[own[key.parent]]["rows"])),
            }
        )
    return {"table": own[graph.node_table], "tables": tables, "keys": keys}


def _column_name(key: Key, table: str, schema: Any) -> str:
    listed = list(schema["tables"].get(table, {}).get("fkeys", ())) if schema else []
    if key.column in listed or key.column not in ENDS or len(listed) != 2:
        return key.column
    return listed[(usual_ends(listed) or (0, 1))[ENDS.index(key.column)]]
