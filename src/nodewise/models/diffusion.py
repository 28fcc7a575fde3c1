"""A small network on the mean of 0 to K hops: ``ReLU(mean_k(Pᵏ) X W0) W1``.

The idea is GRAND's (Feng et al., 2020). Taking ``X W0`` first makes each hop narrow and cheap.
"""

from typing import Any

from torch import Tensor

from nodewise.graph.topology import RULES, Topology
from nodewise.models.heads import NodeHead
from nodewise.models.inputs import Context, LayerInput, dense, first_rows
from nodewise.models.network import Network
from nodewise.models.parts import Conv, Hop, Layer
from nodewise.ops.aggregate import neighbor_sum


class Restart(Conv):
    """``P h + h0``: K of these sum the powers 0 to K. Directed, P is the mean of both ways."""

    def __init__(self, propagation: str) -> None:
        super().__init__()
        self.rule = RULES[propagation]

    def forward(self, x: LayerInput, block: Topology, context: Context) -> Tensor:
        assert context.origin is not None
        first, *rest = (neighbor_sum(adj, dense(x)) for adj in block.rule(*self.rule))
        h = (first + rest[0]) / 2 if rest else first
        return h.add_(first_rows(context.origin, len(h)))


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
        convs = [Restart(propagation) for _ in range(layers)]
        hops = [Hop(conv, hidden, bias=False) for conv in convs[:-1]]
        hops.append(Hop(convs[-1], hidden, "relu", dropout))
        self.assemble(Layer(inputs, hidden), hops, NodeHead(hidden, outputs))

    def start(self, x: LayerInput, context: Context, evidence: Tensor | None = None) -> LayerInput:
        h = dense(super().start(x, context, evidence))
        share = h.new_full((len(h), 1), 1 / (self.reach + 1))
        return h * dense(context.at(-1).drop(share, self.node_dropout))
