"""Arrow's many types, and Python's values, in the few forms that a column takes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from nodewise.tables import lists
from nodewise.tables.cells import TEXT, Column, chunks, is_arrow, text, text_column, trimmed
from nodewise.tables.spill import IN_MEMORY, Spill

_LISTS = (list, tuple, set, frozenset, np.ndarray)
_NUMBERS = (int, float, np.integer, np.floating)
_MISFITS = (pa.ArrowException, OverflowError, ValueError, TypeError)


def as_column(values: Any) -> Column:
    """From an Arrow array, a NumPy array or a list. None and NaN are blank."""
    return as_columns([values])[0]


def as_columns(given: Sequence[Any], spill: Spill = IN_MEMORY) -> list[Column]:
    """Equally long columns. Those that need a change are copied together, a batch at a time."""
    columns = [values if is_arrow(values) else _from_python(values) for values in given]
    changes = {}
    for position, column in enumerate(columns):
        if (matrix := lists.as_matrix(column, spill)) is not None:
            columns[position] = matrix
            continue
        change = _converter(column)
        if not len(column) or any(change(chunk) is not chunk for chunk in chunks(column)):
            changes[position] = change
    if changes:
        names = list(map(str, changes))

        def converted(arrays: Sequence[pa.Array]) -> pa.RecordBatch:
            pairs = zip(changes.values(), arrays, strict=True)
            return pa.record_batch([change(array) for change, array in pairs], names)

        old = pa.table([columns[position] for position in changes], names)
        schema = converted([pa.nulls(0, column.type) for column in old.columns]).schema
        new = spill.table((converted(batch.columns) for batch in old.to_batches()), schema)
        for position, column in zip(changes, new.columns, strict=True):
            columns[position] = column
    return columns


def _converter(column: Column) -> Callable[[pa.Array], pa.Array]:
    """What each chunk goes through. It returns the chunk itself if that is already right."""
    kind = column.type
    if types.is_dictionary(kind):
        values = pa.chunked_array([chunk.dictionary for chunk in chunks(column)], kind.value_type)
        convert = _converter(values)
        return lambda chunk: convert(chunk.dictionary).take(chunk.indices)
    if types.is_boolean(kind) or types.is_date32(kind) or kind == pa.int64():
        return lambda chunk: chunk
    if types.is_timestamp(kind) or types.is_date64(kind):
        return partial(_cast, pa.timestamp("us", getattr(kind, "tz", None)))
    if types.is_integer(kind) or (types.is_decimal(kind) and kind.scale == 0):
        low, high = (end.as_py() or 0 for end in pc.min_max(column).values())
        return partial(_cast, pa.int64() if -(2**63) <= low <= high < 2**63 else TEXT)
    if types.is_floating(kind) or types.is_decimal(kind):
        return partial(_floats, pa.float32() if kind in ("float16", "float32") else pa.float64())
    if types.is_duration(kind):
        return _seconds
    if lists.is_list(kind):
        return partial(lists.as_words, _texts)
    return _texts


def _cast(kind: pa.DataType, chunk: pa.Array) -> pa.Array:
    return chunk if chunk.type == kind else chunk.cast(kind, safe=False)


def _floats(kind: pa.DataType, chunk: pa.Array) -> pa.Array:
    chunk = _cast(kind, chunk)
    missing = pc.is_nan(chunk)
    return pc.if_else(missing, None, chunk) if missing.true_count else chunk


def _seconds(chunk: pa.Array) -> pa.Array:
    return _floats(pa.float64(), pa.array(np.asarray(chunk) / np.timedelta64(1, "s")))


def _texts(chunk: pa.Array) -> pa.Array:
    if chunk.type in (TEXT, pa.string(), pa.string_view(), pa.null()):
        return trimmed(_cast(TEXT, chunk))
    return text_column([text(value) for value in chunk.to_pylist()])


def _from_python(values: Any) -> pa.Array:
    """Values of one type keep it, and a mixture becomes text."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return pa.array(values.astype(f"{values.dtype.kind}{min(values.itemsize, 8)}"))
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        return pa.array(values.astype(f"{values.dtype.kind}8[us]"))
    values = values.tolist() if hasattr(values, "tolist") else list(values)
    kinds = set(map(type, values))
    if float in kinds:
        values = [None if isinstance(v, float) and v != v else v for v in values]
        kinds = set(map(type, values))
    kinds.discard(type(None))
    if kinds and all(issubclass(kind, _LISTS) or hasattr(kind, "detach") for kind in kinds):
        return lists.from_python(values)
    numbers = bool not in kinds and all(issubclass(kind, _NUMBERS) for kind in kinds)
    if numbers or (len(kinds) == 1 and dict not in kinds):
        with suppress(*_MISFITS):
            return pa.array(values)
    return text_column([text(value) for value in values])
