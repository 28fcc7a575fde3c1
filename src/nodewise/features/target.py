"""What is predicted: the columns, the task and the classes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.features import labels
from nodewise.features.cells import Cells
from nodewise.features.classes import check_class_count
from nodewise.features.labels import Labels
from nodewise.features.split import lookup, read_split
from nodewise.features.task import InferredTask, flag_count, infer_task, no_labels
from nodewise.features.words import MISSING, fold, quote
from nodewise.graph.graph import Graph
from nodewise.io.names import find_column
from nodewise.options.columns import TASKS, TargetOptions, several

__all__ = ["Labels", "Target", "infer_target"]


@dataclass(frozen=True)
class Target:
    """Everything needed to read labels from any graph as they were read at fit.

    Attributes:
        classes: numbers by value, then words alphabetically; for several columns, their order.
        blanks: the folded words that mean no label.
        delimiters: the characters that separate several labels in a cell. A multi-label target
            without any is several yes-or-no columns, or one of 0/1 vectors.
    """

    columns: tuple[str, ...]
    task: str
    classes: tuple[str, ...] = ()
    split: str | None = None
    split_index: int = 0
    blanks: tuple[str, ...] = ()
    delimiters: str = ""

    @property
    def class_values(self) -> np.ndarray:
        """``classes`` in their own type: int64 for whole numbers, bool, or else text."""
        words = [name.casefold() for name in self.classes]
        if words and {*words} <= {"true", "false"}:
            return np.array([word == "true" for word in words])
        if words and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", word) for word in words):
            return np.array([int(word) for word in words], np.int64)
        return np.array(self.classes, object)

    def state(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Target":
        values: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in state.items()
        }
        return cls(**values)

    def read(self, graph: Graph) -> Labels:
        """This graph's labels. The target and split columns may be absent."""
        split = read_split(graph, self.split, self.split_index)
        values, known, text = self._parse(graph, ~split.open)
        usable = values >= 0 if self.task in ("binary", "multiclass") else known
        return Labels(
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

    def _parse(self, graph: Graph, sealed: np.ndarray) -> labels.Parsed:
        found = {name: lookup(graph.columns, name) for name in self.columns}
        columns = [
            Cells(n, graph.columns[n], graph.source, slice(None)) for n in found.values() if n
        ]
        if not columns:
            return labels.nothing(graph.num_nodes, self.task, len(self.classes))
        if absent := [name for name, match in found.items() if match is None]:
            raise InputError(
                f"{graph.source.name} has some of the target's columns but not {quote(absent)}. "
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
    graph: Graph, target: str | Sequence[str] | None, options: TargetOptions
) -> tuple[Target, list[str]]:
    """The target, and remarks on how it was read. No test label has any say.

    ``options.task`` may also be ``classes``: any task but regression.
    """
    if options.task not in (None, "classes", *TASKS):
        raise InputError(f"--task is {options.task!r}; use one of {', '.join(TASKS)}.")
    names = _target_columns(graph, target)
    split_name = None if options.split is None else _find(graph, options.split)
    if split_name in names:
        raise InputError(f"{split_name!r} is both --target and --split. Name two columns.")
    split = read_split(graph, split_name, options.split_index)
    if options.split_index and (split_name or not split.given):
        raise InputError(
            f"--split-index picks one of a file's own splits, and none of {graph.source.name} is "
            "in use. Drop the option."
        )
    columns = [Cells(n, graph.columns[n], graph.source, np.flatnonzero(split.open)) for n in names]
    unlabeled = {fold(word) for word in several(options.unlabeled)}
    if classes := _flag_names(columns):
        task = _flag_task(columns[0], classes, options.task, unlabeled)
    else:
        kept = {fold(word) for word in several(options.keep_label)}
        task = infer_task(columns[0].as_lists(), options.task, unlabeled, kept)
    blanks, index = tuple(sorted(task.blanks)), int(options.split_index)
    result = Target(names, task.name, task.classes, split_name, index, blanks, task.delimiters)
    return result, task.remarks + _check_training(result, result.read(graph), columns[0])


def _find(graph: Graph, name: str) -> str:
    return find_column(list(graph.columns), name, graph.source.name)


def _target_columns(graph: Graph, target: str | Sequence[str] | None) -> tuple[str, ...]:
    wanted = several(graph.source.target if target is None else target)
    if not wanted:
        have = f"one of {quote(graph.columns, 12)}" if graph.columns else "a column of labels"
        raise InputError(f"{graph.source.name}: say what to predict with --target, naming {have}.")
    parts = [
        part.strip() for n in wanted for part in ([n] if lookup(graph.columns, n) else n.split(","))
    ]
    return tuple(dict.fromkeys(_find(graph, part) for part in parts))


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
            "Label nodes of at least two kinds, and mark them train if there is a split."
        )
    if target.task == "regression":
        return []
    multi = target.task == "multilabel"
    counts = values.sum(axis=0) if multi else np.bincount(values, minlength=len(target.classes))
    absent = [name for name, count in zip(target.classes, counts, strict=True) if not count]
    return (
        [f"No training row has the class {quote(absent)}; it cannot be learned."] if absent else []
    )
