"""Texts in any script to words, and words to terms."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

_LONGEST = 30  # characters; a longer word is a hash or an address, not worth cutting up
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
        elif kind == "So":
            self[code] = f" {letter} "  # an emoji is a word
        else:
            self[code] = letter if kind[0] in "LMN" else " "
        return self[code]


_SEPARATORS = _Separators()


def split_words(text: str) -> list[str]:
    if text.isascii():
        return text.lower().translate(_SEPARATORS).split()
    plain = unicodedata.normalize("NFKD", text).casefold().translate(_SEPARATORS)
    return UNSPACED.sub(r" \1 ", unicodedata.normalize("NFC", plain)).split()


def count_words(texts: pa.Array) -> tuple[csr_array, list[str]]:
    """Texts × words, and the words. Arrow cuts at spaces, and each different piece is cut once."""
    pieces = pc.ascii_split_whitespace(texts.fill_null(""))
    encoded = pieces.flatten().dictionary_encode()
    words, names = incidence(list(map(split_words, np.asarray(encoded.dictionary))))
    ones = np.ones(len(encoded), np.float32)
    arrays = ones, np.asarray(encoded.indices), np.asarray(pieces.offsets)
    return csr_array(arrays, (len(texts), words.shape[0])) @ words, names


def terms_of(word: str, sizes: Sequence[int]) -> list[str]:
    """``<word>`` and its pieces, such as ``<wor``; of an unspaced run, its letters and pairs."""
    if not word.isascii() and UNSPACED.match(word):
        return [*word, *(word[at : at + 2] for at in range(len(word) - 1))]
    terms = [marked := f"<{word}>"]
    for size in sizes:
        if size < len(marked) <= _LONGEST:
            terms += [marked[at : at + size] for at in range(len(marked) - size + 1)]
    return terms


def incidence(lists: Sequence[Sequence[str]]) -> tuple[csr_array, list[str]]:
    """Lists × their different items, with a 1 for each occurrence; and those items."""
    index: dict[str, int] = {}
    codes = [index.setdefault(item, len(index)) for items in lists for item in items]
    indptr = np.cumsum([0, *map(len, lists)])
    arrays = np.ones(len(codes), np.float32), np.array(codes, np.int32), indptr
    return csr_array(arrays, (len(lists), len(index))), list(index)
