"""A DuckDB result as a stream of NumPy buffers, through Arrow's C interface.

DuckDB's own routes to NumPy make a Python string of every cell, or need pyarrow.
"""

from collections.abc import Iterator, Sequence
from ctypes import (
    CFUNCTYPE,
    POINTER,
    PYFUNCTYPE,
    Structure,
    byref,
    c_char_p,
    c_int,
    c_int64,
    c_ubyte,
    c_void_p,
    py_object,
    pythonapi,
)
from typing import Any

import numpy as np


class ScanError(Exception):
    """DuckDB could not read the rows."""


class _Array(Structure):
    _fields_ = (
        ("length", c_int64),
        ("null_count", c_int64),
        ("offset", c_int64),
        ("n_buffers", c_int64),
        ("n_children", c_int64),
        ("buffers", POINTER(c_void_p)),
        ("children", POINTER(c_void_p)),
        ("dictionary", c_void_p),
        ("release", CFUNCTYPE(None, c_void_p)),
        ("private_data", c_void_p),
    )


class _Stream(Structure):
    _fields_ = (
        ("get_schema", c_void_p),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
        ("release", c_void_p),
        ("private_data", c_void_p),
    )


_pointer = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))


def batches(
    db: Any, relation: str, texts: Sequence[str], numbers: Sequence[str]
) -> Iterator[list[Any]]:
    """For each batch of rows: ``(bytes, offsets)`` of each text, then an array of each number.

    ``texts`` and ``numbers`` are SQL expressions. A null is an empty text or NaN. The arrays are
    DuckDB's own memory, good only until the next batch is asked for.
    """
    import duckdb

    columns = [f"coalesce(({text})::VARCHAR, '')" for text in texts]
    columns += [f"coalesce(try_cast({number} AS DOUBLE), 'nan'::DOUBLE)" for number in numbers]
    try:
        result = db.sql(f"SELECT {', '.join(columns)} FROM ({relation})")
        capsule = result.__arrow_c_stream__()
    except duckdb.Error as error:
        raise ScanError(str(error)) from error
    address = _pointer(capsule, b"arrow_array_stream")  # the capsule releases the stream
    stream = _Stream.from_address(address)
    while True:
        batch = _Array()
        if stream.get_next(address, byref(batch)):
            raise ScanError(stream.get_last_error(address).decode(errors="replace"))
        if not batch.release:
            return
        try:
            children = [_Array.from_address(batch.children[k]) for k in range(len(columns))]
            yield [_column(child, k < len(texts)) for k, child in enumerate(children)]
        finally:
            batch.release(byref(batch))


def _column(array: _Array, is_text: bool) -> Any:
    if array.offset or array.n_buffers != 2 + is_text:
        raise RuntimeError("this version of DuckDB lays out its Arrow results in an unknown way")
    if not is_text:
        return _view(array.buffers[1], array.length, np.float64)
    ends = _view(array.buffers[1], array.length + 1, np.int64)
    return _view(array.buffers[2], int(ends[-1]), np.uint8), ends


def _view(address: int, count: int, dtype: type) -> np.ndarray:
    size = count * np.dtype(dtype).itemsize
    memory: Any = (c_ubyte * size).from_address(address) if size else b""
    return np.frombuffer(memory, dtype)
