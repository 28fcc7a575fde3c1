"""Learning from known labels, optionally with consistency on every node and labels as inputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nodewise.models.inputs import Context
from nodewise.models.network import Network
from nodewise.models.recipe import Recipe
from nodewise.ops.noise import ROW, derive, mix
from nodewise.tasks import Task
from nodewise.training.batches import Batch, Batches
from nodewise.training.consistency import disagreement
from nodewise.training.inputs import Inputs
from nodewise.training.team import ALONE, ProcessGroup

_TIE = 1e-3  # the loss decides between epochs that the metric cannot tell apart


@dataclass(frozen=True, eq=False)
class Problem:
    """What one member is fitted on. The inputs' evidence is exactly the ``train`` labels."""

    inputs: Inputs
    task: Task
    values: np.ndarray  # one per node; read at ``train`` and ``val`` only
    train: np.ndarray
    val: np.ndarray
    seed: int
    weights: np.ndarray | None = None  # how much each node's label counts; 1 on average

    def weights_of(self, nodes: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[nodes]


class _Question(NamedTuple):
    """What goes with a batch: the labels shown, the rows asked (None: all), and their answers."""

    evidence: Tensor | None
    asked: Tensor | None
    truth: Tensor
    nodes: np.ndarray
    weights: Tensor | None


class Supervised:
    def __init__(
        self,
        network: Network,
        problem: Problem,
        recipe: Recipe,
        unit: bool,
        group: ProcessGroup = ALONE,
        batches: Callable[..., Batches] = Batches,
    ) -> None:
        self.network, self.problem, self.recipe = network, problem, recipe
        inputs, hops = problem.inputs, network.reach
        rows = None if recipe.consistency else problem.train
        self.batches = batches(inputs, rows, hops, unit, group)
        self.held_out = None
        if len(problem.val):
            self.held_out = batches(inputs, problem.val, hops, unit, group)
        self._trained = np.zeros(inputs.count, bool)
        self._trained[problem.train] = True
        self._kept: dict[bool, _Question] = {}

    def losses(self, seed: int) -> Iterator[Tensor]:
        for step, batch in enumerate(self.batches.epoch(seed)):
            yield self._loss(batch, derive(seed, step))

    def _loss(self, batch: Batch, seed: int) -> Tensor:
        recipe, task = self.recipe, self.problem.task
        evidence, asked, truth, _, weights = self._question(batch, seed)
        contexts = [Context(derive(seed, number)) for number in range(recipe.passes)]
        passes = [self.network.run(batch.x, batch.graph, c, evidence) for c in contexts]
        losses = []
        for scores in passes:
            answers = scores if asked is None else scores.index_select(0, asked)
            # A batch may ask for no label. The sum of nothing is a loss of 0 that has a gradient.
            losses.append(
                task.weighted_loss(answers, truth, weights) if len(truth) else answers.sum()
            )
        if recipe.consistency:
            losses.append(recipe.consistency * disagreement(passes, task.prior, recipe.temperature))
        if len(losses) == 1:
            return losses[0]
        return torch.stack(losses).sum() / len(passes)

    def _question(self, batch: Batch, seed: int | None) -> _Question:
        """Without a seed, for validation. One that never changes stays on the device."""
        inputs, held_out = self.problem.inputs, seed is None
        if held_out in self._kept:
            return self._kept[held_out]
        shown, asked = inputs.evidence, self._trained[batch.rows] | held_out
        if seed is not None and self.network.common.evidence:
            # A node is asked for its label only while that is hidden.
            shown = shown.keep(self._revealed(shown.nodes, seed))
            asked = asked & ~self._revealed(batch.rows, seed)
        nodes = batch.rows[asked]
        weights = self.problem.weights_of(nodes)
        question = _Question(
            batch.evidence(self.network, inputs, shown),
            None if asked.all() else inputs.tensor(np.flatnonzero(asked)),
            self.problem.task.tensor(self.problem.values[nodes], inputs.device),
            nodes,
            None if weights is None else inputs.tensor(weights),
        )
        if not inputs.sampled and shown is inputs.evidence:
            self._kept[held_out] = question
        return question

    def _revealed(self, nodes: np.ndarray, seed: int) -> np.ndarray:
        return mix(derive(seed, -1) + nodes.astype(np.int64) * ROW) < self.recipe.reveal * 2**32

    def validate(self) -> dict[str, float]:
        if self.held_out is None:
            return {}
        task, parts, questions = self.problem.task, [], []
        for batch in self.held_out.epoch(None):
            question = self._question(batch, None)
            parts.append(self.network.run(batch.x, batch.graph, Context(), question.evidence))
            questions.append(question)
        scores, truth = torch.cat(parts), torch.cat([question.truth for question in questions])
        nodes = np.concatenate([question.nodes for question in questions])
        counts = self.problem.weights_of(nodes)
        weights = None if counts is None else self.problem.inputs.tensor(counts)
        figures = {"val_loss": float(task.weighted_loss(scores, truth, weights))}
        if task.exclusive:
            right = scores.cpu().numpy().argmax(1) == truth.cpu().numpy()  # torch's is slower
            figures["val_accuracy"] = int(np.count_nonzero(right)) / len(right)
        if task.chosen_metric:
            short = task.shortfall(scores.cpu().numpy(), self.problem.values[nodes], counts)
            return figures | {"criterion": (short + _TIE) * (1 + _TIE * figures["val_loss"])}
        if self.recipe.criterion == "loss":
            return figures | {"criterion": figures["val_loss"]}
        expected = functional.one_hot(truth, task.width) if task.exclusive else truth
        errors = (task.link(scores) - expected).square()
        if weights is not None:
            errors = errors * weights[:, None]
        return figures | {"criterion": float(errors.mean())}
