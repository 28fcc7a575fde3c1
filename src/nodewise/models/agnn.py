"""Attention-based graph neural network (Thekumparampil et al., 2018).

``H1 = ReLU(X W0)``; each hop averages a node's neighbours and itself by
``softmax_j(β cos(H_i, H_j))``, with one β per hop; the outputs are ``H W1``.
"""

from typing import Any

import torch
from torch import Tensor, nn

from nodewise.graph.topology import Loops, Topology
from nodewise.models.heads import NodeHead
from nodewise.models.inputs import Context, LayerInput, dense
from nodewise.models.network import Network
from nodewise.models.parts import Conv, Layer, Weight
from nodewise.models.recipe import Recipe
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.attention import neighbor_attention


class CosineAttention(Conv):
    """Directed, the out-neighbours' average is added through a matrix that tells it apart."""

    overwritable = False

    def __init__(self, width: int, fixed_beta: float | None, directed: bool) -> None:
        super().__init__()
        self.fixed_beta = fixed_beta
        self.beta = nn.Parameter(torch.empty(1), requires_grad=fixed_beta is None)
        self.outgoing = Weight(width, width) if directed else None

    def initialize(self, generator: torch.Generator | None) -> None:
        nn.init.constant_(self.beta, 1.0 if self.fixed_beta is None else self.fixed_beta)

    def forward(self, x: LayerInput, block: Topology, context: Context) -> Tensor:
        h = self.average(dense(x), block, 0, context)
        if self.outgoing is None:
            return h
        return self.outgoing(self.average(dense(x), block, 1, context), add=h)

    def average(
        self, x: Tensor, block: Topology, side: int, context: Context, targets: Tensor | None = None
    ) -> Tensor:
        """Given their own ``targets``, the rows are not among ``x``, and so are not averaged in."""
        loops: Loops = "added" if targets is None else "none"
        if self.fixed_beta == 0 and context.attention is None:  # every score is equal
            return neighbor_sum(block.rule("mean", loops)[side], x)
        adj, wanted = block.rule("sum", loops)[side], context.attention is not None
        query = None if targets is None else targets.unsqueeze(1)
        h, weights = neighbor_attention(
            adj, "cosine", x.unsqueeze(1), query, scale=self.beta, return_weights=wanted
        )
        context.record(side, adj, weights)
        return h.squeeze(1)


def fixed_betas(first_beta: float | str, layers: int) -> list[float | None]:
    """For each hop; None where it is learned."""
    return [None if first_beta == "learned" else float(first_beta)] + [None] * (layers - 1)


class AGNN(Network):
    """``first_beta`` is the first hop's fixed β, or ``"learned"``."""

    recipe = Recipe(epochs=1000)

    def __init__(
        self,
        inputs: int,
        outputs: int,
        hidden: int = 16,
        layers: int = 3,
        dropout: float = 0.5,
        first_beta: float | str = 0.0,
        **common: Any,
    ) -> None:
        super().__init__(dropout, common)
        betas = fixed_betas(first_beta, layers)
        convs = [CosineAttention(hidden, beta, self.common.directed) for beta in betas]
        activation: Any = "relu" if self.common.depth > 1 else "none"
        hops = [self.hop(conv, hidden, activation, 0.0, bias=False) for conv in convs]
        self.assemble(Layer(inputs, hidden, "relu"), hops, NodeHead(hidden, outputs, dropout))
