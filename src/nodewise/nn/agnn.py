"""The attention-based propagation of Thekumparampil et al."""

from typing import Any

import torch
from torch import Tensor

from nodewise.nn.attention import attended, finished
from nodewise.nn.base import FusedConv, unsupported
from nodewise.nn.call import Call
from nodewise.nn.graphs import GraphLike, InputGraph
from nodewise.ops.attention import neighbor_attention


def agnn(layer: Any, graph: InputGraph, call: Call) -> Tensor:
    if call.x.dim() != 2 or call.x.layout != torch.strided:
        raise unsupported(layer, "a batched or sparse x; give dense nodes × channels")
    adj = attended(graph, layer.add_self_loops)
    out, _ = neighbor_attention(adj, "cosine", call.x.unsqueeze(1), scale=layer.beta)
    return finished(out.squeeze(1))


class AGNNConv(FusedConv):
    """From "Attention-based Graph Neural Network for Semi-supervised Learning" (2018)::

        out_i = Σ_j softmax_j(β cos(x_i, x_j)) x_j,   j over the neighbours of i, and i

    Args:
        requires_grad: whether β, which starts at 1, is learned.
        add_self_loops: whether j includes i.

    Shapes: ``x`` and the result are nodes × channels.
    """

    def __init__(
        self, requires_grad: bool = True, add_self_loops: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.requires_grad, self.add_self_loops = requires_grad, add_self_loops
        if requires_grad:
            self.beta: Tensor = torch.nn.Parameter(torch.ones(1))
        else:
            self.register_buffer("beta", torch.ones(1))

    def reset_parameters(self) -> None:
        if self.requires_grad:
            torch.nn.init.ones_(self.beta)

    def forward(self, x: Tensor, edge_index: GraphLike) -> Tensor:
        return self._run(x, edge_index)

    _equation = agnn

    def _width(self, x: Tensor) -> int:
        return x.shape[-1]
