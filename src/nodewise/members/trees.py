"""Boosted trees on a node's columns, its neighbours' columns and the known labels around it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch

from nodewise.members import boosting
from nodewise.members.forest import MOST_LEAVES, Forest
from nodewise.members.hop_table import hop_table
from nodewise.members.member import Member
from nodewise.tasks import Task
from nodewise.training.inputs import Inputs
from nodewise.training.progress import Progress, silent
from nodewise.training.supervised import Problem

_OBJECTIVES = {"multiclass": "multiclass", "regression": "regression"}
_PATIENCE = 30
# Where LightGBM has the chosen metric, that chooses the rounds.
_FOR_METRIC: dict[tuple[Any, str | None], dict[str, str]] = {
    ("binary", "accuracy"): {"metric": "binary_error"},
    ("binary", "auc"): {"metric": "auc"},
    ("binary", "pr_auc"): {"metric": "average_precision"},
    ("multiclass", "accuracy"): {"metric": "multi_error"},
    ("multiclass", "auc"): {"metric": "auc_mu"},
    ("regression", "mae"): {"objective": "regression_l1"},
}
_SAVED = ("name", "columns", "neighbors", "uses_labels")


@dataclass(eq=False)
class Trees(Member):
    """LightGBM, with one booster for each label of a multi-label target.

    Attributes:
        columns: the feature columns that it reads.
        neighbors: it reads their summaries over the links too.
        rounds: the most rounds, of every booster or of each.
        small: few leaves, and a loss that outliers sway less, carry over better to a later period.
    """

    kind = "trees"
    name: str
    columns: np.ndarray
    neighbors: bool = True
    uses_labels: bool = False
    rounds: tuple[int, ...] = (500,)
    small: bool = False
    _boosters: list[Forest] = field(default_factory=list, init=False, repr=False)

    @property
    def reach(self) -> int:
        return 3 if self.neighbors else 0  # the degrees of the nodes two hops away

    def fit(self, problem: Problem, progress: Progress = silent) -> None:
        self._boosters = []
        task, count = problem.task, len(problem.train)
        parts = [rows for rows in (problem.train, problem.val) if len(rows)]
        tables = [self._table(problem.inputs, rows) for rows in parts]
        settings = usual_settings(count, tables[0].shape[1], problem.seed) | {
            "objective": _OBJECTIVES.get(task.name, "binary"),
            "num_class": task.width if task.name == "multiclass" else 1,
        }
        if self.small:
            settings |= {"num_leaves": 4, "min_data_in_leaf": int(np.clip(count // 20, 1, 60))}
            settings["feature_fraction"] = 0.15 if tables[0].shape[1] > 40 else 0.5
        if self.small and task.numeric and not task.chosen_metric:
            settings |= {"num_leaves": 8, "objective": "huber", "alpha": 0.5, "learning_rate": 0.1}
        one_each = task.name == "multilabel" and not self.rounds[1:]
        limits = self.rounds * (task.width if one_each else 1)
        labels = [
            [_truth(task, problem.values[rows], label) for rows in parts]
            for label in range(len(limits))
        ]
        progress(self.name, 0, len(limits))
        settings |= _FOR_METRIC.get((settings["objective"], task.chosen_metric), {})
        weights = [problem.weights_of(rows) for rows in parts]
        for text in boosting.train(
            boosting.Job(settings, tables, labels, limits, _PATIENCE, weights=weights)
        ):
            self._boosters.append(Forest(text))
            progress(self.name, len(self._boosters), len(limits))

    @property
    def length(self) -> float:
        return sum(booster.rounds for booster in self._boosters)

    def for_refit(self) -> Self:
        return replace(self, rounds=tuple(max(booster.rounds, 1) for booster in self._boosters))

    def scores(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> np.ndarray:
        table = self._table(inputs, np.arange(inputs.count) if rows is None else rows)
        raw = np.hstack([booster(table) for booster in self._boosters])
        return (raw * [-0.5, 0.5] if task.name == "binary" else raw).astype(np.float32, "C")

    def _table(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        return hop_table(inputs, rows, self.columns, self.neighbors, self.uses_labels)

    def state(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in _SAVED}
        return plain | {"boosters": [booster.text for booster in self._boosters]}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        member = cls(**{name: state[name] for name in _SAVED})
        member._boosters = list(map(Forest, state["boosters"]))
        return member


def usual_settings(count: int, columns: int, seed: int) -> dict[str, Any]:
    """LightGBM's, for that many labels, apart from the objective."""
    return {
        "learning_rate": 0.05,
        "num_leaves": int(np.clip(count**0.5 / 2, 4, MOST_LEAVES)),
        "min_data_in_leaf": int(np.clip(count // 20, 1, 20)),
        "min_data_in_bin": 1,
        "max_bin": 63,
        "feature_fraction": 0.3 if columns > 20 else 0.8,
        "bagging_fraction": 0.8,
        "bagging_freq": int(count >= 50),
        "lambda_l2": 1.0,
        "seed": seed % 2**31,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": torch.get_num_threads(),
        "verbosity": -1,
    }


def _truth(task: Task, values: np.ndarray, label: int) -> np.ndarray:
    return values if task.exclusive else np.ascontiguousarray(task.matrix(values)[:, label])
