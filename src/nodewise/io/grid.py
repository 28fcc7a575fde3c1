"""Rows of text whose header has yet to be found: those of a text file or a sheet."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.io.header import has_header
from nodewise.io.layout import MARKS, Layout
from nodewise.tables.cells import TEXT, text_buffers, text_column, trimmed
from nodewise.tables.names import listing
from nodewise.tables.spill import Spill
from nodewise.tables.table import Table

Batch = tuple[list[pa.Array], np.ndarray]  # some rows by column, and the line that each starts on
_MARK_BYTES = [ord(mark) for mark in MARKS]


@dataclass
class Grid:
    """``rest`` holds the rows after the ``layout``'s first, with their lines in a last column.

    ``blank`` is the table so far, without names or rows. ``weight_last`` says that the format
    itself keeps weights in the last column.
    """

    layout: Layout
    rest: pa.Table
    blank: Table
    spill: Spill
    weight_last: bool = False

    def sample(self, position: int) -> list[str]:
        """The first few cells of a column, below the row that may be a header."""
        return [cells[position] for cells in self.layout.body if position < len(cells)]

    def settle(self, known: Container[str] | None) -> Table:
        """Decide about the header, given ids that occur in another table."""
        layout, rest, remarks = self.layout, self.rest, self.blank.remarks
        headed = has_header(layout, known)
        if headed:
            rest = self._without_header()
            if repeats := len(self.rest) - len(rest):
                remarks.append(f"{layout.name}: repeats of the header passed over: {repeats:,}.")
        else:
            top = [text_column([cell or None]) for cell in layout.first]
            top.append(pa.array([layout.first_line]))
            rest = pa.concat_tables([pa.table(top, schema=rest.schema), rest])
            remarks.append(f"{layout.name} has no header, so its columns go by their numbers.")
        *columns, lines = rest.columns
        names = list(layout.first) if headed else [""] * len(columns)
        if self.weight_last and not headed:
            names[-1] = "weight"
        return replace(
            self.blank,
            names=names,
            headed=headed,
            columns=columns,
            lines=self.spill.array(map(np.asarray, lines.chunks), np.int64),
            header_guessed=headed and not (layout.options.header or layout.named(layout.first)),
        )

    def _without_header(self) -> pa.Table:
        """Files that were joined end to end repeat it."""

        def repeats(batch: pa.RecordBatch) -> np.ndarray:
            same = np.ones(len(batch), bool)
            for column, name in zip(batch.columns, self.layout.first, strict=False):
                same &= np.asarray(pc.equal(column, name).fill_null(not name))
                if not same.any():
                    break
            return same

        batches = self.rest.to_batches()
        if not any(repeats(batch).any() for batch in batches):
            return self.rest
        return self.spill.table((b.filter(~repeats(b)) for b in batches), self.rest.schema)


def grid(
    layout: Layout, batches: Iterable[Batch], spill: Spill, comment: str, passed: Counter[str]
) -> Grid:
    """Cells are trimmed. Blank rows go, as do rows whose first cell matches ``comment``."""
    name, width = layout.name, len(layout.first)
    schema = pa.schema([*((str(k), TEXT) for k in range(width)), ("line", pa.int64())])

    def rows_of_data() -> Iterator[pa.RecordBatch]:
        for columns, lines in batches:
            columns = list(map(trimmed, columns))
            batch = pa.record_batch([*columns, pa.array(lines, pa.int64())], schema=schema)
            if all(column.null_count for column in columns):
                batch = batch.filter(reduce(pc.or_, map(pc.is_valid, columns)))
            if comment and _has_marks(batch[0]):
                comments = pc.match_substring_regex(batch[0], comment).fill_null(False)
                passed["comment lines"] += comments.true_count
                batch = batch.filter(pc.invert(comments))
            yield batch

    rest = spill.table(rows_of_data(), schema)
    remarks = [f"{name}: {what} passed over: {count:,}." for what, count in (+passed).items()]
    if titles := [cells for _, cells in layout.skipped if not cells[0].startswith(MARKS)]:
        title = listing([next(filter(None, titles[0]))])
        remarks.insert(0, f"{name}: the table starts at row {layout.first_line}, below {title}.")
    comments = [" ".join(cells) for _, cells in layout.skipped]
    return Grid(layout, rest, Table(name, [], [], comments=comments, remarks=remarks), spill)


def _has_marks(texts: pa.Array) -> bool:
    bounds, data = text_buffers(texts)
    return bool(len(data)) and bool(np.isin(data.take(bounds, mode="clip"), _MARK_BYTES).any())
