"""Categories and tag lists."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from nodewise.features.blocks.base import Encoded, VocabularyBlock, normalized, refuse_numbers
from nodewise.features.cells import Cells
from nodewise.features.terms import incidence
from nodewise.features.vocabulary import FEW, Vocabulary, commonest
from nodewise.features.words import DELIMITERS, fold, is_bracketed, is_code, is_missing, items
from nodewise.tables.blanks import MISSING
from nodewise.tables.numbers import plain_number

MAX_CATEGORIES = 2_000
MAX_TAGS = 30_000
_MANY_TAGS = 1_000


def _by_row(lists: list[list[str]], cells: Cells) -> tuple[csr_array, list[str]]:
    """From the tokens of each different value."""
    table, names = incidence([*lists, []])
    return table[cells.values.codes], names


def _learn(found: csr_array, names: list[str], most: int) -> tuple[Vocabulary, bool]:
    """The vocabulary, and whether it holds no numbers."""
    counts = np.bincount(found.indices, minlength=len(names))
    kept = [names[at] for at in commonest(names, counts, 1 if len(names) <= FEW else 2, most)]
    return Vocabulary.of(kept), only_words(kept)


def only_words(keys: list[str]) -> bool:
    return all(plain_number(key) is None for key in keys)


@dataclass(eq=False)
class Category(VocabularyBlock):
    kind = role = "category"
    words: bool  # no value is a number
    codes: list[str]  # words for blank that are values here, as NA is beside EU and AF

    @classmethod
    def fit(cls, cells: Cells) -> "Category":
        pairs = list(zip(cells.values.keys, cells.values.texts, strict=True))
        others = [text for key, text in pairs if key not in MISSING]
        codes = sorted({key for key, text in pairs if key in MISSING and is_code(text, others)})
        return cls([cells.name], *_learn(*_categories(cells, codes), MAX_CATEGORIES), codes)

    def tokens(self, cells: Cells) -> tuple[csr_array, list[str]]:
        return _categories(cells, self.codes)

    def encode(self, *columns: Cells) -> Encoded:
        (cells,) = columns
        if cells.form == "lists":
            cells.refuse(cells.filled, "one category per node, not a list")
        matrix, filled = self.counts(cells)
        if self.words and not matrix.nnz:
            refuse_numbers(cells, "words, not numbers")
        return Encoded(matrix, filled)


def _categories(cells: Cells, codes: list[str]) -> tuple[csr_array, list[str]]:
    blanks = MISSING.difference(codes)
    return _by_row([[] if key in blanks else [key] for key in cells.values.keys], cells)


@dataclass(eq=False)
class Tags(VocabularyBlock):
    kind = role = "tags"
    words: bool
    delimiters: str
    phrases: bool = False  # most tags are rare and of several words, so each word counts too

    @classmethod
    def fit(cls, cells: Cells) -> "Tags":
        cells = cells.as_lists()
        delimiters = delimiters_of(cells)
        found, names = count_tags(cells, delimiters)
        phrases = len(names) > _MANY_TAGS and 2 * sum(" " in name for name in names) > len(names)
        if phrases:
            found, names = count_tags(cells, delimiters, phrases)
        return cls([cells.name], *_learn(found, names, MAX_TAGS), delimiters, phrases)

    def tokens(self, cells: Cells) -> tuple[csr_array, list[str]]:
        return count_tags(cells.as_lists(), self.delimiters, self.phrases)

    def encode(self, *columns: Cells) -> Encoded:
        cells = columns[0].as_lists()
        matrix, filled = self.counts(cells)
        if self.words and not matrix.nnz:
            refuse_numbers(cells, "lists of words")
        return Encoded(normalized(matrix, 2), filled)


def delimiters_of(cells: Cells) -> str:
    texts = cells.values.texts
    if cells.form == "lists" or any(map(is_bracketed, texts)):
        return DELIMITERS
    return next((mark for mark in DELIMITERS if any(mark in text for text in texts)), " ")


def count_tags(cells: Cells, delimiters: str, phrases: bool = False) -> tuple[csr_array, list[str]]:
    key, lists = cache(fold), []
    for cell in cells.values.distinct:
        blank = isinstance(cell, str) and is_missing(cell)
        tags = [] if blank else list(map(key, items(cell, delimiters)))
        if phrases:
            tags += " ".join(tags).split()
        lists.append(list(dict.fromkeys(tags)))
    return _by_row(lists, cells)
