"""The graph convolution of Kipf and Welling."""

from typing import Any

import torch
from torch import Tensor

from nodewise.nn.base import FusedConv
from nodewise.nn.call import Call
from nodewise.nn.dense import Linear, is_plain, parameter, project_sum, summed
from nodewise.nn.graphs import GraphLike, InputGraph
from nodewise.nn.weights import Normalization, weighted


def gcn(layer: Any, graph: InputGraph, call: Call) -> Tensor:
    loop = 0.0
    if layer.normalize and layer.add_self_loops:
        loop = 2.0 if layer.improved else 1.0
    rule = Normalization(loop, symmetric=layer.normalize, mean=layer.aggr == "mean")
    matrix = weighted(graph, call.edge_data, rule, call.x)
    if is_plain(layer.lin) and layer.lin.bias is None:
        return project_sum(layer.lin, matrix, call.x, layer.bias)
    out = summed(matrix, layer.lin(call.x))
    return out if layer.bias is None else out + layer.bias


class GCNConv(FusedConv):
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

    def forward(
        self, x: Tensor, edge_index: GraphLike, edge_weight: Tensor | None = None
    ) -> Tensor:
        return self._run(x, edge_index, edge_weight)

    _equation = gcn

    def _width(self, x: Tensor) -> int:
        return self.out_channels

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}"
