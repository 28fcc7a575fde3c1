"""What is predicted: the columns, the task and the classes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.features import labels
from nodewise.features.cells import Cells
from nodewise.features.classes import check_class_count
from nodewise.features.frame import Frame, lookup
from nodewise.features.labels import Labels
from nodewise.features.positives import positives_task, share_to_presume, with_presumed
from nodewise.features.split import SplitRule, choose_split
from nodewise.features.task import InferredTask, flag_count, infer_task, no_labels
from nodewise.features.words import fold, quote
from nodewise.graph.graph import Graph
from nodewise.options.columns import TASKS, TargetOptions, several
from nodewise.tables.blanks import MISSING

__all__ = ["Labels", "Target", "infer_target"]


@dataclass(frozen=True)
class Target:
    """Everything needed to read labels from any graph as they were read at fit.

    Attributes:
        classes: numbers by value, then words alphabetically; for several columns, their order.
        blanks: the folded words that mean no label.
        delimiters: the characters that separate several labels in a cell. A multi-label target
            without any is several yes-or-no columns, or one of 0/1 vectors.
        scale: a regression's median and robust standard deviation, rounded.
        textual: the labels came as strings in a data frame, so digits in them are no numbers.
        presumed: if only positives are labelled, the share of other rows that count as negatives.
    """

    columns: tuple[str, ...]
    task: str
    classes: tuple[str, ...] = ()
    split: SplitRule = field(default_factory=SplitRule)
    blanks: tuple[str, ...] = ()
    delimiters: str = ""
    scale: tuple[float, ...] = ()
    textual: bool = False
    presumed: float = 0.0

    @property
    def class_values(self) -> np.ndarray:
        """``classes`` in their own type: int64 for whole numbers, bool, or else text."""
        words = [name.casefold() for name in self.classes]
        if words and {*words} <= {"true", "false"}:
            return np.array([word == "true" for word in words])
        whole = (re.fullmatch(r"0|-?[1-9][0-9]{0,18}", w) and abs(int(w)) < 2**63 for w in words)
        if words and all(whole) and not self.textual:
            return np.array([int(word) for word in words], np.int64)
        return np.array(self.classes, object)

    def state(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Target":
        values: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in state.items()
        }
        values["split"] = SplitRule(*state["split"])
        return cls(**values)

    def read(self, table: Graph | Frame) -> Labels:
        """This table's labels. The target and split columns may be absent."""
        frame = Frame.of(table)
        split = self.split.read(frame)
        values, known, text = self._parse(frame, ~split.open)
        usable = values >= 0 if self.task in ("binary", "multiclass") else known
        read = Labels(
            values=values,
            known=known,
            text=text,
            train=split.train & usable,
            val=split.val & usable,
            test=split.test & known,
            has_split=split.given,
            evidence=split.evidence & usable,
            sealed=~split.open,
        )
        return with_presumed(read, split, frame, self.presumed) if self.presumed else read

    def _parse(self, frame: Frame, sealed: np.ndarray) -> labels.Parsed:
        found = {name: lookup(frame.columns, name) for name in self.columns}
        columns = [frame.cells(name) for name in found.values() if name]
        if not columns:
            return labels.nothing(frame.length, self.task, len(self.classes))
        if absent := [name for name, match in found.items() if match is None]:
            raise InputError(
                f"{frame.source.name} has some of the target's columns but not {quote(absent)}. "
                "Give all of them, or none."
            )
        blanks, cells = set(self.blanks), columns[0]
        if self.task == "multilabel" and not self.delimiters:
            return labels.flagged(columns, self.classes, blanks, sealed)
        if self.task == "regression":
            return labels.numeric(cells.as_lists(), blanks, sealed)
        if self.task != "multilabel":
            return labels.single(cells.as_lists(), self.classes, blanks)
        return labels.tagged(cells.as_lists(), self.classes, blanks, self.delimiters)


def infer_target(
    table: Graph | Frame, target: str | Sequence[str] | None, options: TargetOptions
) -> tuple[Target, list[str]]:
    """The target, and remarks on how it was read. No test label has any say.

    ``options.task`` may also be ``classes``: any task but regression.
    """
    if options.task == "links":
        raise InputError("The task links has no target column. In Python, use nw.LinkPredictor.")
    if options.task not in (None, "classes", *TASKS):
        raise InputError(f"--task is {options.task!r}; use one of {', '.join(TASKS)}.")
    frame = Frame.of(table)
    names = _target_columns(frame, target)
    rule = choose_split(frame, options.split, int(options.split_index), names)
    split = rule.read(frame)
    if options.split_index and (rule.columns or not split.given):
        raise InputError(
            f"--split-index picks one of a file's own splits, and none of {frame.source.name} is "
            "in use. Drop the option."
        )
    columns = [frame.cells(name, np.flatnonzero(split.open)) for name in names]
    unlabeled = {fold(word) for word in several(options.unlabeled)}
    classes = _flag_names(columns)
    if options.positives_only:
        task = positives_task(columns[0], "multilabel" if classes else options.task, unlabeled)
    elif classes:
        task = _flag_task(columns[0], classes, options.task, unlabeled)
    else:
        kept = {fold(word) for word in several(options.keep_label)}
        task = infer_task(columns[0].as_lists(), options.task, unlabeled, kept)
    result = Target(
        names, task.name, task.classes, rule, tuple(sorted(task.blanks)), task.delimiters
    )
    if options.positives_only:
        result = replace(result, presumed=share_to_presume(result.read(frame), frame))
    read = result.read(frame)
    remarks = task.remarks + _check_training(result, read, columns[0])
    if result.presumed:
        remarks.append(
            f"{np.count_nonzero((read.train | read.val) & ~read.known):,} unknown rows, drawn at "
            f"random, stand in for negatives. So p_{result.classes[1]} ranks the rows, but is not "
            "a probability."
        )
    if rule.columns and options.split is None:
        remarks.append(
            f"The split in {quote(rule.columns)} is used: {read.train.sum():,} labels train and "
            f"{read.val.sum():,} validate. --split none trains on every label."
        )
    if task.name == "regression":
        result = replace(result, scale=_scale(read.values[read.train]))
    in_memory = frame.source.lines is None and not frame.source.paths
    return replace(result, textual=in_memory and columns[0].form == "text"), remarks


def _scale(values: np.ndarray) -> tuple[float, ...]:
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    spread = (upper - lower) / 1.35
    if not spread:
        return ()
    digits = 1 - int(np.floor(np.log10(spread)))
    return round(float(median), digits), round(float(spread), digits)


def _target_columns(frame: Frame, target: str | Sequence[str] | None) -> tuple[str, ...]:
    wanted = several(frame.source.target if target is None else target)
    if not wanted:
        have = f"one of {quote(frame.columns, 12)}" if frame.columns else "a column of labels"
        raise InputError(f"{frame.source.name}: say what to predict with --target, naming {have}.")
    return tuple(frame.find_all(wanted))


def _flag_names(columns: Sequence[Cells]) -> tuple[str, ...]:
    """The classes, if the target has a yes or no for each."""
    if len(columns) > 1:
        return tuple(cells.name for cells in columns)
    (cells,) = columns
    count, given = flag_count(cells), cells.source.class_names
    named = given and len(given) == count and cells.name == cells.source.target
    return tuple(map(str, given if given and named else range(count)))


def _flag_task(
    cells: Cells, classes: tuple[str, ...], asked: str | None, blanks: set[str]
) -> InferredTask:
    if asked not in (None, "classes", "multilabel"):
        raise InputError(
            f"{cells.where}: a target of several columns is multi-label, but --task is {asked}. "
            "Give one column with one value per node, or drop that option."
        )
    check_class_count(len(classes), cells)
    return InferredTask("multilabel", classes, set(MISSING) | blanks, "", [])


def _check_training(target: Target, read: Labels, cells: Cells) -> list[str]:
    if not (read.known & ~read.sealed).any():
        raise no_labels(cells)
    values = read.values[read.train]
    if not len(values) or (values == values[0]).all():
        problem = "the same label (a single class)" if len(values) else "no labels"
        raise InputError(
            f"{cells.where}: the training rows have {problem}. "
            "Label nodes of at least two kinds, and mark them train if there is a split (which "
            "--split none sets aside)."
        )
    if target.task == "regression":
        if np.ptp(values) < 1 / labels.LARGEST:
            raise InputError(
                f"{cells.where}: the labels differ by less than {1 / labels.LARGEST:g}. "
                "Predict the amounts in a smaller unit, or their logarithm."
            )
        return []
    multi = target.task == "multilabel"
    counts = values.sum(axis=0) if multi else np.bincount(values, minlength=len(target.classes))
    absent = [name for name, count in zip(target.classes, counts, strict=True) if not count]
    remark = f"No training row has the class {quote(absent)}; it cannot be learned."
    return [remark] if absent else []
