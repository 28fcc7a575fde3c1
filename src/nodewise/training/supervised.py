"""Learning from known labels, optionally with consistency on every node and labels as inputs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nodewise.models.inputs import Context
from nodewise.models.network import Network, Recipe
from nodewise.ops.noise import ROW, derive, mix
from nodewise.training.batches import Batch, Batches
from nodewise.training.inputs import Inputs
from nodewise.training.tasks import Task

_BALANCE = 0.4


@dataclass(frozen=True, eq=False)
class Problem:
    """What one member is fitted on. The inputs' evidence is exactly the ``train`` labels."""

    inputs: Inputs
    task: Task
    values: np.ndarray  # one per node; read at ``train`` and ``val`` only
    train: np.ndarray
    val: np.ndarray
    seed: int


class Supervised:
    def __init__(self, network: Network, problem: Problem, recipe: Recipe, unit: bool) -> None:
        self.network, self.problem, self.recipe = network, problem, recipe
        inputs, hops = problem.inputs, network.reach
        self.batches = Batches(inputs, None if recipe.consistency else problem.train, hops, unit)
        self.held_out = Batches(inputs, problem.val, hops, unit) if len(problem.val) else None
        self._trained = np.zeros(inputs.count, bool)
        self._trained[problem.train] = True

    def losses(self, seed: int) -> Iterator[Tensor]:
        for step, batch in enumerate(self.batches.epoch(seed)):
            yield self._loss(batch, derive(seed, step))

    def _loss(self, batch: Batch, seed: int) -> Tensor:
        recipe, task, inputs = self.recipe, self.problem.task, self.problem.inputs
        shown, asked = inputs.evidence, self._trained[batch.rows]
        if self.network.common.evidence:  # a node is asked for its label only while that is hidden
            shown = shown.keep(self._revealed(shown.nodes, seed))
            asked = asked & ~self._revealed(batch.rows, seed)
        evidence = batch.evidence(self.network, inputs, shown)
        passes = [
            self.network.run(batch.x, batch.graph, Context(derive(seed, number)), evidence)
            for number in range(recipe.passes)
        ]
        truth = task.tensor(self.problem.values[batch.rows[asked]], inputs.device)
        picked = None if asked.all() else inputs.tensor(np.flatnonzero(asked))
        terms = [s if picked is None else s.index_select(0, picked) for s in passes]
        losses = [task.loss(term, truth) if len(truth) else term.sum() for term in terms]
        if recipe.consistency:
            losses.append(recipe.consistency * _disagreement(passes, task, recipe.temperature))
        return losses[0] if len(losses) == 1 else torch.stack(losses).sum() / len(passes)

    def _revealed(self, nodes: np.ndarray, seed: int) -> np.ndarray:
        return mix(derive(seed, -1) + nodes.astype(np.int64) * ROW) < self.recipe.reveal * 2**32

    def validate(self) -> dict[str, float]:
        if self.held_out is None:
            return {}
        task, inputs = self.problem.task, self.problem.inputs
        parts, rows = [], []
        for batch in self.held_out.epoch(None):
            evidence = batch.evidence(self.network, inputs, inputs.evidence)
            parts.append(self.network.run(batch.x, batch.graph, Context(), evidence))
            rows.append(batch.rows)
        scores, values = torch.cat(parts), self.problem.values[np.concatenate(rows)]
        figures = {"val_loss": float(task.loss(scores, task.tensor(values, inputs.device)))}
        if task.exclusive:
            figures["val_accuracy"] = float((scores.cpu().numpy().argmax(1) == values).mean())
        if self.recipe.criterion == "loss":
            return figures | {"criterion": figures["val_loss"]}
        errors = task.link(scores) - inputs.tensor(task.matrix(values))
        return figures | {"criterion": float(errors.square().mean())}


def _disagreement(passes: list[Tensor], task: Task, temperature: float) -> Tensor:
    """The squared distance of each pass from their sharpened mean, summed over the passes."""
    shares = torch.stack([scores.t() for scores in passes]).softmax(1)  # long rows are faster
    mean = shares.detach().mean(0) + 1e-12
    # Leaning toward the training labels' shares keeps one class from swallowing the others.
    lean = mean.new_tensor(task.prior)[:, None] / mean.mean(1, keepdim=True)
    consensus = ((mean.log() + _BALANCE * lean.log()) / temperature).softmax(0)
    return (shares - consensus).square().sum() / shares.shape[2]
