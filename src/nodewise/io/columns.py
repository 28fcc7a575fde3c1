"""Whole columns: gathered from pieces or lengthened, in memory or on the session's disk."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Column
from nodewise.io.cells import EXACT, text
from nodewise.io.scratch import slices
from nodewise.io.session import Session
from nodewise.io.texts import Texts


def as_ids(column: Column, where: str) -> Texts | np.ndarray:
    """A column that holds ids, as text or as whole numbers."""
    if column.ndim != 1:
        raise InputError(f"{where} holds lists, so it cannot hold ids. Name another column.")
    if isinstance(column, Texts) or column.dtype.kind == "i":
        return column
    if column.dtype.kind == "f" and (np.spacing(np.abs(column)) > 1).any():
        raise InputError(
            f"{where} holds ids as floating-point numbers too large to be exact, so different ids "
            "may have become one. Load or export that column as text or as integers."
        )
    if column.dtype.kind == "f" and (column % 1 == 0).all():
        return column.astype(np.int64)
    if column.dtype.kind == "O" and not (texts := Texts.of(column)).lists:
        return texts
    return Texts.of([text(value) for value in column.tolist()])


def text_columns(blocks: Iterable[Texts], width: int, session: Session) -> list[Column]:
    """``blocks`` hold cells row by row. All the columns share two arrays."""
    content, ends = session.spool(np.uint8), session.spool(np.int64)
    ends.add(np.zeros(1, np.int64))
    for data, bounds in map(Texts.packed, blocks):
        ends.add(content.size + bounds[1:])
        content.add(data)
    cells = Texts.between(content.array(), ends.array())
    return [cells.take(slice(k, None, width)) for k in range(width)]


def set_aside(columns: Iterable[Column], session: Session) -> list[Column]:
    """Each flat column of numbers is spooled before the next is made. They share one array."""
    spool, kept, moved = session.spool(np.uint8), list[Column](), []
    for column in columns:
        if column.ndim == 1 and column.dtype != object:
            moved.append((len(kept), column.shape, column.dtype, spool.size))
            spool.add(np.pad(column.view(np.uint8), (0, -column.nbytes % 8)))
            column = None
        kept.append(column)
    content = spool.array()
    for at, shape, dtype, start in moved:
        kept[at] = np.ndarray(shape, dtype, content, start)
    return kept


def with_blanks(column: Column, count: int, session: Session) -> Column:
    """``column`` in a form that can hold blanks, with ``count`` of them appended."""
    if column.dtype.kind == "i":
        exact = np.abs(column).max(initial=0) < EXACT
        column = column.astype(float) if exact else Texts.of(column)
    if isinstance(column, Texts):
        return replace(column, count=len(column) + count)
    if column.ndim == 1:
        return np.append(column, np.full(count, None, column.dtype))
    spool, width = session.spool(column.dtype), column.shape[1]
    spool.add(column)
    for span in slices(count, 1 << 12):
        spool.add(np.full((span.stop - span.start, width), np.nan, column.dtype))
    return spool.array().reshape(-1, width)
