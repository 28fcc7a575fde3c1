"""New rows, links and labels, read as the bound graph's own were. Nothing is guessed from them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nodewise.errors import InputError
from nodewise.features.frame import lookup
from nodewise.graph.graph import Graph
from nodewise.io import edges, kinds
from nodewise.io.ends import EdgeColumns, named_ends
from nodewise.io.nodes import read_nodes
from nodewise.io.opening import read_table
from nodewise.tables import names
from nodewise.tables.cells import Column, is_arrow, is_flat, single_chunk
from nodewise.tables.ids import as_text
from nodewise.tables.spill import IN_MEMORY
from nodewise.tables.table import Table, take


class Rows(NamedTuple):
    ids: list[str]
    columns: dict[str, Column]


class Links(NamedTuple):
    source: list[str]
    target: list[str]
    weights: np.ndarray
    columns: dict[str, Column]


def read_rows(given: Any, field: str, graph: Graph) -> Rows:
    table = table_of(given, field, graph)
    if table is None:
        return Rows([], {})
    wanted = lookup(table.names, graph.source.id_column)
    position = table.names.index(wanted) if wanted else names.usual_id(table.names)
    if position is None and graph.source.id_column is None:
        position = table.index
    if position is None:
        raise InputError(
            f"{field} has no column {graph.source.id_column or 'id'!r}. Give each row an id."
        )
    nodes = read_nodes(table, table.titles[position], set())
    columns = {name: single_chunk(column) for name, column in nodes.columns.items()}
    return Rows(as_text(nodes.index.ids).to_pylist(), columns)


def read_links(given: Any, graph: Graph, weighted: bool) -> Links:
    table = table_of(given, "edges", graph)
    if table is None:
        return Links([], [], np.zeros(0), {})
    chosen = EdgeColumns(*_ends(table, graph))
    edges.check_ends(table, chosen)
    source, target = (
        as_text(kinds.prefixed(table.columns[end], prefix, IN_MEMORY)).to_pylist()
        for end, prefix in zip((chosen.src, chosen.dst), graph.source.prefixes, strict=True)
    )
    weights = np.ones(table.num_rows)
    if weighted:
        name = graph.source.options.weight
        position = _position(table, name)
        position = names.usual_weight(table.names) if position is None else position
        if position is None and not table.headed and len(table.names) == 3:
            position = 2
        if position is None:
            raise InputError(
                f"edges has no column {name or 'weight'!r}, and the links are weighted."
            )
        weights = edges.read_weights(table, position, None, IN_MEMORY)
    return Links(source, target, weights, edges.other_columns(table, chosen))


def alike(
    given: Mapping[str, Column], count: int, like: Mapping[str, Column], field: str
) -> dict[str, Column]:
    """``count`` rows of each column in ``like``, in its form. What is not ``given`` is blank."""
    columns = {}
    for name, model in like.items():
        column = given[match] if (match := lookup(given, name)) else None
        if column is None or (is_arrow(column) and column.null_count == len(column)):
            column = take(model[:0], np.full(count, -1))
        if _form(column) != _form(model):
            raise InputError(
                f"{field}, column {name!r}: each cell holds {_form(column)}, and in the graph "
                f"{_form(model)}. Write them as the graph does."
            )
        if isinstance(model, csr_array) and not isinstance(column, csr_array):
            column = csr_array(np.nan_to_num(column))
        elif isinstance(column, csr_array) and not isinstance(model, csr_array):
            column = column.toarray()
        length = len(column) if is_arrow(column) else column.shape[0]
        rows = np.arange(count)
        columns[name] = (
            column if length == count else take(column, np.where(rows < length, rows, -1))
        )
    return columns


def _form(column: Column) -> str:
    if not is_arrow(column):
        return f"a list of {column.shape[1]:,} numbers"
    return "one value" if is_flat(column) else "a list of words"


def table_of(given: Any, field: str, graph: Graph) -> Table | None:
    if given is None or (isinstance(given, list | tuple | dict) and not given):
        return None
    table = read_table(given, field, graph.source.options)
    if not table.names and isinstance(given, list | tuple):
        raise InputError(f"{field} has rows without any column. Fill them in, or leave them out.")
    return replace(table, name=field) if table.num_rows else None


def _position(table: Table, wanted: str | None) -> int | None:
    name = lookup(table.names, wanted)
    return table.names.index(name) if name else None


def _ends(table: Table, graph: Graph) -> tuple[int, int]:
    options = graph.source.options
    src, dst = _position(table, options.src), _position(table, options.dst)
    if src is not None and dst is not None:
        return src, dst
    if named := named_ends(table):
        return named
    weight = _position(table, options.weight) or names.usual_weight(table.names)
    free = [k for k in range(len(table.names)) if k != weight and not table.is_padding(k)]
    either_way = not graph.directed and not any(graph.source.prefixes)
    if (len(free) > 1 and not table.headed) or (len(free) == 2 and either_way):
        return free[0], free[1]
    raise InputError(
        f"edges has {names.listing(table.titles)}. Give each link a {options.src or 'source'!r} "
        f"and a {options.dst or 'target'!r}."
    )
