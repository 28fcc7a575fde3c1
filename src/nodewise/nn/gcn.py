"""The graph convolution of Kipf and Welling."""

from typing import Any

import torch
from torch import Tensor

from nodewise.nn.base import Conv
from nodewise.nn.call import Call
from nodewise.nn.dense import Linear, parameter
from nodewise.nn.links import Edges, Links
from nodewise.nn.weights import Rule, weighted


class GCNConv(Conv):
    """From "Semi-Supervised Classification with Graph Convolutional Networks" (2017)::

        out = D^-1/2 (A + I) D^-1/2 x Wᵀ + b,   D the row sums of A + I

    Args:
        in_channels: -1 takes it from the first input.
        improved: added self-loops weigh 2. As in PyG, only when the edges have weights.
        cached: accepted. Every graph is cached, and a changed one is always noticed.
        add_self_loops: the default is ``normalize``.
        normalize: whether to scale by D.

    Shapes: ``x`` is (batch ×) nodes × in, ``edge_weight`` is E, and the result is nodes × out.
    """

    aggregations = ("add", "sum", "mean")

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        improved: bool = False,
        cached: bool = False,
        add_self_loops: bool | None = None,
        normalize: bool = True,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if add_self_loops and not normalize:
            raise ValueError("GCNConv takes add_self_loops=True only with normalize=True")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.improved, self.cached, self.normalize = improved, cached, normalize
        self.add_self_loops = normalize if add_self_loops is None else add_self_loops
        self.lin = Linear(in_channels, out_channels, bias=False, glorot=True)
        self.bias = parameter(out_channels) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        self.lin.reset_parameters()
        if self.bias is not None:
            torch.nn.init.zeros_(self.bias)

    def forward(self, x: Tensor, edge_index: Edges, edge_weight: Tensor | None = None) -> Tensor:
        return self._run(x, edge_index, edge_weight)

    def _equation(self, links: Links, call: Call) -> Tensor:
        if call.edge_data is not None and links.values is not None:
            raise self._unsupported("edge_weight with a graph that has values; put them in it")
        loop = 0.0 if not self.add_self_loops else 2.0 if self.improved else 1.0
        rule = Rule(loop, symmetric=self.normalize, mean=self.aggr == "mean")
        return self.lin.of_sum(weighted(links, call.edge_data, rule, call.x), call.x, self.bias)

    def _width(self, x: Tensor) -> int:
        return self.out_channels

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}"
