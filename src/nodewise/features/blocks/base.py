"""What every converter offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from nodewise.features.cells import Cells

Matrix = Any  # a float32 ndarray or csr_array


@dataclass(eq=False)
class Block:
    """Some matrix columns, made from table columns. Its fields are its saved state."""

    kind: ClassVar[str]  # its name in the model file
    role: ClassVar[str]
    columns: list[str]

    def encode(self, *columns: Cells) -> tuple[Matrix, np.ndarray]:
        """The encoded rows, and which of them have a value."""
        raise NotImplementedError

    def names(self) -> list[str]:
        raise NotImplementedError

    @property
    def name(self) -> str:
        return self.columns[0] + (f" … {self.columns[-1]}" if len(self.columns) > 1 else "")

    @property
    def width(self) -> int:
        return len(self.names())

    @property
    def stored(self) -> int | None:
        """How many values of a row are not zero, if that is known without a look at the rows."""
        return None

    def state(self) -> dict[str, Any]:
        return {"kind": self.kind} | {f.name: getattr(self, f.name) for f in fields(self)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(**{f.name: state[f.name] for f in fields(cls)})


def tallies(lists: Sequence[Sequence[int]], width: int) -> csr_array:
    """One row per list, counting each number in it."""
    indptr = np.cumsum([0, *map(len, lists)])
    indices = np.fromiter(chain.from_iterable(lists), np.int32, indptr[-1])
    matrix = csr_array((np.ones(len(indices), np.float32), indices, indptr), (len(lists), width))
    matrix.sum_duplicates()
    return matrix


def normalized(matrix: csr_array, power: int) -> csr_array:
    """Rows scaled to unit L1 or L2 length; empty rows stay empty."""
    counts = np.diff(matrix.indptr)
    sizes = np.abs(matrix.data, dtype=np.float64) ** power
    lengths = np.add.reduceat(sizes, matrix.indptr[:-1][counts > 0]) if matrix.nnz else sizes
    lengths = np.where(lengths > 0, lengths ** (1 / power), 1)
    data = (matrix.data / np.repeat(lengths, counts[counts > 0])).astype(np.float32)
    return csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def commonest(keys: Sequence[str], counts: np.ndarray, least: int, most: int) -> list[str]:
    """A vocabulary that does not depend on the order of the rows."""
    cut = max(least - 1, np.partition(counts, -most - 1)[-most - 1] if len(keys) > most else 0)
    sure = [keys[k] for k in np.flatnonzero(counts > cut).tolist()]
    tied = [keys[k] for k in np.flatnonzero(counts == cut).tolist()] if cut >= least else []
    return sorted(sure + sorted(tied)[: most - len(sure)])
