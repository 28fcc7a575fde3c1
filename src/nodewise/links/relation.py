"""One table of links among several tables, as a graph of the rows that it joins.

The other tables become columns of those rows: a row's parents give their ids and columns, and the
rows that another table joins it to give a list of tags.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.graph.build import build_graph
from nodewise.graph.database import EDGES, Database, Key, Relation
from nodewise.graph.graph import Graph, Source
from nodewise.graph.naming import find_table, table_names
from nodewise.tables.cells import TEXT, Column, single_chunk
from nodewise.tables.ids import as_text
from nodewise.tables.names import find_column, listing
from nodewise.tables.table import take


class LinkTable(NamedTuple):
    """Its name, its two keys, and whether its links are dated."""

    name: str
    source: str
    target: str
    dated: bool = False


def link_table(graph: Graph, wanted: str | None) -> LinkTable | None:
    """The table that the user named. A node table with an edge table needs none."""
    database, options = graph.database, graph.source.options
    if database is None:
        if wanted is not None and table_names(graph).get(wanted) != EDGES:
            raise InputError(
                "With --task links, the edges themselves are predicted. Drop --target."
            )
        return None
    keys = {name: [k.column for k in database.keys if k.table == name] for name in database.tables}
    joining = [name for name, columns in keys.items() if len(columns) > 1]
    name = find_table(graph, wanted) if wanted else joining[0] if len(joining) == 1 else None
    if name is None or name not in joining:
        raise InputError(
            "Name the table of links with --target. It needs two keys to other tables, which "
            f"{listing(joining) or 'no tables'} have."
        )
    given = [end and find_column(keys[name], end, name) for end in (options.src, options.dst)]
    spare = [column for column in database.tables[name].ends or keys[name] if column not in given]
    if len(spare) > given.count(None) > 0 or given[0] == given[1] is not None:
        raise InputError(
            f"{name} has the keys {listing(keys[name])}. Name two of them with --src and --dst."
        )
    return LinkTable(name, given[0] or spare[0], given[1] or spare[-1])


def graph_of_links(whole: Graph, links: LinkTable) -> Graph:
    database = whole.database
    assert database is not None
    keys = {key.column: key for key in database.keys if key.table == links.name}
    if not {links.source, links.target} <= keys.keys():
        raise InputError(
            f"The tables have no {links.name!r} with the keys {links.source!r} and "
            f"{links.target!r}. Give the tables that the model was fitted on."
        )
    first, second = keys[links.source], keys[links.target]
    kinds = list(dict.fromkeys([first.parent, second.parent]))
    ids = [database.tables[kind].ids for kind in kinds]
    prefix, start = "", 0
    if len(kinds) == 2:
        prefix, start = f"{second.parent}:", database.tables[first.parent].length
        marked = pc.binary_join_element_wise(
            pa.scalar(prefix, TEXT), as_text(ids[1]), pa.scalar("", TEXT)
        )
        ids = [as_text(ids[0]), marked]
    every_id, columns = pa.concat_arrays([single_chunk(some) for some in ids]), {}
    for kind, offset in zip(kinds, (0, start), strict=False):
        rows = np.arange(len(every_id)) - offset
        rows[(rows < 0) | (rows >= database.tables[kind].length)] = -1
        for title, column in _columns(database, kind, links, kinds):
            columns[f"{kind}.{title}"] = single_chunk(take(column, rows))

    source, target = database.keys[first], database.keys[second]
    rows, remarks = np.flatnonzero((source >= 0) & (target >= 0)), list(whole.source.remarks)
    remarks.append(
        f"The links are the rows of {links.name}, from {first.column} to {second.column}."
    )
    if blank := len(source) - len(rows):
        remarks.append(f"Rows of {links.name} that are left out for a blank key: {blank:,}.")
    display = database.tables[second.parent].source.display
    about = Source(
        name="the tables",
        paths=whole.source.paths,
        options=replace(whole.source.options, per=None, weight="none"),
        display=display and f"{second.parent}.{display}",
        prefixes=("", prefix),
        remarks=tuple(remarks),
    )
    own = {title: take(cells, rows) for title, cells in database.tables[links.name].columns.items()}
    ends = source[rows], target[rows] + start
    return build_graph(
        every_id, columns, *ends, directed=whole.directed, source=about, edge_columns=own
    )


def _columns(
    database: Database, name: str, links: LinkTable, kinds: list[str]
) -> Iterator[tuple[str, Column]]:
    """Nothing is read through a table that joins the same kinds, since it may repeat the links;
    nor, if those are dated, through any table that joins, since its rows may come later."""
    yield from database.tables[name].columns.items()
    for key in sorted(key for key in database.keys if key.parent not in kinds):
        parent, rows = database.tables[key.parent], database.keys[key]
        if key.table == name:
            yield key.column, take(as_text(parent.ids), rows)
            for title, column in parent.columns.items():
                yield f"{key.column}.{title}", take(column, rows)
            continue
        back = [k for k in database.keys if k.table == key.table and k.parent in kinds]
        if [k.parent for k in back] == [name] and key.table not in kinds and not links.dated:
            yield f"{key.table}.{key.column}", _tags(database, back[0], key)


def _tags(database: Database, back: Key, onward: Key) -> Column:
    children = database.adjacency(Relation(back.table, (back.column,), back.parent, down=True))
    children = children.keep(database.keys[onward][children.indices] >= 0)
    tags = take(
        as_text(database.tables[onward.parent].ids), database.keys[onward][children.indices]
    )
    return pa.LargeListArray.from_arrays(pa.array(children.indptr), single_chunk(tags))
