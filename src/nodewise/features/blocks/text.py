"""Free text in any script, as TF-IDF over words and the character n-grams inside them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from nodewise.features.blocks.base import Block, Matrix, commonest, normalized, tallies
from nodewise.features.blocks.categories import FEW, refuse_numbers
from nodewise.features.cells import Cells, evenly
from nodewise.features.words import is_missing

MAX_VOCABULARY = 30_000
SHORT = 12  # words; longer texts say enough without character n-grams
GRAM = 4  # characters; more sizes double the stored values and validate no better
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


def split_words(texts: Iterable[str]) -> Iterator[list[str]]:
    table = _Separators()

    def split(text: str) -> list[str]:
        if text.isascii():
            return text.lower().translate(table).split()
        plain = unicodedata.normalize("NFKD", text).casefold().translate(table)
        return UNSPACED.sub(r" \1 ", unicodedata.normalize("NFC", plain)).split()

    return (split("" if is_missing(text) else text) for text in texts)


def terms(word: str, sizes: Sequence[int]) -> list[str]:
    """``<word>`` and its pieces, such as ``<wor`` and ``ord>``."""
    if not word.isascii() and UNSPACED.match(word):
        return [*word, *(word[at : at + 2] for at in range(len(word) - 1))]
    marked = f"<{word}>"
    sizes = [size for size in sizes if size < len(marked) <= _LONGEST]
    return [marked, *(marked[at : at + n] for n in sizes for at in range(len(marked) - n + 1))]


def _count_words(texts: Sequence[str]) -> tuple[csr_array, list[str]]:
    """Texts × words, and the words: each is cut up once, however often it occurs."""
    words: dict[str, int] = {}
    lists = [[words.setdefault(word, len(words)) for word in text] for text in split_words(texts)]
    return tallies(lists, len(words)), list(words)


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
        (counts, words), total = _count_words(cells.texts), int(cells.counts.sum())
        sizes = [GRAM] if counts.sum(axis=1) @ cells.counts <= SHORT * total else []
        index: dict[str, int] = {}
        pieces = [[index.setdefault(term, len(index)) for term in terms(w, sizes)] for w in words]
        seen = counts @ tallies(pieces, len(index))
        weights = np.repeat(cells.counts, np.diff(seen.indptr))
        frequency = np.bincount(seen.indices, weights, len(index))
        least = 2 if total > FEW else 1
        vocabulary = commonest(dict(zip(index, frequency, strict=True)), least, MAX_VOCABULARY)
        idf = 1 + np.log((1 + total) / (1 + frequency[[index[term] for term in vocabulary]]))
        return cls([cells.name], vocabulary, idf.astype(np.float32), sizes)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.vocabulary)}

    def encode(self, *columns: Cells) -> tuple[Matrix, np.ndarray]:
        (cells,), index = columns, self._index
        refuse_numbers(cells, "text")
        counts, words = _count_words([*cells.texts, ""])
        pieces = [[index[term] for term in terms(w, self.sizes) if term in index] for w in words]
        matrix = counts @ tallies(pieces, len(index))
        matrix.sort_indices()
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        return normalized(matrix, 2)[cells.codes], cells.stated

    def names(self) -> list[str]:
        return [f"{self.name}: {_readable(term)}" for term in self.vocabulary]


def _readable(term: str) -> str:
    if UNSPACED.match(term):
        return term
    return ("" if term[0] == "<" else "…") + term.strip("<>") + ("" if term[-1] == ">" else "…")
