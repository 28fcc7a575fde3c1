"""What a column is, and its cells as text."""

import datetime
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# One value a row, in one of these forms:
#   an Arrow array or chunked array, with null for blank: of large_string (every cell of a text
#       file), int64, float, bool, date, timestamp, or large_list of large_string (words)
#   a 2-D float NumPy array with NaN rows for blank, or a SciPy csr_array (vectors)
Column = Any

TEXT = pa.large_string()
WORDS = pa.large_list(TEXT)
EXACT = 2**53  # a float holds every whole number below this
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\ufeff"


def is_arrow(values: Any) -> bool:
    return isinstance(values, pa.Array | pa.ChunkedArray)


def is_column(values: Any) -> bool:
    return is_arrow(values) or getattr(values, "ndim", 1) == 2


def is_flat(column: Column) -> bool:
    """Whether each cell is one value, and not a vector or a list."""
    return is_arrow(column) and column.type != WORDS


def is_text(column: Column) -> bool:
    return is_arrow(column) and column.type == TEXT


def is_numeric(column: Column) -> bool:
    return is_arrow(column) and column.type in (pa.int64(), pa.float32(), pa.float64())


def chunks(column: Column) -> list[pa.Array]:
    return column.chunks if isinstance(column, pa.ChunkedArray) else [column]


def single_chunk(column: Column) -> Column:
    """In one piece, from which rows are quick to take."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def text(value: Any) -> str | None:
    """One value as a text file would hold it. ``7.0`` is ``7``, as a spreadsheet shows it."""
    if isinstance(value, str):
        return value.strip(PADDING) or None
    if value is None:
        return None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return None
        return str(int(value)) if value.is_integer() and abs(float(value)) < EXACT else str(value)
    if isinstance(value, datetime.date):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes | bytearray):
        try:
            return text(value.decode())
        except UnicodeDecodeError:
            return value.hex()
    return json.dumps(value, default=str) if isinstance(value, dict) else str(value)


def text_column(cells: Sequence[str | None]) -> pa.Array:
    try:
        return pa.array(cells, TEXT)
    except UnicodeEncodeError:  # half of a surrogate pair, which JSON can spell and UTF-8 cannot
        return pa.array([cell and cell.encode(errors="backslashreplace") for cell in cells], TEXT)


def text_buffers(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts and the last ends, and the bytes that those offsets point into."""
    _, offsets, data = texts.buffers()
    if not len(texts):
        return np.zeros(1, np.int64), np.empty(0, np.uint8)
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    return bounds, np.frombuffer(data or b"", np.uint8)


def trimmed(texts: pa.Array) -> pa.Array:
    """Without surrounding spaces, and null where nothing is left. Often the array itself."""
    bounds, data = text_buffers(texts)
    # As signed bytes, both spaces and whatever is not ASCII come before "!".
    plain = data[bounds[0] : bounds[-1]].view(np.int8).min(initial=127) > ord(" ")
    if plain and np.count_nonzero(bounds[1:] == bounds[:-1]) == texts.null_count:
        return texts
    texts = pc.utf8_trim(texts, PADDING)
    return pc.if_else(pc.equal(texts, ""), None, texts)
