"""CSV, TSV and whitespace lists.

Python's csv module defines the reading: it knows each row's line, and is quick on wide tables.
DuckDB scans a plain file in place, strictly and with nothing left to guess, and any other file
as a plain copy.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Column
from nodewise.io.dialect import (
    NETWORKX_WEIGHT,
    CsvError,
    Dialect,
    bad_quotes,
    find_dialect,
    first_lines,
)
from nodewise.io.encoding import as_utf8
from nodewise.io.files import File, chunks
from nodewise.io.grid import GridTable
from nodewise.io.layout import Layout, Row
from nodewise.io.session import Session, literal
from nodewise.options.reading import ReadOptions

T = TypeVar("T")


class TextTable(GridTable):
    def __init__(self, file: File, role: str, options: ReadOptions, session: Session) -> None:
        self.path, remarks = as_utf8(file, options.encoding, session)
        lines = first_lines(self.path, file.name)
        self.dialect = find_dialect(lines)
        super().__init__(Layout(file.name, self.dialect.head(lines), role, options), session)
        self.remarks += remarks
        self._nx_weights = any(
            NETWORKX_WEIGHT.search(line) for line in lines if self.dialect.separator == " "
        )
        self._careful = False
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
        return among_numbers or bool(re.match(r"\s*[#%]+(\s|$)", cells[0]))

    def rows(self) -> Iterator[Row]:
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            start = line = self.layout.first_line
            reader = self.dialect.reader(islice(file, start - 1, None), True)
            try:
                for cells in reader:
                    yield line, cells
                    line = start + reader.line_num
            except CsvError as error:
                raise bad_quotes(f"{self.name}, row {line}", error) from error

    def read(self, positions: Sequence[int]) -> list[Column]:
        return self._under_any_quoting(partial(super().read, positions))

    def _under_any_quoting(self, go_through: Callable[[], T]) -> T:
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

    def tidy(self) -> bool:
        was, self._careful = self._careful, True
        return not was

    def relation(self, positions: Sequence[int]) -> str:
        if not self._careful and self._plain():
            skip = self.layout.first_line - 1 + self.headed
            return self._scan(self.path, self.dialect.separator, self.width, skip, positions)
        self._careful, copy = True, self.session.new_file()
        self._under_any_quoting(partial(self._copy, copy, positions))
        return self._scan(copy, ",", len(positions), 0, range(len(positions)))

    def _copy(self, path: Path, positions: Sequence[int]) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
            for block in self.blocks():
                writer.writerows(block[:, positions].tolist())

    def _scan(
        self, path: Path, separator: str, width: int, skip: int, wanted: Iterable[int]
    ) -> str:
        columns = ", ".join(f"f{k}: 'VARCHAR'" for k in range(width))
        return (
            f"SELECT {', '.join(f'f{p} AS c{k}' for k, p in enumerate(wanted))} "
            f"FROM read_csv({self.session.path(path)}, auto_detect=false, header=false, "
            f"skip={skip}, delim={literal(separator)}, quote='\"', escape='\"', strict_mode=true, "
            f"columns={{{columns}}}, compression='none', hive_partitioning=false)"
        )

    def _plain(self) -> bool:
        """Whether DuckDB, if it reads the file at all, reads it as the csv module does."""
        gap, skip = self.dialect.separator.encode(), self.layout.first_line - 1 + self.headed
        if self.dialect != Dialect(self.dialect.separator) or self._nx_weights:
            return False
        odd = [(b"#", b"\n#"), (b"%", b"\n%"), (b"#", b" #"), (b'"', b' "'), (b'"', b'" ')]
        odd += [(b"\t", b"\t"), (b"{", b" {")] if gap == b" " else []
        for number, chunk in enumerate(chunks(self.path)):
            if b"\r" in chunk and not chunk.count(b"\r") == chunk.count(b"\r\n") == chunk.count(
                b"\n"
            ):
                return False
            if number == 0:
                *above, chunk = chunk.split(b"\n", skip)
                if any(line.count(b'"') % 2 for line in above):
                    return False
                chunk = b"\n" + chunk
            # Looking for one byte is many times quicker than looking for two.
            if chunk.startswith((b"#", b"%")) or any(a in chunk and b in chunk for a, b in odd):
                return False
            if _may_overflow(chunk.removeprefix(b"\n"), gap, self.width):
                return False
        return True


def _may_overflow(chunk: bytes, gap: bytes, width: int) -> bool:
    """DuckDB lets a row be too long if it ends in blank cells, as ``Lee, Ann,Bob,`` does."""
    data = np.frombuffer(chunk, np.uint8)
    gaps = data == ord(gap)
    if not (gaps[-1:].any() or (gaps[:-1] & (data[1:] <= ord("\r"))).any()):
        return False
    starts = np.flatnonzero(np.append(True, data[:-1] == ord("\n")))
    return bool((np.add.reduceat(gaps, starts, dtype=np.int32) >= width).any())
