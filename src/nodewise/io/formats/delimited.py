"""CSV, TSV and whitespace lists, parsed by Arrow."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import InvalidRow

from nodewise.errors import InputError
from nodewise.io import limits
from nodewise.io.files import File, chunks
from nodewise.io.formats.dialect import NETWORKX_WEIGHT, Dialect, settle_quotes, single_spaced
from nodewise.io.formats.head import find_separator, first_lines, parse, split_rows, tidied
from nodewise.io.grid import Batch, Grid, grid
from nodewise.io.layout import MARKS, Layout
from nodewise.io.utf8 import as_utf8
from nodewise.options.reading import ReadOptions
from nodewise.tables.cells import PADDING, text_buffers
from nodewise.tables.names import listing
from nodewise.tables.spill import Spill


def text_grid(file: File, role: str, options: ReadOptions, spill: Spill) -> Grid:
    text, remarks = as_utf8(file, options.encoding, spill.folder)
    try:
        head = b"".join(first_lines(text))
        declared = re.match(rb'(?i)"?sep=([\t -!#-~])"?[ \t]*(?=[\r\n])', head)
        if declared:
            text, head = text[declared.end() :], head[declared.end() :]
        separator = declared[1].decode() if declared else find_separator(head)
        if separator == " ":
            pieces = (np.frombuffer(single_spaced(chunk), np.uint8) for chunk in chunks(text))
            text = spill.array(pieces, np.uint8).data
        result = _grid(file.name, text, separator, role, options, spill)
    except pa.ArrowInvalid as error:
        raise _too_long(file.name) from error
    table = result.blank
    table.remarks[:0] = remarks
    table.decimal, table.commas_likely = "." if separator == "," else None, separator == ";"
    result.weight_last = separator == " " and bool(NETWORKX_WEIGHT.search(head))
    return result


def _grid(
    name: str, text: memoryview, separator: str, role: str, options: ReadOptions, spill: Spill
) -> Grid:
    lines, assumed = first_lines(text), Dialect(separator)
    if len(text) and not lines:
        raise _too_long(name)
    rows = split_rows(tidied(b"".join(lines), separator), assumed, name)
    start = Layout(name, rows, role, options).first_line
    # Titles and comments above the table need not follow its quoting.
    text, dialect = settle_quotes(text[len(b"".join(lines[: start - 1])) :], assumed, name, start)
    lines = first_lines(text)
    own = [(start - 1 + at, cells) for at, cells in split_rows(b"".join(lines), dialect, name)]
    layout = Layout(name, [row for row in rows if row[0] < start] + own, role, options)
    second = layout.rows[1][0] if layout.body else start + len(lines)
    rest, passed = text[len(b"".join(lines[: second - start])) :], Counter[str]()
    batches = _batches(rest, dialect, layout, second, passed) if len(rest) else ()
    # Between commas, a full row is data, with a hashtag or #N/A for an id.
    comment = r"^[#%]+(\s|$)" if separator in " \t" else ""
    if comment and layout.first[0].isdigit():
        comment += r"|^[#%]\pL+$"
    return grid(layout, batches, spill, comment, passed)


def _batches(
    text: memoryview, dialect: Dialect, layout: Layout, line: int, passed: Counter[str]
) -> Iterator[Batch]:
    """A row of another width must be blank, a comment or the header again."""
    skipped: list[int] = []  # rows are counted from 0
    bad: list[InvalidRow] = []

    def on_misfit(row: InvalidRow) -> None:
        """Runs on one of Arrow's threads, so a call to its parser here could wait for ever."""
        skipped.append(row.number - 1)
        cells = [cell.strip(PADDING + '"') for cell in row.text.split(dialect.separator)]
        content = row.text.strip(PADDING + dialect.separator + '"')
        if content.startswith(MARKS):
            passed["comment lines"] += 1
        elif content and not bad and cells != layout.listed:
            bad.append(row)

    done = 0
    for batch in parse(text, dialect, len(layout.first), on_misfit):
        numbers = np.arange(done, done + len(batch) + len(skipped))
        if skipped:
            numbers = np.setdiff1d(numbers, skipped, assume_unique=True)[: len(batch)]
        breaks = _line_breaks(batch) if dialect.quote else np.zeros(len(batch), np.int64)
        if bad and (numbers >= bad[0].number).any():
            line += breaks[numbers < bad[0].number].sum()
            break
        if len(batch):
            yield batch.columns, line + numbers + np.cumsum(breaks) - breaks
            line, done = line + breaks.sum(), numbers[-1] + 1
            del skipped[: bisect_left(skipped, done)]
    if bad:
        raise _misfit(layout, line + bad[0].number - 1, _cells(bad[0], dialect))


def _cells(row: InvalidRow, dialect: Dialect) -> list[str]:
    return next((cells for _, cells in split_rows(row.text.encode(), dialect, "A row")), [])


def _line_breaks(batch: pa.RecordBatch) -> np.ndarray:
    breaks = np.zeros(len(batch), np.int64)
    for column in batch.columns:
        if text_buffers(column)[1].min(initial=255) <= ord("\r"):
            breaks += pc.count_substring_regex(column, r"\r\n?|\n").fill_null(0).to_numpy()
    return breaks


def _misfit(layout: Layout, line: int, cells: list[str]) -> InputError:
    width, count = len(layout.first), "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
    fix = "Add the missing cells (they may be blank), or delete the row"
    if len(cells) > width:
        fix = 'Delete the extra cells, or put "quotes" around a cell that holds the separator'
    return InputError(
        f"{layout.name}, row {line} has {count} ({listing(cells, 6)}), but the table has {width} "
        f"columns. {fix}."
    )


def _too_long(name: str) -> InputError:
    return InputError(
        f"{name} has a row of more than {limits.ROW_BYTES:,} bytes, the limit. Shorten it, or "
        "close the quote that opens it."
    )
