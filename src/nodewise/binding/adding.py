"""From one snapshot to the next, by new rows or labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nodewise.binding.additions import Additions
from nodewise.binding.reading import Links, Rows, alike, read_links, read_rows, table_of
from nodewise.binding.snapshot import Snapshot
from nodewise.binding.tables import answers_entities, with_history, with_tables
from nodewise.binding.whole import Whole
from nodewise.errors import InputError
from nodewise.features.frame import Frame, lookup
from nodewise.features.paths.encoder import PathEncoder
from nodewise.features.words import quote
from nodewise.graph.database import EDGES, ENDS, NODES, database_of
from nodewise.graph.graph import Graph, Source
from nodewise.graph.timeline import EXAMPLES
from nodewise.tables.cells import Column
from nodewise.tables.table import Table, take


class Grown(NamedTuple):
    """``nodes`` are those of the new rows, or else the new links' ends."""

    state: Snapshot
    nodes: np.ndarray
    remarks: list[str]


def with_rows(state: Snapshot, nodes: Any, edges: Any, tables: Mapping[str, Any] | None) -> Grown:
    whole, given = state.whole, _by_table(state.whole, nodes, edges, tables)
    if not whole.graph.database:
        return _with_nodes_and_edges(state, given.get(NODES), given.get(EDGES))
    return with_new_tables(state, new_tables(whole, tables=given))


def with_new_tables(state: Snapshot, new: Mapping[str, Table]) -> Grown:
    whole = state.whole
    graph, remarks = grown_tables(whole, state.grown or whole.graph, new)
    rows = np.arange(state.count, graph.num_nodes)
    added = state.added + new_nodes(whole, graph, rows, rows)
    return Grown(replace(state, added=added, grown=graph), rows, remarks)


def new_tables(
    whole: Whole, nodes: Any = None, edges: Any = None, tables: Mapping[str, Any] | None = None
) -> dict[str, Table]:
    """The new rows for a graph of several tables, by table."""
    given = _by_table(whole, nodes, edges, tables)
    read = {name: table_of(rows, name, whole.graph) for name, rows in given.items()}
    new = {name: table for name, table in read.items() if table is not None}
    edges = database_of(whole.graph).tables.get(EDGES)
    if EDGES in new and edges and edges.ends == ENDS:  # its file may call them something else
        own = {
            lookup(new[EDGES].names, name): end
            for name, end in zip(edges.source.end_names, ENDS, strict=True)
        }
        new[EDGES] = replace(new[EDGES], names=[own.get(name, name) for name in new[EDGES].names])
    return new


def grown_tables(
    whole: Whole, graph: Graph, new: Mapping[str, Table], linked: bool = True
) -> tuple[Graph, list[str]]:
    """``graph`` is the bound one or an excerpt of it. Also gives remarks."""
    if not new:
        return graph, []
    encoder = whole.predictor.preprocessor.encoder
    encoders = getattr(encoder, "encoders", {graph.node_table: encoder})
    read = {
        name: [c for block in one.blocks for c in block.columns] for name, one in encoders.items()
    }
    if graph.node_table != EXAMPLES:
        return with_tables(graph, new, read, linked)
    if EXAMPLES in new or not answers_entities(whole.graph):
        raise InputError(
            "tables: the graph was bound with its dated labels, and answers only for those. Bind "
            "it without labels to answer as of now."
        )
    return with_history(graph, new, read)


def new_nodes(whole: Whole, graph: Graph, rows: np.ndarray, numbers: np.ndarray) -> Additions:
    """The ids and labels of these ``rows`` of a grown graph, which get those ``numbers``."""
    ids = graph.text_ids(rows).tolist()
    columns = {name: take(column, rows) for name, column in graph.table.items()}
    labels = whole.predictor.target.read(_frame(whole, columns, ids, graph.node_table))
    return Additions(dict(zip(ids, numbers.tolist(), strict=True)), labelled=numbers, labels=labels)


def _by_table(
    whole: Whole, nodes: Any, edges: Any, tables: Mapping[str, Any] | None
) -> dict[str, Any]:
    given = dict(tables or {})
    names = whole.graph.database.tables if whole.graph.database else (NODES, EDGES)
    for name, rows in ((NODES if NODES in names else whole.answered_table, nodes), (EDGES, edges)):
        if rows is not None and name in given:
            raise InputError(f"tables: {name!r} is given twice. Give its rows in one place.")
        if rows is not None and (name in names or len(rows)):
            given[name] = rows
    if unknown := [name for name in given if name not in names]:
        raise InputError(f"tables: there is no table {quote(unknown)}, only {quote(names, 12)}.")
    return given


def with_labels(state: Snapshot, given: Any) -> Snapshot:
    target, rows = state.whole.predictor.target, read_rows(given, "labels", state.whole.graph)
    if not rows.ids:
        return state
    if state.whole.predictor.preprocessor.encoder.reads_labels:
        raise InputError(
            "labels: this model reads earlier labels from their own table. Write them there, and "
            "bind it again."
        )
    columns = rows.columns
    if len(columns) == len(target.columns) == 1:
        columns = dict(zip(target.columns, columns.values(), strict=True))
    if not lookup(columns, target.columns[0]):
        raise InputError(f"labels has no column {target.columns[0]!r}. Give each id its label.")
    labels = target.read(_frame(state.whole, columns, rows.ids, "labels"))
    if (
        target.task in ("binary", "multiclass")
        and (unseen := labels.known & (labels.values < 0)).any()
    ):
        raise InputError(
            f"labels: the model has no class {quote(labels.text[unseen])}, only "
            f"{quote(target.classes, 12)}. Correct the label, or fit again."
        )
    later = Additions(labelled=state.rows_of(rows.ids, "labels"), labels=labels)
    return replace(state, added=state.added + later)


def _with_nodes_and_edges(state: Snapshot, nodes: Any, edges: Any) -> Grown:
    graph, preprocessor = state.whole.graph, state.whole.predictor.preprocessor
    rows, links = read_rows(nodes, "nodes", graph), read_links(edges, graph, preprocessor.weighted)
    if taken := [name for name, at in zip(rows.ids, state.find(rows.ids), strict=True) if at >= 0]:
        raise InputError(
            f"nodes: the graph already has the id {quote(taken)}. Ask for that node by its id, or "
            "give the new row another."
        )
    strangers, remarks = _strangers(state, rows, links), []
    if strangers:
        remarks.append(f"Endpoints with no row became nodes without features: {quote(strangers)}.")
    ids = {name: state.count + at for at, name in enumerate([*rows.ids, *strangers])}
    source, target = state.find(links.source, ids), state.find(links.target, ids)
    later = Additions(ids, source=source, target=target, weights=links.weights)
    if len(source) and graph.edges:
        columns = alike(links.columns, len(source), graph.edges.table, "edges")
        later = replace(later, edge_rows=(columns,))
        if isinstance(preprocessor.encoder, PathEncoder):  # refuses a missing column, or a bad cell
            frame = Frame(
                links.columns, len(source), Source("edges", decimal=graph.edges.origin.decimal)
            )
            preprocessor.encoder.encoders[EDGES].transform(frame)
    if rows.ids:
        changes = state.whole.own_encoder.changes(_frame(state.whole, rows.columns, rows.ids))
        remarks += [f"nodes: column {change.column!r} {change.what}." for change in changes]
    if ids:
        later = _with_columns(state.whole, later, rows)
    asked = state.count + np.arange(len(rows.ids))
    if not rows.ids:
        asked = np.array(list(dict.fromkeys(np.column_stack([source, target]).flat)), np.int64)
    return Grown(replace(state, added=state.added + later), asked, remarks)


def _with_columns(whole: Whole, later: Additions, rows: Rows) -> Additions:
    """The nodes after the ``rows`` are blank."""
    graph, target, encoder, ids = (
        whole.graph,
        whole.predictor.target,
        whole.own_encoder,
        list(later.ids),
    )
    used = [*(name for block in encoder.blocks for name in block.columns), graph.source.display]
    like = {name: graph.table[name] for one in used if (name := lookup(graph.table, one))}
    columns = alike(rows.columns, len(ids), like, "nodes")
    features = None if encoder.structure else encoder.transform(_frame(whole, columns, ids))
    places = np.where(np.arange(len(ids)) < len(rows.ids), np.arange(len(ids)), -1)
    about = filter(
        None, (lookup(rows.columns, one) for one in (*target.columns, *target.split.columns))
    )
    labels = target.read(
        _frame(whole, {name: take(rows.columns[name], places) for name in about}, ids)
    )
    labelled = np.array(list(later.ids.values()))
    return replace(later, rows=(columns,), features=features, labelled=labelled, labels=labels)


def _strangers(state: Snapshot, rows: Rows, links: Links) -> list[str]:
    ends = sorted({*links.source, *links.target}.difference(rows.ids))
    unknown = [name for name, row in zip(ends, state.find(ends), strict=True) if row < 0]
    if unknown and not state.bare:
        raise InputError(
            f"edges: no node has the id {quote(unknown)}. Correct it, or give it a row in nodes."
        )
    return unknown


def _frame(whole: Whole, columns: Mapping[str, Column], ids: list[str], name: str = NODES) -> Frame:
    source = Source(name, decimal=whole.graph.source.decimal)
    return Frame(columns, len(ids), source, ids=np.array(ids, object).__getitem__)
