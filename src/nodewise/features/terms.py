"""Texts in any script to words, and words to terms. Both stay spans of bytes until numbered."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from nodewise.features.words import LONGEST_BLANK, is_missing
from nodewise.io.index import IdIndex
from nodewise.io.texts import Texts
from nodewise.ops.csr import offsets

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


_ASCII = bytes(range(128)).decode().lower().translate(_Separators()).encode() + bytes(
    range(128, 256)
)


def count_words(texts: Sequence[str]) -> tuple[csr_array, list[str]]:
    """Texts × words, an entry for each occurrence; and the words that ``split_words`` gives."""
    plain = list(texts)
    odd = [k for k, text in enumerate(plain) if len(text) <= LONGEST_BLANK or not text.isascii()]
    for k, words in zip(odd, split_words([plain[k] for k in odd]), strict=True):
        plain[k] = " ".join(words)
    encoded = Texts.of(plain)
    data = np.frombuffer(encoded.data.tobytes().translate(_ASCII), np.uint8)
    edges = np.flatnonzero(np.diff(data != ord(" "), prepend=False))
    codes = (index := IdIndex()).add(Texts(data, edges[::2], edges[1::2], len(edges) // 2))
    indptr = np.append(np.searchsorted(edges, encoded.starts) // 2, len(codes))
    shape = len(plain), len(index.texts)
    return csr_array((np.ones(len(codes), np.float32), codes, indptr), shape), index.texts


def count_terms(
    words: Sequence[str], sizes: Sequence[int], index: IdIndex, grow: bool
) -> csr_array:
    """Words × the terms of ``index``: ``<word>``, and its pieces such as ``<wor`` and ``ord>``.

    A run of an unspaced script gives its characters and their pairs.
    """
    runs = [not word.isascii() and bool(UNSPACED.match(word)) for word in words]
    marked = Texts.of([w if run else f"<{w}>" for w, run in zip(words, runs, strict=True)])
    letters = np.flatnonzero(marked.data & 0xC0 != 0x80)  # where each character starts
    firsts, unspaced = np.searchsorted(letters, marked.starts), np.array(runs, bool)
    lengths, spaced = np.searchsorted(letters, marked.ends) - firsts, np.flatnonzero(~unspaced)
    parts = [(spaced, marked.starts[spaced], marked.ends[spaced])]
    cuts = [(size, ~unspaced & (size < lengths) & (lengths <= _LONGEST)) for size in sizes]
    for size, wanted in [*cuts, (1, unspaced), (2, unspaced)]:
        counts = (lengths - size + 1) * wanted
        owners = np.repeat(np.arange(len(words)), counts)
        at = (firsts - offsets(counts)[:-1])[owners] + np.arange(len(owners))
        parts.append((owners, letters[at], letters[at + size]))
    owners, starts, ends = map(np.concatenate, zip(*parts, strict=True))
    codes = (index.add if grow else index.find)(Texts(marked.data, starts, ends, len(ends)))
    entries = owners[codes >= 0], codes[codes >= 0]
    return csr_array(
        (np.ones(len(entries[0]), np.float32), entries), (len(words), len(index.texts))
    )
