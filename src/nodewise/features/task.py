"""Which task a target column sets. It is shown no test row."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.features.blocks.vectors import parse_vector
from nodewise.features.cells import Cells, evenly
from nodewise.features.classes import MAX_CLASSES, Tally, blank_words, check_doubtful, class_names
from nodewise.features.words import DELIMITERS, are_codes, fold, is_bracketed, items, quote
from nodewise.tables.blanks import MISSING, NO_VALUE

FEW = 20  # this many distinct whole numbers are classes
NUMBERED = 200  # and so are this many, if they run 0, 1, 2, ... and repeat
_SAMPLE = 50_000


class InferredTask(NamedTuple):
    name: str
    classes: tuple[str, ...]
    blanks: set[str]
    delimiters: str
    remarks: list[str]


def infer_task(
    cells: Cells, asked: str | None, unlabeled: set[str], kept: set[str]
) -> InferredTask:
    sample = cells.take(np.flatnonzero(cells.filled)[evenly(int(cells.filled.sum()), _SAMPLE)])
    if len(sample) == _SAMPLE < len(cells) and len(sample.values.distinct) > MAX_CLASSES:
        # Too many for classes: a sample shows amounts, or the refusal, much sooner.
        task = infer_task(sample, asked, unlabeled, kept)
        if task.name == "regression":
            return task
    tally = Tally.of(cells)
    blanks, remarks = blank_words(tally, unlabeled, kept)
    if not tally.without(blanks).counts:
        raise no_labels(cells)
    labelled = cells.take(cells.values.where([key not in blanks for key in cells.values.keys]))
    amounts = asked == "regression" or (
        asked in (None, "classes") and _are_amounts(labelled, asked)
    )
    remarks += check_doubtful(tally, cells, kept, asked, amounts)
    if amounts:
        if len(tally.counts) == 1:
            raise _single(cells, tally, "value")
        return InferredTask("regression", (), blanks | (NO_VALUE - {"unknown"}), "", remarks)
    delimiters = _delimiters(labelled, asked) if asked in (None, "classes", "multilabel") else None
    if delimiters is not None:
        tags = Tally.of_items(labelled, delimiters)
        if not tags.without(blanks).counts:
            raise no_labels(cells)
        if len(tally.counts) == 1:
            raise _single(cells, tally, "set of labels")
        classes, merged = class_names(tags, cells)
        return InferredTask("multilabel", classes, blanks, delimiters, remarks + merged)
    _check_classes(tally, cells, asked)
    classes, merged = class_names(tally, cells)
    name = "binary" if len(classes) == 2 and asked != "multiclass" else "multiclass"
    return InferredTask(name, classes, blanks, "", remarks + merged)


def flag_count(cells: Cells) -> int:
    """The length of the column's 0/1 vectors, such as ``[0, 1, 1]``; 0 if it holds other things."""
    if cells.form == "vectors":
        data, width = cells.data, cells.column.shape[1]
        if not isinstance(data, np.ndarray):
            return int(width)
        flags = np.isin(data[~np.isnan(data)], (-1, 0, 1)).all()
        return int(width) if width > 1 and (flags or cells.name == cells.source.target) else 0
    rows = (parse_vector(cell, None) for cell in cells.values.distinct if cell not in MISSING)
    width = 0
    for row in rows:
        if row is None or len(row) < 2 or width not in (0, len(row)) or {*row} - {0, 1}:
            return 0
        width = len(row)
    return width if width > 2 or all(map(is_bracketed, cells.values.texts)) else 0


def no_labels(cells: Cells) -> InputError:
    rows = " in the train and val rows" if len(cells) < cells.total else ""
    return InputError(
        f"{cells.where} has no labels{rows}. Fill it in for a few nodes of each class and leave "
        "the rest blank, or use `nodewise embed`, which needs no labels."
    )


def _single(cells: Cells, tally: Tally, what: str) -> InputError:
    other = ", or add --positives-only to rank the rest" if what == "class" else ""
    return InputError(
        f"{cells.where} has a single {what}, {quote(tally.names())}, so there is nothing to tell "
        'apart. A blank means "predict this", not "no": label a few nodes of another kind too'
        f"{other}."
    )


def _check_classes(tally: Tally, cells: Cells, asked: str | None) -> None:
    count, labels = len(tally.counts), tally.counts.total()
    if count == 1:
        raise _single(cells, tally, "class")
    if asked == "binary" and count > 2:
        raise InputError(
            f"{cells.where} has {count:,} classes ({quote(tally.names())}), but --task is binary. "
            "Drop that option, or name the values that mean no label with --unlabeled."
        )
    if asked != "multiclass" and count > FEW and count > 0.9 * labels:
        raise _id_like(cells, count, labels, "multiclass")


def _id_like(cells: Cells, count: int, labels: int, task: str) -> InputError:
    return InputError(
        f"{cells.where} has {count:,} different values in {labels:,} labels, like an id or a "
        f"name. Choose another --target, or insist with --task {task}."
    )


def _are_amounts(cells: Cells, asked: str | None) -> bool:
    if cells.form == "lists" or _are_numbered_sets(cells):
        return False
    numbers = cells.numbers[~np.isnan(cells.numbers)]
    values = np.unique(numbers)
    count, whole = len(values), bool((values == np.round(values)).all())
    if cells.strays.any():
        # Typos among amounts, or a word such as "pending", are reported when labels are read.
        few = cells.strays.mean() <= 0.05 or len(np.unique(cells.values.codes[cells.strays])) <= 3
        numbered = count <= FEW or (whole and _numbered(values, len(numbers)))
        return few and asked is None and not numbered
    if count <= 2 or (whole and cells.name == cells.source.target and cells.form == "text"):
        return False
    repeated, dense = len(numbers) >= 1.5 * count, whole and values[-1] - values[0] < count
    if whole and ((count <= FEW and (repeated or dense)) or _numbered(values, len(numbers))):
        return False
    if dense and count == len(numbers) > FEW:
        raise _id_like(cells, count, count, "regression")
    if asked == "classes" and not (repeated and (whole or count <= FEW)):
        raise InputError(
            f"{cells.where} holds {count:,} different numbers "
            f"({quote(cells.values.texts, 3)}), which look like amounts, not classes. "
            "Use NodeRegressor, or insist with task='multiclass'."
        )
    return asked is None


def _are_numbered_sets(cells: Cells) -> bool:
    """``1,3``, ``2,3`` and ``1,2`` are sets of labels; decimals would not always ascend."""
    if are_codes(cells.values.texts):
        return True
    matches = [
        re.fullmatch(r"(\d\d?),([1-9]\d?)", text) for text in cells.values.texts if "," in text
    ]
    pairs = [(int(match[1]), int(match[2])) for match in matches if match]
    if len(pairs) < len(matches) or len({b for _, b in pairs}) < 2:
        return False
    return all(a < b for a, b in pairs) and _recombined(cells, ",")


def _numbered(values: np.ndarray, labels: int) -> bool:
    count = len(values)
    return values[0] in (0, 1) and values[-1] - values[0] < count <= min(NUMBERED, labels / 2)


def _delimiters(cells: Cells, asked: str | None) -> str | None:
    """What separates a cell's labels, if it holds several."""
    if cells.form == "lists" or all(is_bracketed(text) for text in cells.values.texts):
        several = any(len(items(cell)) != 1 for cell in cells.values.distinct)
        return DELIMITERS if several or asked == "multilabel" else None
    used = [mark for mark in DELIMITERS if any(mark in text for text in cells.values.texts)]
    if asked == "multilabel":
        spaced = all(text.replace(" ", "").isdigit() for text in cells.values.texts)
        return used[0] if used else " " if spaced else DELIMITERS
    if not used or (used[0] != "|" and not _recombined(cells, used[0])):
        return None
    return used[0] if _are_numbered_sets(cells) or cells.strays.any() else None


def _recombined(cells: Cells, mark: str) -> bool:
    """``a,b`` beside ``b`` and ``a,c`` is a list; ``Portland, OR`` beside ``Salem, OR`` is not."""
    lists = {tuple(fold(part) for part in items(text, mark)) for text in cells.values.texts}
    seen = Counter(part for parts in lists for part in set(parts))
    joined = [part for parts in lists if len(parts) > 1 for part in parts]
    firsts = {parts[0] for parts in lists if parts}
    moves = any(part in firsts for parts in lists for part in parts[1:])
    alone = any(len(parts) == 1 and seen[parts[0]] > 1 for parts in lists)
    return (moves or alone) and sum(seen[part] > 1 for part in joined) >= len(joined) / 2
