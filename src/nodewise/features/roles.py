"""What a column is, judged by its cells alone."""

import re
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from nodewise.features.blocks import vectors
from nodewise.features.blocks.numbers import truth
from nodewise.features.cells import GLANCE, Cells, filled_rows
from nodewise.features.dates import Moments
from nodewise.features.terms import UNSPACED
from nodewise.features.words import DELIMITERS, NO_VALUE, is_bracketed, items
from nodewise.io.names import bare
from nodewise.io.numbers import is_number
from nodewise.io.texts import Texts

_MOSTLY = 0.9  # the share of cells that must be numbers or dates for the column to be
_KEY_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|uid|pk|idx|code|zip|zipcode|postcode|phone)$)"
    r"|[a-z](Id|ID|Key|Code)$|(?i:^id[^a-z]|^(user|node|item|account|customer)id$)"
)
_COUNTER_NAME = re.compile(r"index|row|no\.?|#|unnamed: 0|__index_level_0__", re.IGNORECASE)


class Guess(NamedTuple):
    role: str
    reason: str
    remark: str | None = None


def guess_role(cells: Cells) -> Guess:
    if cells.form == "vectors":
        return _vector(cells)
    filled = int(cells.filled.sum())
    if not filled or (filled == 1 and _only_blanks(cells)):
        return Guess("empty", "no values")
    if filled == 1:
        return Guess("constant", "a single value")
    if cells.form == "numbers":
        return _numbers(cells)
    if cells.form == "lists":
        return _vector(cells) if _are_vectors(cells) else Guess("tags", "lists of words")
    if _may_be_numbers(cells):
        count = len(_unique(cells))
        if count and cells.strays.sum() <= (count > 10) * (1 - _MOSTLY) * filled:
            return _numbers(cells)
    if _only_blanks(cells):
        return Guess("empty", "no values")
    if filled == len(cells) and len({*map(cells.key, cells.head.texts[:9])}) == 1 == len(
        {*cells.keys}
    ):
        return Guess("constant", "a single value")
    if len(cells.head.distinct) < 30 and {*np.unique(np.nan_to_num(truth(cells), nan=1))} == {0, 1}:
        return Guess("boolean", "yes or no")
    if guess := _dates(cells, filled):
        return guess
    return _vector(cells) if _are_vectors(cells) else _words(cells, filled)


def _only_blanks(cells: Cells) -> bool:
    return cells.form == "text" and all(text.casefold() in NO_VALUE for text in cells.head.texts)


def _may_be_numbers(cells: Cells) -> bool:
    """Spares parsing every cell of a long column of words."""
    filled = np.flatnonzero(cells.filled)
    if is_number(cells.encoded[filled[0]]) or cells.head is cells:
        return True
    part = cells.take(filled[:: max(1, len(filled) // GLANCE)])
    return bool(part.with_decimal(".").strays.mean() < 0.5)


def _unique(cells: Cells) -> np.ndarray:
    values = cells.ascending
    return values[np.append(True, values[1:] != values[:-1])] if len(values) else values


def _numbers(cells: Cells) -> Guess:
    numbers = cells.ascending
    values, blanks = _unique(cells), len(cells) - len(numbers)
    if len(values) == 1:
        if blanks:
            return Guess("category", "one value, or blank")
        return Guess("constant", "a single value")
    if values[:3].tolist() == [0, 1]:
        return Guess("boolean", "0 or 1")
    whole = values[0].is_integer() and (values == np.round(values)).all()
    if whole and (sign := _key_sign(cells, values, len(numbers))):
        if len(values) >= 0.95 * len(numbers):
            return Guess("id-like", f"whole-number keys: unique, and {sign}")
        return Guess("category", f"{len(values):,} whole-number codes: {sign}")
    reason = f"numbers from {values[0]:.6g} to {values[-1]:.6g}"
    return Guess(
        "number", reason + f"; {blanks:,} blank" * bool(blanks), _strays(cells, cells.strays)
    )


def _key_sign(cells: Cells, values: np.ndarray, count: int) -> str | None:
    """Why whole numbers name things rather than measure them. Being unique is not enough."""
    if _KEY_NAME.search(bare(cells.name)):
        return "named like a key"
    if cells.form == "text" and any(re.fullmatch(r"0\d{2,}", t) for t in cells.head.texts[:GLANCE]):
        return "written with leading zeros"
    if len(values) == count and _COUNTER_NAME.fullmatch(cells.name):
        return "named like a row number"
    if count < 20 or len(values) < 0.99 * count or values[0] < 0:
        return None
    if values[-1] - values[0] < 1.25 * count * max(1.0, cells.total / len(cells)):
        return "consecutive"
    epoch = any(3e8 * unit < values[0] and values[-1] < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    epoch |= values[0] >= 19000101 and values[-1] <= 21001231
    same_length = values[0] >= 1e7 and len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    rounded = np.mean(values % 10 == 0) > 0.5
    long = same_length or np.median(values) >= 1e13
    return "long" if long and not epoch and not rounded else None


def _strays(cells: Cells, strays: np.ndarray, what: str = "number") -> str | None:
    if not strays.any():
        return None
    return (
        f"{cells.first(strays)}, which is not a {what}; such cells ({strays.sum():,}) are read as "
        f"blank. Correct them, or use --column {cells.name}=category."
    )


def _dates(cells: Cells, filled: int) -> Guess | None:
    if not any(map(str.isdigit, "".join(texts := cells.head.texts[:GLANCE]))):
        return None
    glance = Moments.of(Texts.of(texts))
    dated = ~np.isnan(np.fmax(glance.seconds(False), glance.seconds(True)))
    if not dated.any() or dated.sum() < glance.stated.sum() / 2:
        return None
    moments = cells.moments
    strays = moments.stated & np.isnan(moments.seconds(bool(moments.day_first)))
    if strays.sum() > (1 - _MOSTLY) * filled:
        return None
    remark = _strays(cells, strays, "date")
    if moments.ambiguous:
        remark = (
            f"No date in {cells.name!r} shows whether the day or the month comes first; they are "
            "read as month/day/year. Write them as year-month-day if that is wrong."
        )
    return Guess("date", "dates", remark)


def _are_vectors(cells: Cells) -> bool:
    glance = [cell for cell in cells.head.distinct[:GLANCE] if cell not in NO_VALUE]
    parse = partial(vectors.parse_vector, decimal=cells.source.decimal)
    if all(parse(cell) is None for cell in glance[: GLANCE // 10 + 1]):
        return False
    rows = list(map(parse, glance))
    lengths = Counter(-1 if row is None else len(row) for row in rows if row is None or len(row))
    if not lengths:
        return False
    length, count = lengths.most_common(1)[0]
    whole = all(row is None or (row == np.round(row)).all() for row in rows)
    # Whole numbers in lists of several lengths are tags; in groups of digits, a phone number.
    if whole and (len(lengths) > 1 or (length < 6 and not any(map(_delimited, glance)))):
        return length >= vectors.BAG_WIDTH and count >= _MOSTLY * lengths.total()
    return length > 1 and count >= _MOSTLY * lengths.total()


def _delimited(cell: str | tuple[str, ...]) -> bool:
    return not isinstance(cell, str) or is_bracketed(cell) or any(m in cell for m in DELIMITERS)


def _vector(cells: Cells) -> Guess:
    matrix = vectors.sample(cells)
    dense = isinstance(matrix, np.ndarray)
    values = matrix if dense else matrix.data
    if not (filled_rows(values) if dense else ~np.isnan(values)).any():
        return Guess("empty", "no values")
    varies = (
        any((row != matrix[0]).any() for row in matrix)
        if dense
        else (matrix[1:] != matrix[:-1]).nnz
    )
    if not varies:
        return Guess("constant", "a single value")
    if vectors.is_bag(matrix):
        return Guess("bag", f"vectors of {matrix.shape[1]:,} counts, mostly zeros")
    return Guess("vector", f"vectors of {matrix.shape[1]:,} numbers")


def _words(cells: Cells, filled: int) -> Guess:
    real = np.array([key not in NO_VALUE for key in cells.keys])
    count, filled = len({*cells.keys} - NO_VALUE), int(cells.counts[real].sum())
    step = max(1, len(cells.texts) // 2_000)
    glance = cells.texts[::step]
    if _are_tags(glance):
        return Guess("tags", "delimited lists of words")
    words = np.array(
        [
            len(t.split()) + (0 if t.isascii() else len("".join(UNSPACED.findall(t))) // 2)
            for t in glance
        ]
    )
    if np.mean(words > 1) < 0.05:
        if count >= 0.95 * filled:
            return Guess("id-like", "unique single tokens")
    elif count > filled / 2 or (count > 100 and words.mean() > 4):
        return Guess("text", f"free text, {count:,} different values")
    return Guess("category", f"{count:,} different values")


def _are_tags(texts: list[str]) -> bool:
    """Short items that recur across cells. Prose with commas has long ones that do not."""
    if np.mean([is_bracketed(text) for text in texts]) >= _MOSTLY:
        return True
    for mark in DELIMITERS:
        if np.mean([mark in text for text in texts]) >= 0.2:
            parts = [part.casefold() for text in texts for part in items(text, mark)]
            counts = Counter(parts)
            recurring = sum(counts[part] > 1 for part in parts)
            short = sum(len(part.split()) for part in parts) <= 3 * len(parts)
            return short and recurring >= (0.25 if mark == "|" else 0.6) * len(parts)
    return False
