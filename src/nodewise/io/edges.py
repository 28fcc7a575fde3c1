"""An edge table to arrays of node numbers and weights, with every row accounted for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from nodewise.errors import InputError
from nodewise.io import limits
from nodewise.io.batches import ScanError, batches
from nodewise.io.cells import text
from nodewise.io.decimals import column_mark
from nodewise.io.files import damaged
from nodewise.io.index import IdIndex
from nodewise.io.names import listing
from nodewise.io.numbers import parse_numbers
from nodewise.io.roles import EdgeColumns
from nodewise.io.table import Table

Batch = tuple[np.ndarray, np.ndarray, np.ndarray | None]


@dataclass
class Edges:
    """Endpoints number the node table's ids, then ``unknown``: the others, sorted."""

    src: np.ndarray
    dst: np.ndarray
    weights: np.ndarray | None
    unknown: list[str]


def edge_batches(table: Table, columns: EdgeColumns, index: IdIndex) -> Iterator[Batch]:
    """The rows in order, in bounded memory: source and target numbers, and weights.

    An endpoint that ``index`` lacks joins it as it is spelled, even if blank or padded;
    :func:`renumber` settles those afterwards. A weight that is not a plain number is NaN.
    """
    numbers = [] if columns.weight is None else ["c2"]
    relation = table.relation(columns.positions)
    for src, dst, *weights in batches(table.session.db, relation, ["c0", "c1"], numbers):
        yield index.add_bytes(*src), index.add_bytes(*dst), weights[0].copy() if weights else None
        limits.check_count(len(index.texts), limits.NODES, "nodes or more", table.name)


def renumber(index: IdIndex, known: int, used: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The node that each spelling in ``index`` means, and the ids that follow the ``known`` ones.

    ``used`` says which spellings occur. New ids are sorted, so the order of rows never matters.
    """
    spellings = index.texts[known:]
    stripped = list(map(str.strip, spellings))
    meant = np.arange(len(index.texts), dtype=np.int32)
    if stripped != spellings:
        meant[known:] = index.add(stripped)
    needed = np.zeros(len(index.texts), bool)
    needed[meant[used]] = True
    new = (known + np.flatnonzero(needed[known:])).tolist()
    new.sort(key=index.texts.__getitem__)
    if all(index.texts[code].isdigit() for code in new):
        new.sort(key=lambda code: len(index.texts[code]))
    final = np.arange(len(index.texts), dtype=np.int32)
    final[new] = known + np.arange(len(new))
    return final[meant], [index.texts[code] for code in new]


def read_edges(
    table: Table,
    columns: EdgeColumns,
    index: IdIndex,
    decimal: str | None,
    collect: Callable[[Table, EdgeColumns, IdIndex, int], Edges] | None = None,
) -> Edges:
    """``index`` holds the node table's ids, and ``decimal`` is the mark that the user named.
    ``collect`` gathers the batches, by default in memory."""
    known = len(index.texts)
    while True:
        try:
            edges = (collect or _collect)(table, columns, index, known)
        except ScanError as error:
            if not table.tidy():
                raise damaged(table.name, "table", error) from error
            continue
        # An empty row, or the header again, shows as an endpoint that is no node.
        suspects = {"", table.names[columns.src], table.names[columns.dst]}
        if suspects.isdisjoint(edges.unknown) or not table.tidy():
            break
    if "" in edges.unknown:
        blank = known + edges.unknown.index("")
        row = int(np.argmax((edges.src == blank) | (edges.dst == blank)))
        place = table.place(row, columns.src if edges.src[row] == blank else columns.dst)
        raise InputError(f"{place}: the endpoint is blank. Fill it in, or delete the row.")
    if columns.weight is not None and edges.weights is not None:
        plain = 0 <= edges.weights.min(initial=0) <= edges.weights.max(initial=0) < np.inf
        if not plain or decimal == "," or table.commas_likely:
            edges.weights = read_weights(table, columns.weight, decimal)
    return edges


def read_weights(table: Table, position: int, decimal: str | None) -> np.ndarray:
    """The slow way, which knows ``1,5`` and ``20%``, and names the row of a bad weight."""
    cells = table.read([position])[0]
    if cells.ndim != 1:
        raise InputError(f"{table.place(0, position)}: a weight is one number, not a list.")
    mark = decimal or column_mark(table, {position: cells})
    weights, _ = parse_numbers(cells, mark, f"{table.name}, column {table.label(position)}")
    if not (weights >= 0).all():
        row = int(np.argmin(weights >= 0))
        shown = "blank" if text(cells[row]) is None else listing([text(cells[row])])
        raise InputError(
            f"{table.place(row, position)}: the weight is {shown}, but must be a finite number, "
            "0 or more. Mend the row, or say --weight none to leave the weights out."
        )
    return weights


def _collect(table: Table, columns: EdgeColumns, index: IdIndex, known: int) -> Edges:
    empty = np.empty(0, np.int32)
    srcs, dsts, weights = zip(
        (empty, empty, empty), *edge_batches(table, columns, index), strict=True
    )
    src, dst = np.concatenate(srcs), np.concatenate(dsts)
    unknown: list[str] = []
    if len(index.texts) > known:
        used = np.zeros(len(index.texts), bool)
        used[src] = used[dst] = True
        nodes, unknown = renumber(index, known, used)
        src, dst = nodes[src], nodes[dst]
    return Edges(src, dst, None if columns.weight is None else np.concatenate(weights), unknown)
