"""Some rows of one column, and the ways to read them. Text stays encoded where it can."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.features.dates import Moments
from nodewise.features.words import NO_VALUE, fold, is_missing, quote
from nodewise.graph.graph import Column, Source
from nodewise.io.index import IdIndex
from nodewise.io.numbers import decimal_mark, parse_numbers
from nodewise.io.texts import Texts
from nodewise.ops.csr import frozen

Rows = slice | np.ndarray
GLANCE = 200  # distinct values that are enough to rule a reading out


@dataclass(eq=False)
class Cells:
    name: str
    column: Column
    source: Source
    rows: Rows

    @cached_property
    def data(self) -> Column:
        whole = isinstance(self.rows, slice) and self.rows.indices(self.total) == (0, self.total, 1)
        return self.column if whole else self.column[self.rows]

    @cached_property
    def encoded(self) -> Texts:
        """The cells of a column of text or of lists."""
        if isinstance(self.column, Texts):
            return self.column.take(self.rows)
        return Texts.of(self.data).stripped()

    @property
    def total(self) -> int:
        """The length of the whole column."""
        return int(self.column.shape[0])

    def __len__(self) -> int:
        rows = self.rows
        return len(range(*rows.indices(self.total)) if isinstance(rows, slice) else rows)

    @cached_property
    def form(self) -> str:
        """How the column is stored: text, lists, numbers or vectors."""
        if self.column.ndim == 2:
            return "vectors"
        if self.column.dtype != object:
            return "numbers"
        if isinstance(self.column, Texts) and not self.column.lists:
            return "text"
        return "lists" if isinstance(next(filter(None, self.data), None), tuple) else "text"

    @cached_property
    def _factors(self) -> tuple[list[Any], np.ndarray]:
        if self.column.ndim == 2:
            raise InputError(
                f"{self.where} holds vectors, where one value per node is expected. "
                "Give the column in its usual form, or choose another role with --column."
            )
        if self.column.dtype != object:
            values, codes = np.unique(self.data, return_inverse=True)
            count = int(np.count_nonzero(values == values))  # NaN sorts last
            return [str(value) for value in values[:count]], np.where(codes < count, codes, -1)
        (index := IdIndex()).add([""])  # so that blanks come first
        codes = np.subtract(index.add(self.encoded), 1, dtype=np.int64)
        distinct = index.texts[1:]
        return replace(
            Texts.of(distinct), lists=True
        ).tolist() if self.form == "lists" else distinct, codes

    @property
    def distinct(self) -> list[Any]:
        """Each spelling once: strings, or tuples of them."""
        return self._factors[0]

    @property
    def codes(self) -> np.ndarray:
        """Each row's position in ``distinct``; -1 for blank."""
        return self._factors[1]

    @cached_property
    def _top(self) -> "Cells":
        return self.take(slice(2 * GLANCE))

    @property
    def head(self) -> "Cells":
        """The first rows if they have ``GLANCE`` distinct values, and otherwise all."""
        return self._top if len(self) > 2 * GLANCE and len(self._top.distinct) >= GLANCE else self

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    @cached_property
    def texts(self) -> list[str]:
        return [" ".join(cell) for cell in self.distinct] if self.form == "lists" else self.distinct

    @cached_property
    def keys(self) -> list[str]:
        """``distinct``, folded."""
        return list(map(self.key, self.texts))

    def key(self, text: str) -> str:
        commas = self.source.decimal == ","
        return fold(re.sub(r"^([+-]?\d+),(\d+)$", r"\1.\2", text) if commas else text)

    def spread(self, values: Any, blank: Any, dtype: Any = None) -> np.ndarray:
        """One value per distinct cell, to one per row."""
        return np.append(np.asarray(values, dtype), np.asarray([blank], dtype))[self.codes]

    @property
    def _written(self) -> Texts:
        """The cells of any flat column, as a text file would hold them."""
        return (
            self.encoded if self.form == "text" else Texts.of(self.spread(self.texts, "", object))
        )

    @cached_property
    def _parsed(self) -> tuple[np.ndarray, np.ndarray]:
        if self.form == "numbers":
            values = np.asarray(self.data, np.float64)
            if (infinite := np.isinf(values)).any():
                values = np.where(infinite, np.nan, values)
            return values, np.zeros(len(values), bool)
        values, strays = parse_numbers(self._written, self.source.decimal, self.where)
        if strays.any():
            words = self.take(strays)
            strays[strays] = words.spread(
                [t.casefold() not in NO_VALUE for t in words.texts], False
            )
        return values, strays

    @property
    def numbers(self) -> np.ndarray:
        """Float64, with NaN for blanks, for words such as ``NA``, and for strays."""
        return self._parsed[0]

    @cached_property
    def ascending(self) -> np.ndarray:
        """``numbers`` in order, without NaN."""
        values = np.sort(self.numbers)
        return values[: np.searchsorted(values, np.nan)]

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self._written)

    @property
    def decimal(self) -> str | None:
        """The decimal mark that these cells, or else their file, show."""
        if self.form != "text":
            return self.source.decimal
        mark = decimal_mark(self.encoded.take(slice(20)).strings())
        return mark or decimal_mark(self.head.texts[:GLANCE]) or self.source.decimal

    def with_decimal(self, mark: str | None) -> "Cells":
        """The same cells, read with ``mark`` where neither they nor their file settle it."""
        if self.source.decimal or self.form == "numbers":
            return self
        return replace(self, source=replace(self.source, decimal=mark))

    @property
    def strays(self) -> np.ndarray:
        """The rows that hold neither a number nor a blank."""
        return self._parsed[1]

    @cached_property
    def filled(self) -> np.ndarray:
        if self.form == "numbers":
            return ~np.isnan(self.numbers)
        if self.form != "vectors":
            return self.encoded.lengths() > 0
        if isinstance(self.data, np.ndarray):
            return filled_rows(self.data)
        return np.diff(self.data.indptr) > 0

    @property
    def stated(self) -> np.ndarray:
        """The filled rows, less those that say ``NA``, ``null`` or the like."""
        if self.form != "text":
            return self.filled
        return self.spread([not is_missing(text) for text in self.texts], False, bool)

    def as_lists(self) -> "Cells":
        """Lists of numeric tags arrive as vectors whenever they happen to be equally long."""
        if self.form != "vectors":
            return self
        if not isinstance(self.data, np.ndarray):
            self.refuse(self.filled, "lists of tags")
        lists, nodes = np.full(self.total, None), self.nodes()
        for row in np.flatnonzero(self.filled):
            lists[nodes[row]] = tuple(str(value) for value in self.data[row] if value == value)
        return Cells(self.name, lists, self.source, self.rows)

    def nodes(self) -> np.ndarray:
        rows = self.rows
        return np.arange(*rows.indices(self.total)) if isinstance(rows, slice) else rows

    def take(self, rows: Rows) -> "Cells":
        if isinstance(self.rows, slice) and isinstance(rows, slice):
            span = range(self.total)[self.rows][rows]
            return replace(self, rows=slice(span.start, span.stop, span.step))
        return replace(self, rows=self.nodes()[rows])

    @property
    def where(self) -> str:
        return f"{self.source.name}, column {self.name!r}"

    def first(self, mask: np.ndarray) -> str:
        """The place and content of the first of these rows, to start a message."""
        row = int(np.argmax(mask))
        place = self.source.place(int(self.nodes()[row]), self.name)
        if self.form == "vectors" or self.codes[row] < 0:
            return place
        return f"{place} holds {quote([self.texts[self.codes[row]]])}"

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
    return frozen(starts[:-1] + np.random.default_rng(0).integers(np.diff(starts)), np.int64)


def filled_rows(matrix: np.ndarray) -> np.ndarray:
    """Which rows are not all NaN."""
    blank = np.isnan(matrix[:, :1]).all(axis=1)
    blank[blank] = np.isnan(matrix[blank]).all(axis=1)
    return np.asarray(~blank)


def table_rows(source: Source, count: int) -> int:
    """How many nodes have a row in the node table. Unknown endpoints follow them."""
    return count - source.counts.get("unknown_endpoints", 0)
