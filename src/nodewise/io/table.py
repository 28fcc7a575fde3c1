"""What every source of rows looks like to the reader, and the one that is already in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from nodewise.graph.graph import Column
from nodewise.io import limits
from nodewise.io.cells import as_column, text
from nodewise.io.columns import as_ids
from nodewise.io.session import Session

SAMPLE_ROWS = 200
T = TypeVar("T")


class Table(ABC):
    """Columns are addressed by position, so no name of a user's ever needs to be valid SQL.

    Attributes:
        name: the file or frame, for messages.
        names: the header; an empty name where a column has none.
        headed: whether the source has names of its own.
        header_guessed: whether those are only likely to be names, and not a row of data.
        decimal: the decimal mark to assume where no cell shows it.
        commas_likely: whether even ``1.234`` may be a whole number, as between semicolons.
        lines: each row's number in an editor, once known, where that is not its position.
    """

    headed = True
    header_guessed = False
    decimal: str | None = "."
    commas_likely = False
    lines: np.ndarray | None = None

    def __init__(self, name: str, names: Sequence[str], session: Session) -> None:
        limits.check_count(len(names), limits.COLUMNS, "columns", name)
        self.name, self.names, self.session = name, list(names), session
        self.remarks: list[str] = []

    @abstractmethod
    def sample(self, position: int) -> list[str]:
        """The first few cells of a column, as text."""

    @abstractmethod
    def read(self, positions: Sequence[int]) -> list[Column]:
        """Whole columns. The positions ascend."""

    def batches(self, positions: Sequence[int]) -> Iterator[list[Column]]:
        """The same columns in bounded memory, where the table is on disk: some rows at a time,
        each batch good until the next. Go through them inside :meth:`attempt`."""
        yield self.read(positions)

    def attempt(self, go_through: Callable[[], T]) -> T:
        """Call a function that goes through the rows: again, if they need another reading."""
        return go_through()

    @property
    def top(self) -> list[str]:
        """The row that may be the header, before :meth:`settle` has decided."""
        return self.names

    def settle(self, known: Container[str] | None) -> None:  # noqa: B027
        """Decide whether the first row is a header, given ids that occur in another table."""

    def place(self, row: int, position: int) -> str:
        line = row + 1 if self.lines is None else self.lines[row]
        return f"{self.name}, row {line}, column {self.label(position)}"

    def label(self, position: int) -> str:
        return repr(self.names[position]) if self.names[position] else str(position + 1)

    def ids(self, position: int, column: Column) -> Column:
        return as_ids(column, f"{self.name}, column {self.label(position)}")


class MemoryTable(Table):
    """``fetch(position, rows)`` gives the first ``rows`` values of a column; None is all."""

    def __init__(
        self,
        name: str,
        names: Sequence[str],
        fetch: Callable[[int, int | None], Any],
        session: Session,
    ) -> None:
        super().__init__(name, names, session)
        self._fetch = fetch

    @classmethod
    def from_records(cls, name: str, records: Sequence[Any], session: Session) -> "MemoryTable":
        keys = list(dict.fromkeys(chain.from_iterable(records)))

        def fetch(position: int, rows: int | None) -> list[Any]:
            return [record.get(keys[position]) for record in records[:rows]]

        return cls(name, [str(key).strip() for key in keys], fetch, session)

    def sample(self, position: int) -> list[str]:
        return [text(value) or "" for value in self._fetch(position, SAMPLE_ROWS)]

    def read(self, positions: Sequence[int]) -> list[Column]:
        return [as_column(self._fetch(position, None)) for position in positions]
