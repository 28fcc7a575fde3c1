"""What a column is, judged by its cells alone."""

from collections import Counter

import numpy as np

from nodewise.features.blocks import vectors
from nodewise.features.blocks.dates import not_dates
from nodewise.features.blocks.numbers import truth
from nodewise.features.cells import Cells, evenly, filled_rows
from nodewise.features.number_roles import (
    CONSTANT,
    EMPTY,
    MOSTLY,
    Guess,
    of_numbers,
    of_written_numbers,
    stray_remark,
)
from nodewise.features.terms import UNSPACED
from nodewise.features.words import DELIMITERS, are_codes, is_bracketed, items
from nodewise.tables.blanks import NO_VALUE

_GLANCE = 200  # filled cells that are enough to rule a reading out


def guess_role(cells: Cells) -> Guess:
    if cells.form == "vectors":
        return _vector(cells)
    filled = int(cells.filled.sum())
    if filled < 2:
        return CONSTANT if filled and not cells.among(NO_VALUE).any() else EMPTY
    if cells.form == "numbers":
        return of_numbers(cells, cells.numbers, [])
    glance = cells.take(np.flatnonzero(cells.filled)[evenly(filled, _GLANCE)])
    if cells.form == "lists":
        return _vector(cells) if _are_vectors(glance) else Guess("tags", "lists of words")
    if are_codes(glance.values.texts):
        return Guess("tags", "comma-separated codes")
    if guess := of_written_numbers(cells, glance.values.texts, filled):
        return guess
    if len(glance.values.distinct) < 30 and (guess := _few_values(cells)):
        return guess
    if guess := _dates(cells, glance, filled):
        return guess
    return _vector(cells) if _are_vectors(glance) else _words(cells)


def _few_values(cells: Cells) -> Guess | None:
    keys = set(cells.values.keys)
    if keys <= NO_VALUE:
        return EMPTY
    if len(keys) == 1 and cells.filled.all():
        return CONSTANT
    answers = set(np.unique(np.nan_to_num(truth(cells), nan=1)))
    return Guess("boolean", "yes or no") if answers == {0, 1} else None


def _dates(cells: Cells, glance: Cells, filled: int) -> Guess | None:
    dated = ~np.isnan(np.fmax(glance.dates.if_day_first, glance.dates.if_month_first))
    if not dated.any() or dated.sum() < np.count_nonzero(~glance.among(NO_VALUE)) / 2:
        return None
    strays = not_dates(cells, cells.dates.seconds())
    if strays.sum() > (1 - MOSTLY) * filled:
        return None
    remark = stray_remark(cells, strays, "date")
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
        return length >= vectors.BAG_WIDTH and count >= MOSTLY * lengths.total()
    return length > 1 and count >= MOSTLY * lengths.total()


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
        return EMPTY if empty else CONSTANT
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
    if np.mean([is_bracketed(text) for text in texts]) >= MOSTLY:
        return True
    for mark in DELIMITERS:
        if np.mean([mark in text for text in texts]) >= 0.2:
            parts = [part.casefold() for text in texts for part in items(text, mark)]
            counts = Counter(parts)
            recurring = sum(counts[part] > 1 for part in parts)
            short = sum(len(part.split()) for part in parts) <= 3 * len(parts)
            return short and recurring >= (0.25 if mark == "|" else 0.6) * len(parts)
    return False
