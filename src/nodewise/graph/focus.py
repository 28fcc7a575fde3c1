"""The graph whose nodes are the rows of one table, and the links among those rows."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.sparse import triu

from nodewise.errors import InputError
from nodewise.graph.build import build_graph, tally
from nodewise.graph.database import EDGES, NODES, Database, Key, KeyedTable, Relation, database_of
from nodewise.graph.graph import Graph, Source
from nodewise.graph.paths import Path
from nodewise.options.reading import ReadOptions
from nodewise.tables.cells import is_arrow, is_text, single_chunk
from nodewise.tables.names import bare, folded, listing, named_like_id
from nodewise.tables.table import take

# Rows that share a parent are linked if there are at most so many of them. Larger groups would
# make a number of links that grows with its square; aggregates along paths cover those.
LARGEST_GROUP = 32


def focused(graph: Graph, name: str) -> Graph:
    """The same tables, with the rows of table ``name`` as the nodes."""
    if name == graph.node_table:
        if graph.database is None or graph.dated or graph.source.options.per == name:
            return graph
        options = replace(graph.source.options, per=name)
        return replace(graph, source=replace(graph.source, options=options))
    if graph.database is not None or name != EDGES:
        database = graph.database or database_of(graph)
        return graph_of_table(database, name, graph.source, graph.directed)
    # Each edge row is answered, so what was merged or left out of the links is of no concern.
    database, source = database_of(graph), graph.source
    of_links = tally(source.counts, graph.topology.weighted) if "repeats" in source.counts else []
    source = replace(source, remarks=tuple(r for r in source.remarks if r not in of_links))
    tables = {**database.tables, EDGES: _with_own_ids(database.tables[EDGES])}
    return graph_of_table(Database(tables, database.keys), name, source, graph.directed)


def _with_own_ids(edges: KeyedTable) -> KeyedTable:
    """A column such as ``id`` or a first one such as ``payment_id`` names the edges, if it can."""
    titles = list(edges.columns)
    for title in titles:
        if folded(bare(title)) == "id" or (title == titles[0] and named_like_id(title)):
            cells = edges.columns[title]
            usable = is_text(cells) or (is_arrow(cells) and cells.type == pa.int64())
            if usable and len(cells.drop_null().unique()) == edges.length:
                source = replace(edges.source, id_column=title)
                return replace(edges, ids=single_chunk(cells), source=source)
    return edges


def as_at_fit(graph: Graph, options: ReadOptions) -> Graph:
    """With the nodes that a model answers for, and without the keys that it did not follow."""
    if graph.database is not None or options.per:
        graph = focused(graph, options.per or NODES)
    schema = options.schema["tables"] if isinstance(options.schema, dict) else {}
    if graph.database is None or graph.node_table not in schema.keys() - {EDGES}:
        return graph
    for key in list(graph.database.keys):
        if key.table == graph.node_table and key.column not in schema[key.table].get("fkeys", ()):
            graph = with_key_as_column(graph, key)
    return graph


def graph_of_table(
    database: Database, name: str, whole: Source, directed: bool, linked: bool = True
) -> Graph:
    """``whole`` says what was read, and how."""
    if name not in database.tables:
        raise InputError(
            f"The input has no table {name!r}, only {listing(list(database.tables))}. "
            "Give the tables that the model was fitted on, as --tables."
        )
    table = database.tables[name]
    count = table.length - table.padding
    if not count:
        raise InputError(f"{table.source.name} has no rows, so there is nothing to predict.")
    ids = pa.array(np.arange(count)) if table.ids is None else table.ids[:count]
    columns = table.columns
    if table.padding:
        columns = {title: column[:count] for title, column in columns.items()}
    links = _links(database, name, count) if linked else np.zeros((2, 0), np.int32)
    graph = build_graph(ids, columns, links[0], links[1], directed=directed)
    source = replace(
        table.source,
        paths=whole.paths,
        options=replace(whole.options, per=name, directed=directed),
        counts={"node_rows": count},
        remarks=whole.remarks,
    )
    return replace(graph, source=source, edges=None, database=database, node_table=name)


def with_key_as_column(graph: Graph, key: Key) -> Graph:
    """For a key that is to be predicted. Nothing may be reached through it any more."""
    whole = graph.database
    assert whole is not None
    ids, table = whole.tables[key.parent].ids, whole.tables[key.table]
    columns = {**table.columns, key.column: take(ids, whole.keys[key])}
    ends = None if key.column in (table.ends or ()) else table.ends
    tables = {**whole.tables, key.table: replace(table, columns=columns, ends=ends)}
    database = Database(tables, {k: rows for k, rows in whole.keys.items() if k != key})
    source, schema = graph.source, graph.source.options.schema
    if isinstance(schema, dict):
        entry = schema["tables"][key.table]
        keys = {column: parent for column, parent in entry["fkeys"].items() if column != key.column}
        schema = {"tables": schema["tables"] | {key.table: entry | {"fkeys": keys}}}
        source = replace(source, options=replace(source.options, schema=schema))
    return graph_of_table(database, graph.node_table, source, graph.directed)


def linking_paths(database: Database, name: str) -> list[Path]:
    """Paths that pass through every row which can link a row of this table to another."""
    relations, paths = database.relations(directed=True), list[Path]()
    for first in (relation for relation in relations if relation.start == name):
        paths.append((first,) if first.down else (first, first.reverse))
        for onward in relations if first.down else ():
            if onward.table == first.table and not onward.down and onward != first.reverse:
                there = first, onward
                paths.append(
                    there if onward.end == name else (*there, onward.reverse, first.reverse)
                )
    return paths


def _links(database: Database, name: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Sources and targets: by a key to the same table, by an edge table, or by a shared parent."""
    nobody = np.zeros(0, np.int32)
    pairs: list[tuple[np.ndarray, np.ndarray]] = [(nobody, nobody)]
    if database.tables[name].ids is None or database.tables[name].ends:
        return pairs[0]  # events and edges meet at their parents, which paths follow
    relations = database.relations(directed=True)
    for first in (relation for relation in relations if relation.start == name):
        (parents,) = database.parents(first)
        if first.end == name:
            pairs += [] if first.down else [(np.arange(len(parents)), parents)]
        elif not first.down:
            pairs += _sharing(database, [first])
        else:
            pairs += _through(database, first, relations)
    source, target = (np.concatenate(ends) for ends in zip(*pairs, strict=True))
    listed = (source >= 0) & (source < count) & (target >= 0) & (target < count)
    return source[listed], target[listed]


def _through(
    database: Database, first: Relation, relations: list[Relation]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The links that a child table makes, by its other keys."""
    pairs, ends = [], database.tables[first.table].ends
    for onward in relations:
        if onward.table != first.table or onward.down or onward.columns == first.columns:
            continue
        if onward.end != first.start:
            pairs += _sharing(database, [first, onward])
        elif ends != (*onward.columns, *first.columns):
            pairs.append((database.parents(first)[0], database.parents(onward)[0]))
    return pairs


def _sharing(database: Database, path: list[Relation]) -> list[tuple[np.ndarray, np.ndarray]]:
    """The pairs of rows from which the path reaches the same row, both ways round."""
    members = database.adjacency(path[0]).to_scipy()
    for relation in path[1:]:
        members = members @ database.adjacency(relation).to_scipy()
    members = members.tocsc()
    members = members[:, np.diff(members.indptr) <= LARGEST_GROUP]
    first, second = triu(members @ members.T, 1, "coo").coords
    return [(first, second), (second, first)]
