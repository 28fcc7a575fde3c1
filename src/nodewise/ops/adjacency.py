"""An immutable rectangular CSR matrix: a graph, a sampled block or sparse features."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from nodewise.ops.csr import Csr, frozen, group, offsets, scale, spans, transposed

T = TypeVar("T")
MAX_NODES = 2**31 - 1
_NOTHING = frozen(np.empty(0), np.float32)


def check_range(indices: np.ndarray, count: int, what: str) -> None:
    if indices.dtype.kind not in "iu":
        raise TypeError(f"{what} must be integers, not {indices.dtype}")
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        span = f"{indices.min()} to {indices.max()}"
        raise IndexError(f"{what} run from {span}, but must lie in [0, {count})")


class Adjacency:
    """Row ``i`` lists the sources that send to target ``i``. Entries may repeat.

    Args:
        indptr, indices, weights: the CSR arrays (int64, int32, float32; no weights means ones).
            They are viewed, not copied, so do not write to them afterwards.
        shape: targets, sources.
        row_ids, col_ids: the whole-graph numbers of the rows and columns, where this is part of
            a larger matrix. Dropout hashes them, so every part sees the same draw.
        order: for each entry, its position in the caller's own list of edges.
        trusted: skip validation, for arrays that our own code has just made.
    """

    def __init__(
        self,
        indptr: np.ndarray,
        indices: np.ndarray,
        shape: tuple[int, int],
        weights: np.ndarray | None = None,
        *,
        row_ids: np.ndarray | None = None,
        col_ids: np.ndarray | None = None,
        order: np.ndarray | None = None,
        trusted: bool = False,
    ) -> None:
        self.shape = (int(shape[0]), int(shape[1]))
        if not trusted:
            _validate(np.asarray(indptr), np.asarray(indices), self.shape)
        self.indptr = frozen(indptr, np.int64)
        self.indices = frozen(indices, np.int32)
        self.weights = _sized(weights, np.float32, len(self.indices), "weights")
        self.row_ids = _sized(row_ids, np.int32, self.shape[0], "row_ids")
        self.col_ids = _sized(col_ids, np.int32, self.shape[1], "col_ids")
        count = len(self.indices)
        self.order = _sized(order, np.int32 if count <= MAX_NODES else np.int64, count, "order")
        self._derived: dict[Hashable, Any] = {}

    @classmethod
    def from_edges(
        cls,
        source: np.ndarray,
        target: np.ndarray,
        shape: tuple[int, int],
        weights: np.ndarray | None = None,
    ) -> "Adjacency":
        """Group edges by target. Repeats are kept, and ``order`` maps back to the given list."""
        source, target = np.asarray(source), np.asarray(target)
        if source.shape != target.shape or source.ndim != 1 or max(shape) > MAX_NODES:
            raise ValueError(f"expected two equally long lists over at most {MAX_NODES} nodes")
        check_range(target, shape[0], "target indices")
        check_range(source, shape[1], "source indices")
        weights = _sized(weights, np.float32, len(source), "weights")
        indptr, order = group(target, shape[0])
        indices = source.astype(np.int32, copy=False)[order]
        return cls(indptr, indices, shape, _take(weights, order), order=order, trusted=True)

    @classmethod
    def from_scipy(cls, matrix: Any) -> "Adjacency":
        matrix = matrix.tocsr()
        return cls(matrix.indptr, matrix.indices, matrix.shape, matrix.data)

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        data = np.ones(self.num_edges, np.float32) if self.weights is None else self.weights
        return csr_array((data, self.indices, self.indptr), shape=self.shape, copy=True)

    @property
    def num_edges(self) -> int:
        return len(self.indices)

    @property
    def arrays(self) -> Csr:
        """As kernels take it."""
        return self.indptr, self.indices, _NOTHING if self.weights is None else self.weights

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of entries in each row."""
        return frozen(np.diff(self.indptr), np.int64)

    def targets(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), self.counts)

    @cached_property
    def row_sums(self) -> np.ndarray:
        if self.weights is None:
            return self.counts.astype(np.float64)
        sums, filled = np.zeros(self.shape[0]), self.counts > 0
        sums[filled] = np.add.reduceat(self.weights, self.indptr[:-1][filled], dtype=np.float64)
        return sums

    @cached_property
    def transpose(self) -> "Adjacency":
        indptr, indices, weights = transposed(self.arrays, self.shape[1])
        return Adjacency(
            indptr,
            indices,
            self.shape[::-1],
            None if self.weights is None else weights,
            row_ids=self.col_ids,
            col_ids=self.row_ids,
            trusted=True,
        )

    @cached_property
    def transpose_order(self) -> np.ndarray:
        """Where each entry of the transpose stands in this matrix, for per-edge tensors."""
        return frozen(group(self.indices, self.shape[1])[1], np.int64)

    def derived(self, key: Hashable, make: Callable[[], T]) -> T:
        """Something computed from this matrix, made once and kept as long as it lives."""
        if key not in self._derived:
            self._derived[key] = make()
        return self._derived[key]

    def with_weights(self, weights: np.ndarray | None) -> "Adjacency":
        return self._like(self.indptr, self.indices, weights, self.order)

    def scaled(self, rows: np.ndarray, columns: np.ndarray | None = None) -> "Adjacency":
        """``diag(rows) A diag(columns)``."""
        weights = np.empty(self.num_edges, np.float32)
        down = _sized(rows, np.float32, self.shape[0], "factors")
        across = _sized(columns, np.float32, self.shape[1], "factors")
        scale(self.arrays, down, _NOTHING if across is None else across, weights)
        return self.with_weights(weights)

    def keep(self, wanted: np.ndarray) -> "Adjacency":
        """Only the entries where ``wanted`` is true."""
        indptr = offsets(wanted)[self.indptr]
        weights, order = _take(self.weights, wanted), _take(self.order, wanted)
        return self._like(indptr, self.indices[wanted], weights, order)

    def with_diagonal(self, diagonal: np.ndarray) -> "Adjacency":
        """An entry ``(i, i)`` appended to each row ``i`` whose ``diagonal[i]`` is not zero."""
        rows = np.flatnonzero(diagonal)
        check_range(rows, min(self.shape), "self-loops")
        ends, weights = self.indptr[rows + 1], self.weights
        if weights is None and (diagonal[rows] != 1).any():
            weights = np.ones(self.num_edges, np.float32)
        if weights is not None:
            weights = np.insert(weights, ends, diagonal[rows])
        indptr = self.indptr + offsets(diagonal != 0)
        return self._like(indptr, np.insert(self.indices, ends, rows), weights, None)

    def first_rows(self, count: int) -> "Adjacency":
        def cut() -> Adjacency:
            entries = slice(self.indptr[count])
            return Adjacency(
                self.indptr[: count + 1],
                self.indices[entries],
                (count, self.shape[1]),
                _take(self.weights, entries),
                row_ids=_take(self.row_ids, slice(count)),
                col_ids=self.col_ids,
                trusted=True,
            )

        return self if count == self.shape[0] else self.derived(("first", count), cut)

    def take(self, rows: np.ndarray) -> "Adjacency":
        """The given rows, in that order, with all the columns."""
        check_range(rows, self.shape[0], "rows")
        indptr, entries = spans(self.indptr, rows)
        return Adjacency(
            indptr,
            self.indices[entries],
            (len(rows), self.shape[1]),
            _take(self.weights, entries),
            row_ids=rows if self.row_ids is None else self.row_ids[rows],
            col_ids=self.col_ids,
            trusted=True,
        )

    def _like(
        self,
        indptr: np.ndarray,
        indices: np.ndarray,
        weights: np.ndarray | None,
        order: np.ndarray | None,
    ) -> "Adjacency":
        ids: dict[str, Any] = {"row_ids": self.row_ids, "col_ids": self.col_ids}
        return Adjacency(indptr, indices, self.shape, weights, order=order, trusted=True, **ids)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Adjacency":
        return self

    def __repr__(self) -> str:
        return f"Adjacency(shape={self.shape}, edges={self.num_edges})"


def _validate(indptr: np.ndarray, indices: np.ndarray, shape: tuple[int, int]) -> None:
    if min(shape) < 0 or max(shape) > MAX_NODES:
        raise ValueError(f"an adjacency has 0 to {MAX_NODES} rows and columns, not {shape}")
    if indptr.shape != (shape[0] + 1,) or indptr.dtype.kind not in "iu" or indices.ndim != 1:
        raise ValueError(f"expected {shape[0] + 1} integer offsets and a flat list of indices")
    if indptr[0] != 0 or indptr[-1] != len(indices) or (indptr[1:] < indptr[:-1]).any():
        raise IndexError(f"offsets must rise from 0 to {len(indices)}, the number of entries")
    check_range(indices, shape[1], "column indices")


def _sized(array: np.ndarray | None, dtype: type, size: int, what: str) -> np.ndarray | None:
    if array is None:
        return None
    if np.shape(array) != (size,):
        raise ValueError(f"expected {size} {what}, not an array of shape {np.shape(array)}")
    return frozen(array, dtype)


def _take(array: np.ndarray | None, positions: np.ndarray | slice) -> np.ndarray | None:
    return None if array is None else array[positions]
