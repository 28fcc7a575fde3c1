"""What flows into a layer: hidden states, or input features that may be sparse and never change."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.linear import product
from nodewise.ops.noise import derive
from nodewise.ops.pieces import head
from nodewise.ops.pointwise import Activation, activate


@dataclass(frozen=True, eq=False)
class Sparse:
    """Sparse features, with any dropout left for the product that reads them."""

    matrix: Adjacency
    dropout: float = 0.0
    seed: int | None = None


class Constant:
    """Dense features that nobody will write to, so that their neighbour sums can be kept."""

    def __init__(self, matrix: Tensor) -> None:
        self._matrix = matrix
        self.sums: dict[Any, Tensor] = {}  # by the graph summed over

    @property
    def matrix(self) -> Tensor:
        return self._matrix

    def first_rows(self, count: int) -> Tensor:
        return first_rows(self.matrix, count)

    def over(self, adj: Adjacency, weight: Tensor) -> Tensor:
        """``A X W``."""
        if adj not in self.sums:
            self.sums[adj] = neighbor_sum(adj, self.matrix)
        return product(self.sums[adj], weight)


LayerInput = Tensor | Sparse | Constant


def as_layer_input(x: Any) -> LayerInput:
    """Accept tensors (dense or sparse), NumPy arrays and SciPy matrices."""
    if isinstance(x, Tensor) and x.layout != torch.strided:
        entries = x.to_sparse_coo().coalesce().cpu()
        (rows, columns), values = entries.indices().numpy(), entries.values().float().numpy()
        return Sparse(Adjacency.from_edges(columns, rows, (x.shape[0], x.shape[1]), values))
    if isinstance(x, LayerInput):
        return x
    if hasattr(x, "tocsr"):
        return Sparse(Adjacency.from_scipy(x))
    return torch.tensor(x, dtype=torch.float32)


def dense(x: LayerInput) -> Tensor:
    assert not isinstance(x, Sparse)
    return x.matrix if isinstance(x, Constant) else x


def first_rows(x: LayerInput, count: int) -> Tensor:
    if isinstance(x, Constant):
        return x.first_rows(count)
    assert not isinstance(x, Sparse)
    return x if x.shape[0] == count else head(x, count)


@dataclass(frozen=True)
class Context:
    """What one forward pass hands to every layer.

    Attributes:
        seed: None outside training, where nothing is dropped.
        ids: the whole-graph numbers of the current rows, if they are not all the nodes in order.
        origin: the hidden state before the first hop, for networks that return to it.
        attention: if a list, attention layers add (side, adjacency, weights) to it.
    """

    seed: int | None = None
    ids: np.ndarray | None = None
    origin: Tensor | None = None
    attention: list[tuple[int, Adjacency, Tensor]] | None = None

    def at(self, site: int) -> "Context":
        """The same pass with an unrelated draw."""
        if self.seed is None:
            return self
        return Context(derive(self.seed, site), self.ids, self.origin, self.attention)

    def record(self, side: int, adj: Adjacency, weights: Tensor | None) -> None:
        if self.attention is not None and weights is not None:
            self.attention.append((side, adj, weights))

    def rate(self, dropout: float) -> float:
        return 0.0 if self.seed is None else dropout

    def activate(
        self,
        x: Tensor,
        bias: Tensor | None,
        activation: Activation,
        dropout: float,
        inplace: bool = False,
    ) -> Tensor:
        rate = self.rate(dropout)
        ids = self.ids[: x.shape[0]] if rate and self.ids is not None else None
        return activate(x, bias, activation, rate, self.seed, ids=ids, inplace=inplace)

    def drop(self, x: LayerInput, dropout: float) -> LayerInput:
        if not self.rate(dropout):
            return x
        if isinstance(x, Sparse):
            return replace(x, dropout=dropout, seed=self.seed)
        return self.activate(dense(x), None, "none", dropout)
