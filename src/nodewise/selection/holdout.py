"""The problems that members are fitted on: the user's split, or folds of the known labels."""

from dataclasses import dataclass

import numpy as np

from nodewise.features.target import Labels
from nodewise.selection.folds import deal
from nodewise.tasks import Task
from nodewise.training.inputs import Inputs
from nodewise.training.supervised import Problem

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Holdout:
    """``folds`` each hold out other labels. ``everything`` holds out none; it is None where the
    user gave validation rows, which are never fitted.

    ``unseen`` is the share of the labels that are alone in their class, and so in no fold. About
    as many other nodes are in classes with no label at all (Good and Turing), and will be missed.
    """

    folds: list[Problem]
    everything: Problem | None
    unseen: float = 0.0

    @classmethod
    def of(cls, inputs: Inputs, task: Task, labels: Labels, seed: int) -> "Holdout":
        train, val = np.flatnonzero(labels.train), np.flatnonzero(labels.val)
        values = labels.values.copy()
        values[~(labels.train | labels.val)] = 0  # no member can read a test label, even by mistake

        def problem(train: np.ndarray, val: np.ndarray) -> Problem:
            given = inputs.with_evidence(
                inputs.evidence.keep(np.isin(inputs.evidence.nodes, train))
            )
            return Problem(given, task, values, train, val, seed)

        if len(val):
            return cls([problem(train, val)], None)
        spare = train[task.can_hold_out(values[train])]
        fold = deal(task, values[spare], FOLDS, seed)
        held = [spare[fold == number] for number in range(min(FOLDS, len(spare)))]
        everything = problem(train, val)
        folds = [problem(np.setdiff1d(train, rows), rows) for rows in held]
        unseen = 1 - len(spare) / len(train) if task.name == "multiclass" and folds else 0.0
        return cls(folds or [everything], everything, unseen)
