"""A column as arrays of a store. Most are Arrow's own buffers, so reading copies nothing."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, issparse

from nodewise.files.container import Stream
from nodewise.ops.adjacency import Adjacency
from nodewise.tables.cells import TEXT, WORDS, Column, chunks, is_arrow, single_chunk, text_buffers
from nodewise.tables.convert import as_column
from nodewise.tables.lists import lengths

Arrays = Mapping[str, np.ndarray]


def put_table(arrays: dict[str, Any], key: str, table: Mapping[str, Column]) -> list[Any]:
    return [
        {"name": name, **put_column(arrays, f"{key}.{position}", column)}
        for position, (name, column) in enumerate(table.items())
    ]


def put_column(arrays: dict[str, Any], key: str, column: Column) -> dict[str, Any]:
    """Adds the column's arrays, and returns its description."""
    if issparse(column):
        arrays[f"{key}.indptr"] = column.indptr.astype(np.int64)
        arrays[f"{key}.indices"] = column.indices.astype(np.int32, copy=False)
        arrays[f"{key}.values"] = column.data
        return {"kind": "sparse", "width": column.shape[1]}
    if not is_arrow(column):
        arrays[f"{key}.values"] = column
        return {"kind": "numbers"}
    pieces, kind = [chunk for chunk in chunks(column) if len(chunk)], column.type
    if kind == TEXT:
        arrays[f"{key}.offsets"] = _offsets(pieces, lambda texts: np.diff(text_buffers(texts)[0]))
        data = [data[bounds[0] : bounds[-1]] for bounds, data in map(text_buffers, pieces)]
        arrays[f"{key}.bytes"] = Stream(np.dtype(np.uint8), (sum(map(len, data)),), data)
        return {"kind": "text"}
    if column.null_count:
        arrays[f"{key}.valid"] = _bits(column.is_valid())
    if kind == WORDS:
        arrays[f"{key}.offsets"] = _offsets(pieces, lengths)
        put_column(arrays, f"{key}.words", pc.list_flatten(column))
        return {"kind": "words"}
    if kind == pa.bool_():
        arrays[f"{key}.values"] = _bits(column)
    else:
        dtype = np.dtype(f"{'f' if pa.types.is_floating(kind) else 'i'}{kind.byte_width}")
        plain = (chunk.view(pa.from_numpy_dtype(dtype)).fill_null(0).to_numpy() for chunk in pieces)
        arrays[f"{key}.values"] = Stream(dtype, (len(column),), plain)
    if pa.types.is_timestamp(kind):
        return {"kind": "timestamp", "unit": kind.unit, "zone": kind.tz}
    return {"kind": str(kind)}


def stored_column(arrays: Arrays, key: str, about: Mapping[str, Any], count: int) -> Column:
    kind = about["kind"]
    if kind == "sparse":
        indptr, indices = arrays[f"{key}.indptr"], arrays[f"{key}.indices"]
        checked = Adjacency(indptr, indices, (count, about["width"]))
        narrow = np.int32 if checked.num_edges < 2**31 else np.int64  # or SciPy copies the indices
        return csr_array((arrays[f"{key}.values"], indices, indptr.astype(narrow)), checked.shape)
    if kind == "numbers":
        values = arrays[f"{key}.values"]
        if len(values) != count:
            raise ValueError(f"an array has {len(values)} rows for {count} nodes")
        return values if values.ndim == 2 else single_chunk(as_column(values))
    if kind == "lists":  # format 1 kept each as JSON
        cells = stored_column(arrays, key, {"kind": "text"}, count).to_pylist()
        return pa.array([cell and json.loads(cell) for cell in cells], WORDS)
    valid, children, parts = arrays.get(f"{key}.valid"), None, ["values"]
    if kind == "text":
        arrow_type, parts = TEXT, ["offsets", "bytes"]
        filled = arrays[f"{key}.offsets"][1:] != arrays[f"{key}.offsets"][:-1]
        valid = None if filled.all() else np.packbits(filled, bitorder="little")
    elif kind == "words":
        arrow_type, parts = WORDS, ["offsets"]
        size = int(arrays[f"{key}.offsets"][-1])
        children = [stored_column(arrays, f"{key}.words", {"kind": "text"}, size)]
    elif kind == "timestamp":
        arrow_type = pa.timestamp(about["unit"], about["zone"])
    else:
        arrow_type = pa.type_for_alias(kind)
    buffers = [valid, *(arrays[f"{key}.{part}"] for part in parts)]
    buffers = [None if array is None else pa.py_buffer(array) for array in buffers]
    column = pa.Array.from_buffers(arrow_type, count, buffers, children=children)
    column.validate(full=True)
    return column


def _bits(flags: Column) -> np.ndarray:
    return np.packbits(np.asarray(flags.fill_null(False)), bitorder="little")


def _offsets(pieces: list[pa.Array], measure: Callable[[pa.Array], np.ndarray]) -> Stream:
    def ends() -> Iterator[np.ndarray]:
        last = np.zeros(1, np.int64)
        yield last
        for piece in pieces:
            last = last[-1] + np.cumsum(measure(piece), dtype=np.int64)
            yield last

    return Stream(np.dtype(np.int64), (sum(map(len, pieces)) + 1,), ends())
