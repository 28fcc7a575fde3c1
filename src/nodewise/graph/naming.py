"""Tables and their columns as users name them: ``orders``, ``orders.amount``."""

import re
from contextlib import suppress
from typing import Any

from nodewise.errors import InputError
from nodewise.graph.database import EDGES, NODES, database_of
from nodewise.graph.focus import focused, with_key_as_column
from nodewise.graph.graph import Graph
from nodewise.tables.names import find_column, folded, listing, matching


def singular(name: str) -> str:
    """Folded, and without an English plural's ending."""
    word = re.sub("ies$", "y", folded(name))
    return re.sub("(?<=ss|ch|sh|us)es$|(?<=x)es$|(?<![su])s$", "", word)


def table_names(graph: Graph) -> dict[str, str]:
    """Each table by the names that it answers to. Two tables that were read as a node table and an
    edge table keep their own names too."""
    if graph.database is not None and graph.database.tables.keys() != {NODES, EDGES}:
        return {name: name for name in graph.database.tables}
    schema, names = graph.source.options.schema, {NODES: NODES, EDGES: EDGES}
    for name, entry in schema["tables"].items() if isinstance(schema, dict) else ():
        names.setdefault(name, EDGES if entry.get("fkeys") else NODES)
    return names


def find_table(graph: Graph, wanted: str) -> str:
    """The table that a user means, by its name or by that of its id column."""
    names = table_names(graph)
    if found := _table(names, wanted):
        return found
    for name, table in database_of(graph).tables.items():
        if singular(wanted) == re.sub("id$", "", folded(table.source.id_column or "")):
            return name
    raise InputError(f"There is no table {wanted!r}. The tables are {listing(list(names))}.")


def _table(names: dict[str, str], wanted: str) -> str | None:
    for form in (str, folded, singular):
        if len(found := {names[name] for name in names if form(name) == form(wanted)}) == 1:
            return found.pop()
    return None


def qualified(graph: Graph, entry: str) -> tuple[str | None, str]:
    """The table and the column of ``TABLE.COL``. A column of the nodes may have a dot itself."""
    if "." in entry and entry not in graph.table:
        names = table_names(graph)
        for dot in re.finditer(r"\.", entry):
            if table := _table(names, entry[: dot.start()].strip()):
                return table, entry[dot.end() :]
    return None, entry


def without_table(graph: Graph, entry: str | None) -> str | None:
    """A column of the nodes, which the user may have written as ``TABLE.COL``."""
    table, column = qualified(graph, entry or "")
    return column if table == graph.node_table else entry


def aimed(graph: Graph, target: Any) -> tuple[Graph, Any]:
    """The graph of the table that holds the target, and the target's columns in that table.
    A target that is the labels themselves is left as it is."""
    entries = [target] if isinstance(target, str) else target
    are_names = isinstance(entries, list | tuple) and all(isinstance(e, str) for e in entries)
    if not (are_names and entries) or len(entries) == graph.num_nodes > 1:
        return focused(graph, graph.node_table), target
    if graph.database is None and not any(qualified(graph, entry)[0] for entry in entries):
        if not _only_on_edges(graph, entries[0]):
            return graph, target
        entries = [f"{EDGES}.{entry}" for entry in entries]
    if len(entries) == 1 and qualified(graph, entries[0])[0]:
        entries = [entry.strip() for entry in entries[0].split(",")]
    named, columns = zip(*(qualified(graph, entry) for entry in entries), strict=True)
    if len(tables := {table for table in named if table}) > 1:
        raise InputError(f"--target names columns of {listing(sorted(tables))}. Name one table's.")
    table = tables.pop() if tables else _holder(graph, columns[0])
    if graph.dated and table != graph.node_table:
        raise InputError(
            f"--target names a column of {table}, but the labels come from --forecast or --labels. "
            "Drop one of them, or name the labels' column without a table."
        )
    if (per := graph.source.options.per) and graph.database and table != graph.node_table:
        raise InputError(f"--target names a column of {table}, but --per is {per}. Drop --per.")
    graph = focused(graph, table)
    wanted = {folded(column) for column in columns}
    for key in list(graph.database.keys) if graph.database else ():
        if key.table == graph.node_table and folded(key.column) in wanted:
            graph = with_key_as_column(graph, key)
    return graph, list(columns)


def _only_on_edges(graph: Graph, column: str) -> bool:
    """Where the nodes have columns too, their labels may just have been forgotten. So ask."""
    if graph.edges is None or not matching(graph.edges.table, column):
        return False
    if graph.table and not matching(graph.table, column):
        raise InputError(
            f"{graph.source.name} has no column {column!r}, but the edges do. To label the "
            f"edges, write --target {EDGES}.{column}."
        )
    return not graph.table


def _holder(graph: Graph, column: str) -> str:
    """The table of a column that was named without one."""
    if graph.database is None or graph.source.options.per:
        return graph.node_table
    holders = []
    for name, table in database_of(graph).tables.items():
        with suppress(InputError):
            holders.append((name, find_column(table.columns, column, name)))
    if len(holders) == 1:
        return holders[0][0]
    choices = [f"{name}.{found}" for name, found in holders]
    among = listing(choices) if holders else f"the tables are {listing(list(table_names(graph)))}"
    raise InputError(f"Which table holds {column!r}? Write --target TABLE.COL: {among}.")
