"""New rows for a graph of several tables. Its keys are linked again, at the cost of the whole."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from nodewise.binding.additions import stacked
from nodewise.binding.reading import alike
from nodewise.errors import InputError
from nodewise.features.frame import lookup
from nodewise.features.words import quote
from nodewise.graph.database import Database
from nodewise.graph.dating import dated_graph
from nodewise.graph.focus import graph_of_table
from nodewise.graph.forecast import entities_now
from nodewise.graph.graph import Graph
from nodewise.graph.timeline import EXAMPLES
from nodewise.io.database.linking import linked
from nodewise.io.database.manifest import TableKeys
from nodewise.tables.cells import Column
from nodewise.tables.ids import as_text
from nodewise.tables.table import Table, take


def as_listed(graph: Graph) -> Database:
    """Its tables without that of the edges' pairs, which is made from the others."""
    database = graph.database
    assert database is not None
    made = {key.parent for key in database.keys if database.tables[key.parent].ids is None}
    tables = {name: table for name, table in database.tables.items() if name not in made}
    return Database(tables, {k: rows for k, rows in database.keys.items() if k.parent not in made})


def with_tables(
    graph: Graph, given: Mapping[str, Table], read: Mapping[str, Collection[str]], links: bool
) -> tuple[Graph, list[str]]:
    """The graph with new rows after each table's own, and remarks.

    ``read`` has the columns that the model reads, by table. New rows must have those, and keys.
    Without ``links``, the nodes are not linked to one another.
    """
    database = as_listed(graph)
    schema = {name: _keys(database, name) for name in database.tables}
    tables = {}
    for name, keys in schema.items():
        columns = _columns(graph, database, name, keys)
        if new := given.get(name):
            cells = dict(zip(new.titles, new.columns, strict=True))
            needed = filter(None, [keys.pkey, keys.time_col, *keys.fkeys, *read.get(name, ())])
            if absent := [column for column in needed if not lookup(cells, column)]:
                raise InputError(
                    f"{name} has no column {quote(absent)}. Give it, or null for a blank."
                )
            cells, decimal = (
                alike(cells, new.num_rows, columns, name),
                database.tables[name].source.decimal,
            )
            columns = {title: stacked([columns[title], cells[title]], decimal) for title in columns}
        tables[name] = Table(name, list(columns), list(columns.values()))
    larger, _ = linked(tables, schema, None)
    # What the reader settled about each table stands, whatever the new rows suggest.
    settled = {
        name: replace(table, source=database.tables[name].source, ends=database.tables[name].ends)
        for name, table in larger.tables.items()
    }
    larger = Database(settled, larger.keys)
    remarks = [line for name in schema if (line := _dangling(database, larger, name))]
    parts = larger, graph.node_table, graph.source, graph.directed
    return dated_graph(*parts) if graph.dated else graph_of_table(*parts, links), remarks


def answers_entities(graph: Graph) -> bool:
    """Its dated examples are a table's rows as of one moment, and not rows of dated labels."""
    assert graph.database is not None
    tables = graph.database.tables
    return tables[EXAMPLES].ids is tables[graph.source.options.per or ""].ids


def with_history(
    graph: Graph, given: Mapping[str, Table], read: Mapping[str, Collection[str]]
) -> tuple[Graph, list[str]]:
    """:func:`with_tables` for a forecast, whose examples are made again from the larger tables."""
    database, options = graph.database, graph.source.options
    assert database is not None and options.per is not None
    tables = {name: table for name, table in database.tables.items() if name != EXAMPLES}
    keys = {key: parents for key, parents in database.keys.items() if key.table != EXAMPLES}
    history = graph_of_table(
        Database(tables, keys), options.per, graph.source, graph.directed, linked=False
    )
    history, remarks = with_tables(history, given, read, links=False)
    larger = entities_now(history, options)
    if not as_text(larger.keys[: graph.num_nodes]).equals(as_text(graph.keys)):
        raise InputError(
            f"tables: some keys name ids that {options.per} lacks, so it cannot grow. Give those "
            "ids rows, and bind it again."
        )
    return larger, remarks


def _keys(database: Database, name: str) -> TableKeys:
    table = database.tables[name]
    fkeys = {key.column: key.parent for key in database.keys if key.table == name}
    pkey = None if table.ids is None else table.source.id_column or "id"
    return TableKeys(pkey, table.time, fkeys)


def _columns(graph: Graph, database: Database, name: str, keys: TableKeys) -> dict[str, Column]:
    """The table as it was listed: with ids in its keys, and without its padding."""
    table = database.tables[name]
    count = table.length - table.padding
    own = graph.table if name == graph.node_table else table.columns
    columns = {title: column[:count] for title, column in own.items()}
    for key, parents in database.keys.items():
        if key.table == name:
            columns[key.column] = take(database.tables[key.parent].ids, parents[:count])
    if keys.pkey and table.ids is not None:
        columns[keys.pkey] = table.ids[:count]
    return columns


def _dangling(before: Database, after: Database, name: str) -> str | None:
    """An id that a table lacks is a slip, unless it has no columns or lacks others too."""
    old, new = before.tables[name], after.tables[name]
    if not new.padding or old.ids is None or new.ids is None:
        return None
    known = as_text(old.ids[old.length - old.padding :]).to_pylist()
    strangers = sorted(set(as_text(new.ids[new.length - new.padding :]).to_pylist()) - set(known))
    if strangers and old.columns and not old.padding:
        raise InputError(
            f"{name} has no row with the id {quote(strangers)}. Correct the key, or give the row."
        )
    return f"Keys name ids that {name} lacks: {quote(strangers)}." if strangers else None
