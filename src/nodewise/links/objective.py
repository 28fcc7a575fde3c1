"""Pairs as the examples of the one training loop."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nodewise.links.scorer import Dataset
from nodewise.models.network import Network
from nodewise.models.recipe import Recipe
from nodewise.training.batches import Batches
from nodewise.training.loop import Trainer
from nodewise.training.team import ALONE

_BATCH = 1024


class PairObjective(Batches):
    """The logistic loss of a data set's examples. They need no blocks, so it is its own batches."""

    held_out = None

    def __init__(self, data: Dataset, steps: int) -> None:
        self.group, self.steps, self.load, self.passed = ALONE, steps, 1, 0
        self.labels = torch.from_numpy(data.examples.labels).float()
        self.offsets = torch.from_numpy(data.examples.offsets)
        self.training, self.validation = (
            np.flatnonzero(~data.validation),
            np.flatnonzero(data.validation),
        )

    @property
    def batches(self) -> Batches:
        return self

    def odds(self, rows: np.ndarray) -> Tensor:
        raise NotImplementedError

    def loss(self, odds: Tensor, rows: np.ndarray) -> Tensor:
        logits = odds + self.offsets[rows]
        return functional.binary_cross_entropy_with_logits(logits, self.labels[rows])

    def losses(self, seed: int) -> Iterator[Tensor]:
        for rows in np.random.default_rng(seed).choice(self.training, (self.steps, _BATCH)):
            yield self.loss(self.odds(rows), rows)

    def validate(self) -> dict[str, float]:
        if not len(self.validation):
            return {}
        return {"criterion": float(self.loss(self.odds(self.validation), self.validation))}

    def train(self, network: Network, recipe: Recipe, seed: int, tick: Any) -> int:
        """Train in the one loop, with a rate that falls to nothing over the second half.

        Returns the best epoch, whose weights the network is left with.
        """
        trainer = Trainer(network, self, recipe, seed)

        def slow_down(done: float) -> None:
            for optimizer in trainer.optimizers:
                optimizer.lr = recipe.lr * min(1.0, 2 * (1 - done / recipe.epochs))
            tick(done, recipe.epochs)

        trainer.run(slow_down)
        trainer.restore_best()
        return trainer.best_epoch
