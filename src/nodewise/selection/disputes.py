"""Known labels that the model argues against when it has not seen them."""

from dataclasses import dataclass

import numpy as np

from nodewise.tasks import Binary, Task
from nodewise.tasks.decision import Decision

_LEAD = 0.5  # of probability, by which another class must be ahead of the known one
_ODDS = 3  # the same lead between two even classes, 75% to 25%
_MISSING = 0.75  # the probability from which one of several labels is taken to be missing


@dataclass(frozen=True, eq=False)
class Disputes:
    """One entry for each held-out label.

    Attributes:
        disputed: the held-out answer speaks strongly against the label.
        priority: among the disputed labels, the highest is the first to check.
        rival: the output that speaks against the label: a class, or 0 for regression.
    """

    disputed: np.ndarray
    priority: np.ndarray
    rival: np.ndarray

    def ranked(self) -> np.ndarray:
        """The positions of the disputed labels, in the order in which to check them."""
        found = np.flatnonzero(self.disputed)
        return found[np.argsort(-self.priority[found], kind="stable")]


def disputes(task: Task, decision: Decision, outputs: np.ndarray, values: np.ndarray) -> Disputes:
    """``outputs`` come from a model that was not shown ``values``."""
    if task.numeric:
        return _of_numbers(task.sets(decision, outputs), values)
    answers = task.answers(decision, outputs)
    if task.name == "multilabel":
        return _of_several_labels(outputs, answers, values)
    if isinstance(task, Binary) and task.imbalanced:
        return _of_a_rare_class(task, outputs, answers, values)
    rows = np.arange(len(values))
    lead = outputs[rows, answers] - outputs[rows, values]
    return Disputes(lead > _LEAD, lead, answers)


def _of_numbers(intervals: np.ndarray, values: np.ndarray) -> Disputes:
    lower, upper = intervals.T
    outside = np.maximum(lower - values, values - upper)
    return Disputes(outside > (upper - lower) / 2, outside, np.zeros(len(values), np.int64))


def _of_several_labels(outputs: np.ndarray, answers: np.ndarray, values: np.ndarray) -> Disputes:
    # A rare label is seldom foreseen, so only a missing one is evidence of a mistake.
    missing = np.where(answers & (values == 0), outputs, 0)
    return Disputes(missing.max(1) > _MISSING, missing.max(1), missing.argmax(1))


def _of_a_rare_class(
    task: Binary, outputs: np.ndarray, answers: np.ndarray, values: np.ndarray
) -> Disputes:
    """At one case in 400, a chance of 30% is an alarm, and most true cases get less than that.

    So the odds against a label are set beside the odds that the classes' shares give.
    """
    rows, other, prior = np.arange(len(values)), 1 - values, np.array(task.prior)
    against = outputs[rows, other] * prior[values]
    support = outputs[rows, values] * prior[other]
    disputed = (answers == other) & (against > _ODDS * support)
    # Cases that may have been missed come before cases that may have been false alarms.
    chance = outputs[:, task.rarer]
    return Disputes(disputed, np.where(values == task.rarer, -chance, chance), other)
