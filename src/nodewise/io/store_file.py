"""A safetensors file that is written as a stream and read as a mapping, whatever its size."""

import json
import math
import mmap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open

from nodewise.files.scratch import slices

_TYPES = {"U8": "u1", "BOOL": "?", "I32": "<i4", "I64": "<i8", "F32": "<f4", "F64": "<f8"}
_CODES = {np.dtype(kind).name: code for code, kind in _TYPES.items()}
_VALUES = 1 << 22


class Stream(NamedTuple):
    """An array that is never in memory as a whole."""

    dtype: np.dtype
    shape: tuple[int, ...]
    pieces: Iterable[np.ndarray]

    @classmethod
    def of(cls, array: "np.ndarray | Stream") -> "Stream":
        if isinstance(array, Stream):
            return array
        spans = slices(len(array), _VALUES // max(math.prod(array.shape[1:]), 1))
        return cls(array.dtype, array.shape, (array[span] for span in spans))


def write_arrays(
    path: Path, arrays: Mapping[str, np.ndarray | Stream], metadata: Mapping[str, str]
) -> None:
    # The widest types go first, so that every array is aligned without padding.
    streams = {name: Stream.of(array) for name, array in arrays.items()}
    ordered = sorted(streams.items(), key=lambda item: -item[1].dtype.itemsize)
    header, end = {"__metadata__": dict[str, object](metadata)}, 0
    for name, (dtype, shape, _) in ordered:
        start, end = end, end + math.prod(shape) * dtype.itemsize
        header[name] = {"dtype": _CODES[dtype.name], "shape": shape, "data_offsets": (start, end)}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(len(text) + 8) % 64)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for _, (dtype, _, pieces) in ordered:
            for piece in pieces:
                file.write(np.ascontiguousarray(piece, dtype.newbyteorder("<")).reshape(-1).data)


def map_arrays(path: Path) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Read-only views of the file, and its metadata."""
    with safe_open(path, "numpy"), path.open("rb") as file:  # which checks the sizes and offsets
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    first = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:first])
    metadata = header.pop("__metadata__", {})
    return {
        name: np.ndarray(at["shape"], _TYPES[at["dtype"]], content, first + at["data_offsets"][0])
        for name, at in header.items()
    }, metadata
