"""Labels and weights that are given beside a graph, as scikit-learn gives them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.features.frame import Frame, lookup
from nodewise.features.words import quote
from nodewise.graph.graph import Graph
from nodewise.graph.lookup import rows_of
from nodewise.io.formats.frames import frame_table
from nodewise.tables.cells import Column, is_arrow, is_flat, single_chunk
from nodewise.tables.convert import as_column
from nodewise.tables.ids import as_text
from nodewise.tables.table import take

_TELLING = 5  # labels; a column that agrees with fewer may do so by chance


def names_columns(graph: Graph, target: Any) -> bool:
    """Whether ``target`` is None or columns' names, and not the labels themselves."""
    if isinstance(target, str) or not isinstance(target, Iterable):
        return True
    if isinstance(target, Mapping) or getattr(target, "ndim", 1) > 1:
        return False
    names = [str(name) for name in target]
    if len(set(names)) == len(names) and all(lookup(graph.table, name) for name in names):
        return True
    # A few different strings are names too: mistyped, or of another table's columns.
    strings = isinstance(target, list | tuple) and all(isinstance(name, str) for name in target)
    return strings and len(set(names)) == len(names) not in _lengths(graph)


def with_labels(graph: Graph, y: Any, weights: np.ndarray | None) -> tuple[Graph, str, list[str]]:
    """The graph with ``y`` as a column in place of any that holds it, that column, and remarks."""
    column = aligned(graph, y, "y")
    holders = columns_holding(graph, column)
    if weights is not None:
        column = take(column, np.where(weights == 0, -1, np.arange(graph.num_nodes)))
    name = getattr(y, "name", None)
    if not (isinstance(name, str) and name and (name in holders or name not in graph.table)):
        name = holders[0] if holders else "y"
    while name in graph.table and name not in holders:
        name += "_"
    remarks = [f"y takes the place of {quote(holders)}, which hold the same."] if holders else []
    return with_column(graph, name, column, holders), name, remarks


def with_column(graph: Graph, name: str, column: Column, dropped: Iterable[str] = ()) -> Graph:
    gone = {*dropped, name}
    table = {other: graph.table[other] for other in graph.table if other not in gone}
    source = graph.source
    if source.target in gone:
        source = replace(source, target=None, class_names=None)
    if source.display in gone:
        source = replace(source, display=None)
    return replace(graph, table=table | {name: column}, source=source)


def same_graph(one: Graph, other: Graph) -> bool:
    """Numbered nodes have the same ids in every graph, so links and keys are compared too."""
    if one.topology is other.topology:
        return True
    for key, parents in one.database.keys.items() if one.database else ():
        found = other.database.keys.get(key) if other.database else None
        if key.table == one.node_table and (found is None or not np.array_equal(parents, found)):
            return False
    ours, theirs = one.topology.sides[0], other.topology.sides[0]
    return one.keys.equals(other.keys) and np.array_equal(ours.indices, theirs.indices)


def read_weights(graph: Graph, given: Any, column: str | None) -> np.ndarray | None:
    """For every node; NaN where it has none."""
    if given is not None and column:
        raise InputError("Give either sample_weight or label_weight, not both.")
    frame = Frame.of(graph)
    if given is not None:
        column = "sample_weight"
        frame = replace(frame, columns={column: aligned(graph, given, column)})
    if not column:
        return None
    cells = frame.cells(frame.find(column))
    if not is_flat(cells.column):
        raise InputError(f"{cells.where} holds lists, but a weight is one number.")
    return cells.numbers


def aligned(graph: Graph, values: Any, what: str) -> Column:
    """One for each node, from a sequence in the graph's order, or a Series or dict by id."""
    ids = None
    if isinstance(values, Mapping):
        ids, values = list(values), list(values.values())
    elif hasattr(values, "iloc") and _indexed_by_id(graph, values.index, what):
        ids = values.index
    column = column_of(values)
    count = len(column) if is_arrow(column) else column.shape[0]
    if ids is None and count not in _lengths(graph):
        raise InputError(
            f"{what} has {count:,} values, and the graph has {graph.num_nodes:,} nodes. Give one "
            "for each, in the order of graph.ids, with None for unknown; or a Series or dict by id."
        )
    return placed(graph, column, np.arange(count) if ids is None else distinct_rows(graph, ids))


def column_of(values: Any) -> Column:
    if hasattr(values, "detach"):
        values = values.detach().cpu().numpy()
    if getattr(values, "ndim", 1) == 2:
        matrix = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        return as_column(matrix[:, 0] if matrix.shape[1] == 1 else list(matrix))
    return frame_table({"id": range(len(values)), "values": values}, "labels").columns[1]


def placed(graph: Graph, column: Column, rows: np.ndarray) -> Column:
    """A column of the whole graph that is blank outside ``rows``."""
    places = np.full(graph.num_nodes, -1)
    places[rows] = np.arange(len(rows))
    return single_chunk(take(column, places))


def distinct_rows(graph: Graph, ids: Any) -> np.ndarray:
    rows = rows_of(graph, ids)
    if len(rows) < len(ids):
        raise InputError("An id is given twice, and a node has one label. Give each id once.")
    return rows


def columns_holding(graph: Graph, labels: Column) -> list[str]:
    """The columns that repeat these labels, as the one that they were taken from does.

    Such a column also holds the labels that were kept back, so it must not be an input.
    """
    found = [name for name in graph.table if name == graph.source.target]
    if not is_arrow(labels):
        return found + _indicators(graph, labels)
    rows = np.flatnonzero(labels.is_valid())[:10_000]
    for name, column in graph.table.items():
        if name not in found and is_arrow(column) and _repeats(column, labels, rows):
            found.append(name)
    return found


def _indicators(graph: Graph, matrix: np.ndarray) -> list[str]:
    columns = (pa.array(values, mask=np.isnan(values)) for values in matrix.T)
    return list(dict.fromkeys(name for one in columns for name in columns_holding(graph, one)))


def _repeats(column: Column, labels: Column, rows: np.ndarray) -> bool:
    """Whether the two agree wherever both are filled. A few rows rule out most columns."""
    for some in (rows[:_TELLING], rows):
        ours, theirs = (as_text(one.take(some)) for one in (column, labels))
        agree = pc.equal(ours, theirs)
        if agree.false_count and not _same_numbers(ours, theirs):
            return False
    both = theirs.filter(ours.is_valid())
    return len(both) >= min(_TELLING, len(rows)) and len(both.unique()) > 1


def _same_numbers(ours: Column, theirs: Column) -> bool:
    """A file's 1.50 is a data frame's 1.5."""
    try:
        return not pc.equal(ours.cast(pa.float32()), theirs.cast(pa.float32())).false_count
    except pa.ArrowInvalid:
        return not pc.equal(pc.utf8_lower(ours), pc.utf8_lower(theirs)).false_count


def _lengths(graph: Graph) -> tuple[int, int]:
    """With and without the endpoints that have no row in the node table."""
    return graph.num_nodes, graph.num_nodes - Frame.of(graph).padding


def _indexed_by_id(graph: Graph, index: Any, what: str) -> bool:
    """A data frame's own row numbers can look like ids, where those are numbers too."""
    if index.dtype.kind not in "iu" or index.name is not None:
        return True
    ids = graph.text_ids(slice(None))
    names = index.astype(str).to_numpy(object)
    if not set(names) <= set(ids):
        return False
    if len(index) in _lengths(graph) and np.array_equal(index, np.arange(len(index))):
        return False
    if len(index) in _lengths(graph) and np.array_equal(names, ids[: len(index)]):
        return False
    if np.array_equal(ids, np.arange(len(ids)).astype(str)) and len(index) not in _lengths(graph):
        return True  # a row's number is its id
    raise InputError(
        f"The index of {what} could be node ids or row numbers. For ids, name it, as in "
        f"{what}.rename_axis('id'); for the order of graph.ids, give {what}.to_numpy()."
    )
