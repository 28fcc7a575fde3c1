"""Calibrated outputs to answers: the class, the threshold, and sets of a stated coverage."""

import math
from dataclasses import dataclass

import numpy as np

from nodewise.tasks import Task

_FEWEST = 5  # held-out positives needed to choose a threshold


@dataclass(frozen=True)
class Decision:
    """Chosen on held-out labels.

    Attributes:
        threshold: the probability from which a rare class, or each of several labels, is given.
        at_least_one: for several labels, every known node has one, so the likeliest always is.
        cutoff: how surprising a label may be and still enter a set or interval (split conformal).
            None if there were too few labels to promise ``coverage``; then everything enters.
    """

    threshold: float | None = None
    at_least_one: bool = False
    coverage: float | None = None
    cutoff: float | None = None

    @classmethod
    def fit(
        cls, task: Task, outputs: np.ndarray, values: np.ndarray, coverage: float | None
    ) -> "Decision":
        threshold = None
        if task.name == "multilabel":
            threshold = _best_f1(outputs.reshape(-1), values.reshape(-1) > 0)
        elif task.imbalanced:
            threshold = _best_f1(outputs[:, rarer(task)], values == rarer(task))
            if threshold is not None and threshold <= min(task.prior):
                threshold = None  # it would name the rare class for a node with no evidence
        if task.name == "regression" and coverage is None:
            coverage = 0.9
        cutoff, rank = None, math.ceil((len(values) + 1) * (coverage or 1))
        if rank <= len(values):
            cutoff = float(np.sort(_surprise(task, outputs, values))[rank - 1])
        always = task.name == "multilabel" and bool(len(values) and values.any(1).all())
        return cls(threshold, always, coverage, cutoff)

    def answers(self, task: Task, outputs: np.ndarray) -> np.ndarray:
        """In the form of the labels' values: class numbers, 0/1 rows, or numbers."""
        if task.name == "regression":
            return outputs[:, 0]
        if task.name == "multilabel":
            chosen = outputs >= (0.5 if self.threshold is None else self.threshold)
            chosen[np.arange(len(outputs)), outputs.argmax(1)] |= self.at_least_one
            return chosen
        if self.threshold is None:
            return outputs.argmax(1)
        return np.where(outputs[:, rarer(task)] >= self.threshold, rarer(task), 1 - rarer(task))

    def confidence(self, task: Task, outputs: np.ndarray) -> np.ndarray:
        """The chance that the answer is right; for regression, that it is in its interval."""
        if task.name == "regression":
            return np.full(len(outputs), self.coverage)
        answers = self.answers(task, outputs)
        if task.exclusive:
            return outputs[np.arange(len(outputs)), answers]
        return np.where(answers, outputs, 1 - outputs).prod(1)

    def sets(self, task: Task, outputs: np.ndarray) -> np.ndarray:
        """Which classes each node's set holds; for regression, each interval's two ends."""
        cutoff = math.inf if self.cutoff is None else self.cutoff
        if task.name == "regression":
            return np.maximum(
                outputs + np.array([-cutoff, cutoff]), 0 if task.amounts else -math.inf
            )
        answers = self.answers(task, outputs)
        return (1 - outputs <= cutoff) | (task.matrix(answers) > 0)


def rarer(task: Task) -> int:
    """The positive class of two."""
    return int(task.prior[1] <= task.prior[0])


def _surprise(task: Task, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
    if task.name == "regression":
        return np.abs(outputs[:, 0] - values)
    return ((1 - outputs) * task.matrix(values)).max(1)


def _best_f1(chances: np.ndarray, positive: np.ndarray) -> float | None:
    if positive.sum() < _FEWEST:
        return None
    order = np.argsort(-chances, kind="stable")
    ranked, hits = chances[order], np.cumsum(positive[order])
    f1 = hits / (np.arange(1, len(hits) + 1) + hits[-1])
    f1[:-1][ranked[:-1] == ranked[1:]] = 0  # a threshold cannot part equal chances
    best = int(f1.argmax())
    around = ranked[best : best + 2]
    return float(around.mean() if around.mean() > around[-1] else around[0])
