"""A column as its different values and a code for each row, so that each value is read once."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, DTypeLike

from nodewise.features.words import fold

Cell = str | tuple[str, ...]
_END = "\x1f"  # joins a list's items, as Arrow cannot number the different lists itself


@dataclass(frozen=True, eq=False)
class Values:
    distinct: list[Cell]  # each spelling once
    codes: np.ndarray  # each row's position in ``distinct``; -1 for blank
    decimal: str | None

    @classmethod
    def of(cls, cells: pa.Array, decimal: str | None) -> "Values":
        """From strings, or from lists."""
        listed = pa.types.is_nested(cells.type)
        if listed:
            cells = pc.binary_join(cells.cast(pa.list_(pa.string())), _END)
        encoded = cells.dictionary_encode()
        distinct = np.asarray(encoded.dictionary).tolist()
        if listed:
            distinct = [tuple(filter(None, text.split(_END))) for text in distinct]
        return cls(distinct, np.asarray(encoded.indices.fill_null(-1)), decimal)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    @cached_property
    def texts(self) -> list[str]:
        return [cell if isinstance(cell, str) else " ".join(cell) for cell in self.distinct]

    @cached_property
    def keys(self) -> list[str]:
        """``texts`` folded, so that all spellings of a value are equal."""
        if self.decimal == ",":
            return [fold(re.sub(r"^([+-]?\d+),(\d+)$", r"\1.\2", text)) for text in self.texts]
        return list(map(fold, self.texts))

    def groups(self) -> np.ndarray:
        """A number for each row, from 0 without gaps, that rows of one key share."""
        index: dict[str, int] = {}
        numbers = [index.setdefault(key, len(index)) for key in self.keys]
        return self.spread(numbers, len(index), np.int64)

    def where(self, wanted: list[bool]) -> np.ndarray:
        """The rows whose value is wanted, given a flag for each of ``distinct``."""
        return self.spread(wanted, False, bool)

    def spread(self, values: ArrayLike | list, blank: object, dtype: DTypeLike) -> np.ndarray:
        """One value for each of ``distinct``, to one for each row."""
        return np.append(np.asarray(values, dtype), np.asarray([blank], dtype))[self.codes]
