"""The one training loop: Adam on an objective's losses, remembering the best epoch."""

import math
from collections.abc import Callable, Iterator
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.optim.adam import adam  # the Adam class would import the compiler: over a second

from nodewise.errors import InputError
from nodewise.models.network import Recipe
from nodewise.ops.noise import derive


class Objective(Protocol):
    def losses(self, seed: int) -> Iterator[Tensor]:
        """One epoch: a loss for each optimiser step, made only when it is asked for."""

    def validate(self) -> dict[str, float]:
        """Held-out figures, of which the lowest ``criterion`` is best; empty if there are none."""


class Adam:
    def __init__(self, parameters: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        self.parameters, self.lr, self.weight_decay = parameters, lr, weight_decay
        self.means = [torch.zeros_like(p) for p in parameters]
        self.squares = [torch.zeros_like(p) for p in parameters]
        self.steps = [torch.zeros((), device=p.device) for p in parameters]

    def step(self) -> None:
        grads = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        adam(
            list(self.parameters),
            grads,
            self.means,
            self.squares,
            [],
            self.steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.lr,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )
        for parameter in self.parameters:
            parameter.grad = None


class Trainer:
    """Training that can be paused, so that candidates can race."""

    def __init__(self, network: nn.Module, objective: Objective, recipe: Recipe, seed: int) -> None:
        self.network, self.objective, self.recipe, self.seed = network, objective, recipe, seed
        self.parameters = [p for p in network.parameters() if p.requires_grad]
        decayed = self.parameters
        if recipe.decay_first_only:
            decayed = [next(p for p in self.parameters if p.dim() == 2)]
        rest = [p for p in self.parameters if all(p is not other for other in decayed)]
        groups = (decayed, recipe.weight_decay), (rest, 0.0)
        self.optimizers = [Adam(group, recipe.lr, decay) for group, decay in groups if group]
        self.epoch = self.best_epoch = 0
        self.best_criterion = math.inf
        self.best: list[Tensor] = []
        self.history: list[dict[str, float]] = []

    @property
    def finished(self) -> bool:
        patience = self.recipe.patience
        tired = patience is not None and self.epoch - self.best_epoch >= patience
        return self.epoch >= self.recipe.epochs or (tired and bool(self.best))

    def run(self, until: int | None = None, tick: Callable[[int], None] | None = None) -> None:
        """Train up to epoch ``until``, or to the end."""
        while not self.finished and (until is None or self.epoch < until):
            self._epoch()
            if tick:
                tick(self.epoch)

    def swap_best(self) -> None:
        """Give the network its best weights. A second call takes them back, to train on."""
        for position, (parameter, kept) in enumerate(zip(self.parameters, self.best, strict=False)):
            self.best[position], parameter.data = parameter.data, kept

    def _epoch(self) -> None:
        losses = []
        with torch.enable_grad():
            for loss in self.objective.losses(derive(self.seed, self.epoch)):
                loss.backward()
                losses.append(loss.detach())
                with torch.no_grad():
                    for optimizer in self.optimizers:
                        optimizer.step()
        self.epoch += 1
        if self.epoch % self.recipe.validate_every and self.epoch < self.recipe.epochs:
            return
        with torch.no_grad():
            figures = self.objective.validate()
        mean = float(sum(losses[1:], losses[0])) / len(losses)
        if not math.isfinite(mean):
            raise InputError(
                f"Training diverged at epoch {self.epoch}. Lower --lr, or if neighbours are "
                "summed, use --norm or a --propagation that averages."
            )
        criterion = figures.pop("criterion", None)
        self.history.append({"epoch": self.epoch, "train_loss": mean, **figures})
        if criterion is None:
            self.best_epoch = self.epoch
        elif criterion < self.best_criterion:
            self.best_criterion, self.best_epoch = criterion, self.epoch
            self.best = [parameter.detach().clone() for parameter in self.parameters]
