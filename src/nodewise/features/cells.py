"""Some rows of one column, and the ways to read them. Text is parsed once per distinct value."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.features.words import NO_VALUE, fold, is_missing, quote
from nodewise.graph.graph import Column, Source
from nodewise.io.numbers import decimal_mark, parse_numbers

Rows = slice | np.ndarray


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

    @property
    def total(self) -> int:
        """The length of the whole column."""
        return int(self.column.shape[0])

    def __len__(self) -> int:
        rows = self.rows
        return len(range(*rows.indices(self.total)) if isinstance(rows, slice) else rows)

    @property
    def form(self) -> str:
        """How the column is stored: text, lists, numbers or vectors."""
        if self.column.ndim == 2:
            return "vectors"
        if self.column.dtype != object:
            return "numbers"
        return "lists" if self.distinct and isinstance(self.distinct[0], tuple) else "text"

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
        cells = self.data.tolist()
        distinct: list[Any] = []
        index: dict[Any, int] = dict.fromkeys(cells, -1)
        for cell in index:
            value = (cell.strip() or None) if isinstance(cell, str) else cell
            if value is not None:
                index[cell] = len(distinct)
                distinct.append(value)
        return distinct, np.fromiter(map(index.__getitem__, cells), np.int64, len(cells))

    @property
    def distinct(self) -> list[Any]:
        """Each spelling once: strings, or tuples of them."""
        return self._factors[0]

    @property
    def codes(self) -> np.ndarray:
        """Each row's position in ``distinct``; -1 for blank."""
        return self._factors[1]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    @cached_property
    def texts(self) -> list[str]:
        return [" ".join(cell) for cell in self.distinct] if self.form == "lists" else self.distinct

    @cached_property
    def keys(self) -> list[str]:
        """``distinct``, folded."""
        if self.source.decimal != ",":
            return [fold(text) for text in self.texts]
        return [fold(re.sub(r"^([+-]?\d+),(\d+)$", r"\1.\2", text)) for text in self.texts]

    def spread(self, values: Any, blank: Any, dtype: Any = None) -> np.ndarray:
        """One value per distinct cell, to one per row."""
        return np.append(np.asarray(values, dtype), np.asarray([blank], dtype))[self.codes]

    @cached_property
    def _parsed(self) -> tuple[np.ndarray, np.ndarray]:
        if self.form == "numbers":
            values = np.asarray(self.data, np.float64)
            return np.where(np.isfinite(values), values, np.nan), np.zeros(len(values), bool)
        values, stray = parse_numbers(self.texts, self.source.decimal, self.where)
        stray[stray] = [self.texts[at].casefold() not in NO_VALUE for at in np.flatnonzero(stray)]
        return self.spread(values, np.nan), self.spread(stray, False)

    @property
    def numbers(self) -> np.ndarray:
        """Float64, with NaN for blanks, for words such as ``NA``, and for strays."""
        return self._parsed[0]

    @property
    def decimal(self) -> str | None:
        """The decimal mark that these cells, or else their file, show."""
        mark = decimal_mark(self.texts[:500]) if self.form == "text" else None
        return mark or self.source.decimal

    def with_decimal(self, mark: str | None) -> "Cells":
        """The same cells, read with ``mark`` where neither they nor their file settle it."""
        return replace(self, source=replace(self.source, decimal=self.source.decimal or mark))

    @property
    def strays(self) -> np.ndarray:
        """The rows that hold neither a number nor a blank."""
        return self._parsed[1]

    @cached_property
    def filled(self) -> np.ndarray:
        if self.form == "numbers":
            return ~np.isnan(self.numbers)
        if self.form != "vectors":
            return self.codes >= 0
        if isinstance(self.data, np.ndarray):
            return np.asarray(~np.isnan(self.data).all(axis=1))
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
        return Cells(self.name, self.column, self.source, self.nodes()[rows])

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


def evenly(count: int, most: int) -> Rows:
    """All of ``count`` rows, or ``most`` of them, one from each of as many equal stretches."""
    if count <= most:
        return slice(0, count)
    starts = np.arange(most + 1) * count // most
    # A fixed stride would see only one phase of a table that repeats a pattern.
    return starts[:-1] + np.random.default_rng(0).integers(np.diff(starts))


def table_rows(source: Source, count: int) -> int:
    """How many nodes have a row in the node table. Unknown endpoints follow them."""
    return count - source.counts.get("unknown_endpoints", 0)
