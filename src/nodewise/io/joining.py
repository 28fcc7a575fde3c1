"""A node table and an edge table, joined into a graph."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from nodewise.errors import InputError
from nodewise.files.scratch import slices
from nodewise.graph.build import build_graph
from nodewise.graph.database import ENDS
from nodewise.graph.disk_sorting import OnDisk
from nodewise.graph.graph import Graph, Source
from nodewise.graph.sorting import PIECE
from nodewise.io import edges, kinds, limits, lookalikes, mismatch
from nodewise.io.ends import edge_columns
from nodewise.io.grid import Grid
from nodewise.io.keys import ID_ADVICE
from nodewise.io.nodes import Nodes, display_column, read_nodes
from nodewise.io.opening import Opened, settled
from nodewise.options.reading import ReadOptions
from nodewise.tables.cells import Column, single_chunk, text_column
from nodewise.tables.ids import IdIndex, number_ids
from nodewise.tables.names import listing, paired_ends, usual_ends
from nodewise.tables.spill import IN_MEMORY, Spill
from nodewise.tables.table import Table, with_blanks

DECIMAL_MARKS = {"point": ".", "comma": ",", None: None}


@dataclass
class _Edges:
    """``src`` and ``dst`` number the ``ids``: the node table's, then the others, sorted."""

    ids: pa.Array
    src: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    dst: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    weights: np.ndarray | None = None
    columns: dict[str, Column] = field(default_factory=dict)
    prefixes: tuple[str, str] = ("", "")
    names: tuple[str, str] = ENDS


def some_endpoints(opened: Opened | None) -> set[str]:
    """Cells of the first rows of an edge table, by which to recognise the node table's ids."""
    if opened is None:
        return set()
    top = opened.layout.first if isinstance(opened, Grid) else opened.names
    free = [k for k, name in enumerate(top) if name or not any(top)]
    ends = usual_ends(top) or next(iter(paired_ends(top)), free[:2])
    return {cell for position in ends for cell in opened.sample(position)} - {""}


def graph_of_tables(
    node_table: Opened | None,
    edge_table: Opened | None,
    options: ReadOptions,
    spill: Spill = IN_MEMORY,
    *,
    partial: bool = False,
    symmetric: np.ndarray | bool | None = None,
) -> Graph:
    """``partial`` says that the node table need not list most nodes, as one of labels does not.
    ``symmetric`` says which edges the source declares undirected, if that is not in the table."""
    nodes, ends = None, some_endpoints(edge_table)
    if node_table is not None:
        nodes = read_nodes(settled(node_table, ends or None), options.id, ends)
    index = nodes.index if nodes else IdIndex()
    known, remarks = len(index), list(nodes.table.remarks) if nodes else []
    table = None if edge_table is None else settled(edge_table, index if nodes else None)
    if table is not None and table.names:
        links = _links(table, nodes, index, options, spill)
        symmetric = edges.undirected_rows(table) if symmetric is None else symmetric
        remarks += table.remarks
        if nodes is None:
            remarks += mismatch.strays_among_numbers(links.ids, table.name)
        elif len(links.ids) > known:
            remarks.append(_unknown_endpoints(nodes, known, links, table.name, partial))
        mismatch.check_endpoints(links.ids[known:], table.name)
    else:
        links = _Edges(index.ids)
    name = nodes.table.name if nodes else table.name if table else ""
    if not len(links.ids):
        raise InputError(f"{name} has no rows, so the graph has no nodes. Export it again.")
    unknown, columns = len(links.ids) - known, {}
    counts = {"node_rows": known, "unknown_endpoints": unknown if nodes else 0}
    source = Source(name=name, prefixes=links.prefixes, counts=counts, remarks=tuple(remarks))
    if nodes:
        for title, column in nodes.columns.items():
            column = with_blanks(column, unknown, spill) if unknown else column
            columns[title] = column if spill.folder else single_chunk(column)
        source = replace(
            source,
            lines=nodes.table.lines,
            decimal=DECIMAL_MARKS[options.decimal] or nodes.decimal,
            id_column=nodes.id_name,
            display=display_column(columns),
        )
    graph = build_graph(
        links.ids,
        columns,
        links.src,
        links.dst,
        links.weights,
        directed=bool(options.directed),
        source=source,
        symmetric=False if symmetric is None else symmetric,
        edge_columns=links.columns,
        sorter=OnDisk(spill.folder) if spill.folder else None,
    )
    if table is None or graph.edges is None:
        return graph
    mark = DECIMAL_MARKS[options.decimal] or (None if table.commas_likely else table.decimal)
    origin = Source(table.name, lines=table.lines, decimal=mark, end_names=links.names)
    return replace(graph, edges=replace(graph.edges, origin=origin))


def _links(
    table: Table, nodes: Nodes | None, index: IdIndex, options: ReadOptions, spill: Spill
) -> _Edges:
    chosen = edge_columns(table, options, index if nodes else None)
    edges.check_ends(table, chosen)
    prefixes = kinds.prefixes(table, chosen, options, nodes)
    pairs = zip((chosen.src, chosen.dst), prefixes, strict=True)
    ends = [kinds.prefixed(table.columns[end], prefix, spill) for end, prefix in pairs]
    (src, dst), ids = number_ids(ends, index, spill)
    limits.check_count(len(ids), limits.NODES, "nodes", table.name)
    lookalikes.refuse_counts(table, (chosen.src, chosen.dst), src, dst)
    lookalikes.refuse_units(table, (chosen.src, chosen.dst))
    weights = None
    if chosen.weight is not None:
        weights = edges.read_weights(table, chosen.weight, DECIMAL_MARKS[options.decimal], spill)
    table.remarks += edges.edge_remarks(table, chosen)
    others = edges.other_columns(table, chosen)
    names = (table.titles[chosen.src], table.titles[chosen.dst]) if table.headed else ENDS
    return _Edges(ids, src, dst, weights, others, prefixes, names)


def _unknown_endpoints(nodes: Nodes, known: int, links: _Edges, here: str, partial: bool) -> str:
    there, ids, unknown = nodes.table.name, links.ids[:known], links.ids[known:]
    if nodes.table.header_guessed and mismatch.share_held(unknown, text_column([nodes.id_name])):
        raise InputError(
            f"{there} starts with {nodes.id_name!r}, which looks like a column's name but is an "
            f"endpoint in {here}. Say which tables have a header: --header both, nodes, edges or "
            "none."
        )
    mismatch.check_spelling(unknown, ids, here, there)
    sides = zip((links.src, links.dst), links.prefixes, strict=True)
    ends = [end[span] for end, prefix in sides if not prefix for span in slices(len(end), PIECE)]
    if partial:
        linked = np.zeros(len(links.ids), bool)
        for numbers in ends:
            linked[numbers] = True
        at_odds = 2 * int(np.count_nonzero(linked[:known])) < known
    else:
        strangers = sum(int(np.count_nonzero(numbers >= known)) for numbers in ends)
        at_odds = 2 * strangers > sum(map(len, ends))
    if at_odds:
        fix = f"Check that the files belong together, and check --src and --dst. {ID_ADVICE}"
        fix += "" if partial else " A table of only some of the nodes can be given as --labels."
        raise mismatch.mostly_unknown(unknown, ids, here, there, nodes.columns, fix)
    return (
        f"Endpoints with no row in {there} became nodes without features: "
        f"{len(unknown):,} ({listing(unknown, 3)})."
    )
