"""Free text in any script, as TF-IDF over words and the character n-grams inside them."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from nodewise.features.blocks.base import Encoded, VocabularyBlock, normalized, refuse_numbers
from nodewise.features.cells import Cells, evenly
from nodewise.features.terms import count_words, incidence, terms_of
from nodewise.features.vocabulary import FEW, Vocabulary, commonest

MAX_VOCABULARY = 30_000
SHORT = 12  # words; longer texts say enough without character n-grams
GRAM = 4  # characters; more sizes double the stored values and validate no better
_SAMPLE = 30_000_000  # bytes that the vocabulary is learned from


@dataclass(eq=False)
class Text(VocabularyBlock):
    kind = role = "text"
    idf: np.ndarray
    sizes: list[int]  # of the n-grams

    @classmethod
    def fit(cls, cells: Cells) -> "Text":
        length = pc.sum(pc.binary_length(cells.strings), min_count=0).as_py()
        if length > _SAMPLE:
            cells = cells.take(evenly(len(cells), len(cells) * _SAMPLE // length + 1))
        (counts, words), total = words_in(cells), int(cells.filled.sum())
        sizes = [GRAM] if counts.data.sum(dtype=np.float64) <= SHORT * total else []
        found, terms = _terms(counts, words, sizes)
        frequency = np.bincount(found.indices, minlength=len(terms))
        kept = commonest(terms, frequency, 2 if total > FEW else 1, MAX_VOCABULARY)
        idf = 1 + np.log((1 + total) / (1 + frequency[kept]))
        vocabulary = Vocabulary.of([terms[at] for at in kept])
        return cls([cells.name], vocabulary, idf.astype(np.float32), sizes)

    def tokens(self, cells: Cells) -> tuple[csr_array, list[str]]:
        return _terms(*words_in(cells), self.sizes)

    def encode(self, *columns: Cells) -> Encoded:
        (cells,) = columns
        refuse_numbers(cells, "text")
        matrix, _ = self.counts(cells)
        matrix.sort_indices()
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        return Encoded(normalized(matrix, 2), cells.stated)


def words_in(cells: Cells) -> tuple[csr_array, list[str]]:
    return count_words(pc.if_else(cells.stated, cells.strings, None))


def _terms(counts: csr_array, words: list[str], sizes: list[int]) -> tuple[csr_array, list[str]]:
    table, terms = incidence([terms_of(word, sizes) for word in words])
    return counts @ table, terms
