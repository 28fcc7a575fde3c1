"""The first rows of a text file, however uneven, and the separator that suits them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import accumulate

import pyarrow as pa
from pyarrow import csv

from nodewise.io import limits
from nodewise.io.formats.dialect import Dialect, single_spaced, unpadded
from nodewise.io.layout import MARKS, Row
from nodewise.tables.cells import PADDING, TEXT
from nodewise.tables.table import SAMPLE_ROWS

_HEAD_BYTES, _LEAST_LINES = 1 << 18, 6
_NUMBERS = re.compile(r"[-+.\d\s]*")


def parse(
    text: bytes | memoryview,
    dialect: Dialect,
    width: int,
    on_misfit: Callable[[csv.InvalidRow], None],
) -> pa.RecordBatchReader:
    """The rows that have ``width`` cells, as text; an empty line is a row of nulls."""

    def skip(row: csv.InvalidRow) -> str:
        on_misfit(row)
        return "skip"

    names = list(map(str, range(width)))
    return csv.open_csv(
        pa.BufferReader(text),
        # Only a single thread knows the number of a row.
        csv.ReadOptions(column_names=names, use_threads=False, block_size=limits.ROW_BYTES),
        csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote,
            escape_char=dialect.escape,
            newlines_in_values=bool(dialect.quote),
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, TEXT),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )


def first_lines(text: memoryview) -> list[bytes]:
    """With their ends. Blank lines do not count towards the sample."""
    size = _HEAD_BYTES
    while True:
        lines = bytes(text[:size]).splitlines(keepends=True)
        lines = lines if size >= len(text) else lines[:-1]
        filled = [k for k, line in enumerate(lines) if line.strip(b" \t\r\n,;")]
        if len(filled) >= _LEAST_LINES or size >= min(len(text), 2 * limits.ROW_BYTES):
            return lines[: filled[SAMPLE_ROWS]] if len(filled) > SAMPLE_ROWS else lines
        size *= 4


def split_rows(head: bytes, dialect: Dialect, name: str) -> list[Row]:
    """The rows that are not blank. Arrow reads those of each width together."""
    records = _records(head, dialect)
    lines = accumulate((len(f"{text}.".encode().splitlines()) for _, text in records), initial=1)
    by_width, rows = defaultdict(list), []
    for line, (width, text) in zip(lines, records, strict=False):
        by_width[width].append((line, text))
    for width, alike in by_width.items():
        limits.check_count(width, limits.COLUMNS, "columns", name)
        cells = [[text] for _, text in alike]
        if width > 1:
            joined = "\n".join(text for _, text in alike).encode()
            columns = parse(joined, dialect, width, lambda _: None).read_all().columns
            flat = pa.chunked_array([c for column in columns for c in column.chunks]).to_pylist()
            cells = [flat[k :: len(alike)] for k in range(len(alike))]
        for (line, _), row in zip(alike, cells, strict=True):
            rows.append((line, [(cell or "").strip(PADDING) for cell in row]))
    return sorted(row for row in rows if any(row[1]))


def tidied(head: bytes, separator: str) -> bytes:
    return single_spaced(head) if separator == " " else unpadded(head, separator)


def find_separator(head: bytes) -> str:
    """The one under which most rows have the same number of cells, two or more."""
    if re.search(rb"(?m)^[^\s,;]+ [^\s,;]+ \{('.*)?\}\s*$", head[:1000]):
        return " "
    shares, widths = dict.fromkeys("\t;,| ", 0.0), dict.fromkeys("\t;,| ", 0)
    for separator in (mark for mark in shares if mark.encode() in head):
        rows = [
            row for row in _records(tidied(head, separator), Dialect(separator)) if row[1].strip()
        ]
        rows = [row for row in rows if not row[1].startswith(MARKS)] or rows
        counts = Counter(width for width, _ in rows)
        width = widths[separator] = max(counts, key=lambda w: (counts[w], w > 1), default=0)
        shares[separator] = counts[width] / len(rows) if width > 1 else 0
        if separator == " " and rows:
            if counts[width] == len(rows) and all(_NUMBERS.fullmatch(text) for _, text in rows):
                tabbed = shares["\t"] == 1 and width <= widths["\t"]
                return "\t" if tabbed else " "  # numbers between spaces and tabs
            prose = rows[0][0] != width and not rows[-1][1].split()[0].strip('"').isdigit()
            if (prose and not rows[0][1].startswith('"')) or max(shares[m] for m in ";,|") >= 0.5:
                shares[" "] = 0
    best = max(shares, key=lambda separator: shares[separator])
    first = next((line for line in head.splitlines() if line.strip()[:1] not in b"#%"), b"")
    return best if shares[best] else max(",;\t", key=lambda mark: first.count(mark.encode()))


def _records(head: bytes, dialect: Dialect) -> list[tuple[int, str]]:
    """Each row's number of cells, and its text; or the cell itself, if it has only one."""
    wider: list[csv.InvalidRow] = []
    single = parse(head + b"\n", dialect, 1, wider.append).read_all()[0].to_pylist()
    records = [(1, cell or "") for cell in single]
    for row in wider:
        records.insert(row.number - 1, (row.actual_columns, row.text))
    return records
