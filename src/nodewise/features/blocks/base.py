"""What every converter offers."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from nodewise.features.cells import Cells
from nodewise.features.vocabulary import Vocabulary
from nodewise.tables.numbers import plain_number

Matrix = Any  # a float32 ndarray or csr_array


class Encoded(NamedTuple):
    matrix: Matrix
    filled: np.ndarray  # the rows that have a value


@dataclass(eq=False)
class Block:
    """Some matrix columns, made from table columns. Its fields are its saved state."""

    kind: ClassVar[str]  # its name in the model file
    role: ClassVar[str]
    columns: list[str]

    def encode(self, *columns: Cells) -> Encoded:
        raise NotImplementedError

    @property
    def width(self) -> int:
        raise NotImplementedError

    @property
    def name(self) -> str:
        return self.columns[0] + (f" … {self.columns[-1]}" if len(self.columns) > 1 else "")

    def names(self) -> list[str]:
        return [f"{self.name}[{at}]" for at in range(self.width)]

    def state(self) -> dict[str, Any]:
        return {"kind": self.kind} | asdict(self)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        fields = {name: value for name, value in state.items() if name != "kind"}
        if "vocabulary" in fields:
            fields["vocabulary"] = Vocabulary(**fields["vocabulary"])
        return cls(**fields)


@dataclass(eq=False)
class VocabularyBlock(Block):
    """A matrix column for each value, tag or term. What was not seen at fit encodes as nothing."""

    vocabulary: Vocabulary

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def tokens(self, cells: Cells) -> tuple[csr_array, list[str]]:
        """How often each row holds each value, tag or term of these cells; and their names."""
        raise NotImplementedError

    def counts(self, cells: Cells) -> tuple[csr_array, np.ndarray]:
        """Rows × vocabulary, and the rows that hold any token, known or not."""
        found, names = self.tokens(cells)
        places = self.vocabulary.find(names)
        known = np.flatnonzero(places >= 0)
        ones = np.ones(len(known), np.float32)
        matrix = found @ csr_array((ones, (known, places[known])), (len(names), self.width))
        return matrix, np.diff(found.indptr) > 0


def densified(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def with_flag(values: np.ndarray, filled: np.ndarray, flag: bool) -> Encoded:
    """Append the column that marks blanks, if blanks were seen at fit."""
    matrix = np.concatenate([values, ~filled[:, None]], axis=1) if flag else values
    return Encoded(matrix.astype(np.float32, copy=False), filled)


def refuse_numbers(cells: Cells, expected: str) -> None:
    """Raise if a column of words has turned into one of numbers. One page may be called 1984."""
    texts = cells.strings.drop_null()
    numerals = len(texts) >= 3 and all(plain_number(str(text)) is not None for text in texts)
    if cells.form == "numbers" or numerals:
        cells.refuse(cells.filled, expected)


def normalized(matrix: csr_array, power: int) -> csr_array:
    """Rows scaled to unit L1 or L2 length; empty rows stay empty."""
    counts = np.diff(matrix.indptr)
    sizes = np.abs(matrix.data, dtype=np.float64) ** power
    lengths = np.add.reduceat(sizes, matrix.indptr[:-1][counts > 0]) if matrix.nnz else sizes
    lengths = np.where(lengths > 0, lengths ** (1 / power), 1)
    data = (matrix.data / np.repeat(lengths, counts[counts > 0])).astype(np.float32)
    return csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
