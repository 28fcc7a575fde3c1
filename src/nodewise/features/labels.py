"""The target's cells as numbers, once the task and the classes are settled."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.features.blocks.base import densified
from nodewise.features.blocks.numbers import decimal_of
from nodewise.features.blocks.vectors import vectors
from nodewise.features.cells import Cells
from nodewise.features.words import NO, YES, fold, items
from nodewise.tables.numbers import plain_number

LARGEST = 1e100  # of a regression target, whose squares are summed


@dataclass(frozen=True, eq=False)
class Labels:
    """One entry per node.

    Attributes:
        values: the class number (-1 for none, or for a class the model lacks); a 0/1 float32 row
            for multi-label; a float64 (NaN for none) for regression.
        known: the node has a label. ``text`` shows it, and is None elsewhere.
        train, val, test: known labels by use. Only ``test`` can hold a class the model lacks.
            If only positives are labelled, ``train``, ``val`` and ``evidence`` also hold rows that
            are presumed negative, and not ``known``.
        evidence: the labels that ``predict`` may use as inputs.
        sealed: rows, labelled or not, whose target cell must influence nothing.
    """

    values: np.ndarray
    known: np.ndarray
    text: np.ndarray
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray
    has_split: bool
    evidence: np.ndarray
    sealed: np.ndarray


class Parsed(NamedTuple):
    values: np.ndarray
    known: np.ndarray
    text: np.ndarray


def nothing(count: int, task: str, classes: int) -> Parsed:
    values: np.ndarray = np.full(count, np.nan if task == "regression" else -1)
    if task == "multilabel":
        values = np.zeros((count, classes), np.float32)
    return Parsed(values, np.zeros(count, bool), np.full(count, None))


def single(cells: Cells, classes: Sequence[str], blanks: Collection[str]) -> Parsed:
    index = {fold(name): number for number, name in enumerate(classes)}
    if len(index) == 2 and index.keys() & YES and index.keys() & NO:  # True is 1, and so is yes
        for key, number in list(index.items()):
            index |= dict.fromkeys(YES if key in YES else NO, number)
    values = [index.get(key, -1) for key in cells.values.keys]
    known = [key not in blanks for key in cells.values.keys]
    text = [
        classes[value] if value >= 0 else spelled if labelled else None
        for value, spelled, labelled in zip(values, cells.values.texts, known, strict=True)
    ]
    return Parsed(
        cells.values.spread(values, -1, np.int64),
        cells.values.where(known),
        cells.values.spread(text, None, object),
    )


def numeric(cells: Cells, blanks: Collection[str], sealed: np.ndarray) -> Parsed:
    values, text = np.full(len(cells), np.nan), np.full(len(cells), None)
    labelled = cells.filled
    if cells.form != "numbers":
        stated = [word.casefold() not in blanks for word in cells.values.texts]
        labelled = cells.values.where(stated)
    seen, held = cells.take(labelled & ~sealed), cells.take(labelled & sealed)
    if seen.strays.any():
        raise InputError(
            f"{seen.first(seen.strays)}, but the target is read as numbers. Correct the cell, "
            "name it with --unlabeled if it means no label, or choose another --task."
        )
    # Apart, so that a test cell cannot sway how the others' decimal marks are read.
    values[seen.row_numbers()] = seen.numbers
    values[held.row_numbers()] = held.with_decimal(decimal_of(seen) or ".").numbers
    blank_numbers = [float(key) for key in blanks if plain_number(key) is not None]
    values[np.isin(values, blank_numbers)] = np.nan
    if (huge := (np.abs(values) > LARGEST) & ~sealed).any():
        raise InputError(
            f"{cells.first(huge)}; the limit for a target is ±{LARGEST:g}. Correct the cell, or "
            "predict the amounts in a larger unit, or their logarithm."
        )
    known = ~np.isnan(values)
    if cells.form == "numbers":
        text[known] = [str(value) for value in np.asarray(cells.data.filter(known))]
    else:
        text[known] = cells.values.spread(cells.values.texts, None, object)[known]
    return Parsed(values, known, text)


def tagged(
    cells: Cells, classes: Sequence[str], blanks: Collection[str], delimiters: str
) -> Parsed:
    index = {fold(name): number for number, name in enumerate(classes)}
    table = np.zeros((len(cells.values.distinct) + 1, len(classes)), np.float32)
    known, text = [], []
    for row, cell in enumerate(cells.values.distinct):
        parts = items(cell, delimiters)
        tags = {key: part for part in parts if (key := fold(part)) not in blanks}
        numbers = sorted(index[key] for key in tags if key in index)
        table[row, numbers] = 1
        known.append(bool(tags) or not parts)
        names = [classes[n] for n in numbers] + [tags[key] for key in tags if key not in index]
        text.append(delimiters[0].join(names) if known[-1] else None)
    return Parsed(
        table[cells.values.codes],
        cells.values.where(known),
        cells.values.spread(text, None, object),
    )


def flagged(
    columns: Sequence[Cells], classes: Sequence[str], blanks: Collection[str], sealed: np.ndarray
) -> Parsed:
    """Several yes-or-no columns, or one 0/1 matrix. A row with any cell filled is labelled."""
    if len(columns) == 1:
        matrix = _checked(_multi_hot(columns[0], len(classes)), columns[0], sealed)
    else:
        matrix = np.hstack([_checked(_flags(cells, blanks), cells, sealed) for cells in columns])
    if matrix.shape[1] != len(classes):
        raise InputError(
            f"{columns[0].where} has {matrix.shape[1]} labels per node, but the model has "
            f"{len(classes)}. Give the same labels as at fit, or remove the column."
        )
    known, text = ~np.isnan(matrix).all(axis=1), np.full(len(matrix), None)
    names = np.array(classes, object)
    text[known] = [";".join(names[row]) for row in matrix[known] == 1]
    return Parsed(np.nan_to_num(matrix, copy=False), known, text)


def _multi_hot(cells: Cells, width: int) -> np.ndarray:
    data = cells.data if cells.form == "vectors" else vectors(cells, width)
    flags = densified(data).clip(-2, 2).astype(np.float32)
    flags[(flags == -1).all(axis=1)] = np.nan
    return flags


def _flags(cells: Cells, blanks: Collection[str]) -> np.ndarray:
    meaning = dict.fromkeys(NO, 0.0) | dict.fromkeys(YES | {"x"}, 1.0)
    meaning |= dict.fromkeys(blanks, np.nan)
    flags = [meaning.get(key, 2) for key in cells.values.keys]
    return cells.values.spread(flags, np.nan, np.float32)[:, None]


def _checked(flags: np.ndarray, cells: Cells, sealed: np.ndarray) -> np.ndarray:
    wrong = ((flags != 0) & (flags != 1) & ~np.isnan(flags)).any(axis=1)
    if (wrong & ~sealed).any():
        raise InputError(
            f"{cells.first(wrong & ~sealed)}, but a target of several columns takes only 0 or 1 "
            "(or yes and no) for each label. Correct it, or give a single --target."
        )
    flags[wrong] = np.nan
    return flags
