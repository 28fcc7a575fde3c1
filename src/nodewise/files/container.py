"""The container of models and stores: a safetensors file, written as a stream and then mapped."""

import json
import math
import mmap
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash
from safetensors import safe_open

from nodewise.files.scratch import slices

CHECKSUMS = "checksums"
_TYPES = {"BOOL": "?", "F16": "<f2", "F32": "<f4", "F64": "<f8"} | {
    f"{sign.upper()}{8 * size}": f"<{sign}{size}" for sign in "iu" for size in (1, 2, 4, 8)
}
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
        rows = np.atleast_1d(array)
        spans = slices(len(rows), _VALUES // max(math.prod(rows.shape[1:]), 1))
        return cls(array.dtype, array.shape, (rows[span] for span in spans))


def write_arrays(
    path: Path,
    arrays: Mapping[str, np.ndarray | Stream],
    metadata: Mapping[str, str],
    checksums: bool = False,
) -> None:
    """With ``checksums``, the metadata gets a :func:`checksum` of each array."""
    # The widest types go first, so that every array is aligned without padding.
    streams = {name: Stream.of(array) for name, array in arrays.items()}
    streams = dict(sorted(streams.items(), key=lambda item: -item[1].dtype.itemsize))
    hashes = {name: _new_hash(stream) for name, stream in streams.items()} if checksums else {}
    with path.open("wb") as file:
        file.write(_header(streams, metadata, hashes))
        for name, (dtype, _, pieces) in streams.items():
            for piece in pieces:
                data = np.ascontiguousarray(piece, dtype.newbyteorder("<")).reshape(-1).data
                file.write(data)
                if checksums:
                    hashes[name].update(data)
        file.seek(0)
        file.write(_header(streams, metadata, hashes))  # as long as before


def checksum(array: np.ndarray) -> str:
    """XXH3 of an array's type, shape and bytes."""
    digest = _new_hash(array)
    digest.update(array.reshape(-1).data)
    return digest.hexdigest()


def crc32(arrays: Iterable[np.ndarray | None]) -> int:
    """Of their bytes, end to end."""
    total = 0
    for array in arrays:
        if array is not None:
            total = zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, total)
    return total


def _new_hash(array: np.ndarray | Stream) -> xxhash.xxh3_64:
    return xxhash.xxh3_64(json.dumps([_CODES[array.dtype.name], *map(int, array.shape)]).encode())


def _header(
    streams: Mapping[str, Stream], metadata: Mapping[str, str], hashes: Mapping[str, xxhash.xxh3_64]
) -> bytes:
    if hashes:
        sums = {name: digest.hexdigest() for name, digest in hashes.items()}
        metadata = {**metadata, CHECKSUMS: json.dumps(sums)}
    header, end = {"__metadata__": dict[str, object](metadata)}, 0
    for name, (dtype, shape, _) in streams.items():
        start, end = end, end + math.prod(shape) * dtype.itemsize
        header[name] = {"dtype": _CODES[dtype.name], "shape": shape, "data_offsets": (start, end)}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(len(text) + 8) % 64)
    return len(text).to_bytes(8, "little") + text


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
