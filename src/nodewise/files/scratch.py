"""Arrays that live in nameless temporary files, so that they need disk rather than memory.

A file goes when the last view of its array does, and also when the process is killed.
"""

import math
import mmap
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nodewise.errors import InputError


def scratch_folder() -> Path:
    """``TMPDIR``; else ``/var/tmp``, because ``/tmp`` is often kept in memory."""
    on_disk = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
    return Path("/var/tmp" if on_disk else tempfile.gettempdir())


def slices(count: int, step: int) -> Iterator[slice]:
    """There is at least one, even of nothing."""
    step = max(step, 1)
    return (slice(start, min(start + step, count)) for start in range(0, max(count, 1), step))


class Spool:
    """An array that is written a piece at a time, and then mapped."""

    closed = False  # with ``write``, all that Arrow asks of a file

    def __init__(self, dtype: Any, folder: Path | None = None) -> None:
        self.dtype, self.folder, self.size = np.dtype(dtype), folder or scratch_folder(), 0
        with self._reported():
            self._file = tempfile.TemporaryFile(prefix="nodewise-", dir=self.folder)  # noqa: SIM115

    def add(self, piece: np.ndarray) -> None:
        with self._reported():
            self._file.write(np.ascontiguousarray(piece, self.dtype).reshape(-1).data)
        self.size += piece.size

    def write(self, data: Any) -> None:
        self.add(np.frombuffer(data, self.dtype))

    def reserve(self, size: int) -> None:
        """Room for ``size`` zeros. A full disk must show now: in a mapping, it kills."""
        self.size = size
        with self._reported():
            self._file.truncate(size * self.dtype.itemsize)
            if size and hasattr(os, "posix_fallocate"):
                os.posix_fallocate(self._file.fileno(), 0, size * self.dtype.itemsize)

    def array(self) -> np.ndarray:
        with self._reported(), self._file as file:
            file.flush()
            return np.frombuffer(mmap.mmap(file.fileno(), 0) if self.size else b"", self.dtype)

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"A temporary file in {self.folder} could not be written: "
                f"{error.strerror or error}. Make room there, or set TMPDIR to a larger disk."
            ) from error


class MemorySpool:
    """A :class:`Spool` in memory."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self._pieces = np.dtype(dtype), list[np.ndarray]()

    def add(self, piece: np.ndarray) -> None:
        self._pieces.append(np.asarray(piece, self.dtype).reshape(-1))

    def array(self) -> np.ndarray:
        if len(self._pieces) == 1:
            return self._pieces[0]
        return np.concatenate([np.empty(0, self.dtype), *self._pieces])


def spooled(pieces: Iterable[np.ndarray], dtype: Any) -> np.ndarray:
    """The pieces end to end, flat."""
    spool = Spool(dtype)
    for piece in pieces:
        spool.add(piece)
    return spool.array()


def zeros(shape: tuple[int, ...], dtype: Any, spare: int) -> np.ndarray:
    """In memory if that takes at most ``spare`` bytes."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= spare:
        return np.zeros(shape, dtype)
    spool = Spool(dtype)
    spool.reserve(math.prod(shape))
    return spool.array().reshape(shape)
