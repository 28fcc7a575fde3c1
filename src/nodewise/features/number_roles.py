"""Whether a column holds numbers, and whether they are amounts, flags, codes or keys."""

import re
from typing import NamedTuple

import numpy as np

from nodewise.features.blocks.numbers import with_bounds
from nodewise.features.cells import Cells
from nodewise.tables.blanks import NO_VALUE
from nodewise.tables.names import bare
from nodewise.tables.numbers import is_number

MOSTLY = 0.9  # the share of cells that must be numbers or dates for the column to be
_KEY_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|key|uid|pk|idx|code|zip|zipcode|postcode|phone)$)"
    r"|[a-z](Id|ID|Key|Code)$|(?i:^id[^a-z]|^(user|node|item|account|customer)id$)"
)
_COUNTER_NAME = re.compile(r"index|row|no\.?|#|unnamed: 0|__index_level_0__", re.IGNORECASE)


class Guess(NamedTuple):
    role: str
    reason: str
    remark: str | None = None


EMPTY, CONSTANT = Guess("empty", "no values"), Guess("constant", "a single value")


def of_written_numbers(cells: Cells, glance: list[str], filled: int) -> Guess | None:
    stated = [text for text in glance if text.casefold() not in NO_VALUE]
    if stated and not any(map(is_number, stated)):
        return None
    # Among few values, a word or a bound is one more category.
    numbers, strays = cells.numbers, cells.strays
    if strays.any() and len(np.unique(numbers[~np.isnan(numbers)])) > 10:
        numbers, strays = with_bounds(cells)
        if strays.sum() > (1 - MOSTLY) * filled:
            return None
    elif strays.any() or np.isnan(numbers).all():
        return None
    remark = stray_remark(cells, strays, "number")
    if remark is None and cells.strays.any():
        remark = (
            f"{cells.first(cells.strays)}; such bounds ({cells.strays.sum():,}) are read as the "
            "number in them."
        )
    return of_numbers(cells, numbers, glance)._replace(remark=remark)


def of_numbers(cells: Cells, numbers: np.ndarray, glance: list[str]) -> Guess:
    numbers = numbers[~np.isnan(numbers)]
    values, blanks = np.unique(numbers), len(cells) - len(numbers)
    if len(values) == 1:
        return Guess("category", "one value, or blank") if blanks else CONSTANT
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


def stray_remark(cells: Cells, strays: np.ndarray, what: str) -> str | None:
    if not strays.any():
        return None
    return (
        f"{cells.first(strays)}, which is not a {what}; such cells ({strays.sum():,}) are read as "
        f"blank. Correct them, or use --column {cells.name}=category."
    )
