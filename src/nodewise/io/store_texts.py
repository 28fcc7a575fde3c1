"""A column of text that stays encoded, as on disk, and becomes strings only where it is read."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from nodewise.errors import InputError
from nodewise.io.cells import objects
from nodewise.io.scratch import slices
from nodewise.ops.csr import offsets

_ROWS = 1 << 16


def encoded(cells: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The cells' bytes end to end, and each one's length. A list of words is written as JSON."""
    texts = (json.dumps(cell) if isinstance(cell, tuple) else cell or "" for cell in cells)
    parts = [text.encode(errors="surrogatepass") for text in texts]
    lengths = np.fromiter(map(len, parts), np.int64, len(parts))
    return np.frombuffer(b"".join(parts), np.uint8), lengths


@dataclass(frozen=True, eq=False, repr=False)
class Texts(NDArrayOperatorsMixin):
    """Indexed like an object array: row ``k`` is the UTF-8 in ``data[starts[k]:ends[k]]``.

    An empty cell is None, as are the rows from ``len(starts)`` up to ``count``.
    """

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    count: int
    lists: bool = False

    ndim = 1
    dtype = np.dtype(object)

    @classmethod
    def of(cls, cells: Any) -> "Texts":
        if isinstance(cells, Texts):
            return cells
        data, lengths = encoded(cells := cells.tolist())
        bounds = offsets(lengths)
        return cls(data, bounds[:-1], bounds[1:], len(cells), tuple in set(map(type, cells)))

    @property
    def shape(self) -> tuple[int]:
        return (self.count,)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return objects(self._decoded(np.arange(*rows.indices(self.count))))
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        if rows.size and not -self.count <= rows.min() <= rows.max() < self.count:
            raise IndexError(f"an index is outside these {self.count} rows")
        return objects(self._decoded(rows.reshape(-1) % max(self.count, 1))).reshape(rows.shape)[()]

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self[span] for span in slices(self.count, _ROWS))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.fromiter(self, object, self.count).astype(dtype or object, copy=False)

    def __array_ufunc__(self, ufunc: Any, method: Any, *args: Any, **options: Any) -> Any:
        plain = (np.asarray(arg) if isinstance(arg, Texts) else arg for arg in args)
        return getattr(ufunc, method)(*plain, **options)

    def tolist(self) -> list[Any]:
        return list(self)

    def lengths(self) -> np.ndarray:
        return np.pad(self.ends - self.starts, (0, self.count - len(self.starts)))

    def pieces(self) -> Iterator[np.ndarray]:
        """The cells' bytes, end to end."""
        for span in slices(len(self.starts), _ROWS // 16):
            starts, ends = self.starts[span], self.ends[span]
            if len(starts) and np.array_equal(starts[1:], ends[:-1]):
                yield self.data[starts[0] : ends[-1]]
            else:
                bounds = offsets(ends - starts)
                yield self.data[
                    np.repeat(starts - bounds[:-1], ends - starts) + np.arange(bounds[-1])
                ]

    def _decoded(self, rows: np.ndarray) -> list[Any]:
        (starts, ends), stored = np.zeros((2, len(rows)), np.int64), rows < len(self.starts)
        starts[stored], ends[stored] = self.starts[rows[stored]], self.ends[rows[stored]]
        view, spans = self.data.data, zip(starts.tolist(), ends.tolist(), strict=True)
        try:
            cells = [str(view[a:b], "utf-8", "surrogatepass") or None for a, b in spans]
            return [cell and tuple(json.loads(cell)) for cell in cells] if self.lists else cells
        except ValueError as error:
            raise InputError(f"The store's text is damaged ({error}). Prepare it again.") from error
