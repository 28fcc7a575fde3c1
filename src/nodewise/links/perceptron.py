"""A small network over the table of pairs' features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nodewise.features.cells import evenly
from nodewise.links.features import PairFeatures
from nodewise.links.graph import Pairs
from nodewise.links.objective import PairObjective
from nodewise.links.scorer import Dataset, Scorer
from nodewise.models.network import Network
from nodewise.models.recipe import Recipe
from nodewise.training.progress import Progress

_EPOCHS = 12  # into which the steps are cut, to choose when to stop


class TableNetwork(Network):
    """Layers over the logarithms of a table's columns, standardised, and any ``more`` inputs."""

    floor: Tensor
    mean: Tensor
    gain: Tensor

    def __init__(self, columns: int, hidden: Sequence[int], more: int = 0) -> None:
        super().__init__(0.0, {})
        for name in ("floor", "mean", "gain"):
            self.register_buffer(name, torch.ones(columns))
        widths = [columns + more, *hidden, 1]
        self.matrices = nn.ParameterList(map(torch.zeros, pairwise(widths)))
        self.biases = nn.ParameterList(map(torch.zeros, widths[1:]))

    def adapt(self, data: Dataset, seed: int) -> None:
        """Fit the scaling, and start from random weights and the examples' mean odds."""
        sample = data.table[evenly(len(data.table), 5000)]
        for at, column in enumerate(sample.T):
            if column.min() >= 0 and column.any():  # a signed column is hardly bent
                self.floor[at] = float(np.quantile(column[column > 0], 0.1))
        self.mean[:], self.gain[:] = 0, 1
        bent = self.scaled(sample)
        spread = bent.std(0, correction=0)
        self.mean[:], self.gain[:] = bent.mean(0), torch.where(spread > 1e-4, 1 / spread, 0)
        generator = torch.Generator().manual_seed(seed)
        for matrix in self.matrices:
            matrix.data.uniform_(-1, 1, generator=generator).mul_(len(matrix) ** -0.5)
        self.biases[-1].data[:] = -2 - float(data.examples.offsets.mean())

    def scaled(self, table: np.ndarray) -> Tensor:
        values = torch.from_numpy(table) / self.floor
        bent = values.abs().log1p_().copysign_(values)
        return bent.sub_(self.mean).mul_(self.gain).clamp_(-10, 10)

    def odds(self, rows: Tensor) -> Tensor:
        for layer, (matrix, bias) in enumerate(zip(self.matrices, self.biases, strict=True)):
            rows = torch.addmm(bias, functional.silu(rows) if layer else rows, matrix)
        return rows[:, 0]


class _TableObjective(PairObjective):
    def __init__(self, network: TableNetwork, data: Dataset, steps: int) -> None:
        super().__init__(data, steps)
        self._network, self._scaled = network, network.scaled(data.table).contiguous()

    def odds(self, rows: np.ndarray) -> Tensor:
        return self._network.odds(self._scaled.index_select(0, torch.from_numpy(rows)))


@dataclass(eq=False)
class Perceptron(Scorer):
    """A small network over the table. Without ``hidden`` layers it is logistic regression."""

    kind = "perceptron"
    name: str
    hidden: Sequence[int]
    steps: int = 0  # at most
    network: TableNetwork = field(init=False, repr=False)

    def fit(self, features: PairFeatures, data: Dataset, seed: int, progress: Progress) -> None:
        self.network = TableNetwork(data.table.shape[1], self.hidden)
        self.network.adapt(data, seed)
        links = int(data.examples.labels.sum())
        per_epoch = -(-min(self.steps, max(links // 12, 120)) // _EPOCHS)
        lr = 0.015 if self.hidden else 0.03
        recipe = Recipe(lr, _EPOCHS, min(1 / max(links, 1), 0.01))
        objective = _TableObjective(self.network, data, per_epoch)
        best = objective.train(self.network, recipe, seed, lambda *done: progress(self.name, *done))
        self.steps = best * per_epoch

    def for_refit(self) -> Self:
        return replace(self)

    @torch.no_grad()
    def __call__(self, features: PairFeatures, pairs: Pairs, table: np.ndarray) -> np.ndarray:
        return self.network.odds(self.network.scaled(table)).numpy()

    def state(self) -> dict[str, Any]:
        return {"name": self.name, "network": weights_of(self.network)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        network = table_network(state["network"])
        member = cls(state["name"], [len(bias) for bias in network.biases][:-1])
        member.network = network
        return member


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


def table_network(weights: Mapping[str, np.ndarray]) -> TableNetwork:
    widths = [len(weights[f"biases.{at}"]) for at in range((len(weights) - 3) // 2)]
    columns = len(weights["floor"])
    network = TableNetwork(columns, widths[:-1], len(weights["matrices.0"]) - columns)
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return network
