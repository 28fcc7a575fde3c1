"""One table, whatever it was read from."""

from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.files.scratch import slices
from nodewise.tables.cells import Column, chunks, is_arrow, is_flat, text
from nodewise.tables.names import positional
from nodewise.tables.spill import IN_MEMORY, Spill

SAMPLE_ROWS = 200


@dataclass
class Table:
    """Columns go by position, since names may be missing or repeated.

    Attributes:
        name: the file or frame, for messages.
        names: the header; an empty name where a column has none.
        headed: whether the source has names of its own.
        lines: each row's number in an editor, where that is not its position.
        index: the column that holds a data frame's index, if one does.
        header_guessed: whether the names are only likely to be names, and not a row of data.
        decimal: the decimal mark to assume where no cell shows it.
        commas_likely: whether even ``1.234`` may be a whole number, as between semicolons.
        comments: the lines above the table, where some formats describe themselves.
    """

    name: str
    names: list[str]
    columns: list[Column]
    headed: bool = True
    lines: np.ndarray | None = None
    index: int | None = None
    header_guessed: bool = False
    decimal: str | None = "."
    commas_likely: bool = False
    comments: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def num_rows(self) -> int:
        if not self.columns:
            return 0
        return len(self.columns[0]) if is_arrow(self.columns[0]) else self.columns[0].shape[0]

    @property
    def titles(self) -> list[str]:
        """A name for every column."""
        return [name or positional(position) for position, name in enumerate(self.names)]

    def sample(self, position: int) -> list[str]:
        """The first few cells of a column, as text. Lists give none."""
        column = self.columns[position]
        if not is_flat(column):
            return []
        return [text(value) or "" for value in column[:SAMPLE_ROWS].to_pylist()]

    def is_padding(self, position: int) -> bool:
        """Whether a column has no name, and is either blank or a data frame's index."""
        column = self.columns[position]
        blank = is_arrow(column) and column.null_count == len(column)
        return not self.names[position] and (blank or position == self.index)

    def line(self, row: int) -> int:
        return row + 1 if self.lines is None else int(self.lines[row])

    def label(self, position: int) -> str:
        return repr(self.names[position]) if self.names[position] else str(position + 1)

    def where(self, position: int) -> str:
        return f"{self.name}, column {self.label(position)}"

    def place(self, row: int, position: int) -> str:
        return f"{self.name}, row {self.line(row)}, column {self.label(position)}"


def first_blank(column: Column) -> int | None:
    return pc.index(column.is_null(), True).as_py() if column.null_count else None


def with_blanks(column: Column, count: int, spill: Spill = IN_MEMORY) -> Column:
    """``column`` with ``count`` blank rows appended."""
    if is_arrow(column):
        return pa.chunked_array([*chunks(column), pa.nulls(count, column.type)])
    width = column.shape[1]
    if not isinstance(column, np.ndarray):
        column = column.copy()
        column.resize(column.shape[0] + count, width)
        return column
    spans = slices(count, 1 << 12)
    blanks = (np.full((span.stop - span.start, width), np.nan, column.dtype) for span in spans)
    return spill.array(chain([column], blanks), column.dtype).reshape(-1, width)


def take(column: Column, rows: np.ndarray) -> Column:
    """Some rows, and a blank one for each -1."""
    if is_arrow(column):
        return column.take(pa.array(rows, mask=rows < 0))
    return with_blanks(column, 1)[rows]
