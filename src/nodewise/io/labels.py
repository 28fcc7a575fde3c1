"""A third table, whose columns join the nodes by id."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.graph.graph import Graph, LabelRows
from nodewise.io import keys, mismatch
from nodewise.io.joining import graph_of_tables, some_endpoints
from nodewise.io.nodes import read_nodes
from nodewise.io.opening import Opened, settled
from nodewise.options.reading import ReadOptions, is_none
from nodewise.tables.cells import single_chunk
from nodewise.tables.ids import as_text
from nodewise.tables.names import SHOWN_AS, listing, usual_id
from nodewise.tables.spill import Spill
from nodewise.tables.table import Table, take
from nodewise.tables.views import LazyMapping


def labelled_edges(edges: Opened, labels: Opened, options: ReadOptions, spill: Spill) -> Graph:
    """Without a node table the labels are one, so a labelled node without edges is kept."""
    table = settled(labels, some_endpoints(edges) or None)
    options = replace(options, id=_own_id(table, options.id))
    return graph_of_tables(table, edges, options, spill, partial=True)


def with_labels(graph: Graph, opened: Opened, options: ReadOptions) -> Graph:
    source, known = graph.source, set(graph.ids.tolist())
    table = settled(opened, known)
    labels = read_nodes(table, _own_id(table, options.id), known)
    ids, rows = labels.index.ids, labels.index.find(graph.keys)
    strangers = ids.filter(~np.isin(np.arange(len(ids)), rows))
    mismatch.check_spelling(strangers, graph.keys, table.name, source.name)
    if 2 * len(strangers) > len(ids):
        fix = "Check that the files belong together."
        raise mismatch.mostly_unknown(
            strangers, graph.keys, table.name, source.name, graph.table, fix
        )
    if options.id is None:
        _refuse_two_numberings(graph, ids, table.name)
    if not labels.positions:
        raise InputError(f"{table.name} has only ids. Add a column that holds each one's label.")
    added = {name: single_chunk(take(column, rows)) for name, column in labels.columns.items()}
    added.pop(SHOWN_AS, None)
    if not table.headed:  # numbers would clash with those of a node table without a header
        suffixes = [f"_{k + 1}" for k in range(len(added))] if len(added) > 1 else [""]
        added = {f"label{suffix}": c for suffix, c in zip(suffixes, added.values(), strict=True)}
    matched = len(ids) - len(strangers)
    remarks = [*table.remarks, f"{table.name} adds {listing(list(added))} for {matched:,} nodes."]
    if len(strangers):
        remarks.append(
            f"Rows of {table.name} that match no node are left out: {len(strangers):,} "
            f"({listing(strangers, 3)})."
        )
    if replaced := [name for name in added if name in graph.table]:
        remarks.append(f"{table.name} replaces the nodes' own {listing(replaced)}.")
    lines = np.arange(1, len(ids) + 1) if table.lines is None else table.lines
    source = replace(
        source,
        decimal=source.decimal or labels.decimal,
        display=None if source.display in added else source.display,
        labels=LabelRows(table.name, tuple(added), np.append(lines, 0)[rows]),
        counts={**source.counts, "label_rows": len(ids), "unmatched_labels": len(strangers)},
        remarks=(*source.remarks, *remarks),
    )
    titles = [*(name for name in graph.table if name not in added), *added]
    columns = LazyMapping(titles, lambda name: added[name] if name in added else graph.table[name])
    return replace(graph, table=columns, source=source)


def _own_id(table: Table, wanted: str | None) -> str | None:
    """``--id`` is about the node table; a table of labels may call its ids something else."""
    if is_none(wanted):
        return wanted if len(table.names) == 1 and usual_id(table.names) is None else None
    try:
        return wanted if wanted and table.names[keys.position_of(table, wanted)] else None
    except InputError:
        return None


def _refuse_two_numberings(graph: Graph, ids: pa.Array, name: str) -> None:
    """NetworkX numbers the nodes of a GML file afresh, and keeps their own ids as ``label``."""
    if (shown := graph.source.display) is None:
        return
    names = graph.table[shown]
    differ = not pc.all(pc.equal(as_text(names), as_text(graph.keys))).as_py()
    if differ and mismatch.share_held(names, ids) >= mismatch.share_held(graph.keys, ids):
        own = graph.source.id_column or "1"
        raise InputError(
            f"The ids of {name} match both the ids of {graph.source.name} and its column "
            f"{shown!r}, which differ. Say --id {shown!r} or --id {own.lstrip('~')!r}."
        )
