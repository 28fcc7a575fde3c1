"""The pieces that networks are assembled from."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from nodewise.graph.topology import Topology
from nodewise.models.inputs import Constant, Context, LayerInput, Sparse, dense, first_rows
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.convolve import convolve
from nodewise.ops.linear import product, sparse_product
from nodewise.ops.pointwise import Activation


class Weight(nn.Module):
    """A weight matrix, stored inputs × outputs so that a sparse row reads whole cache lines."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.matrix = nn.Parameter(torch.empty(inputs, outputs))

    def initialize(self, generator: torch.Generator | None) -> None:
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

    def initialize(self, generator: torch.Generator | None) -> None:
        nn.init.zeros_(self.bias)

    def forward(self, x: LayerInput, context: Context, add: Tensor | None = None) -> Tensor:
        h = self.weight(x, add=add)
        return context.activate(h, self.bias, self.activation, self.dropout, inplace=True)


class Standardize(nn.Module):
    """Batch normalisation. After training its statistics are frozen: it acts on each node alone.

    Unlike LayerNorm it magnifies the small differences that are left in a mean of neighbours.
    """

    mean: Tensor
    variance: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain, self.shift = nn.Parameter(torch.empty(width)), nn.Parameter(torch.empty(width))
        self.register_buffer("mean", torch.empty(width))
        self.register_buffer("variance", torch.empty(width))

    def initialize(self, generator: torch.Generator | None) -> None:
        for tensor, value in ((self.gain, 1), (self.shift, 0), (self.mean, 0), (self.variance, 1)):
            nn.init.constant_(tensor, value)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        training = context.seed is not None and len(x) > 1
        parts = self.mean, self.variance, self.gain, self.shift
        return nn.functional.batch_norm(x, *parts, training, momentum=0.3)


class Conv(nn.Module):
    """The part of a hop that reads the neighbours."""

    overwritable = True  # its backward pass does not need its output

    def forward(self, x: LayerInput, block: Topology, context: Context) -> Tensor:
        raise NotImplementedError


MakeConv = Callable[[int, int], Conv]


class Hop(nn.Module):
    """One hop: ``x + more(dropout(activation(norm(conv(x) + bias))))``, each part optional.

    ``more`` is ``depth - 1`` further layers, applied to each node alone.
    """

    def __init__(
        self,
        conv: Conv,
        width: int,
        activation: Activation = "none",
        dropout: float = 0.0,
        *,
        bias: bool = True,
        depth: int = 1,
        norm: bool = False,
        standardize: bool = False,
        residual: bool = False,
    ) -> None:
        super().__init__()
        self.conv, self.residual = conv, residual
        self.activation, self.dropout = activation, dropout
        self.norm = nn.LayerNorm(width) if norm else None
        self.standardize = Standardize(width) if standardize else None
        self.bias = nn.Parameter(torch.empty(width)) if bias and not standardize else None
        self.more = nn.ModuleList(
            Layer(width, width, activation, dropout) for _ in range(depth - 1)
        )

    def initialize(self, generator: torch.Generator | None) -> None:
        if self.bias is not None:
            nn.init.zeros_(self.bias)
        if self.norm is not None:
            self.norm.reset_parameters()

    def forward(self, x: LayerInput, block: Topology, context: Context) -> Tensor:
        h, bias, inplace = self.conv(x, block, context.at(0)), self.bias, self.conv.overwritable
        if self.standardize is not None:
            h, inplace = self.standardize(h, context), True
        if self.norm is not None:
            h = self.norm(context.activate(h, bias, "none", 0.0, inplace))
            bias, inplace = None, True
        h = context.activate(h, bias, self.activation, self.dropout, inplace)
        for site, layer in enumerate(self.more, 1):
            h = layer(h, context.at(site))
        return h + first_rows(x, len(h)) if self.residual else h
