"""What a column is, judged by its cells alone."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from nodewise.features.blocks import vectors
from nodewise.features.blocks.dates import not_dates
from nodewise.features.blocks.numbers import truth, with_bounds
from nodewise.features.cells import Cells, evenly, filled_rows
from nodewise.features.terms import UNSPACED
from nodewise.features.words import DELIMITERS, NO_VALUE, are_codes, is_bracketed, items
from nodewise.tables.names import bare
from nodewise.tables.numbers import is_number

_GLANCE = 200  # filled cells that are enough to rule a reading out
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


_EMPTY, _CONSTANT = Guess("empty", "no values"), Guess("constant", "a single value")


def guess_role(cells: Cells) -> Guess:
    if cells.form == "vectors":
        return _vector(cells)
    filled = int(cells.filled.sum())
    if filled < 2:
        return _CONSTANT if filled and not cells.among(NO_VALUE).any() else _EMPTY
    if cells.form == "numbers":
        return _numbers(cells, cells.numbers, [])
    glance = cells.take(np.flatnonzero(cells.filled)[evenly(filled, _GLANCE)])
    if cells.form == "lists":
        return _vector(cells) if _are_vectors(glance) else Guess("tags", "lists of words")
    if are_codes(glance.values.texts):
        return Guess("tags", "comma-separated codes")
    if guess := _written_numbers(cells, glance.values.texts, filled):
        return guess
    if len(glance.values.distinct) < 30 and (guess := _few_values(cells)):
        return guess
    if guess := _dates(cells, glance, filled):
        return guess
    return _vector(cells) if _are_vectors(glance) else _words(cells)


def _written_numbers(cells: Cells, glance: list[str], filled: int) -> Guess | None:
    stated = [text for text in glance if text.casefold() not in NO_VALUE]
    if stated and not any(map(is_number, stated)):
        return None
    # Among few values, a word or a bound is one more category.
    numbers, strays = cells.numbers, cells.strays
    if strays.any() and len(np.unique(numbers[~np.isnan(numbers)])) > 10:
        numbers, strays = with_bounds(cells)
        if strays.sum() > (1 - _MOSTLY) * filled:
            return None
    elif strays.any() or np.isnan(numbers).all():
        return None
    remark = _strays(cells, strays, "number")
    if remark is None and cells.strays.any():
        remark = (
            f"{cells.first(cells.strays)}; such bounds ({cells.strays.sum():,}) are read as the "
            "number in them."
        )
    return _numbers(cells, numbers, glance)._replace(remark=remark)


def _numbers(cells: Cells, numbers: np.ndarray, glance: list[str]) -> Guess:
    numbers = numbers[~np.isnan(numbers)]
    values, blanks = np.unique(numbers), len(cells) - len(numbers)
    if len(values) == 1:
        return Guess("category", "one value, or blank") if blanks else _CONSTANT
    if values[:3].tolist() == [0, 1]:
        return Guess("boolean", "0 or 1")
    whole = (values == np.round(values)).all()
    if whole and (sign := _key_sign(cells, values, len(numbers), glance)):
        if len(values) >= 0.95 * len(numbers):
            return Guess("id-like", f"whole-number keys: unique, and {sign}")
        return Guess("category", f"{len(values):,} whole-number codes: {sign}")
    reason = f"numbers from {values[0]:.6g} to {values[-1]:.6g}"
    return Guess("number", f"{reason}; {blanks:,} blank" if blanks else reason)


def _key_sign(cells: Cells, values: np.ndarray, count: int, glance: list[str]) -> str | None:
    """Why whole numbers name things rather than measure them. Being unique is not enough."""
    if _KEY_NAME.search(bare(cells.name)):
        return "named like a key"
    if any(len(text) > 2 and text[0] == "0" and text.isdigit() for text in glance):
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


def _strays(cells: Cells, strays: np.ndarray, what: str) -> str | None:
    if not strays.any():
        return None
    return (
        f"{cells.first(strays)}, which is not a {what}; such cells ({strays.sum():,}) are read as "
        f"blank. Correct them, or use --column {cells.name}=category."
    )


def _few_values(cells: Cells) -> Guess | None:
    keys = set(cells.values.keys)
    if keys <= NO_VALUE:
        return _EMPTY
    if len(keys) == 1 and cells.filled.all():
        return _CONSTANT
    answers = set(np.unique(np.nan_to_num(truth(cells), nan=1)))
    return Guess("boolean", "yes or no") if answers == {0, 1} else None


def _dates(cells: Cells, glance: Cells, filled: int) -> Guess | None:
    dated = ~np.isnan(np.fmax(glance.dates.if_day_first, glance.dates.if_month_first))
    if not dated.any() or dated.sum() < np.count_nonzero(~glance.among(NO_VALUE)) / 2:
        return None
    strays = not_dates(cells, cells.dates.seconds())
    if strays.sum() > (1 - _MOSTLY) * filled:
        return None
    remark = _strays(cells, strays, "date")
    if cells.dates.ambiguous:
        remark = (
            f"No date in {cells.name!r} shows whether the day or the month comes first; they are "
            "read as month/day/year. Write them as year-month-day if that is wrong."
        )
    return Guess("date", "dates", remark)


def _are_vectors(glance: Cells) -> bool:
    cells = [cell for cell in glance.values.distinct if cell not in NO_VALUE]
    rows = [vectors.parse_vector(cell, glance.source.decimal) for cell in cells]
    lengths = Counter(-1 if row is None else len(row) for row in rows if row is None or len(row))
    if not lengths:
        return False
    length, count = lengths.most_common(1)[0]
    whole = all(row is None or (row == np.round(row)).all() for row in rows)
    # Whole numbers in lists of several lengths are tags; in groups of digits, a phone number.
    if whole and (len(lengths) > 1 or (length < 6 and not any(map(_delimited, cells)))):
        return length >= vectors.BAG_WIDTH and count >= _MOSTLY * lengths.total()
    return length > 1 and count >= _MOSTLY * lengths.total()


def _delimited(cell: str | tuple[str, ...]) -> bool:
    return not isinstance(cell, str) or is_bracketed(cell) or any(m in cell for m in DELIMITERS)


def _vector(cells: Cells) -> Guess:
    matrix = vectors.sample(cells)
    if isinstance(matrix, np.ndarray):
        empty = not filled_rows(matrix).any()
        varies = any((row != matrix[0]).any() for row in matrix)
    else:
        empty, varies = np.isnan(matrix.data).all(), (matrix[1:] != matrix[:-1]).nnz > 0
    if empty or not varies:
        return _EMPTY if empty else _CONSTANT
    if vectors.is_bag(matrix):
        return Guess("bag", f"vectors of {matrix.shape[1]:,} counts, mostly zeros")
    return Guess("vector", f"vectors of {matrix.shape[1]:,} numbers")


def _words(cells: Cells) -> Guess:
    values = cells.values
    count = len(set(values.keys) - NO_VALUE)
    filled = int(values.counts[[key not in NO_VALUE for key in values.keys]].sum())
    glance = values.texts[:: max(1, len(values.texts) // 2_000)]
    if _are_tags(glance):
        return Guess("tags", "delimited lists of words")
    words = np.array([len(t.split()) + len("".join(UNSPACED.findall(t))) // 2 for t in glance])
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
