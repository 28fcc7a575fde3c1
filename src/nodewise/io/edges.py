"""An edge table to arrays of node numbers and weights, with every row accounted for."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from nodewise.errors import InputError
from nodewise.files.scratch import slices
from nodewise.graph.graph import Column
from nodewise.io import limits
from nodewise.io.cells import text
from nodewise.io.decimals import column_mark
from nodewise.io.digits import bare_numbers
from nodewise.io.index import IdIndex
from nodewise.io.keys import EdgeColumns
from nodewise.io.names import listing
from nodewise.io.numbers import parse_numbers
from nodewise.io.table import Table
from nodewise.io.texts import Texts


@dataclass
class Edges:
    """Endpoints number the node table's ids, then ``unknown``: the others, sorted."""

    src: np.ndarray
    dst: np.ndarray
    weights: np.ndarray | None
    unknown: list[str]


def read_edges(table: Table, columns: EdgeColumns, index: IdIndex, decimal: str | None) -> Edges:
    """``index`` holds the node table's ids, and ``decimal`` is the mark that the user named."""
    known = len(index.texts)
    src, dst, weights = table.attempt(partial(_numbered, table, columns, index))
    unknown = _sort_unknown(index, known, src, dst, table.session.piece)
    if "" in unknown:
        blank = known + unknown.index("")
        row = int(np.argmax((src == blank) | (dst == blank)))
        place = table.place(row, columns.src if src[row] == blank else columns.dst)
        raise InputError(f"{place}: the endpoint is blank. Fill it in, or delete the row.")
    if columns.weight is None:
        return Edges(src, dst, None, unknown)
    plain = 0 <= weights.min(initial=0) <= weights.max(initial=0) < np.inf
    if not plain or decimal == "," or table.commas_likely:
        weights = _dressed_weights(table, columns.weight, decimal)
    return Edges(src, dst, weights, unknown)


def _numbered(table: Table, columns: EdgeColumns, index: IdIndex) -> list[np.ndarray]:
    """Sources, targets and weights. An endpoint that ``index`` lacks joins it, even if blank."""
    src, dst, weights = map(table.session.spool, (np.int32, np.int32, np.float64))
    for batch in table.batches(columns.positions):
        src.add(index.add(table.ids(columns.src, batch[0])))
        dst.add(index.add(table.ids(columns.dst, batch[1])))
        if columns.weight is not None:
            weights.add(_bare_weights(batch[2]))
        limits.check_count(len(index.texts), limits.NODES, "nodes or more", table.name)
    return [spool.array() for spool in (src, dst, weights)]


def _sort_unknown(
    index: IdIndex, known: int, src: np.ndarray, dst: np.ndarray, piece: int | None
) -> list[str]:
    """Renumber the ids past the ``known`` ones, so that the order of rows never matters."""
    if len(texts := index.texts) == known:
        return []
    pieces = [ends[span] for ends in (src, dst) for span in slices(len(ends), piece or len(ends))]
    used = np.zeros(len(texts), bool)  # an attempt under another quoting may have left some
    for ends in pieces:
        used[ends] = True
    new = (known + np.flatnonzero(used[known:])).tolist()
    new.sort(key=texts.__getitem__)
    if all(texts[code].isdigit() for code in new):
        new.sort(key=lambda code: len(texts[code]))
    final = np.arange(len(texts), dtype=np.int32)
    final[new] = known + np.arange(len(new))
    for ends in pieces:
        ends[:] = final[ends]
    return [texts[code] for code in new]


def _bare_weights(cells: Column) -> np.ndarray:
    """NaN for any that is not a bare number."""
    if cells.ndim != 1:
        return np.full(len(cells), np.nan)
    return bare_numbers(Texts.of(cells), ".") if cells.dtype == object else cells


def _dressed_weights(table: Table, position: int, decimal: str | None) -> np.ndarray:
    """A second reading, which knows ``1,5`` and ``20%``, and names the row of a bad weight."""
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
