"""Numbers and booleans."""

from dataclasses import dataclass

import numpy as np

from nodewise.features.blocks.base import Block, Matrix
from nodewise.features.cells import Cells
from nodewise.features.scaling import Scale, scale_of, scaled
from nodewise.features.words import NO, NO_VALUE, YES


def with_flag(values: np.ndarray, filled: np.ndarray, flag: bool) -> tuple[Matrix, np.ndarray]:
    """Append the column that marks blanks, if blanks were seen at fit."""
    matrix = np.concatenate([values, ~filled[:, None]], axis=1) if flag else values
    return matrix.astype(np.float32, copy=False), filled


@dataclass(eq=False)
class Number(Block):
    kind = role = "number"
    scale: Scale
    flag: bool
    lenient: bool  # the column had stray words at fit, and they were read as blanks
    decimal: str | None  # the mark at fit, for later files too short to settle it

    @classmethod
    def fit(cls, cells: Cells) -> "Number":
        if not len(values := cells.ascending):
            cells.refuse(cells.strays, "numbers")
        blanks, lenient = len(values) < len(cells), bool(cells.strays.any())
        return cls([cells.name], scale_of([values]), blanks, lenient, cells.decimal)

    @property
    def stored(self) -> int:
        return 1

    def encode(self, *columns: Cells) -> tuple[Matrix, np.ndarray]:
        cells = columns[0].with_decimal(self.decimal)
        values, strays = cells.numbers, cells.strays
        if not self.lenient or (np.isnan(values).all() and strays.sum() >= 5):
            cells.refuse(strays, "numbers")
        return with_flag(scaled(values[:, None], self.scale), ~np.isnan(values), self.flag)

    def names(self) -> list[str]:
        return [self.name] + [f"{self.name} is blank"] * self.flag


def truth(cells: Cells) -> np.ndarray:
    """1 for yes, 0 for no, NaN for blank and -1 for anything else."""
    if cells.form == "numbers":
        values = cells.numbers
        return np.where((values == 0) | (values == 1) | np.isnan(values), values, -1)
    meaning = [
        1 if k in YES else 0 if k in NO else np.nan if k in NO_VALUE else -1 for k in cells.keys
    ]
    return cells.spread(meaning, np.nan, np.float64)


@dataclass(eq=False)
class Boolean(Block):
    kind = role = "boolean"
    flag: bool
    words: bool

    @classmethod
    def fit(cls, cells: Cells) -> "Boolean":
        return cls([cells.name], bool(np.isnan(truth(cells)).any()), bool(cells.strays.any()))

    def encode(self, *columns: Cells) -> tuple[Matrix, np.ndarray]:
        (cells,) = columns
        values = truth(cells)
        if (other := values < 0).any():
            if self.words and (values >= 0).sum() == 0 and other.sum() >= 3:
                cells.refuse(other, "yes or no")
            if not self.words:
                cells.refuse(other & ~((cells.numbers > 0) & (cells.numbers % 1 == 0)), "0 or 1")
            # "maybe" is an unseen category; a count that was 0 or 1 at fit may well be 2 later.
            values = np.where(other, np.nan if self.words else 1, values)
        return with_flag(np.nan_to_num(values)[:, None], ~np.isnan(values), self.flag)

    def names(self) -> list[str]:
        return [self.name] + [f"{self.name} is blank"] * self.flag
