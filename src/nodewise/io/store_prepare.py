"""Tables to a store, out of core. Memory holds the ids, but no edge list and no whole table."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Graph, Source
from nodewise.io import odds, roles
from nodewise.io.atomic import PathLike, check_output
from nodewise.io.cells import objects
from nodewise.io.edges import Edges, edge_batches, read_edges, renumber
from nodewise.io.index import IdIndex
from nodewise.io.nodes import display_column, read_nodes
from nodewise.io.read import read_graph, read_with
from nodewise.io.scratch import Spool, slices
from nodewise.io.session import Session
from nodewise.io.store_columns import read_to_disk, with_blanks
from nodewise.io.store_links import PIECE, build_on_disk
from nodewise.io.store_write import write_store
from nodewise.io.table import Table
from nodewise.io.tables import MARKS, _unknown_endpoints, some_endpoints, table_mark
from nodewise.options.reading import ReadOptions


def prepare(
    graph: Any = None,
    *,
    out: PathLike,
    nodes: Any = None,
    edges: Any = None,
    labels: Any = None,
    overwrite: bool = False,
    **options: Any,
) -> Graph:
    """Write what :func:`nodewise.read_graph` would read to the store ``out``, and open that.

    Temporary files go beside ``out``. Only text and Parquet tables are read out of core.
    """
    files = [given for given in (graph, nodes, edges, labels) if isinstance(given, str | Path)]
    check_output(out, files, overwrite)
    folder = next(up for up in Path(out).expanduser().resolve().parents if up.exists())
    joined = functools.partial(_graph_of_tables, folder)
    write_store(
        read_with(Session(folder), joined, graph, nodes, edges, labels, options), out, overwrite
    )
    return read_graph(out)


def _graph_of_tables(
    folder: Path,
    node_table: Table | None,
    edge_table: Table | None,
    options: ReadOptions,
    partial: bool = False,
) -> Graph:
    """``tables.graph_of_tables``, with everything large on disk."""
    named, nodes, ends = node_table or edge_table, None, some_endpoints(edge_table)
    assert named is not None
    if node_table is not None:
        node_table.settle(ends or None)
        read_to_disk(node_table, folder)
        nodes = read_nodes(node_table, options.id, ends)
    index, columns = (nodes.index, nodes.columns) if nodes else (IdIndex(), {})
    known, remarks = len(index.texts), []
    edges = Edges(np.empty(0, np.int32), np.empty(0, np.int32), None, [])
    if edge_table is not None and edge_table.names:
        edge_table.settle(nodes)
        chosen = roles.edge_columns(edge_table, options, nodes)
        edges = read_edges(
            edge_table,
            chosen,
            index,
            MARKS[options.decimal],
            functools.partial(_spooled, folder=folder),
        )
        remarks = edge_table.remarks + roles.edge_remarks(edge_table, chosen)
        odds.check_floats(edges.unknown, edge_table.name)
        if nodes and edges.unknown:
            remarks.append(_unknown_endpoints(nodes, edges, edge_table.name, partial))
            columns = with_blanks(columns, len(edges.unknown), folder)
    if not len(ids := objects(index.texts[:known] + edges.unknown)):
        raise InputError(f"{named.name} has no rows, so the graph has no nodes. Export it again.")
    source = Source(
        name=named.name,
        lines=nodes.table.lines if nodes else None,
        decimal=MARKS[options.decimal] or table_mark(nodes) if nodes else None,
        id_column=nodes.table.names[nodes.position] or None if nodes else None,
        display=display_column(nodes.columns) if nodes else None,
        counts={"node_rows": known, "unknown_endpoints": len(edges.unknown) if nodes else 0},
        remarks=(*(nodes.table.remarks if nodes else ()), *remarks),
    )
    return build_on_disk(ids, columns, edges, bool(options.directed), source, folder)


def _spooled(
    table: Table, columns: roles.EdgeColumns, index: IdIndex, known: int, folder: Path
) -> Edges:
    spools = [Spool(kind, folder) for kind in (np.int32, np.int32, np.float64)]
    for batch in edge_batches(table, columns, index):
        for spool, piece in zip(spools, batch, strict=True):
            if piece is not None:
                spool.add(piece)
    src, dst, weights = (spool.array() for spool in spools)
    unknown: list[str] = []
    if len(index.texts) > known:
        used = np.zeros(len(index.texts), bool)
        pieces = [ends[span] for ends in (src, dst) for span in slices(len(ends), PIECE)]
        for piece in pieces:
            used[piece] = True
        nodes, unknown = renumber(index, known, used)
        for piece in pieces:
            piece[:] = nodes[piece]
    return Edges(src, dst, None if columns.weight is None else weights, unknown)
