"""The pieces that networks are assembled from."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from nodewise.graph.topology import Topology
from nodewise.models.inputs import Context, LayerInput, first_rows
from nodewise.models.weights import Layer, Weight
from nodewise.ops.pointwise import Activation

__all__ = ["Conv", "Hop", "Layer", "MakeConv", "Weight"]  # all that a new layer needs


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

    def place(self, first: bool, last: bool) -> None:
        """Mark its inner weights, given whether it reads the features or gives the outputs.

        By default its matrices are taken to be side by side, with their products added.
        """
        if not (first or last):
            weights = [module for module in self.modules() if isinstance(module, Weight)]
            for weight in weights:
                weight.make_inner(1 / len(weights))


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
        self.conv, self.width, self.residual = conv, width, residual
        self.activation, self.dropout = activation, dropout
        self.norm = nn.LayerNorm(width) if norm else None
        self.standardize = Standardize(width) if standardize else None
        self.bias = nn.Parameter(torch.empty(width)) if bias and not standardize else None
        more = [Layer(width, width, activation, dropout) for _ in range(depth - 1)]
        for layer in more:
            layer.make_inner()
        self.more = nn.ModuleList(more)
        self.inner = False

    def place(self, first: bool, last: bool) -> None:
        """As :meth:`Conv.place`."""
        self.inner = not (first or last)
        self.conv.place(first, last)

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
