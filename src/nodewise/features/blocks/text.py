"""Free text in any script, as TF-IDF over words and the character n-grams inside them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from nodewise.features.blocks.base import Block, Matrix, commonest, normalized, tallies
from nodewise.features.blocks.categories import refuse_numbers
from nodewise.features.cells import Cells, evenly

MAX_VOCABULARY = 30_000
SHORT = 12  # words; longer texts say enough without character n-grams
SIZES = [4]
_LONGEST = 30  # characters; a longer word is a hash or an address, not worth cutting up
_SAMPLE = 30_000_000  # characters that the vocabulary is learned from
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han are written without spaces.
UNSPACED = re.compile(
    "([\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]+)"
)


class _Separators(dict[int, str]):
    """For ``str.translate``. A regular expression's ``\\w`` would cut Hindi words at each vowel."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        kind = unicodedata.category(letter)
        if kind == "Cf" or 0x300 <= code <= 0x36F or 0xFE00 <= code <= 0xFE0F:
            self[code] = ""  # accents, soft hyphens, joiners
        else:
            self[code] = letter if kind[0] in "LMN" else f" {letter} " if kind == "So" else " "
        return self[code]


def split_words(texts: Iterable[str]) -> list[list[str]]:
    table = _Separators()

    def split(text: str) -> list[str]:
        if text.isascii():
            return text.lower().translate(table).split()
        plain = unicodedata.normalize("NFKD", text).casefold().translate(table)
        return UNSPACED.sub(r" \1 ", unicodedata.normalize("NFC", plain)).split()

    return [split(text) for text in texts]


def terms(word: str, sizes: Sequence[int]) -> list[str]:
    """``<word>`` and its pieces, such as ``<wor`` and ``ord>``."""
    if not word.isascii() and UNSPACED.match(word):
        return [*word, *(word[at : at + 2] for at in range(len(word) - 1))]
    marked = f"<{word}>"
    sizes = [size for size in sizes if size < len(marked) <= _LONGEST]
    return [marked, *(marked[at : at + n] for n in sizes for at in range(len(marked) - n + 1))]


def _count(
    texts: Sequence[Sequence[str]], sizes: Sequence[int], number: Callable[[list[str]], list[int]]
) -> tuple[csr_array, list[list[int]]]:
    """Texts × words, and each word's terms: a word is cut up once, however often it occurs."""
    words: dict[str, int] = {}
    lists = [[words.setdefault(word, len(words)) for word in text] for text in texts]
    return tallies(lists, len(words)), [number(terms(word, sizes)) for word in words]


@dataclass(eq=False)
class Text(Block):
    kind = role = "text"
    vocabulary: list[str]
    idf: np.ndarray
    sizes: list[int]

    @classmethod
    def fit(cls, cells: Cells) -> "Text":
        length = int(np.dot([len(text) for text in cells.texts], cells.counts))
        if length > _SAMPLE:
            cells = cells.take(evenly(len(cells), len(cells) * _SAMPLE // length + 1))
        texts, total = split_words(cells.texts), int(cells.counts.sum())
        short = np.dot([len(text) for text in texts], cells.counts) <= SHORT * total
        sizes = list(SIZES) if short else []
        index: dict[str, int] = {}
        words, pieces = _count(
            texts, sizes, lambda ts: [index.setdefault(t, len(index)) for t in ts]
        )
        seen = words @ tallies(pieces, len(index))
        weights = np.repeat(cells.counts, np.diff(seen.indptr))
        frequency = np.bincount(seen.indices, weights, len(index))
        vocabulary = commonest(dict(zip(index, frequency.tolist(), strict=True)), 2, MAX_VOCABULARY)
        idf = 1 + np.log((1 + total) / (1 + frequency[[index[term] for term in vocabulary]]))
        return cls([cells.name], vocabulary, idf.astype(np.float32), sizes)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.vocabulary)}

    def encode(self, *columns: Cells) -> tuple[Matrix, np.ndarray]:
        (cells,), index = columns, self._index
        refuse_numbers(cells, "text")
        texts = split_words([*cells.texts, ""])
        words, pieces = _count(texts, self.sizes, lambda ts: [index[t] for t in ts if t in index])
        matrix = words @ tallies(pieces, len(index))
        matrix.sort_indices()
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        return normalized(matrix, 2)[cells.codes], cells.filled

    def names(self) -> list[str]:
        return [f"{self.name}: {_readable(term)}" for term in self.vocabulary]


def _readable(term: str) -> str:
    if UNSPACED.match(term):
        return term
    return ("" if term[0] == "<" else "…") + term.strip("<>") + ("" if term[-1] == ">" else "…")
