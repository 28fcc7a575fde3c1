"""CSV, TSV and whitespace lists.

Python's csv module defines the reading. A kernel does the same for as long as the rows are plain.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

from nodewise.errors import InputError
from nodewise.io.dialect import NETWORKX_WEIGHT, CsvError, bad_quotes, find_dialect, first_lines
from nodewise.io.files import File
from nodewise.io.grid import GridTable, Rows, batched
from nodewise.io.layout import Layout, Row
from nodewise.io.session import Session
from nodewise.io.splitting import split_rows
from nodewise.io.utf8 import as_utf8
from nodewise.options.reading import ReadOptions

T = TypeVar("T")


class TextTable(GridTable):
    def __init__(self, file: File, role: str, options: ReadOptions, session: Session) -> None:
        self.path, remarks = as_utf8(file, options.encoding, session)
        lines = first_lines(self.path, file.name)
        self.dialect, head = find_dialect(lines)
        super().__init__(Layout(file.name, head, role, options), session)
        self.remarks += remarks
        spaced = self.dialect.separator == " "
        self._nx_weights = spaced and any(map(NETWORKX_WEIGHT.search, lines))
        self.decimal = "." if self.dialect.separator == "," else None
        self.commas_likely = self.dialect.separator == ";"

    def settle(self, known: Any) -> None:
        super().settle(known)
        if self._nx_weights and not self.headed:
            self.names[-1] = "weight"

    def is_comment(self, cells: list[str]) -> bool:
        """A full row may be data, with a hashtag or ``#N/A`` for an id."""
        if len(cells) != self.width or self.dialect.separator not in " \t":
            return len(cells) != self.width
        among_numbers = self.layout.first[0].isdigit() and cells[0][1:].isalpha()
        return among_numbers or bool(re.match(r"[#%]+(\s|$)", cells[0]))

    def rows(self) -> Iterator[Rows]:
        line = yield from split_rows(self.path, self.dialect, self.layout.first_line)
        if line is not None:
            yield from batched(self._rows_from(line), self.width)

    def _rows_from(self, start: int) -> Iterator[Row]:
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            line, reader = start, self.dialect.reader(islice(file, start - 1, None), True)
            try:
                for cells in reader:
                    yield line, cells
                    line = start + reader.line_num
            except CsvError as error:
                raise bad_quotes(f"{self.name}, row {line}", error) from error

    def attempt(self, go_through: Callable[[], T]) -> T:
        r"""Spark writes ``"a \"b\""``, and many programs never quote between tabs."""
        others = [replace(self.dialect, escape="\\")]
        others += [replace(self.dialect, quote=None)] * (self.dialect.separator in " \t")
        try:
            return go_through()
        except InputError as error:
            for dialect in others if isinstance(error.__cause__, CsvError) else ():
                with suppress(InputError):
                    self.dialect = dialect
                    return go_through()
            raise
