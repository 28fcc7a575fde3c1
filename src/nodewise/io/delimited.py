"""CSV, TSV and whitespace lists.

Python's csv module defines the reading: it knows each row's line, and is quick on wide tables.
DuckDB scans a plain file in place, strictly and with nothing left to guess, and any other file
as a plain copy.
"""

import csv
import importlib.util
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from nodewise.errors import InputError
from nodewise.graph.graph import Column
from nodewise.io import limits
from nodewise.io.files import File, as_utf8, chunks
from nodewise.io.grid import GridTable
from nodewise.io.layout import MARKS, Layout, Row, usual_width
from nodewise.io.session import Session, literal
from nodewise.io.table import SAMPLE_ROWS
from nodewise.options.reading import ReadOptions

_HEAD_CHARACTERS = 1 << 18
_ATTRIBUTES = re.compile(r"\s\{(.*)\}$")  # NetworkX's edge lists: 1 2 {'weight': 3}
_WEIGHT = re.compile(r"'weight': (?:np\.\w+\()?([^,)]+)")


def _own_csv() -> Any:
    """The csv module's limit on a cell is global, so it is raised in a copy of the module."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.CELL_CHARACTERS)
    return module


_csv = _own_csv()


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    quote: str | None = '"'
    escape: str | None = None

    def reader(self, lines: Iterable[str], strict: bool) -> Any:
        return _csv.reader(
            map(_words, lines) if self.separator == " " else lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )

    def head(self, lines: list[str]) -> list[Row]:
        reader, rows, line = self.reader(lines, False), [], 1
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                rows.append((line, cells))
            line = reader.line_num + 1
        return rows


class TextTable(GridTable):
    def __init__(self, file: File, role: str, options: ReadOptions, session: Session) -> None:
        self.path, remarks = as_utf8(file, options.encoding, session)
        lines = _first_lines(self.path, file.name)
        self.dialect = _dialect(lines)
        super().__init__(Layout(file.name, self.dialect.head(lines), role, options), session)
        self.remarks += remarks
        self._nx_weights = any(
            _WEIGHT.search(line) for line in lines if self.dialect.separator == " "
        )
        self._careful = False
        self.decimal = "." if self.dialect.separator == "," else None
        self.commas_likely = self.dialect.separator == ";"

    def settle(self, known: Any) -> None:
        super().settle(known)
        if self._nx_weights and not self.headed:
            self.names[-1] = "weight"

    def is_comment(self, cells: list[str]) -> bool:
        spaced = self.dialect.separator in " \t" and re.match(r"\s*[#%]+(\s|$)", cells[0])
        return bool(spaced) or len(cells) != self.width

    def rows(self) -> Iterator[Row]:
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            start = line = self.layout.first_line
            reader = self.dialect.reader(islice(file, start - 1, None), True)
            try:
                for cells in reader:
                    yield line, cells
                    line = start + reader.line_num
            except _csv.Error as error:
                raise _bad_quotes(f"{self.name}, row {line}", error) from error

    def read(self, positions: Sequence[int]) -> list[Column]:
        try:
            return super().read(positions)
        except InputError as error:
            # Many programs write tab-separated text without quoting: "Heroes" (song)
            if not (self.dialect.separator == "\t" and isinstance(error.__cause__, _csv.Error)):
                raise
            self.dialect = replace(self.dialect, quote=None)
            return super().read(positions)

    def tidy(self) -> bool:
        was, self._careful = self._careful, True
        return not was

    def relation(self, positions: Sequence[int]) -> str:
        if not self._careful and self._plain():
            skip = self.layout.first_line - 1 + self.headed
            return self._scan(self.path, self.dialect.separator, self.width, skip, positions)
        self._careful, copy = True, self.session.new_file()
        with copy.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
            for block in self.blocks(positions):
                writer.writerows(zip(*block, strict=True))
        return self._scan(copy, ",", len(positions), 0, range(len(positions)))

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
        return True


def _words(line: str) -> str:
    line = line.replace("\t", " ").strip()
    if line.endswith("}") and (found := _ATTRIBUTES.search(line)):
        weight = _WEIGHT.search(found[1])
        return f"{line[: found.start()]} {weight[1] if weight else 1}"
    return line if line.startswith(MARKS) else line.partition(" # ")[0].rstrip()


def _first_lines(path: Path, name: str) -> list[str]:
    lines: list[str] = []
    size = 0
    with path.open(encoding="utf-8-sig", newline="") as file:
        while len(lines) < SAMPLE_ROWS and (size < _HEAD_CHARACTERS or len(lines) < 5):
            if not (line := file.readline(limits.CELL_CHARACTERS)):
                break
            if len(line) == limits.CELL_CHARACTERS:
                raise _bad_quotes(f"{name}, row {len(lines) + 1}", "field limit")
            lines.append(line)
            size += len(line)
    return lines


def _dialect(lines: list[str]) -> Dialect:
    """The separator under which most rows have the same number of cells, two or more."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        lines[0] = "\n"
        return Dialect(declared[1])
    escape = "\\" if re.search(r'\\"[^,;\t\r\n"]', "".join(lines)) else None
    shares = {}
    for separator in "\t;,| ":
        rows = Dialect(separator, escape=escape).head(lines)
        rows = [row for row in rows if not row[1][0].startswith(MARKS)] or rows
        width = usual_width(rows)
        shares[separator] = (width > 1) * sum(len(c) == width for _, c in rows) / max(len(rows), 1)
        if separator == " " and rows:
            prose = len(rows[0][1]) != width and not rows[-1][1][0].isdigit()
            shares[" "] *= not prose and max(shares[other] for other in ";,|") < 0.5
    best = max(shares, key=lambda separator: shares[separator])
    first = next((line for line in lines if line.strip() and not line.startswith(MARKS)), "")
    return Dialect(best if shares[best] else max(",;\t", key=first.count), escape=escape)


def _bad_quotes(place: str, error: object) -> InputError:
    if "field limit" in str(error):
        return InputError(
            f"{place} has a cell of more than {limits.CELL_CHARACTERS:,} characters, the limit. "
            "Shorten it, or close the quote that opens it."
        )
    return InputError(
        f"{place} has a quote that is not closed where its cell ends. Put the whole cell in "
        'quotes and double the quotes inside it: "5"" disk".'
    )
