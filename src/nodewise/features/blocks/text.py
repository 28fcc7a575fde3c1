"""Free text in any script, as TF-IDF over words and the character n-grams inside them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nodewise.features.blocks.base import Block, Matrix, commonest, normalized
from nodewise.features.blocks.categories import FEW, refuse_numbers
from nodewise.features.cells import Cells, evenly
from nodewise.features.terms import UNSPACED, count_terms, count_words
from nodewise.io.index import IdIndex

MAX_VOCABULARY = 30_000
SHORT = 12  # words; longer texts say enough without character n-grams
GRAM = 4  # characters; more sizes double the stored values and validate no better
_SAMPLE = 30_000_000  # characters that the vocabulary is learned from


@dataclass(eq=False)
class Text(Block):
    kind = role = "text"
    vocabulary: list[str]
    idf: np.ndarray
    sizes: list[int]

    @classmethod
    def fit(cls, cells: Cells) -> "Text":
        length = int(np.dot(list(map(len, cells.texts)), cells.counts))
        if length > _SAMPLE:
            cells = cells.take(evenly(len(cells), len(cells) * _SAMPLE // length + 1))
        (counts, words), total = count_words(cells.texts), int(cells.counts.sum())
        sizes = [GRAM] if np.diff(counts.indptr) @ cells.counts <= SHORT * total else []
        seen = counts @ count_terms(words, sizes, index := IdIndex(), grow=True)
        weights = np.repeat(cells.counts, np.diff(seen.indptr))
        frequency = np.bincount(seen.indices, weights, len(index.texts))
        least = 2 if total > FEW else 1
        vocabulary = commonest(index.texts, frequency, least, MAX_VOCABULARY)
        idf = 1 + np.log((1 + total) / (1 + frequency[index.find(vocabulary)]))
        return cls([cells.name], vocabulary, idf.astype(np.float32), sizes)

    @cached_property
    def _index(self) -> IdIndex:
        (index := IdIndex()).add(self.vocabulary)
        return index

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def encode(self, *columns: Cells) -> tuple[Matrix, np.ndarray]:
        (cells,) = columns
        refuse_numbers(cells, "text")
        counts, words = count_words([*cells.texts, ""])
        matrix = counts @ count_terms(words, self.sizes, self._index, grow=False)
        matrix.sort_indices()
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        return normalized(matrix, 2)[cells.codes], cells.stated

    def names(self) -> list[str]:
        return [f"{self.name}: {_readable(term)}" for term in self.vocabulary]


def _readable(term: str) -> str:
    if UNSPACED.match(term):
        return term
    return ("" if term[0] == "<" else "…") + term.strip("<>") + ("" if term[-1] == ">" else "…")
