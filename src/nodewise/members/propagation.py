"""Label propagation: the known labels, spread over the links. It reads no features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from nodewise.members.blend import held_out_loss
from nodewise.members.member import Member, latest
from nodewise.ops.aggregate import neighbor_sum
from nodewise.tasks import Task
from nodewise.training.inputs import Inputs
from nodewise.training.progress import Progress, silent
from nodewise.training.supervised import Problem

# How much of a label survives each hop, and the hops after which the rest hardly matters.
_DECAYS = ((0.9, 20), (0.6, 8), (0.2, 3))
_PRIOR_MASS = 1e-6  # decides only where almost nothing arrives


@dataclass(eq=False)
class Propagation(Member):
    """Each node takes the mean of the known labels, weighted by ``Σ_k (decay P)ᵏ``."""

    kind = "propagation"
    uses_labels = True
    uses_features = False
    name: str = "label propagation"
    decay: float = _DECAYS[0][0]
    hops: int = _DECAYS[0][1]

    @property
    def reach(self) -> int:
        return self.hops

    def fit(self, problem: Problem, share: float = 1.0, progress: Progress = silent) -> None:
        def loss(choice: tuple[float, int]) -> float:
            trial = replace(self, decay=choice[0], hops=choice[1])
            scores = trial.scores(problem.inputs, problem.task, problem.val)
            return held_out_loss(problem.task, scores, problem.values[problem.val])

        if len(problem.val):
            self.decay, self.hops = min(_DECAYS, key=loss)

    def scores(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> np.ndarray:
        evidence, count = inputs.evidence, inputs.count
        if rows is not None and len(rows) == 1:
            # The series is symmetric, so one column spread from the node says what reaches it.
            start = (np.arange(count) == rows[0]).astype(np.float32)[:, None]
            shares = self._spread(inputs, start)[evidence.nodes].T
            totals = np.column_stack([shares @ evidence.matrix, shares.sum()[None]])
        else:
            key = self.kind, self.decay, self.hops
            totals = latest(
                inputs, key, evidence, lambda: self._spread(inputs, evidence.table(count))
            )
            totals = totals if rows is None else totals[rows]
        expected = (totals[:, :-1] + _PRIOR_MASS * task.mean_label) / (totals[:, -1:] + _PRIOR_MASS)
        return task.unlink(expected, floor=0.01 / task.width).astype(np.float32)

    def _spread(self, inputs: Inputs, values: np.ndarray) -> np.ndarray:
        sides, start = inputs.topology.rule("symmetric", "none"), torch.from_numpy(values)
        arrived = torch.zeros_like(start)
        for _ in range(self.hops):
            sent = arrived.add_(start).mul_(self.decay / len(sides))
            first, *rest = (neighbor_sum(side, sent) for side in sides)
            arrived = sum(rest, first)
        return arrived.numpy()

    def state(self) -> dict[str, Any]:
        return {"name": self.name, "decay": self.decay, "hops": self.hops}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(state["name"], state["decay"], state["hops"])
