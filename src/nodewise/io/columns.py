"""Whole columns: gathered from pieces or lengthened, in memory or on the session's disk."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from nodewise.errors import InputError
from nodewise.files.scratch import slices
from nodewise.graph.graph import Column
from nodewise.io.cells import EXACT, text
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
    if column.dtype.kind == "f" and (np.isfinite(column) & (column == np.floor(column))).all():
        return column.astype(np.int64)
    return Texts.of([text(value) for value in column.tolist()])


def text_columns(blocks: Iterable[Texts], width: int, session: Session) -> list[Column]:
    """Each block holds some rows, column by column. The results share two arrays.

    A block is spooled as it comes. Then each column's runs are brought together, so that reading
    one column never drags the others through the cache, or from the disk.
    """
    content, sizes = session.spool(np.uint8), session.spool(np.int32)
    byte_runs, size_runs = [np.zeros(width + 1, np.int64)], [np.zeros(width + 1, np.int64)]
    for data, bounds in map(Texts.packed, filter(len, blocks)):
        firsts = np.arange(0, len(bounds), len(bounds[1:]) // width)
        byte_runs.append(content.size + bounds[firsts])
        size_runs.append(4 * (sizes.size + firsts))
        content.add(data)
        sizes.add(np.diff(bounds))
    joined, ends = session.spool(np.uint8, content.size), session.spool(np.int64, sizes.size + 1)
    for data in _by_column(content.array(), byte_runs):
        joined.add(data)
    ends.add(last := np.zeros(1, np.int64))
    for data in filter(len, _by_column(sizes.array().view(np.uint8), size_runs)):
        ends.add(last := last[-1] + np.cumsum(data.view(np.int32), dtype=np.int64))
    cells, rows = Texts.between(joined.array(), ends.array()), sizes.size // max(width, 1)
    return [cells.take(slice(k * rows, (k + 1) * rows)) for k in range(width)]


def _by_column(data: np.ndarray, runs: list[np.ndarray]) -> Iterator[np.ndarray]:
    bounds = np.array(runs).T
    spans = Texts(data, bounds[:-1].ravel(), bounds[1:].ravel(), bounds[1:].size)
    step = min(len(bounds) // 4, 64)  # about a block's worth
    return (spans.take(span).packed()[0] for span in slices(len(spans), step))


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
