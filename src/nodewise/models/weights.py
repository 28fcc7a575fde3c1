"""Weight matrices, and how they start.

The first and last matrices of a network start random. Those between them are *inner*, and start as
the identity, so that a deep network begins as a shallow one. A chain of random narrow matrices
would lose the signal, and weight decay would then erase the rest.
"""

import torch
from torch import Tensor, nn

from nodewise.models.inputs import Constant, Context, LayerInput, Sparse, dense, first_rows
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.convolve import convolve
from nodewise.ops.linear import product, sparse_product
from nodewise.ops.pointwise import Activation


def identity(inputs: int, outputs: int) -> Tensor:
    """Where the widths differ, inputs are repeated or averaged to fit."""
    period = min(inputs, outputs)
    same = torch.arange(inputs)[:, None] % period == torch.arange(outputs) % period
    return same / same.sum(0)


class Weight(nn.Module):
    """A weight matrix, stored inputs × outputs so that a sparse row reads whole cache lines."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.matrix = nn.Parameter(torch.empty(inputs, outputs))
        self.inner, self._gain = False, 1.0

    def make_inner(self, gain: float = 1.0) -> None:
        self.inner, self._gain = True, gain

    def initialize(self, generator: torch.Generator | None) -> None:
        if self.inner:
            self.matrix.data.copy_(self._gain * identity(*self.matrix.shape))
        else:
            nn.init.xavier_uniform_(self.matrix, generator=generator)

    def forward(self, x: LayerInput, rows: int | None = None, add: Tensor | None = None) -> Tensor:
        """``x W + add``, for the first ``rows`` rows if given."""
        if not isinstance(x, Sparse):
            own = dense(x) if rows is None else first_rows(x, rows)
            return product(own, self.matrix, add=add)
        matrix = x.matrix if rows is None else x.matrix.first_rows(rows)
        out = sparse_product(matrix, self.matrix, x.dropout, x.seed)
        return out if add is None else out + add

    def over(self, adj: Adjacency, x: LayerInput) -> Tensor:
        """``A x W``."""
        if isinstance(x, Sparse):
            return neighbor_sum(adj, self(x))
        if isinstance(x, Constant):
            return x.over(adj, self.matrix)
        return convolve(adj, x, self.matrix)

    def extra_repr(self) -> str:
        return "{} → {}".format(*self.matrix.shape)


class Layer(nn.Module):
    """A weight matrix, then bias, activation and dropout."""

    def __init__(
        self, inputs: int, outputs: int, activation: Activation = "none", dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.weight, self.bias = Weight(inputs, outputs), nn.Parameter(torch.empty(outputs))
        self.activation, self.dropout = activation, dropout
        self.inner = False

    def make_inner(self) -> None:
        self.inner = True
        self.weight.make_inner()

    def initialize(self, generator: torch.Generator | None) -> None:
        nn.init.zeros_(self.bias)

    def forward(self, x: LayerInput, context: Context, add: Tensor | None = None) -> Tensor:
        h = self.weight(x, add=add)
        return context.activate(h, self.bias, self.activation, self.dropout, inplace=True)
