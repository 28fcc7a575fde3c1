"""What is predicted. Each task's class has its labels, loss, decision, metrics and columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nodewise.tasks.base import Task
from nodewise.tasks.classes import Binary, MultiClass
from nodewise.tasks.multilabel import MultiLabel
from nodewise.tasks.regression import Regression

__all__ = ["Binary", "MultiClass", "MultiLabel", "Regression", "Task", "fit_task", "restore_task"]

_TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Binary, MultiClass, MultiLabel, Regression)
}


def fit_task(name: str, classes: int, values: np.ndarray) -> Task:
    """The task of that name, for these training labels."""
    return _TASKS[name].fit(classes, values)


def restore_task(state: Mapping[str, Any]) -> Task:
    return _TASKS[state["name"]].from_state(state)
