"""A third table, whose columns join the nodes by id."""

from dataclasses import replace

from nodewise.errors import InputError
from nodewise.graph.graph import Graph
from nodewise.io import keys, mismatch
from nodewise.io.columns import with_blanks
from nodewise.io.names import listing
from nodewise.io.nodes import read_nodes
from nodewise.io.table import Table
from nodewise.options.reading import ReadOptions


def own_id(table: Table, wanted: str | None) -> str | None:
    """``--id`` is about the node table; a table of labels may call its ids something else."""
    try:
        return wanted if wanted and table.names[keys.position_of(table, wanted)] else None
    except InputError:
        return None


def with_labels(graph: Graph, table: Table, options: ReadOptions) -> Graph:
    known, source = set(graph.ids.tolist()), graph.source
    table.settle(known)
    labels = read_nodes(table, own_id(table, options.id), known)
    strangers = [id_ for id_ in labels.ids if id_ not in known]
    mismatch.check_spelling(strangers, graph.ids, table.name, source.name)
    if 2 * len(strangers) > len(labels.ids):
        fix = "Check that the files belong together."
        raise mismatch.mostly_unknown(
            strangers, graph.ids, table.name, source.name, graph.columns, fix
        )
    if not labels.columns:
        raise InputError(f"{table.name} has only ids. Add a column that holds each one's label.")
    rows, added = labels.index.find(graph.ids), labels.columns
    if (rows < 0).any():  # those nodes take a blank last row
        added = {name: with_blanks(c, 1, table.session) for name, c in added.items()}
    added = {name: column[rows] for name, column in added.items()}
    if not table.headed:  # numbers would clash with those of a node table without a header
        suffixes = [f"_{k + 1}" for k in range(len(added))] if len(added) > 1 else [""]
        added = {f"label{suffix}": c for suffix, c in zip(suffixes, added.values(), strict=True)}
    matched = len(labels.ids) - len(strangers)
    remarks = [*table.remarks, f"{table.name} adds {listing(list(added))} for {matched:,} nodes."]
    if strangers:
        remarks.append(
            f"Rows of {table.name} that match no node are left out: {len(strangers):,} "
            f"({listing(strangers, 3)})."
        )
    if replaced := [name for name in added if name in graph.columns]:
        remarks.append(f"{table.name} replaces the nodes' own {listing(replaced)}.")
    source = replace(
        source,
        decimal=source.decimal or labels.decimal,
        display=None if source.display in added else source.display,
        counts={**source.counts, "label_rows": len(labels.ids), "unmatched_labels": len(strangers)},
        remarks=(*source.remarks, *remarks),
    )
    kept = {name: column for name, column in graph.columns.items() if name not in added}
    return replace(graph, columns=kept | added, source=source)
