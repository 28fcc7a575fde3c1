"""Which rows are for training, validation and testing."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.features.blocks.numbers import truth
from nodewise.features.cells import Cells
from nodewise.features.frame import Frame, lookup
from nodewise.features.words import quote
from nodewise.tables.blanks import NO_VALUE
from nodewise.tables.names import bare, folded

PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_MASK = re.compile(rf"(?:is|in|mask)?({'|'.join(PARTS)})(?:mask|set)?")
_SAMPLE = 20_000


class Split(NamedTuple):
    """Masks over all rows, labelled or not.

    ``open`` rows may shape the class list; ``evidence`` rows may be inputs at ``predict``.
    """

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray
    open: np.ndarray
    evidence: np.ndarray
    given: bool


class SplitRule(NamedTuple):
    """Where the split is read from: the first of these that a table has."""

    column: str | None = None  # of train, val and test
    masks: Mapping[str, str] | None = None  # a yes-or-no column for each part
    number: int | None = 0  # among the file's own splits; None leaves them unused

    @property
    def columns(self) -> list[str]:
        return [self.column] if self.column else list((self.masks or {}).values())

    def read(self, frame: Frame) -> Split:
        """If the table has none of them, every row is for training."""
        if name := lookup(frame.columns, self.column):
            return _from_column(frame.cells(name))
        names = {part: lookup(frame.columns, name) for part, name in (self.masks or {}).items()}
        if masks := {part: _mask(frame.cells(name)) for part, name in names.items() if name}:
            return _from_masks(masks, 0, frame)
        if frame.source.masks and self.number is not None:
            return _from_masks(frame.source.masks, self.number, frame)
        every, none = np.ones(frame.length, bool), np.zeros(frame.length, bool)
        return Split(every, none, none, every, every, False)


def choose_split(frame: Frame, asked: str | None, index: int, targets: Sequence[str]) -> SplitRule:
    """The column that was asked for, or else the file's own split, or else one found in it."""
    if asked is not None:
        if asked.casefold() == "none" and not lookup(frame.columns, asked):
            return SplitRule(number=None)
        if (name := frame.find(asked)) in targets:
            raise InputError(f"{name!r} is both --target and --split. Name two columns.")
        return SplitRule(name)
    if frame.source.masks:
        return SplitRule(number=index)
    found = [name for name in split_columns(frame) if name not in targets]
    if usual := lookup(found, "split"):
        return SplitRule(usual)
    if len(found) > 1:
        raise InputError(
            f"{frame.source.name} has several columns of train, val and test: {quote(found)}. "
            "Choose one with --split COL, or say --split none to train on every label."
        )
    masks = mask_columns(frame)
    if found or set(targets) & set(masks.values()):
        return SplitRule(found[0] if found else None)
    return SplitRule(masks=masks or None)


def split_columns(frame: Frame) -> list[str]:
    """Those that say ``train``, and otherwise only name other parts."""
    found = []
    for name, column in frame.columns.items():
        if frame.cells(name).form != "text" or not frame.length:
            continue
        first = str(column[0]).casefold()  # which rules out most columns at once
        if first in PARTS or first in NO_VALUE:
            parts = _parts(frame.cells(name, frame.sample(_SAMPLE)))
            if "train" in parts and (len(parts) > 1 or "split" in name.casefold()):
                found.append(name)
    return found


def mask_columns(frame: Frame) -> dict[str, str]:
    """By part: ``train_mask``, ``is_val``, ``test`` and the like, if they are a split together."""
    matches = {name: _MASK.fullmatch(folded(bare(name))) for name in frame.columns}
    marks, masks, rows = [], {}, frame.sample(_SAMPLE)
    for name, match in matches.items():
        cells = frame.cells(name, rows)
        if match and cells.form != "vectors" and not (truth(cells) < 0).any():
            masks[PARTS[match[1]]] = name
            marks.append(truth(cells) == 1)
    if "train" not in masks or len(masks) < 2:
        return {}
    # "train" and "valid" may also be facts about a ticket, but then they hold together.
    named = all("mask" in name.casefold() for name in masks.values())
    return masks if named or np.sum(marks, axis=0).max() == 1 else {}


def _parts(cells: Cells) -> set[str]:
    """Empty if the cells hold anything else."""
    words = {text.casefold() for text in cells.values.texts} - NO_VALUE
    return {PARTS[word] for word in words} if words <= PARTS.keys() else set()


def _from_column(cells: Cells) -> Split:
    keys = cells.values.keys
    wrong = cells.values.where([k not in PARTS and k not in NO_VALUE for k in keys])
    if wrong.any():
        raise InputError(
            f"{cells.first(wrong)}, which is not a split. "
            "Write train, val or test, or leave the cell blank."
        )
    train, val, test = (
        cells.values.where([PARTS.get(key) == part for key in keys])
        for part in ("train", "val", "test")
    )
    return Split(train, val, test, ~test, ~val & ~test, True)


def _mask(cells: Cells) -> np.ndarray:
    marks = truth(cells)
    cells.refuse(marks < 0, "a split's yes or no")
    return marks == 1


def _from_masks(given: Mapping[str, np.ndarray], index: int, frame: Frame) -> Split:
    masks = {part: np.atleast_2d(mask) for part, mask in given.items()}
    count = max(len(mask) for mask in masks.values())
    if not 0 <= index < count:
        raise InputError(
            f"{frame.source.name} has {count} split{'s' if count > 1 else ''}, but --split-index "
            f"is {index}. Use 0 to {count - 1}."
        )
    train, val, test = (
        np.broadcast_to(masks.get(part, False), (count, frame.length))[index].astype(bool)
        for part in ("train", "val", "test")
    )
    if "train" not in masks:
        train = ~val
    # A row in two masks takes the more guarded of its parts.
    train, val = train & ~val & ~test, val & ~test
    return Split(train, val, test, train | val, train, True)
