"""A linear model of every word, taught by other members' guesses for all the nodes.

A few labels meet only a few of the words. Guesses meet them all, and where the teachers err in
different ways, their student errs less than either.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from nodewise.members.linear import sharpened
from nodewise.members.member import Member
from nodewise.members.projection import rarity, times
from nodewise.members.ridge import sparse_ridge
from nodewise.members.smoothing import Smoother, restarting
from nodewise.ops.adjacency import Adjacency
from nodewise.tasks import Task
from nodewise.training.inputs import WORD_ROLES, Inputs
from nodewise.training.progress import Progress, silent
from nodewise.training.supervised import Problem

_PENALTY, _LABEL_WEIGHT = 1.0, 3.0
_TO_LOGITS = 8.0  # roughly; the blend calibrates


@dataclass(eq=False)
class Student(Member):
    """``teachers`` are unfitted members, each with its weight. They are needed only to fit."""

    kind = "student"
    powers = tuple(restarting(0.6, 8))
    name: str
    teachers: tuple[tuple[Member, float], ...] = ()
    rarity: np.ndarray = field(init=False, repr=False)  # of each feature column; 0 if not a word
    weights: np.ndarray = field(init=False, repr=False)
    bias: np.ndarray = field(init=False, repr=False)

    @property
    def reach(self) -> int:
        return len(self.powers) - 1

    def fit(self, problem: Problem, progress: Progress = silent) -> None:
        inputs, task = problem.inputs, problem.task
        self.rarity = inputs.once("rarity", lambda: word_rarity(inputs), links=False)
        scores = torch.zeros(inputs.count, task.width)
        for teacher, weight in self.teachers:
            teacher = teacher.unfitted()
            teacher.fit(replace(problem, val=problem.val[:0]))
            scores += weight * torch.from_numpy(teacher.scores(inputs, task))
        guesses = sharpened(task.link(scores), task)
        counts = guesses.amax(1, keepdim=True) ** 2
        guesses[problem.train] = torch.from_numpy(task.matrix(problem.values[problem.train]))
        counts[problem.train] = _LABEL_WEIGHT
        if problem.weights is not None:
            counts[problem.train, 0] *= torch.from_numpy(problem.weights[problem.train])
        bias = guesses.mean(0)
        weights = sparse_ridge(self._words(inputs), guesses - bias, counts, _PENALTY)
        self.weights, self.bias = weights.numpy(), bias.numpy()

    def scores(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> np.ndarray:
        own: Tensor = times(self._words(inputs), torch.tensor(self.weights))
        smoothed = Smoother.of(inputs)(own, self.powers, True, inputs.states, self).numpy()
        return _TO_LOGITS * (self.bias + (smoothed if rows is None else smoothed[rows]))

    def _words(self, inputs: Inputs) -> Adjacency:
        """Each node's words, weighted by their rarity, at length 1."""

        def weighted() -> tuple[Adjacency, np.ndarray]:
            matrix = csr_array(csr_array(inputs.matrix(unit=True)) * self.rarity)
            lengths = np.sqrt((matrix**2).sum(axis=1))
            return Adjacency.from_scipy(matrix).scaled(1 / np.maximum(lengths, 1e-9)), self.rarity

        # The kept value holds the array, so its id stays its own.
        return inputs.once((self.kind, id(self.rarity)), weighted, links=False)[0]

    def state(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "rarity": self.rarity,
            "weights": self.weights,
            "bias": self.bias,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        member = cls(state["name"])
        member.rarity, member.weights, member.bias = (
            state["rarity"],
            state["weights"],
            state["bias"],
        )
        return member


def word_rarity(inputs: Inputs) -> np.ndarray:
    weights = rarity(inputs.features.matrix, inputs.features.groups)
    for _, role, place in inputs.features.groups:
        weights[place] *= role in WORD_ROLES
    return weights
