"""Label propagation: the known labels, spread over the links. It reads no features."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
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
_DECAYS = ((0.9, 16), (0.6, 8), (0.2, 3))
_JUDGES = 60  # held-out labels, below which the first of those is taken on trust
_PRIOR_MASS = 1e-6  # decides only where almost nothing arrives
_LABEL_WEIGHT = 5  # beside a guess, in a round of self-training


@dataclass(eq=False)
class Propagation(Member):
    """Each node takes the mean of the known labels, weighted by ``Σ_k (decay P)ᵏ``.

    Attributes:
        by_density: a label counts for less, the more labels reach its own node. So a crowd of
            labels in one place does not outvote a lone one elsewhere.
        rounds: of self-training, in which each node leans toward its neighbours' surest classes.
        balance: how far the classes are brought to the task's shares, from 0 to 1.
        factors: what each class is multiplied by to that end, and for its labels' weights.
    """

    kind = "propagation"
    uses_labels = True
    uses_features = False
    name: str = "label propagation"
    decay: float = _DECAYS[0][0]
    hops: int = _DECAYS[0][1]
    by_density: bool = False
    rounds: int = 0
    balance: float = 0.0
    factors: tuple[float, ...] = ()

    @property
    def reach(self) -> int:
        return self.hops * (2 if self.by_density else 1) + self.rounds

    def fit(self, problem: Problem, progress: Progress = silent) -> None:
        inputs, task = problem.inputs, problem.task

        def loss(choice: tuple[float, int]) -> float:
            trial = replace(self, decay=choice[0], hops=choice[1], factors=())
            scores = trial.scores(inputs, task, problem.val)
            judge = task.shortfall if task.chosen_metric else partial(held_out_loss, task)
            return judge(scores, problem.values[problem.val], problem.weights_of(problem.val))

        if len(problem.val) >= _JUDGES:
            self.decay, self.hops = min(_DECAYS, key=loss)
        if self.balance:
            shares = self._means(inputs, task).mean(0, dtype=np.float64) + 1e-9
            self.factors = tuple(((task.mean_label / shares) ** self.balance).tolist())
        if problem.weights is not None and task.exclusive:
            # A model keeps nothing about single nodes, so a class's mean weight stands for them.
            classes = problem.values[problem.train]
            totals = np.bincount(classes, problem.weights[problem.train], task.width)
            means = totals / np.maximum(np.bincount(classes, minlength=task.width), 1)
            self.factors = tuple((means * (self.factors if self.balance else 1)).tolist())

    def scores(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> np.ndarray:
        picked = slice(None) if rows is None else rows
        expected = self._means(inputs, task)
        if self.factors:
            expected = _normalised(expected * np.array(self.factors, np.float32))
        if self.rounds:
            expected = self._self_trained(inputs, expected)
        return task.unlink(expected[picked], floor=0.01 / task.width).astype(np.float32)

    def _means(self, inputs: Inputs, task: Task) -> np.ndarray:
        def spread() -> np.ndarray:
            table = inputs.evidence.table(inputs.count)
            if self.by_density:
                crowd = self._spread(inputs, np.ascontiguousarray(table[:, -1:]), (key, "crowd"))
                table /= np.float32(10) * crowd + np.float32(0.1)
            totals = self._spread(inputs, table, key)
            unreached = (_PRIOR_MASS * task.mean_label).astype(np.float32)
            return (totals[:, :-1] + unreached) / (totals[:, -1:] + _PRIOR_MASS)

        key = self.kind, self.decay, self.hops, self.by_density
        return latest(inputs, key, inputs.evidence, spread)

    def _spread(self, inputs: Inputs, values: np.ndarray, key: Hashable) -> np.ndarray:
        sides, start = inputs.topology.rule("symmetric", "none"), torch.from_numpy(values)
        arrived = torch.zeros_like(start)
        for left in reversed(range(self.hops)):
            sent = arrived.add_(start).mul_(self.decay / len(sides))
            first, *rest = (neighbor_sum(side, sent) for side in sides)
            arrived = inputs.states.pinned(key, sum(rest, first), left)
        return inputs.states.pinned((key, "last"), arrived).numpy()

    def _self_trained(self, inputs: Inputs, first: np.ndarray) -> np.ndarray:
        chances, evidence = first, inputs.evidence
        for _ in range(self.rounds):
            guesses = _normalised(chances**2)
            guesses[evidence.nodes] = _LABEL_WEIGHT * evidence.matrix
            sides, sent = inputs.topology.rule("mean", "none"), torch.from_numpy(guesses)
            votes = sum(neighbor_sum(side, sent).numpy() for side in sides)
            chances = _normalised((votes + np.float32(1e-3) * first) * np.sqrt(first))
        return chances

    def state(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "decay": self.decay,
            "hops": self.hops,
            "by_density": self.by_density,
            "rounds": self.rounds,
            "factors": list(self.factors),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        settings = {name: state[name] for name in ("name", "decay", "hops", "by_density", "rounds")}
        return cls(**settings, factors=tuple(state["factors"]))


def _normalised(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(rows.sum(1, keepdims=True), np.float32(1e-30))
