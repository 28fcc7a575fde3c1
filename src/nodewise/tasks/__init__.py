"""What is predicted. Each task's class has its labels, loss, decision, metrics and columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.tasks.base import Task
from nodewise.tasks.classes import Binary, MultiClass
from nodewise.tasks.multilabel import MultiLabel
from nodewise.tasks.regression import Regression

__all__ = ["Binary", "MultiClass", "MultiLabel", "Regression", "Task", "fit_task", "restore_task"]

_TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Binary, MultiClass, MultiLabel, Regression)
}


def fit_task(name: str, classes: int, values: np.ndarray, metric: str | None = None) -> Task:
    """The task of that name, for these training labels."""
    task = _TASKS[name].fit(classes, values)
    if metric is not None and metric not in task.metric_names:
        suitable = ", ".join(task.metric_names)
        raise InputError(f"--metric {metric} does not suit a {name} target; use {suitable}.")
    return replace(task, chosen_metric=metric)


def restore_task(state: Mapping[str, Any]) -> Task:
    return replace(_TASKS[state["name"]].from_state(state), chosen_metric=state["metric"])
