"""Delimited text to spans of cells, many times quicker than the csv module and exactly like it.

It stops at the first row that it is not sure of, and leaves the rest of the file to that module.
"""

from collections.abc import Generator
from itertools import islice
from pathlib import Path

import numpy as np

from nodewise.io import spans
from nodewise.io.dialect import Dialect
from nodewise.io.grid import Rows
from nodewise.io.texts import Texts
from nodewise.ops.csr import frozen
from nodewise.ops.jit import kernel

_CHUNK = 1 << 20
_TAB, _LF, _CR, _SPACE, _QUOTE, _HASH, _BRACE = b'\t\n\r "#{'


@kernel
def _split(
    data: np.ndarray, gap: int, quote: int, line: int, out: np.ndarray
) -> tuple[int, int, int]:
    """The numbers of whole rows and of their bytes, and the next line. ``data`` ends in a line
    feed, which stops every search. Doubled quotes are undone in place."""
    starts, ends, bounds, lines = out[0], out[1], out[2], out[3]
    spaced, size = gap == _SPACE, len(data)
    other_gap = _TAB if spaced else gap
    at = cell = row = done = bounds[0] = 0
    lines[0] = line
    while at < size:
        while data[at] == _SPACE or (spaced and data[at] == _TAB):
            at += 1
        start = end = at
        if spaced and data[at] in (_QUOTE, _BRACE, _HASH):
            break
        if data[at] == quote:
            at += 1
            while at < size - 1 and (data[at] != quote or data[at + 1] == quote):
                line += data[at] == _LF or (data[at] == _CR and data[at + 1] != _LF)
                data[end] = data[at]
                at, end = at + 1 + (data[at] == quote), end + 1
            at += 1
            if at == size or data[at] not in (gap, _LF, _CR):
                break
        else:
            while True:
                byte = data[np.uint64(at)]
                if byte == gap or (byte <= _CR and byte in (_LF, _CR, other_gap)):
                    break
                at += 1
            end = at
        starts[cell], ends[cell] = start, end
        cell += not spaced or end > start or cell == bounds[row]
        if data[at] in (_LF, _CR):
            at += data[at] == _CR and data[at + 1] == _LF
            row, line, done = row + 1, line + 1, at + 1
            bounds[row], lines[row] = cell, line
        at += 1
    return row, done, lines[row]


def split_rows(path: Path, dialect: Dialect, line: int) -> Generator[Rows, None, int | None]:
    """The rows from ``line`` on, each batch good until the next. Returns the line it stopped at."""
    if dialect.escape or not dialect.separator.isascii():
        return line
    marks = ord(dialect.separator), ord(dialect.quote) if dialect.quote else -1
    with path.open(encoding="utf-8", newline="") as text:
        above = "".join(islice(text, line - 1)) or "\ufeff" * (text.read(1) == "\ufeff")
    place, size = len(above.encode()), path.stat().st_size
    out = np.empty((4, min(size, _CHUNK) + 2), np.int64)
    with path.open("rb") as file:
        while file.seek(place) < size:
            chunk = file.read(min(size - place, _CHUNK)) + b"\n" * (place + _CHUNK >= size)
            data = np.frombuffer(chunk, np.uint8, chunk.rfind(b"\n") + 1).copy()
            rows, done, next_line = _split(data, *marks, line, out)
            starts, ends = out[:2, : out[2, rows]]
            narrowed = spans.strip(frozen(data, np.uint8), starts, ends)
            if not rows or (narrowed and dialect.separator == " "):
                return line
            yield Rows(Texts(data, starts, ends, len(ends)), out[2, : rows + 1], out[3, :rows])
            place, line = place + done, next_line
    return None
