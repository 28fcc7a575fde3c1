"""Some rows of one column: their content as text, numbers or dates, and their place in a file."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.features.values import Values
from nodewise.features.words import LONGEST_BLANK, is_missing, quote
from nodewise.graph.graph import Column, Source
from nodewise.tables.blanks import NO_VALUE
from nodewise.tables.cells import TEXT, is_arrow, is_text, single_chunk
from nodewise.tables.dates import Dates, parse_dates
from nodewise.tables.numbers import Numbers, parse_numbers

Rows = slice | np.ndarray
ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    column: Column
    source: Source
    rows: Rows

    @property
    def total(self) -> int:
        """The length of the whole column."""
        return self.column.shape[0] if self.form == "vectors" else len(self.column)

    def __len__(self) -> int:
        return len(range(self.total)[self.rows] if isinstance(self.rows, slice) else self.rows)

    def row_numbers(self) -> np.ndarray:
        rows = self.rows
        return np.arange(*rows.indices(self.total)) if isinstance(rows, slice) else rows

    def take(self, rows: Rows) -> "Cells":
        if isinstance(self.rows, slice) and isinstance(rows, slice):
            span = range(self.total)[self.rows][rows]
            return replace(self, rows=slice(span.start, span.stop, span.step))
        return replace(self, rows=self.row_numbers()[rows])

    @cached_property
    def form(self) -> str:
        """How the column is stored: vectors, lists, numbers, dates, or text (booleans too)."""
        if not is_arrow(self.column):
            return "vectors"
        kind = self.column.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return "numbers"
        if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
            return "dates"
        return "lists" if pa.types.is_nested(kind) else "text"

    @cached_property
    def data(self) -> Column:
        """One Arrow array, or a matrix."""
        if self.form == "vectors":
            return self.column[self.rows]
        if isinstance(self.rows, slice):
            cells = self.column[self.rows]
        else:  # Arrow joins all of a column's chunks to take from it, so cut it short first
            start, stop = self.rows.min(initial=self.total), self.rows.max(initial=-1) + 1
            cells = self.column[start:stop].take(self.rows - start)
        return single_chunk(cells)

    @cached_property
    def strings(self) -> pa.Array:
        """The cells as a text file would hold them."""
        if self.form == "vectors":
            raise InputError(
                f"{self.where} holds vectors, where one value per node is expected. "
                "Give the column in its usual form, or choose another role with --column."
            )
        if self.form == "lists":
            return pc.binary_join(self.data.cast(pa.list_(pa.string())), " ")
        return self.data if is_text(self.data) else self.data.cast(TEXT)

    @cached_property
    def values(self) -> Values:
        return Values.of(self.data if self.form == "lists" else self.strings, self.source.decimal)

    @cached_property
    def _numbers(self) -> Numbers:
        if self.form == "numbers":
            return Numbers(parse_numbers(self.data).values, np.zeros(len(self), bool))
        values, strays = parse_numbers(self.strings, self.source.decimal, self.where)
        if strays.any():
            strays &= ~self.among(NO_VALUE)
        return Numbers(values, strays)

    @property
    def numbers(self) -> np.ndarray:
        """Float64, with NaN for blanks, for words such as ``NA``, and for strays."""
        return self._numbers.values

    @property
    def strays(self) -> np.ndarray:
        """The rows that hold neither a number nor a blank."""
        return self._numbers.strays

    @cached_property
    def dates(self) -> Dates:
        return parse_dates(self.data if self.form == "dates" else self.strings)

    def with_decimal(self, mark: str | None) -> "Cells":
        """The same cells, read with ``mark`` where neither they nor their file settle it."""
        if self.source.decimal or self.form == "numbers":
            return self
        return replace(self, source=replace(self.source, decimal=mark))

    def as_lists(self) -> "Cells":
        """Lists of numeric tags arrive as vectors whenever they happen to be equally long."""
        if self.form != "vectors":
            return self
        if not isinstance(self.data, np.ndarray):
            self.refuse(self.filled, "lists of tags")
        lists = np.full(self.total, None)
        for row, vector in zip(self.row_numbers(), self.data, strict=True):
            lists[row] = [str(value) for value in vector if not np.isnan(value)] or None
        return replace(self, column=pa.array(lists, pa.list_(pa.string())))

    @cached_property
    def filled(self) -> np.ndarray:
        if self.form == "numbers":
            return ~np.isnan(self.numbers)
        if self.form != "vectors":
            return np.asarray(self.data.is_valid())
        if isinstance(self.data, np.ndarray):
            return filled_rows(self.data)
        return np.diff(self.data.indptr) > 0

    @cached_property
    def stated(self) -> np.ndarray:
        """The filled rows, less those that say ``NA``, ``null`` or the like."""
        if self.form != "text":
            return self.filled
        short = np.asarray(pc.binary_length(self.strings)) <= LONGEST_BLANK
        words, stated = Values.of(self.strings.filter(short), None), self.filled.copy()
        stated[short] = words.where([not is_missing(text) for text in words.texts])
        return stated

    def among(self, words: frozenset[str]) -> np.ndarray:
        """The rows that hold one of these lower-case words, in any case."""
        return np.asarray(pc.is_in(pc.utf8_lower(self.strings), pa.array(words, pa.string())))

    @property
    def where(self) -> str:
        return f"{self.source.name_of(self.name)}, column {self.name!r}"

    def first(self, mask: np.ndarray) -> str:
        """The place and content of the first of these rows, to start a message."""
        row = int(np.argmax(mask))
        place = self.source.place(int(self.row_numbers()[row]), self.name)
        if self.form == "vectors" or not self.filled[row]:
            return place
        return f"{place} holds {quote([self.strings[row]])}"

    def refuse(self, mask: np.ndarray, expected: str) -> None:
        """Raise if any of these rows cannot be read in the column's role."""
        if mask.any():
            raise InputError(
                f"{self.first(mask)}, but the model reads this column as {expected}. "
                "Correct the cell or leave it blank, or fit with another role (--column COL=ROLE)."
            )


@lru_cache(maxsize=8)  # a wide table asks for the same rows of each column
def evenly(count: int, most: int) -> Rows:
    """All of ``count`` rows, or ``most`` of them, one from each of as many equal stretches."""
    if count <= most:
        return slice(0, count)
    starts = np.arange(most + 1) * count // most
    # A fixed stride would see only one phase of a table that repeats a pattern.
    rows = starts[:-1] + np.random.default_rng(0).integers(np.diff(starts))
    rows.flags.writeable = False
    return rows


def filled_rows(matrix: np.ndarray) -> np.ndarray:
    """Which rows are not all NaN."""
    blank = np.isnan(matrix[:, :1]).all(axis=1)
    blank[blank] = np.isnan(matrix[blank]).all(axis=1)
    return np.asarray(~blank)
