"""How a text file separates and quotes its cells."""

import csv
import importlib.util
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from nodewise.errors import InputError
from nodewise.io import limits
from nodewise.io.layout import MARKS, Row, usual_width
from nodewise.io.table import SAMPLE_ROWS

_HEAD_CHARACTERS = 1 << 18
_ATTRIBUTES = re.compile(r"\s\{(.*)\}$")  # NetworkX's edge lists: 1 2 {'weight': 3}
NETWORKX_WEIGHT = re.compile(r"'weight': (?:np\.\w+\()?([^,)]+)")


def _own_csv() -> Any:
    """The csv module's limit on a cell is global, so it is raised in a copy of the module."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(limits.CELL_CHARACTERS)
    return module


_csv = _own_csv()
CsvError = _csv.Error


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
            if any(cells := list(map(str.strip, cells))):
                rows.append((line, cells))
            line = reader.line_num + 1
        return rows


def _words(line: str) -> str:
    line = line.replace("\t", " ").strip()
    if line.endswith("}") and (found := _ATTRIBUTES.search(line)):
        weight = NETWORKX_WEIGHT.search(found[1])
        return f"{line[: found.start()]} {weight[1] if weight else 1}"
    return line if line.startswith(MARKS) else line.partition(" # ")[0].rstrip()


def first_lines(path: Path, name: str) -> list[str]:
    lines: list[str] = []
    size = 0
    with path.open(encoding="utf-8-sig", newline="") as file:
        while len(lines) < SAMPLE_ROWS and (size < _HEAD_CHARACTERS or len(lines) < 5):
            if not (line := file.readline(limits.CELL_CHARACTERS)):
                break
            if len(line) == limits.CELL_CHARACTERS:
                raise bad_quotes(f"{name}, row {len(lines) + 1}", "field limit")
            lines.append(line)
            size += len(line)
    return lines


def find_dialect(lines: list[str]) -> tuple[Dialect, list[Row]]:
    """The dialect, and the non-blank rows that ``lines`` hold under it."""
    heads = cache(lambda separator: Dialect(separator).head(lines))
    separator = _separator(lines, heads)
    return Dialect(separator), heads(separator)


def _separator(lines: list[str], heads: Callable[[str], list[Row]]) -> str:
    """The one under which most rows have the same number of cells, two or more."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        lines[0] = "\n"
        return declared[1]
    if any(re.match(r"[^\s,;]+ [^\s,;]+ \{('.*)?\}\s*$", line) for line in lines[:5]):
        return " "
    shares, text = dict.fromkeys("\t;,| ", 0.0), "".join(lines)
    for separator in (mark for mark in shares if mark in text or (mark == " " and "\t" in text)):
        rows = heads(separator)
        rows = [row for row in rows if not row[1][0].startswith(MARKS)] or rows
        width = usual_width(rows)
        shares[separator] = (width > 1) * sum(len(c) == width for _, c in rows) / max(len(rows), 1)
        if shares[separator] == 1 and separator != " ":
            break
        if separator == " " and rows:
            prose = len(rows[0][1]) != width and not rows[-1][1][0].isdigit()
            shares[" "] *= not prose and max(shares[other] for other in ";,|") < 0.5
    best = max(shares, key=lambda separator: shares[separator])
    first = next((line for line in lines if line.strip() and not line.startswith(MARKS)), "")
    return best if shares[best] else max(",;\t", key=first.count)


def bad_quotes(place: str, error: object) -> InputError:
    if "field limit" in str(error):
        return InputError(
            f"{place} has a cell of more than {limits.CELL_CHARACTERS:,} characters, the limit. "
            "Shorten it, or close the quote that opens it."
        )
    return InputError(
        f"{place} has a quote that is not closed where its cell ends. Put the whole cell in "
        'quotes and double the quotes inside it: "5"" disk".'
    )
