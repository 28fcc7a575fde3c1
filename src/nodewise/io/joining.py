"""A node table and an edge table, joined into a graph."""

from dataclasses import replace

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.build import build_graph
from nodewise.graph.graph import Graph, Source
from nodewise.io import keys, lookalikes, mismatch
from nodewise.io.columns import set_aside, with_blanks
from nodewise.io.edges import Edges, read_edges
from nodewise.io.index import IdIndex
from nodewise.io.names import listing, paired_ends, usual_ends
from nodewise.io.nodes import Nodes, display_column, read_nodes
from nodewise.io.store_links import OnDisk
from nodewise.io.table import Table
from nodewise.io.texts import objects
from nodewise.options.reading import ReadOptions

_MARKS = {"point": ".", "comma": ",", None: None}


def some_endpoints(edges: Table | None) -> set[str]:
    """Cells of the first rows of an edge table, by which to recognise the node table's ids."""
    if edges is None:
        return set()
    top = edges.top
    free = [k for k, name in enumerate(top) if name or not any(top)]
    ends = usual_ends(top) or next(iter(paired_ends(top)), free[:2])
    return {cell for position in ends for cell in edges.sample(position)} - {""}


def graph_of_tables(
    node_table: Table | None,
    edge_table: Table | None,
    options: ReadOptions,
    *,
    partial: bool = False,
    symmetric: bool = False,
) -> Graph:
    """``partial`` says that the node table need not list most nodes, as one of labels does not."""
    named, nodes, ends = node_table or edge_table, None, some_endpoints(edge_table)
    assert named is not None
    session, decimal = named.session, _MARKS[options.decimal]
    if node_table is not None:
        node_table.settle(ends or None)
        nodes = read_nodes(node_table, options.id, ends)
    ids, columns = (nodes.ids, nodes.columns) if nodes else (objects([]), {})
    edges, remarks = Edges(np.empty(0, np.int32), np.empty(0, np.int32), None, []), []
    if edge_table is not None and edge_table.names:
        edge_table.settle(nodes)
        chosen = keys.edge_columns(edge_table, options, nodes)
        edges = read_edges(edge_table, chosen, nodes.index if nodes else IdIndex(), decimal)
        lookalikes.refuse_counts(edge_table, (chosen.src, chosen.dst), edges.src, edges.dst)
        remarks = edge_table.remarks + keys.edge_remarks(edge_table, chosen)
        if not nodes:
            remarks += mismatch.strays_among_numbers(edges.unknown, edge_table.name)
        elif edges.unknown:
            remarks.append(_unknown_endpoints(nodes, edges, edge_table.name, partial))
            longer = (with_blanks(c, len(edges.unknown), session) for c in columns.values())
            columns = dict(zip(columns, set_aside(longer, session), strict=True))
        mismatch.check_numerals(edges.unknown, edge_table.name)
    counts = {"node_rows": len(ids), "unknown_endpoints": len(edges.unknown) if nodes else 0}
    if not len(ids := np.append(ids, objects(edges.unknown)) if edges.unknown else ids):
        raise InputError(f"{named.name} has no rows, so the graph has no nodes. Export it again.")
    source = Source(name=named.name, counts=counts, remarks=tuple(remarks))
    if nodes:
        source = replace(
            source,
            lines=nodes.table.lines,
            decimal=decimal or nodes.decimal,
            id_column=nodes.table.names[nodes.position] or None,
            display=display_column(nodes.columns),
            remarks=(*nodes.table.remarks, *remarks),
        )
    links, directed = (edges.src, edges.dst, edges.weights), bool(options.directed)
    sorter = OnDisk(session.scratch) if session.piece else None
    return build_graph(
        ids, columns, *links, directed=directed, source=source, symmetric=symmetric, sorter=sorter
    )


def _unknown_endpoints(nodes: Nodes, edges: Edges, here: str, partial: bool) -> str:
    there, known = nodes.table.name, len(nodes.ids)
    top = nodes.table.names[nodes.position]
    if nodes.table.header_guessed and top in edges.unknown:
        raise InputError(
            f"{there} starts with {top!r}, which looks like a column's name but is an endpoint in "
            f"{here}. Say which tables have a header: --header both, nodes, edges or none."
        )
    mismatch.check_spelling(edges.unknown, nodes.ids, here, there)
    if partial:
        linked = np.zeros(known + len(edges.unknown), bool)
        linked[edges.src] = linked[edges.dst] = True
        at_odds = 2 * np.count_nonzero(linked[:known]) < known
    else:
        strangers = np.count_nonzero(edges.src >= known) + np.count_nonzero(edges.dst >= known)
        at_odds = strangers > len(edges.src)
    if at_odds:
        fix = (
            "Check that the files belong together, or name the columns with --id, --src and --dst."
        )
        fix += "" if partial else " A table of only some of the nodes can be given as --labels."
        raise mismatch.mostly_unknown(edges.unknown, nodes.ids, here, there, nodes.columns, fix)
    return (
        f"Endpoints with no row in {there} became nodes without features: "
        f"{len(edges.unknown):,} ({listing(edges.unknown, 3)})."
    )
