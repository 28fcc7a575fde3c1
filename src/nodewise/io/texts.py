"""A column of text that stays encoded, and becomes Python strings only where it is read."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from nodewise.errors import InputError
from nodewise.files.scratch import slices
from nodewise.io import spans
from nodewise.ops.csr import frozen, offsets

_ROWS = 1 << 16


def objects(values: Sequence[Any]) -> np.ndarray:
    """A flat object array, even of tuples."""
    return np.fromiter(values, object, len(values))


@dataclass(frozen=True, eq=False, repr=False)
class Texts(NDArrayOperatorsMixin):
    """Read like an object array: row ``k`` is the UTF-8 in ``data[starts[k]:ends[k]]``.

    An empty cell is None, as are the rows from ``len(starts)`` up to ``count``. In a column of
    ``lists``, a cell is JSON, and is read as a tuple.
    """

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    count: int
    lists: bool = False

    ndim = 1
    dtype = np.dtype(object)

    @classmethod
    def of(cls, cells: "Sequence[Any] | np.ndarray | Texts") -> "Texts":
        """From strings, tuples of them and None; or from an array of whole numbers."""
        if isinstance(cells, Texts):
            return cells
        if isinstance(cells, np.ndarray) and cells.dtype.kind == "i":
            data, (starts, ends) = (
                np.empty(20 * len(cells), np.uint8),
                np.empty((2, len(cells)), int),
            )
            spans.spell(frozen(cells, np.int64), data, starts, ends)
            return cls(data, starts, ends, len(cells))
        texts, lists = cells.tolist() if isinstance(cells, np.ndarray) else cells, False
        try:
            joined = "\0".join(texts)
        except TypeError:
            lists = tuple in set(map(type, texts))
            texts = [json.dumps(cell) if lists and cell else cell or "" for cell in texts]
            joined = "\0".join(texts)
        data = np.frombuffer(_encode(joined + "\0"), np.uint8)
        if len(ends := np.flatnonzero(data == 0)) != len(texts):
            ends = np.cumsum([len(_encode(text)) + 1 for text in texts], dtype=np.int64) - 1
        return cls(data, np.concatenate([[0], ends + 1])[:-1], ends, len(texts), lists)

    @classmethod
    def between(cls, data: np.ndarray, bounds: np.ndarray, lists: bool = False) -> "Texts":
        return cls(data, bounds[:-1], bounds[1:], len(bounds) - 1, lists)

    def take(self, rows: slice | np.ndarray) -> "Texts":
        """Some rows, still encoded."""
        if len(self.starts) == self.count:
            starts, ends = self.starts[rows], self.ends[rows]
        else:
            rows = np.arange(*rows.indices(self.count)) if isinstance(rows, slice) else rows
            (starts, ends), stored = np.zeros((2, len(rows)), np.int64), rows < len(self.starts)
            starts[stored], ends[stored] = self.starts[rows[stored]], self.ends[rows[stored]]
        return Texts(self.data, starts, ends, len(starts), self.lists)

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The bytes, starts and ends for a kernel, which would trust even a damaged store."""
        rows = self if len(self.starts) == self.count else self.take(slice(None))
        starts, ends = frozen(rows.starts, np.int64), frozen(rows.ends, np.int64)
        if len(starts) != len(ends) or not spans.inside(starts, ends, len(self.data)):
            raise _damaged("a cell lies outside it")
        return frozen(self.data, np.uint8), starts, ends

    def stripped(self) -> "Texts":
        data, starts, ends = self.arrays()
        spans.strip(data, starts := starts.copy(), ends := ends.copy())
        return replace(self, starts=starts, ends=ends)

    def lengths(self) -> np.ndarray:
        """In bytes."""
        lengths, blanks = self.ends - self.starts, self.count - len(self.starts)
        return np.pad(lengths, (0, blanks)) if blanks else lengths

    def packed(self, gap: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The cells' bytes end to end, with ``gap`` zeros after each; and their offsets."""
        data, starts, ends = self.arrays()
        bounds = offsets(ends - starts + gap)
        spans.pack(data, starts, ends, gap, packed := np.zeros(bounds[-1], np.uint8))
        return packed, bounds

    def pieces(self) -> Iterator[np.ndarray]:
        """The packed bytes, a few rows at a time."""
        return (self.take(span).packed()[0] for span in slices(len(self.starts), _ROWS))

    def strings(self) -> list[str]:
        """Every cell as it is written; a blank one is empty."""
        packed, bounds = self.packed(gap=1)
        if len(texts := _decode(packed).split("\0")) != self.count + 1:
            return [_decode(cell[:-1]) for cell in np.split(packed, bounds[1:-1])]
        texts.pop()
        return texts

    def tolist(self) -> list[Any]:
        texts: list[Any] = self.strings()
        try:
            if self.lists:
                return [tuple(json.loads(text)) if text else None for text in texts]
        except ValueError as error:
            raise _damaged(error) from error
        return texts if self.lengths().all() else [text or None for text in texts]

    @property
    def shape(self) -> tuple[int]:
        return (self.count,)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return objects(self.take(rows).tolist())
        if isinstance(rows, int | np.integer) and 0 <= rows < len(self.starts) and not self.lists:
            return _decode(self.data[self.starts[rows] : self.ends[rows]]) or None
        if isinstance(rows, tuple):
            return np.asarray(self)[rows]
        rows = np.asarray(rows)
        rows = np.arange(self.count)[rows] if rows.dtype == bool else rows.astype(np.int64)
        if rows.size and not -self.count <= rows.min() <= rows.max() < self.count:
            raise IndexError(f"an index is outside these {self.count} rows")
        cells = self.take(rows.reshape(-1) % max(self.count, 1)).tolist()
        return objects(cells).reshape(rows.shape)[()]

    def __setitem__(self, rows: Any, value: Any) -> None:
        raise TypeError("a column of text is read-only; its copy() is an array that can be changed")

    def __getattr__(self, name: str) -> Any:
        """The rest of an array's attributes, from a read-only copy."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a column of text has no {name!r}")
        return getattr(frozen(np.asarray(self), object), name)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self.take(span).tolist() for span in slices(self.count, _ROWS))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.fromiter(self, object, self.count).astype(dtype or object, copy=False)

    def __array_ufunc__(self, ufunc: Any, method: Any, *args: Any, **options: Any) -> Any:
        plain = (np.asarray(arg) if isinstance(arg, Texts) else arg for arg in args)
        return getattr(ufunc, method)(*plain, **options)

    def astype(self, dtype: Any) -> np.ndarray:
        return np.asarray(self, dtype)

    def copy(self) -> np.ndarray:
        """An ordinary array, which may be changed."""
        return np.asarray(self)

    def __repr__(self) -> str:
        return f"Texts({self[:6].tolist()}{' ...' * (self.count > 6)}, {self.count:,} rows)"


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decode(data: np.ndarray) -> str:
    try:
        return str(data.data, "utf-8", "surrogatepass")
    except ValueError as error:
        raise _damaged(error) from error


def _damaged(cause: object) -> InputError:
    return InputError(f"The store's text is damaged ({cause}). Prepare it again.")
