"""Numbers and booleans."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from nodewise.features.blocks.base import Block, Encoded, with_flag
from nodewise.features.cells import ALL, Cells
from nodewise.features.scaling import Scale, fit_scale, scaled
from nodewise.features.words import NO, YES
from nodewise.tables.blanks import NO_VALUE
from nodewise.tables.numbers import Numbers, decimal_mark

_BOUND = r"^(?:[<>]=?|[≤≥~≈]) ?|\+$"


def with_bounds(cells: Cells) -> Numbers:
    """The cells' numbers, where ``>2``, ``<0.5`` and ``65+`` count as 2, 0.5 and 65."""
    if not cells.strays.any():
        return Numbers(cells.numbers, cells.strays)
    bare = replace(cells, column=pc.replace_substring_regex(cells.strings, _BOUND, ""), rows=ALL)
    return Numbers(bare.numbers, cells.strays & np.isnan(bare.numbers))


def decimal_of(cells: Cells) -> str | None:
    """The decimal mark that these cells, or else their file, show."""
    if cells.form == "text":
        for count in (10, 400):
            if mark := decimal_mark(set(cells.strings.drop_null()[:count].to_pylist())):
                return mark
    return cells.source.decimal


@dataclass(eq=False)
class Number(Block):
    kind = role = "number"
    scale: Scale
    flag: bool
    lenient: bool  # the column had stray words at fit, and they were read as blanks
    decimal: str | None  # the mark at fit, for later files too short to settle it
    bounds: bool = True  # ``>2`` is 2, and no stray

    @classmethod
    def fit(cls, cells: Cells) -> "Number":
        values, strays = with_bounds(cells)
        blank = np.isnan(values)
        if blank.all():
            cells.refuse(strays, "numbers")
        scale = fit_scale(values[:, None], rounded=True)
        return cls([cells.name], scale, bool(blank.any()), bool(strays.any()), decimal_of(cells))

    @property
    def width(self) -> int:
        return 1 + self.flag

    def encode(self, *columns: Cells) -> Encoded:
        cells = columns[0].with_decimal(self.decimal)
        values, strays = with_bounds(cells) if self.bounds else (cells.numbers, cells.strays)
        if not self.lenient or (np.isnan(values).all() and strays.sum() >= 5):
            cells.refuse(strays, "numbers")
        return with_flag(scaled(values[:, None], self.scale), ~np.isnan(values), self.flag)


def truth(cells: Cells) -> np.ndarray:
    """1 for yes, 0 for no, NaN for blank and -1 for anything else."""
    if cells.form == "numbers":
        values = cells.numbers
        return np.where((values == 0) | (values == 1) | np.isnan(values), values, -1)
    meaning = [_TRUTH.get(key, -1) for key in cells.values.keys]
    return cells.values.spread(meaning, np.nan, np.float64)


_TRUTH = dict.fromkeys(NO_VALUE, np.nan) | dict.fromkeys(NO, 0.0) | dict.fromkeys(YES, 1.0)


@dataclass(eq=False)
class Boolean(Block):
    kind = role = "boolean"
    flag: bool
    words: bool

    @classmethod
    def fit(cls, cells: Cells) -> "Boolean":
        return cls([cells.name], bool(np.isnan(truth(cells)).any()), bool(cells.strays.any()))

    @property
    def width(self) -> int:
        return 1 + self.flag

    def encode(self, *columns: Cells) -> Encoded:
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
