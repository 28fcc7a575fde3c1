"""Dealing known labels into stratified folds."""

import numpy as np

from nodewise.tasks import Task


def deal(task: Task, values: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each label's fold, with every class (or range of values) spread evenly over them."""
    shuffled = np.random.default_rng(seed).permutation(len(values))
    order = shuffled[np.argsort(task.strata(values)[shuffled], kind="stable")]
    fold = np.empty(len(values), np.int64)
    fold[order] = np.arange(len(values)) % folds
    return fold
