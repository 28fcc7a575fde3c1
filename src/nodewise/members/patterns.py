"""Ridge regression on how often a whole graph holds each small pattern."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import csr_array, hstack

from nodewise.members.member import Member
from nodewise.members.ridge import prior_scores, sparse_ridge
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.tasks import Task
from nodewise.training.inputs import Inputs
from nodewise.training.progress import Progress, silent
from nodewise.training.supervised import Problem

_STEPS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256])
_ITERATIONS = 60
_GAIN = 4.0  # the inverse slope of the logistic function at its middle


@dataclass(eq=False)
class Patterns(Member):
    """Each count becomes the steps that it has reached, so two graphs are as alike as the patterns
    that they can pair off: the optimal assignment kernel (Kriege et al., 2016), without the kernel.

    Attributes:
        unit: graphs are compared whatever their size.
        penalties: validation picks one.
    """

    kind = "patterns"
    name: str
    unit: bool
    penalties: tuple[float, ...] = (0.3, 1.0, 0.1, 0.03, 0.005)
    penalty: float = field(init=False)
    weights: np.ndarray = field(init=False, repr=False)
    used: np.ndarray = field(init=False, repr=False)  # the steps that training graphs reached

    @property
    def reach(self) -> int:
        return 0

    @property
    def length(self) -> float:
        return 1 / self.penalty

    def for_refit(self) -> Self:
        return replace(self, penalties=(self.penalty,))

    def fit(self, problem: Problem, progress: Progress = silent) -> None:
        task, steps = problem.task, self._steps(problem.inputs)
        self.used = np.unique(steps[problem.train].indices)
        train, val = (steps[rows][:, self.used] for rows in (problem.train, problem.val))
        truth, held = (
            task.matrix(problem.values[rows]) - task.mean_label.astype(np.float32)
            for rows in (problem.train, problem.val)
        )
        given = problem.weights_of(problem.train)
        counts = (
            torch.ones(len(truth), 1) if given is None else torch.tensor(given).float()[:, None]
        )
        size, rows, least = train.power(2).sum() / len(truth), Adjacency.from_scipy(train), np.inf
        for penalty in self.penalties if len(held) else self.penalties[:1]:
            found = sparse_ridge(rows, torch.tensor(truth), counts, penalty * size, _ITERATIONS)
            if (error := np.square(val @ found.numpy() - held).sum()) < least:
                least, self.penalty, self.weights = error, penalty, found.numpy()

    def scores(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> np.ndarray:
        steps = self._steps(inputs, rows)[:, self.used]
        found = neighbor_sum(Adjacency.from_scipy(steps), torch.tensor(self.weights))
        gain = 1.0 if task.numeric else _GAIN / (2 if task.name == "binary" else 1)
        return (prior_scores(task) + gain * found).numpy()

    def _steps(self, inputs: Inputs, rows: np.ndarray | None = None) -> csr_array:
        matrix = inputs.features.matrix if rows is None else inputs.features.matrix[rows]
        places = [place for _, role, place in inputs.features.groups if role == "patterns"]
        counts = csr_array(hstack([matrix[:, place] for place in places])).expm1()
        heights = np.sqrt(np.diff(_STEPS, prepend=0), dtype=np.float32)
        parts = [(counts > step - 0.5) * h for step, h in zip(_STEPS, heights, strict=True)]
        steps = csr_array(hstack(parts), dtype=np.float32)
        if self.unit:
            lengths = np.sqrt(steps.power(2).sum(axis=1))
            steps.data /= np.repeat(lengths, np.diff(steps.indptr))
        return steps

    def state(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("name", "unit", "penalty", "weights", "used")
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        member = cls(state["name"], state["unit"])
        member.penalty, member.weights, member.used = (
            state["penalty"],
            state["weights"],
            state["used"],
        )
        return member
