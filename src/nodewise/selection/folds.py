"""Dealing known labels into stratified folds."""

import numpy as np

from nodewise.tasks import Task


def deal(task: Task, values: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each label's fold, with every class (or range of values) spread evenly over them."""
    shuffled = np.random.default_rng(seed).permutation(len(values))
    order = shuffled[np.argsort(_strata(task, values)[shuffled], kind="stable")]
    fold = np.empty(len(values), np.int64)
    fold[order] = np.arange(len(values)) % folds
    return fold


def holdable(task: Task, values: np.ndarray) -> np.ndarray:
    """The labels that can be held out: the only example of a class cannot."""
    if not task.exclusive:
        return np.full(len(values), len(values) > 2)
    return np.bincount(values)[values] > 1


def _strata(task: Task, values: np.ndarray) -> np.ndarray:
    if task.name != "multilabel":
        return values
    return np.where(values > 0, np.array(task.prior), 2).argmin(1)  # each node's rarest label
