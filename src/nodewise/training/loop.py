"""The one training loop: Adam on an objective's losses, remembering the best epoch."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, Protocol

import torch
from torch import Tensor

from nodewise.errors import InputError
from nodewise.models.network import Network
from nodewise.models.recipe import Recipe
from nodewise.ops.noise import derive
from nodewise.ops.pool import reusing_memory
from nodewise.training.adam import optimizers
from nodewise.training.batches import Batches
from nodewise.training.checkpoints import Checkpoints, State

Tick = Callable[[float], None]  # called with the epochs done
_PROGRESS = ("epoch", "best_epoch", "best_criterion", "history")


class Objective(Protocol):
    """Each process's losses and figures are means, which count by the nodes of its batches."""

    @property
    def batches(self) -> Batches: ...

    @property
    def held_out(self) -> Batches | None: ...

    def losses(self, seed: int) -> Iterator[Tensor]:
        """One epoch: a loss for each optimiser step, made only when it is asked for."""

    def validate(self) -> dict[str, float]:
        """Held-out figures, of which the lowest ``criterion`` is best; empty if there are none."""


class Trainer:
    """Training that can be resumed from a checkpoint."""

    def __init__(
        self,
        network: Network,
        objective: Objective,
        recipe: Recipe,
        seed: int,
        checkpoints: Checkpoints | None = None,
    ) -> None:
        self.network, self.objective, self.recipe, self.seed = network, objective, recipe, seed
        self.parameters = [p for p in network.parameters() if p.requires_grad]
        self._learned = [*self.parameters, *network.buffers()]
        self.optimizers = optimizers(network, recipe)
        self.epoch = self.best_epoch = 0
        self.best_criterion = math.inf
        self.best: list[Tensor] = []
        self.history: list[dict[str, float]] = []
        self._losses: list[Tensor] = []  # of the epoch in progress
        self._group, self._checkpoints = objective.batches.group, checkpoints

    @property
    def finished(self) -> bool:
        patience = self.recipe.patience
        if patience is not None and self.best and self.epoch - self.best_epoch >= patience:
            return True
        return self.epoch >= self.recipe.epochs

    @reusing_memory()
    def run(self, tick: Tick | None = None) -> None:
        checkpoints = self._checkpoints
        if checkpoints and (saved := checkpoints.begin()):
            self._restore(*saved)
        while not self.finished:
            self._epoch(tick)
            if tick:
                tick(self.epoch)
            if checkpoints:
                checkpoints.offer(self._state)
        if checkpoints:
            checkpoints.offer(self._state, last=True)

    def restore_best(self) -> None:
        """Give the network the weights of its best epoch, if any was validated."""
        for parameter, kept in zip(self._learned, self.best, strict=False):
            parameter.data = kept

    def _epoch(self, tick: Tick | None) -> None:
        losses, steps = self._losses, self.objective.losses(derive(self.seed, self.epoch))
        if losses:  # resumed within the epoch
            steps = islice(steps, len(losses), None)
            self.objective.batches.passed = len(losses)
        with torch.enable_grad():
            for loss in steps:
                if losses:
                    self._between_steps(tick)
                loss.backward()
                losses.append(loss.detach())
                with torch.no_grad():
                    if self._group.size > 1:
                        self._share_gradients(losses[-1])
                    for optimizer in self.optimizers:
                        optimizer.step()
        self.epoch, self._losses = self.epoch + 1, []
        if self.epoch % self.recipe.validate_every and self.epoch < self.recipe.epochs:
            return
        with torch.no_grad():
            figures = self.objective.validate()
        if self._group.size > 1 and (held_out := self.objective.held_out):
            values = torch.tensor(list(figures.values()), dtype=torch.float64)
            self._group.average([values], held_out.load)
            figures = dict(zip(figures, values.tolist(), strict=True))
        mean = float(torch.stack(losses).sum()) / len(losses)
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
            self.best = [parameter.detach().clone() for parameter in self._learned]

    def _between_steps(self, tick: Tick | None) -> None:
        if tick:
            tick(self.epoch + min(len(self._losses) / self.objective.batches.steps, 1))
        if self._checkpoints:
            self._checkpoints.offer(self._state)

    def _share_gradients(self, loss: Tensor) -> None:
        grads = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        self._group.average([*grads, loss], self.objective.batches.load)
        for parameter, grad in zip(self.parameters, grads, strict=True):
            parameter.grad = grad

    def _tensors(self) -> list[Tensor]:
        moments = [t for o in self.optimizers for t in (*o.means, *o.squares, *o.steps)]
        return [*self._learned, *moments]

    def _state(self) -> State:
        plain = {name: getattr(self, name) for name in _PROGRESS}
        plain["losses"] = [float(loss) for loss in self._losses]
        return plain, [t.detach().cpu().contiguous().numpy() for t in self._tensors() + self.best]

    @torch.no_grad()
    def _restore(self, plain: dict[str, Any], arrays: list[Any]) -> None:
        own, device = self._tensors(), self.parameters[0].device
        saved = [torch.tensor(array, device=device) for array in arrays]
        for tensor, value in zip(own, saved, strict=False):
            tensor.copy_(value)
        self.best = saved[len(own) :]
        self._losses = [torch.tensor(loss, device=device) for loss in plain["losses"]]
        vars(self).update({name: plain[name] for name in _PROGRESS})
