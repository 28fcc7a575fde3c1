"""The options and parameters that GAT and GATv2 share."""

from typing import Any

import torch
from torch import Tensor

from nodewise.nn.base import FusedConv, unsupported
from nodewise.nn.dense import Linear, parameter, reset_glorot
from nodewise.nn.loops import REDUCTIONS, Fill


class MultiHeadConv(FusedConv):
    """GAT and GATv2, but for their scores."""

    bipartite = True
    res: Linear | None
    bias: Tensor | None

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        heads: int,
        concat: bool,
        negative_slope: float,
        dropout: float,
        add_self_loops: bool,
        edge_dim: int | None,
        fill_value: Fill,
        **kwargs: Any,
    ) -> None:
        super().__init__(node_dim=0, **kwargs)
        if isinstance(fill_value, str) and fill_value not in REDUCTIONS:
            raise unsupported(self, f"fill_value={fill_value!r}; it has {', '.join(REDUCTIONS)}")
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.concat, self.negative_slope, self.dropout = concat, negative_slope, dropout
        self.add_self_loops, self.edge_dim, self.fill_value = add_self_loops, edge_dim, fill_value

    def reset_parameters(self) -> None:
        """In PyG's order, so that a seed gives its weights. It draws a shared matrix twice."""
        for part in self._modules.values():
            if isinstance(part, Linear):
                part.reset_parameters()
        for name, own in self.named_parameters(recurse=False):
            if name == "bias":
                torch.nn.init.zeros_(own)
            else:
                reset_glorot(own)

    def _projection(self, in_channels: int, bias: bool = False) -> Linear:
        return Linear(in_channels, self.heads * self.out_channels, bias, glorot=True)

    def _add_output(self, residual: bool, bias: bool) -> None:
        inputs = self.in_channels if isinstance(self.in_channels, int) else self.in_channels[1]
        width, self.residual = self.out_channels * (self.heads if self.concat else 1), residual
        self.res = Linear(inputs, width, bias=False, glorot=True) if residual else None
        self.bias = parameter(width) if bias else None

    def _width(self, x: Tensor) -> int:
        return self.out_channels * (self.heads if self.concat else 1)

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, heads={self.heads}"
