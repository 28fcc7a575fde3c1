"""A small network on the mean of 0 to K hops: ``ReLU(mean_k(Pᵏ) X W0) W1``.

The idea is GRAND's (Feng et al., 2020). Taking ``X W0`` first makes each hop narrow and cheap.
"""

from typing import Any

import torch
from torch import Tensor

from nodewise.graph.topology import RULES, Topology
from nodewise.models.inputs import Context, Signal, dense, first_rows
from nodewise.models.network import Network
from nodewise.models.parts import Conv, Hop, Layer
from nodewise.ops.aggregate import neighbor_sum


class Restart(Conv):
    """``(1 - share) P h + share h0``. Directed, P is the mean of both directions."""

    def __init__(self, propagation: str, share: float) -> None:
        super().__init__()
        self.rule, self.share = RULES[propagation], share

    def forward(self, x: Signal, block: Topology, context: Context) -> Tensor:
        assert context.origin is not None
        first, *rest = (neighbor_sum(adj, dense(x)) for adj in block.rule(*self.rule))
        h = (first + rest[0]) / 2 if rest else first
        return torch.lerp(h, first_rows(context.origin, len(h)), self.share)


class Diffusion(Network):
    """``node_dropout`` blanks whole nodes before they are spread."""

    needs_origin = True

    def __init__(
        self,
        inputs: int,
        outputs: int,
        hidden: int = 32,
        layers: int = 8,
        dropout: float = 0.5,
        node_dropout: float = 0.5,
        propagation: str = "symmetric",
        **common: Any,
    ) -> None:
        super().__init__(dropout, common)
        self.node_dropout = node_dropout
        # Restarting by 1/2, 1/3, ... leaves every power of P with the same weight.
        convs = [Restart(propagation, 1 / (hop + 2)) for hop in range(layers)]
        hops = [Hop(conv, hidden, bias=False) for conv in convs[:-1]]
        hops.append(Hop(convs[-1], hidden, "relu", dropout))
        self.assemble(Layer(inputs, hidden), hops, Layer(hidden, outputs))

    def start(self, x: Signal, context: Context, evidence: Tensor | None = None) -> Signal:
        h = dense(super().start(x, context, evidence))
        if not context.rate(self.node_dropout):
            return h
        return h * dense(context.at(-1).drop(h.new_ones(len(h), 1), self.node_dropout))
