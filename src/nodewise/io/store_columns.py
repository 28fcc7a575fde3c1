"""A node table's columns, read into temporary files a piece at a time.

The values are those that ``Table.read`` gives. Tables that are in memory anyway are left to it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from nodewise.graph.graph import Column
from nodewise.io.batches import ScanError, batches
from nodewise.io.cells import blank_like, text
from nodewise.io.delimited import TextTable
from nodewise.io.files import damaged
from nodewise.io.scratch import Spool, slices, spooled
from nodewise.io.store_texts import Texts, encoded
from nodewise.io.table import Table
from nodewise.io.typed import SqlTable

_NUMBER = r"(U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|DECIMAL\(\d+, ?[1-9]\d*\))"
_CELLS, _TEXT_CELLS = 1 << 24, 1 << 17


def read_to_disk(table: Table, folder: Path) -> None:
    """From now on, the table reads its columns into ``folder``."""
    if isinstance(table, TextTable | SqlTable):
        read = _text_file if isinstance(table, TextTable) else _typed_file
        table.read = partial(read, table, folder)  # type: ignore[method-assign, arg-type]


def with_blanks(columns: dict[str, Column], count: int, folder: Path) -> dict[str, Column]:
    """``count`` blank rows after each column's own."""

    def longer(column: Column) -> Column:
        if isinstance(column, Texts):
            return replace(column, count=len(column) + count)
        if column.ndim == 1:
            return blank_like(column, count)
        blanks = np.broadcast_to(np.nan, (count, column.shape[1]))
        pieces = [column, *(blanks[span] for span in slices(count, 1 << 12))]
        return spooled(pieces, column.dtype, folder).reshape(-1, column.shape[1])

    return dict(zip(columns, _kept(map(longer, columns.values()), folder), strict=True))


def _text_file(table: TextTable, folder: Path, positions: Sequence[int]) -> list[Column]:
    def read() -> list[Column]:
        blocks = (block[:, positions].ravel().tolist() for block in table.blocks())
        return _texts(blocks, len(positions), folder)

    return table._under_any_quoting(read)


def _typed_file(table: SqlTable, folder: Path, positions: Sequence[int]) -> list[Column]:
    import duckdb

    kinds = {p: table._types[p] for p in positions}
    words = [p for p, kind in kinds.items() if not re.fullmatch(rf"{_NUMBER}|.*\]", kind)]
    try:
        found = dict(zip(words, _texts(_cells(table, words), len(words), folder), strict=True))
        for p in (
            p for p, kind in kinds.items() if re.fullmatch(rf"({_NUMBER}|BOOLEAN)\[\d*\]", kind)
        ):
            if (vectors := _vectors(table, p, folder)) is not None:
                found[p] = vectors
    except (duckdb.Error, ScanError) as error:
        raise damaged(table.name, "Parquet or Arrow", error) from error
    rest, rows = [p for p in positions if p not in found], _one_row(table, "count(*)")[0]
    groups = (rest[span] for span in slices(len(rest), _CELLS // max(rows, 1)) if rest)
    columns = (column for group in groups for column in SqlTable.read(table, group))
    found |= zip(rest, _kept(columns, folder), strict=True)
    return [found[p] for p in positions]


def _one_row(table: SqlTable, totals: str) -> list[int]:
    return [int(np.ma.filled(v, 0)[0]) for v in table._fetch(f"SELECT {totals} FROM {table._scan}")]


def _cells(table: SqlTable, positions: Sequence[int]) -> Iterator[list[str | None]]:
    if positions:
        query = f"SELECT {', '.join(map(table._value, positions))} FROM {table._scan}"
        result = table.session.db.execute(query)
        while rows := result.fetchmany(1 + _TEXT_CELLS // len(positions)):
            yield [text(cell) for row in rows for cell in row]


def _vectors(table: SqlTable, position: int, folder: Path) -> np.ndarray | None:
    """None unless the lists are all equally long, or empty."""
    cell = f"#{position + 1}"
    least, width = _one_row(table, f"min(nullif(len({cell}), 0)), max(len({cell}))")
    if not least == width > 0:
        return None
    filled = f"list_resize(coalesce({cell}::FLOAT[], []), {width})"
    relation = f"SELECT unnest({filled}) AS x FROM {table._scan}"
    pieces = (values for (values,) in batches(table.session.db, relation, [], ["x"]))
    return spooled(pieces, np.float32, folder).reshape(-1, width)


def _texts(blocks: Iterable[Sequence[str | None]], width: int, folder: Path) -> list[Column]:
    """``blocks`` hold cells row by row. All the columns share two files."""
    content, ends = Spool(np.uint8, folder), Spool(np.int64, folder)
    ends.add(np.zeros(1))
    for data, lengths in map(encoded, blocks):
        ends.add(content.size + np.cumsum(lengths))
        content.add(data)
    data, bounds = content.array(), ends.array()
    views = ((bounds[k:-1:width], bounds[k + 1 :: width]) for k in range(width))
    return [Texts(data, starts, stops, len(stops)) for starts, stops in views]


def _kept(columns: Iterable[Column], folder: Path) -> list[Column]:
    """Each flat column of numbers is moved to disk before the next is made. They share a file."""
    spool, kept, moved = Spool(np.uint8, folder), list[Column](), []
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
