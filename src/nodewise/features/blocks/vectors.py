"""Vectors: a matrix column, a list of numbers in each cell, or a long run of count columns."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array

from nodewise.errors import InputError
from nodewise.features.blocks.base import Block, Encoded, Matrix, normalized, with_flag
from nodewise.features.blocks.numbers import truth
from nodewise.features.cells import Cells, evenly, filled_rows
from nodewise.features.scaling import Scale, fit_scale, scaled
from nodewise.tables.blanks import NO_VALUE

BAG_WIDTH = 32  # narrower vectors are a few measurements, however many zeros they have
_SAMPLE = 8_000_000  # values that statistics are taken from
_SEPARATORS = re.compile(r"[,;|]")


def parse_vector(cell: str | tuple[str, ...], decimal: str | None) -> np.ndarray | None:
    """The numbers in ``[1, 2]``, ``(1; 2)``, ``1|2`` or ``1 2``; None if it holds anything else."""
    if isinstance(cell, str):
        inside = cell.strip("[](){} ")
        if ";" in inside or "|" in inside or (decimal == "," and inside == cell and " " in cell):
            inside = re.sub(r"(?<=\d),(?=\d)", ".", inside)
        cell = tuple(_SEPARATORS.sub(" ", inside.replace("null", "nan")).split())
    try:
        return np.array(cell, np.float64)
    except ValueError:
        return None


def vectors(cells: Cells, width: int | None = None) -> Matrix:
    """The column as a matrix, with NaN rows for blanks."""
    if cells.form == "vectors":
        if width not in (None, cells.column.shape[1]):
            raise InputError(
                f"{cells.where} holds vectors of {cells.column.shape[1]:,} numbers, but the model "
                f"was fitted on {width:,}. Give the same features as at fit."
            )
        return cells.data
    parsed = [
        np.zeros(0) if cell in NO_VALUE else parse_vector(cell, cells.source.decimal)
        for cell in cells.values.distinct
    ]
    lengths = cells.values.spread([-1 if row is None else len(row) for row in parsed], 0, np.int64)
    if width is None:
        width = max(1, int(np.bincount(lengths[lengths > 0], minlength=1).argmax()))
    cells.refuse((lengths != 0) & (lengths != width), f"vectors of {width:,} numbers")
    table = np.full((len(parsed) + 1, width), np.nan)
    for at, row in enumerate(parsed):
        if row is not None and len(row):
            table[at] = row
    return table[cells.values.codes]


def sample(cells: Cells) -> Matrix:
    """Enough rows to take statistics from, without reading all of a large column."""
    if cells.form != "vectors":
        width = 1 + max(map(len, cells.take(slice(100)).values.distinct), default=0) // 4
    else:
        width = cells.column.shape[1] if isinstance(cells.column, np.ndarray) else 1
    most = max(1_000, _SAMPLE // max(1, width))
    return vectors(cells if len(cells) <= most else cells.take(evenly(len(cells), most)))


def is_bag(matrix: Matrix) -> bool:
    """Wide, never negative and mostly zeros."""
    dense = isinstance(matrix, np.ndarray)
    values = matrix if dense else matrix.data
    if matrix.shape[1] < BAG_WIDTH or (values < 0).any():
        return False
    rows = int(filled_rows(matrix).sum()) if dense else matrix.shape[0]
    return bool(np.count_nonzero(values > 0) < rows * matrix.shape[1] / 2)


def _sparse(matrix: Matrix) -> csr_array:
    """A canonical copy, without NaN, infinities or stored zeros."""
    if isinstance(matrix, np.ndarray):
        matrix = np.where(np.isfinite(matrix), matrix, np.float32(0))
    result = csr_array(matrix, copy=True)
    result.sum_duplicates()
    result.data[~np.isfinite(result.data)] = 0
    result.eliminate_zeros()
    return result


def _nonempty(matrix: csr_array) -> Encoded:
    return Encoded(matrix, np.diff(matrix.indptr) > 0)


@dataclass(eq=False)
class DenseVector(Block):
    kind = role = "vector"
    scale: Scale
    flag: bool

    def encode(self, *columns: Cells) -> Encoded:
        matrix = vectors(columns[0], len(self.scale["center"]))
        if not isinstance(matrix, np.ndarray):
            return with_flag(scaled(matrix.toarray(), self.scale), columns[0].filled, self.flag)
        return with_flag(scaled(matrix, self.scale), filled_rows(matrix), self.flag)

    @property
    def width(self) -> int:
        return len(self.scale["center"]) + self.flag

    def names(self) -> list[str]:
        names = super().names()
        return [*names[:-1], f"{self.name} is blank"] if self.flag else names


@dataclass(eq=False)
class SparseVector(Block):
    """Scaled but not centred, which would fill in the zeros."""

    kind, role = "sparse vector", "vector"
    spread: np.ndarray

    def encode(self, *columns: Cells) -> Encoded:
        matrix = _sparse(vectors(columns[0], len(self.spread)))
        matrix.data = np.arcsinh(matrix.data / self.spread[matrix.indices]).astype(np.float32)
        return _nonempty(matrix)

    @property
    def width(self) -> int:
        return len(self.spread)


def fit_vector(name: str, matrix: Matrix) -> Block:
    if not isinstance(matrix, np.ndarray):
        matrix, width = _sparse(matrix), matrix.shape[1]
        if width >= BAG_WIDTH and matrix.nnz < matrix.shape[0] * width / 2:
            totals = np.bincount(matrix.indices, np.abs(matrix.data), width)
            counts = np.bincount(matrix.indices, minlength=width)
            return SparseVector([name], np.where(counts > 0, totals / np.maximum(counts, 1), 1.0))
        matrix = matrix.toarray()
    return DenseVector([name], fit_scale(matrix, rounded=True), not filled_rows(matrix).all())


@dataclass(eq=False)
class Bag(Block):
    """Counts, scaled so that each node's sum to 1."""

    kind = role = "bag"
    size: int

    def encode(self, *columns: Cells) -> Encoded:
        matrix = _sparse(vectors(columns[0], self.size))
        return _nonempty(normalized(matrix, 1))

    @property
    def width(self) -> int:
        return self.size


def counts_in(cells: Cells) -> np.ndarray:
    """Numbers, where yes and no count as 1 and 0."""
    if not cells.strays.any():
        return cells.numbers
    values = truth(cells)
    cells.refuse(cells.strays & (values < 0), "counts")
    return np.where(cells.strays, values, cells.numbers)


@dataclass(eq=False)
class ColumnBag(Block):
    """A bag with one table column per word."""

    kind, role = "column bag", "bag"

    def encode(self, *columns: Cells) -> Encoded:
        rows, data = [], []
        for cells in columns:
            values = counts_in(cells)
            rows.append(np.flatnonzero(np.abs(values) > 0))
            data.append(values[rows[-1]])
        arrays = np.concatenate(data), np.concatenate(rows), np.cumsum([0, *map(len, rows)])
        matrix = csc_array(arrays, (len(columns[0]), len(columns))).tocsr()
        return _nonempty(normalized(matrix, 1))

    @property
    def width(self) -> int:
        return len(self.columns)

    def names(self) -> list[str]:
        return list(self.columns)
