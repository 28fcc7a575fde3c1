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

from nodewise.io.texts import Texts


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


def arrow_batches(result: Any, kinds: Sequence[type]) -> Iterator[list[Any]]:
    """For each batch of rows, a column of each kind: ``str`` or a NumPy type.

    Texts are stripped, and numbers are masked if any is null. The arrays are DuckDB's own memory,
    good only until the next batch is asked for.
    """
    capsule = result.__arrow_c_stream__()
    address = _pointer(capsule, b"arrow_array_stream")  # the capsule releases the stream
    stream = _Stream.from_address(address)
    while True:
        batch = _Array()
        if stream.get_next(address, byref(batch)):
            raise OSError(stream.get_last_error(address).decode(errors="replace"))
        if not batch.release:
            return
        try:
            children = [_Array.from_address(batch.children[k]) for k in range(len(kinds))]
            yield list(map(_column, children, kinds))
        finally:
            batch.release(byref(batch))


def _column(array: _Array, kind: type) -> Any:
    if array.offset or array.n_buffers != 2 + (kind is str):
        raise RuntimeError("this version of DuckDB lays out its Arrow results in an unknown way")
    if kind is str:
        bounds = _view(array.buffers[1], array.length + 1, np.int64)  # a null has no bytes
        return Texts.between(_view(array.buffers[2], int(bounds[-1]), np.uint8), bounds).stripped()
    values = _view(array.buffers[1], array.length, kind)
    if not array.null_count:
        return values
    valid = _view(array.buffers[0], (array.length + 7) // 8, np.uint8)
    bits = np.unpackbits(valid, count=array.length, bitorder="little")
    return np.ma.array(values, mask=bits == 0)


def _view(address: int, count: int, dtype: type) -> np.ndarray:
    size = count * np.dtype(dtype).itemsize
    memory: Any = (c_ubyte * size).from_address(address) if size else b""
    return np.frombuffer(memory, dtype)
