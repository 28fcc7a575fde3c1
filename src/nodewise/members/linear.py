"""Linear models of smoothed features. They fit in a moment, and need very few labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from nodewise.features.cells import evenly
from nodewise.members.member import Member
from nodewise.members.projection import Projection
from nodewise.members.ridge import regress, scores_of
from nodewise.members.smoothing import Smoother, restarting
from nodewise.ops.unit import unit_rows
from nodewise.tasks import Task
from nodewise.training.inputs import Inputs
from nodewise.training.progress import Progress, silent
from nodewise.training.supervised import Problem

_WIDE = 32  # directions; from here a row's length says little, and rows are brought to length 1
_MOST_LABELS, _MOST_GUESSES = 20_000, 3_000
_PENALTY, _TEACHER_PENALTY, _GUESSES_PENALTY = 0.2, 0.1, 0.3
_DEGREE_SCALE = 0.3
_TEACHER_ROUNDS, _STUDENT_ROUNDS = 3, 2
_GUESSED_PER_CLASS = 20  # as many labels as all of a class's guesses count for
_TEMPERATURE, _BALANCE = 0.45, 0.5
_LABEL_WEIGHT = 3  # beside a guess, when both are smoothed


class Part(NamedTuple):
    """Some of a model's inputs: the projected features, smoothed by ``powers``, times ``scale``."""

    powers: tuple[float, ...]
    mean: bool = False
    scale: float = 1.0


OWN = (Part((1.0,)),)
SMOOTHED = (Part(tuple(restarting(0.75, 8))),)
BY_DISTANCE = (
    Part((1.0,), scale=0.4),
    Part((0.0, 1.0), mean=True, scale=0.4),
    Part((0.0, 0.0, 0.0, 1.0), mean=True),
)
_FAR = restarting(0.9, 16)


@dataclass(eq=False)
class Linear(Member):
    """
    Attributes:
        parts: its inputs, side by side.
        degree: a node's degree is one more input.
        self_training: it also learns from its own guesses for the unlabelled nodes.
    """

    kind = "linear"
    name: str
    parts: tuple[Part, ...]
    degree: bool = False
    self_training: bool = False
    projection: Projection = field(init=False, repr=False)
    weights: np.ndarray = field(init=False, repr=False)
    # What the inputs are centred on, and multiplied by.
    standard: np.ndarray = field(init=False, repr=False)

    @property
    def reach(self) -> int:
        return max(len(part.powers) for part in self.parts) - 1

    def fit(self, problem: Problem, progress: Progress = silent) -> None:
        inputs, task = problem.inputs, problem.task
        self.projection = Projection.of(inputs)
        self.standard = self._standard(inputs, task)
        rows = self.embedding(inputs, task)
        labels = _Labels.of(problem)
        if self.self_training:
            key = self.parts, inputs.evidence  # as a student's teacher, it is asked again
            weights = inputs.once(key, lambda: self._self_trained(problem, labels, rows))
        else:
            penalty = 1.0 if task.numeric else _PENALTY
            weights = regress(task, rows[labels.nodes], labels.truth, labels.counts, penalty)
        self.weights = weights.numpy()

    def scores(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> np.ndarray:
        found = self.embedding(inputs, task, rows)
        return scores_of(task, found, torch.tensor(self.weights)).numpy()

    def embedding(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> Tensor:
        """Its inputs for ``rows``, by default for every node. Do not change them in place."""
        center, factor = torch.tensor(self.standard)
        if rows is not None and len(rows) == 1 and not inputs.states.in_use:
            return (self._inputs(inputs, task, int(rows[0])) - center) * factor
        everyone = inputs.once(
            (self.kind, self.parts, self.degree, id(self.projection.basis)),
            lambda: (self._inputs(inputs, task) - center).mul_(factor),
        )
        return everyone if rows is None else everyone[rows]

    def _inputs(self, inputs: Inputs, task: Task, node: int | None = None) -> Tensor:
        own, found = self.projection(inputs), []
        picked = slice(None) if node is None else slice(node, node + 1)
        for powers, mean, _ in self.parts:
            if len(powers) == 1:
                part = own[picked]
            elif node is None:
                mean, key = mean or not self._at_length_1(task), (id(self.projection.basis), powers)
                part = Smoother.of(inputs)(own, powers, mean, inputs.states, (*key, mean))
            else:
                part = Smoother.of(inputs).at(
                    node, own, powers, mean or not self._at_length_1(task)
                )
            found.append(unit_rows(part) if self._at_length_1(task) else part)
        if self.degree:
            found.append(Smoother.of(inputs).roots[picked].log())
        return found[0] if len(found) == 1 else torch.cat(found, 1)

    def _at_length_1(self, task: Task) -> bool:
        return self.projection.basis.shape[1] >= _WIDE and not task.numeric

    def _standard(self, inputs: Inputs, task: Task) -> np.ndarray:
        """Each part gets the total variance that its scale says."""

        def measured() -> np.ndarray:
            rows, width = self._inputs(inputs, task), self.projection.basis.shape[1]
            variance, center = torch.var_mean(rows, 0, correction=0)
            scales = [part.scale for part in self.parts] + [_DEGREE_SCALE] * self.degree
            factors = [
                torch.full_like(part, scale / max(float(part.sum().sqrt()), 1e-3))
                for part, scale in zip(variance.split(width), scales, strict=True)
            ]
            return torch.stack([center, torch.cat(factors)]).numpy()

        return inputs.once(("standard", self.parts, self.degree), measured)

    def _self_trained(self, problem: Problem, labels: "_Labels", rows: Tensor) -> Tensor:
        """A teacher that looks far makes the first guesses, and this model refines them."""
        inputs, task = problem.inputs, problem.task
        sample = torch.from_numpy(np.arange(inputs.count)[evenly(inputs.count, _MOST_GUESSES)])
        teacher = rows
        if self.reach:
            teacher = inputs.once(
                "teacher", lambda: linked_directions(inputs, self.projection, _FAR)
            )
        weights = regress(
            task, teacher[labels.nodes], labels.truth, labels.counts, _TEACHER_PENALTY
        )
        seen, both = teacher, torch.cat([labels.nodes, sample])
        for number in range(_TEACHER_ROUNDS + _STUDENT_ROUNDS):
            chances = task.link(scores_of(task, seen, weights))
            if self.reach:
                chances[labels.nodes] = _LABEL_WEIGHT * labels.truth
                chances = Smoother.of(inputs)(chances, restarting(0.8, 8), mean=True)
            guesses = sharpened(chances[sample], task)
            sureness = guesses.amax(1) ** 2
            counts = sureness * (_GUESSED_PER_CLASS * task.width / sureness.sum())
            truth, counts = torch.cat([labels.truth, guesses]), torch.cat([labels.counts, counts])
            start = None if number == _TEACHER_ROUNDS else weights
            seen = teacher if number < _TEACHER_ROUNDS else rows
            penalty = _TEACHER_PENALTY if number < _TEACHER_ROUNDS else _GUESSES_PENALTY
            weights = regress(task, seen[both], truth, counts, penalty, start, steps=15)
        return weights

    def state(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "parts": [[list(part.powers), part.mean, part.scale] for part in self.parts],
            "degree": self.degree,
            "projection": self.projection.state(),
            "standard": self.standard,
            "weights": self.weights,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        parts = tuple(Part(tuple(powers), mean, scale) for powers, mean, scale in state["parts"])
        member = cls(state["name"], parts, state["degree"])
        member.projection = Projection.from_state(state["projection"])
        member.standard, member.weights = state["standard"], state["weights"]
        return member


class _Labels(NamedTuple):
    nodes: Tensor
    truth: Tensor
    counts: Tensor

    @classmethod
    def of(cls, problem: Problem) -> "_Labels":
        task, nodes = problem.task, problem.train[evenly(len(problem.train), _MOST_LABELS)]
        truth, counts = task.matrix(problem.values[nodes]), np.ones(len(nodes), np.float32)
        if task.exclusive:  # each class counts for the share that the graph is thought to have
            counts = (task.mean_label / np.maximum(truth.mean(0), 1e-9))[problem.values[nodes]]
        if problem.weights is not None:
            counts = counts * problem.weights[nodes]
        return cls(torch.tensor(nodes), torch.tensor(truth), torch.tensor(counts).float())


def sharpened(chances: Tensor, task: Task) -> Tensor:
    """Guesses to learn from. No class may swallow the others."""
    guesses = ((chances + 1e-6).log() / _TEMPERATURE).softmax(1)
    guesses *= (torch.tensor(task.prior) / (guesses.mean(0) + 1e-9)) ** _BALANCE
    return guesses / guesses.sum(1, keepdim=True)


def linked_directions(inputs: Inputs, projection: Projection, powers: Sequence[float]) -> Tensor:
    """The features in the directions in which linked nodes agree, weighted by how well they do,
    and smoothed. Classes that follow the links stand apart in these."""
    own, smoother = projection(inputs), Smoother.of(inputs)
    covariance = (own.T @ own / len(own)).double()
    covariance += (covariance.trace() / len(covariance) + 1e-12) * torch.eye(len(covariance))
    whitening = torch.linalg.inv(torch.linalg.cholesky(covariance)).T
    agreement, turn = torch.linalg.eigh(whitening.T @ smoother.agreement(own).double() @ whitening)
    directions = (whitening @ turn * agreement.clamp(min=0))[:, -64:].float()
    rows = own @ directions
    if own.shape[1] >= _WIDE:
        return unit_rows(smoother(unit_rows(rows), powers, mean=True))
    rows = smoother(rows, powers, mean=True)
    return rows / rows.square().sum(1).mean().sqrt().clamp(min=1e-12)
