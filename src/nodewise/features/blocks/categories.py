"""Categories and tag lists. A value not seen at fit encodes as nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nodewise.features.blocks.base import Block, Matrix, commonest, normalized, tallies
from nodewise.features.cells import Cells
from nodewise.features.words import (
    DELIMITERS,
    MISSING,
    fold,
    is_bracketed,
    is_code,
    is_missing,
    is_number,
    items,
)

MAX_CATEGORIES = 2_000
MAX_TAGS = 30_000
FEW = 30  # among more values than this, one that occurs once gets no column


def refuse_numbers(cells: Cells, expected: str) -> None:
    """Raise if a column of words has turned into one of numbers. One page may be called 1984."""
    numeric = cells.form == "numbers"
    if numeric or (cells.filled.sum() >= 3 and all(is_number(fold(text)) for text in cells.texts)):
        cells.refuse(cells.filled, expected)


def _vocabulary(lists: Sequence[Sequence[str]], cells: Cells, most: int) -> list[str]:
    counts: Counter[str] = Counter()
    for keys, count in zip(lists, cells.counts.tolist(), strict=True):
        for key in keys:
            counts[key] += count
    return commonest([*counts], np.array([*counts.values()]), 1 if len(counts) <= FEW else 2, most)


def _indicators(lists: Sequence[Sequence[str]], values: list[str]) -> Matrix:
    """A row per list, and a last one for blanks."""
    index = {value: number for number, value in enumerate(values)}
    return tallies([[index[k] for k in keys if k in index] for keys in [*lists, []]], len(values))


@dataclass(eq=False)
class Category(Block):
    kind = role = "category"
    values: list[str]

    @classmethod
    def fit(cls, cells: Cells) -> "Category":
        pairs = list(zip(cells.keys, cells.texts, strict=True))
        others = [text for key, text in pairs if key not in MISSING]
        lists = [
            [key] if key not in MISSING or is_code(text, others) else [] for key, text in pairs
        ]
        return cls([cells.name], _vocabulary(lists, cells, MAX_CATEGORIES))

    def encode(self, *columns: Cells) -> tuple[Matrix, np.ndarray]:
        (cells,) = columns
        if cells.form == "lists":
            cells.refuse(cells.filled, "one category per node, not a list")
        table = _indicators([[key] for key in cells.keys], self.values)
        if not table.nnz and not any(map(is_number, self.values)):
            refuse_numbers(cells, "words, not numbers")
        blanks = MISSING.difference(self.values)
        return table[cells.codes], cells.spread([k not in blanks for k in cells.keys], False, bool)

    def names(self) -> list[str]:
        return [f"{self.name} = {value}" for value in self.values]


def _tags(cells: Cells, delimiters: str) -> list[list[str]]:
    split = [
        [] if isinstance(c, str) and is_missing(c) else items(c, delimiters) for c in cells.distinct
    ]
    keys = {tag: fold(tag) for tag in {tag for tags in split for tag in tags}}
    return [list({keys[tag] for tag in tags}) for tags in split]


@dataclass(eq=False)
class Tags(Block):
    kind = role = "tags"
    values: list[str]
    delimiters: str

    @classmethod
    def fit(cls, cells: Cells) -> "Tags":
        cells = cells.as_lists()
        used = [mark for mark in DELIMITERS if any(mark in text for text in cells.texts)]
        listed = cells.form == "lists" or any(map(is_bracketed, cells.texts))
        delimiters = DELIMITERS if listed else used[0] if used else " "
        return cls([cells.name], _vocabulary(_tags(cells, delimiters), cells, MAX_TAGS), delimiters)

    def encode(self, *columns: Cells) -> tuple[Matrix, np.ndarray]:
        cells = columns[0].as_lists()
        lists = _tags(cells, self.delimiters)
        table = _indicators(lists, self.values)
        if not table.nnz and not any(map(is_number, self.values)):
            refuse_numbers(cells, "lists of words")
        filled = cells.spread([bool(tags) for tags in lists], False, bool)
        return normalized(table, 2)[cells.codes], filled

    def names(self) -> list[str]:
        return [f"{self.name} has {value}" for value in self.values]
