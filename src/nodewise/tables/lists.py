"""Columns of lists. Equally long lists of numbers are vectors; any others are lists of words."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types
from scipy.sparse import csr_array

from nodewise.errors import InputError
from nodewise.ops.csr import offsets
from nodewise.tables.cells import WORDS, Column, chunks, single_chunk, text, text_column
from nodewise.tables.spill import Spill

_NUMERIC = (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean)
_SPARK_FIELDS = {"type", "size", "indices", "values"}


def is_list(kind: pa.DataType) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def as_matrix(column: Column, spill: Spill) -> Column | None:
    """The column as vectors, if it holds some."""
    if types.is_struct(column.type) and set(column.type.names) == _SPARK_FIELDS:
        if pc.struct_field(column, "size").null_count < len(column):
            return _spark_sparse(single_chunk(column))
        column = pc.struct_field(column, "values")
    if not is_list(column.type) or not any(test(column.type.value_type) for test in _NUMERIC):
        return None
    widths = set(pc.unique(pc.list_value_length(column)).to_pylist()) - {None, 0}
    if len(widths) != 1:
        return None
    width = widths.pop()
    if types.is_integer(column.type.value_type) and not _fit_float32(pc.list_flatten(column)):
        return None  # codes, which rounding would merge

    def blocks() -> Iterator[np.ndarray]:
        for chunk in chunks(column):
            values = chunk.flatten().cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
            block = np.full((len(chunk), width), np.nan, np.float32)
            block[lengths(chunk) > 0] = values.reshape(-1, width)
            yield block

    return spill.array(blocks(), np.float32).reshape(-1, width)


def as_words(to_text: Callable[[pa.Array], pa.Array], chunk: pa.Array) -> pa.Array:
    """Blank words are left out, and a list of none is blank."""
    words = to_text(chunk.flatten())
    rows = np.repeat(np.arange(len(chunk)), lengths(chunk))
    counts = np.bincount(rows[np.asarray(words.is_valid())], minlength=len(chunk))
    blank = pa.array(counts == 0)
    return pa.LargeListArray.from_arrays(offsets(counts), words.drop_null(), WORDS, mask=blank)


def from_python(values: Sequence[Any]) -> pa.Array:
    """From lists, sets, arrays or tensors, and None."""
    rows = [sorted(v, key=str) if isinstance(v, set | frozenset) else v for v in values]
    rows = [row.detach().cpu().numpy() if hasattr(row, "detach") else row for row in rows]
    rows = [row.tolist() if np.ma.isMaskedArray(row) else row for row in rows]
    rows = [row.ravel() if isinstance(row, np.ndarray) else row for row in rows]
    with suppress(pa.ArrowException, OverflowError, ValueError, TypeError):
        return pa.array(rows)
    words = (None if row is None else text_column(list(map(text, row))).to_pylist() for row in rows)
    return pa.array(list(words), WORDS)


def lengths(chunk: pa.Array) -> np.ndarray:
    return pc.list_value_length(chunk).fill_null(0).to_numpy()


def _fit_float32(numbers: Column) -> bool:
    return all(abs(end.as_py() or 0) <= 2**24 for end in pc.min_max(numbers).values())


def _spark_sparse(vectors: pa.StructArray) -> csr_array:
    """Spark saves each vector either whole, or as a size with the places of its values."""
    sizes, places, values = (pc.struct_field(vectors, f) for f in ("size", "indices", "values"))
    counts = lengths(values)
    indptr, listed = offsets(counts), np.asarray(sizes.is_valid())
    indices = np.arange(indptr[-1]) - np.repeat(indptr[:-1], counts)
    try:
        indices[np.repeat(listed, counts)] = places.flatten().to_numpy()
        data = values.flatten().to_numpy(zero_copy_only=False).astype(np.float32)
        matrix = csr_array((data, indices, indptr), (len(vectors), pc.max(sizes).as_py()))
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"A column of Spark vectors is malformed ({error}).") from error
    matrix.sum_duplicates()
    return matrix
