"""A linear model of words that are averaged far along the keys.

Where rows have a handful of rare words and share parents, as films share a director, the other
linear members lose most of what the labels could teach: they keep too few directions, and their
links count a film's three actors for three times its one director.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from nodewise.features.cells import evenly
from nodewise.graph.topology import inverse
from nodewise.graph.typed import Schema, reverse, sender
from nodewise.members.member import Member
from nodewise.members.projection import directions, rarity, times
from nodewise.members.ridge import regress, scores_of
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.unit import unit_rows
from nodewise.tasks import Task
from nodewise.training.inputs import WORD_ROLES, Inputs
from nodewise.training.progress import Progress, silent
from nodewise.training.supervised import Problem
from nodewise.training.typed_inputs import TypedInputs

_SAMPLE = 25_000  # rows
_MOST_WEIGHTS, _MOST_VALUES = 4_000_000, 20_000_000  # directions times the words, and the rows
_DECAY, _HOPS = 0.95, 20
_PENALTY = 2.5
_GAIN = 2.0  # undoes the penalty's shrinkage, or the blend would magnify the prior with the rest


@dataclass(eq=False)
class SmoothedWords(Member):
    """A hop goes to a row's parents and back, and gives each kind of link the same weight."""

    kind = "smoothed words"
    typed = True
    name: str
    schema: Schema
    basis: np.ndarray = field(init=False, repr=False)  # feature columns × directions
    center: np.ndarray = field(init=False, repr=False)
    weights: np.ndarray = field(init=False, repr=False)

    @property
    def reach(self) -> int:
        return _HOPS

    def fit(self, problem: Problem, progress: Progress = silent) -> None:
        inputs, task, train = problem.inputs, problem.task, problem.train
        self.basis, self.center = inputs.once(self.kind, lambda: _projection(inputs), links=False)
        truth, given = torch.tensor(task.matrix(problem.values[train])), problem.weights_of(train)
        counts = torch.ones(len(train)) if given is None else torch.tensor(given).float()
        rows = self._rows(inputs)
        axes = _by_spread(rows[evenly(len(rows), _SAMPLE)])
        found = regress(task, rows[train] @ axes, truth, counts, _PENALTY)
        self.weights = _GAIN * torch.cat([axes @ found[:-1], found[-1:]]).numpy()

    def scores(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> np.ndarray:
        found = self._rows(inputs) if rows is None else self._rows(inputs)[rows]
        return scores_of(task, found, torch.tensor(self.weights)).numpy()

    def _rows(self, inputs: Inputs) -> Tensor:
        def smoothed() -> tuple[Tensor, np.ndarray]:
            own = times(inputs.matrix(unit=True), torch.tensor(self.basis))
            # A row without words stays at the centre, where it says nothing.
            own -= torch.tensor(self.center) * own.any(1, keepdim=True)
            routes, state = self._routes(TypedInputs.of(inputs, self.schema)), own
            for _ in range(_HOPS):
                total = (1 - _DECAY) * own
                for steps in routes:
                    part = state
                    for step in steps:
                        part = neighbor_sum(step, part)
                    total += part
                state = total
            return unit_rows(state), self.basis

        # The kept value holds the basis, so its id stays its own.
        return inputs.once((self.kind, id(self.basis)), smoothed)[0]

    def _routes(self, typed: TypedInputs) -> list[list[Adjacency]]:
        """For each kind of link, the means to take in turn. The last is scaled to its share."""
        links = self.schema.into(self.schema.root)
        kinds = sum(typed.links[link].adjacency.counts > 0 for link in links)
        routes = []
        for link in links:
            inward, steps = typed.links[link].adjacency, []
            if sender(link) != self.schema.root:
                outward = typed.links[reverse(link)].adjacency
                steps.append(outward.scaled(inverse(outward.row_sums)))
            routes.append([*steps, inward.scaled(_DECAY * inverse(inward.row_sums * kinds))])
        return routes

    def state(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in ("basis", "center", "weights")}
        return {"name": self.name, "schema": self.schema.state(), **arrays}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        member = cls(state["name"], Schema.from_state(state["schema"]))
        member.basis, member.center = state["basis"], state["center"]
        member.weights = state["weights"]
        return member


def _by_spread(rows: Tensor) -> Tensor:
    """The rows' axes, each as long as they spread along it. Topics outlast smoothing and stray
    words do not, so the penalty should fall on the short axes."""
    variances, axes = torch.linalg.eigh((rows.T @ rows / len(rows)).double())
    return (axes * variances.clamp(min=0).sqrt() / variances.norm().clamp(min=1e-12)).float()


def _projection(inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
    """The words' main directions, weighted by their rarity, and the mean row in those."""
    sample, groups = inputs.matrix(unit=True)[evenly(inputs.count, _SAMPLE)], inputs.features.groups
    is_word = np.zeros(sample.shape[1], bool)
    for _, role, place in groups:
        is_word[place] = role in WORD_ROLES
    count = int(np.clip(min(_MOST_WEIGHTS // len(is_word), _MOST_VALUES // inputs.count), 64, 512))
    basis = directions(sample, rarity(sample, groups, ("bag", "tags")), is_word, count)
    return basis, times(sample, torch.from_numpy(basis)).mean(0).numpy()
