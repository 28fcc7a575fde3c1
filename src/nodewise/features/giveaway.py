"""Columns that give the target away. Only the values of training labels are read."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nodewise.features.blocks.numbers import truth
from nodewise.features.cells import Cells, evenly
from nodewise.features.frame import Frame
from nodewise.features.target import Labels, Target
from nodewise.features.words import quote

ENOUGH = 20  # training labels needed to leave a column out
_SAMPLE = 50_000
_BINS = 16
_TESTED = ("number", "boolean", "category", "tags", "text", "date")


class Finding(NamedTuple):
    certain: bool
    reason: str


def find_giveaways(
    frame: Frame, roles: Mapping[str, str], target: Target, labels: Labels
) -> dict[str, Finding]:
    """Among the columns whose roles are given."""
    train = np.flatnonzero(labels.train)
    train = train[evenly(len(train), _SAMPLE)]
    answers, found, flags = labels.values[train], {}, []
    for name, role in roles.items():
        cells = frame.cells(name, train)
        if role not in _TESTED or cells.form == "vectors":
            continue
        findings = _by_values(cells, role, answers, target), _by_blanks(cells, answers, target)
        if any(findings):
            found[name] = max(filter(None, findings), key=lambda finding: finding.certain)
        if role == "boolean":
            flags.append(cells)
    return found | _dummies(flags, answers) if target.task == "multiclass" else found


def giveaway_remarks(found: Mapping[str, Finding]) -> list[str]:
    """One remark per finding, however many columns share it."""
    alike: dict[Finding, list[str]] = {}
    for name, finding in found.items():
        alike.setdefault(finding, []).append(name)
    remarks = []
    for (certain, reason), names in alike.items():
        which, one = quote(names, 8), names[0] if len(names) == 1 else "COL"
        if certain:
            head, fix = "Left out for giving the target away", f"--column {one}=keep overrides this"
        else:
            head, fix = "Kept, but may give the target away", f"--ignore {one} leaves it out"
        remarks.append(f"{head}: {which} ({reason}). {fix}.")
    return remarks


def _by_values(cells: Cells, role: str, answers: np.ndarray, target: Target) -> Finding | None:
    if role == "date":
        return None
    if target.task == "regression":
        return _by_rank(cells.numbers, answers) if role == "number" else None
    if role == "number":
        groups = np.unique(cells.numbers, return_inverse=True)[1]
    else:
        groups = cells.values.groups()
    if target.task != "multilabel":
        views = [_binned(groups, bins) for bins in (_BINS, 1)] if role == "number" else [groups]
        partial = (_in_part(view, answers, target.classes) for view in views)
        return _recoding(groups, answers) or next(filter(None, partial), None)
    if groups.max() < 3:
        for at, name in enumerate(target.classes):
            if finding := _recoding(groups, answers[:, at].astype(np.int64), f"label {name!r}"):
                return finding
    if role in ("number", "boolean"):
        return None
    packed = np.packbits(answers > 0, axis=1)
    sets = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    return _recoding(groups, sets)


def _by_blanks(cells: Cells, answers: np.ndarray, target: Target) -> Finding | None:
    """A date of cancelling is filled in just for those who have cancelled."""
    if target.task not in ("binary", "multiclass"):
        return None
    filled = cells.stated.astype(np.int64)
    finding = _recoding(filled, answers) or _in_part(filled, answers, target.classes)
    return finding and finding._replace(reason=f"by being blank or not, {finding.reason}")


def _pairs(groups: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each value and class that occur together, and how often."""
    classes = int(answers.max()) + 1
    pairs, counts = np.unique(groups * classes + answers, return_counts=True)
    return pairs // classes, pairs % classes, counts


def _recoding(groups: np.ndarray, answers: np.ndarray, what: str = "target") -> Finding | None:
    """Predict each label from the other rows with the same value: leave-one-out."""
    sizes = np.bincount(answers)
    values, classes = int(groups.max()) + 1, np.count_nonzero(sizes)
    if not 2 <= values <= 1.5 * classes + 1 or classes < 2:
        return None
    group, answer, counts = _pairs(groups, answers)
    # Held out, a row is answered rightly if its class still outnumbers the rest of its group.
    right = counts * (counts - 1 > np.bincount(group, counts)[group] - counts)
    testable = sizes > 1
    rows = int(sizes[testable].sum())
    if testable.sum() < 2:
        return None
    recall = (np.bincount(answer, right, len(sizes))[testable] / sizes[testable]).mean()
    accuracy, minority = right.sum() / rows, rows - sizes.max()
    if accuracy < 0.9 or recall < 0.85:
        return None
    reason = f"{values:,} values alone get {accuracy:.0%} of held-out labels right"
    if accuracy < 0.97 or recall < 0.93:
        return Finding(False, reason)
    if rows < ENOUGH or minority < 5:
        return Finding(False, f"{reason}, but {rows} labels are too few to tell")
    return Finding(True, f"a recoding of the {what}: {reason}")


def _dummies(flags: list[Cells], answers: np.ndarray) -> dict[str, Finding]:
    """The target spread over yes-or-no columns, one for each class or for all but one."""
    sizes, marks = np.bincount(answers), {}
    if len(answers) < ENOUGH or len(flags) < max(2, int(np.count_nonzero(sizes)) - 1):
        return {}
    for cells in flags:
        yes = answers[truth(cells) == 1]
        if len(yes) > 1 and (yes == yes[0]).all() and len(yes) == sizes[yes[0]]:
            marks[cells.name] = yes[0]
    if len({*marks.values()}) < max(2, int((sizes > 1).sum()) - 1):
        return {}
    return dict.fromkeys(marks, Finding(True, "a recoding of the target, one column per class"))


def _binned(ranks: np.ndarray, count: int) -> np.ndarray:
    """Ranges of about equal size. A common value, such as -1 for never, is one of its own."""
    counts = np.bincount(ranks)
    common = counts >= len(ranks) / _BINS
    rare = np.cumsum(counts * ~common)
    bins = np.maximum(rare - 1, 0) * count // max(1, rare[-1]) + 2 * np.cumsum(common) - common
    return np.asarray(bins[ranks])


def _in_part(groups: np.ndarray, answers: np.ndarray, classes: tuple[str, ...]) -> Finding | None:
    """Some values mark a good part of one class without exception."""
    group, answer, counts = _pairs(groups, answers)
    sizes, totals = np.bincount(answers), np.bincount(groups)[group]
    unlikely = counts * np.log(sizes[answer] / len(answers)) < np.log(1e-3)
    # Where one class is nearly all, so is it of any honest column's safe end.
    pure = (counts >= 0.99 * totals) & unlikely & (sizes[answer] <= 2 / 3 * len(answers))
    marked = np.bincount(answer, counts * pure, len(sizes))
    share = np.where(marked >= ENOUGH, marked / np.maximum(sizes, 1), 0)
    best = int(share.argmax())
    if share[best] < 1 / 3:
        return None
    name = classes[best]
    return Finding(False, f"some values mark {share[best]:.0%} of class {name!r} exactly")


def _by_rank(numbers: np.ndarray, answers: np.ndarray) -> Finding | None:
    filled = ~np.isnan(numbers)
    if filled.sum() < 5:
        return None
    ranks = [_ranks(values[filled]) for values in (numbers, answers)]
    if min(np.ptp(rank) for rank in ranks) == 0:
        return None
    match = abs(np.corrcoef(ranks[0], ranks[1])[0, 1])
    if match < 0.99:
        return None
    reason = f"sorts the training labels (rank correlation {match:.4f})"
    certain = match >= 0.9999 and filled.sum() >= ENOUGH and filled.mean() >= 0.9
    return Finding(bool(certain), f"a recoding of the target: {reason}" if certain else reason)


def _ranks(values: np.ndarray) -> np.ndarray:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[inverse])
