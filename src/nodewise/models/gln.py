"""Graph linear network (Thekumparampil et al., 2018): ``softmax(P² X W0 W1)``."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nodewise.graph.sampling import Neighborhood
from nodewise.graph.topology import RULES, Topology
from nodewise.models.gcn import GraphConv
from nodewise.models.heads import NodeHead
from nodewise.models.inputs import Constant, Context, LayerInput, dense
from nodewise.models.network import Network
from nodewise.models.parts import Conv, Layer
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.linear import product


class Propagate(Conv):
    """``rule(H)``, with nothing to learn."""

    def __init__(self, propagation: str) -> None:
        super().__init__()
        self.rule = RULES[propagation]

    def forward(self, x: LayerInput, block: Topology, context: Context) -> Tensor:
        return neighbor_sum(block.rule(*self.rule)[0], dense(x))


class GLN(Network):
    """A GCN without its non-linearity; ``layers`` is the power of P.

    Where a hop has several inputs (``self_weight``, or two directions), each has its own matrix.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        hidden: int = 16,
        layers: int = 2,
        dropout: float = 0.5,
        propagation: str = "symmetric",
        self_weight: bool = False,
        **common: Any,
    ) -> None:
        super().__init__(dropout, common)
        sides = self.common.sides

        def conv() -> Conv:
            if self_weight or sides == 2:
                return GraphConv(hidden, hidden, propagation, self_weight, sides)
            return Propagate(propagation)

        hops = [self.hop(conv(), hidden, "none", 0.0, bias=False) for _ in range(layers)]
        self.assemble(Layer(inputs, hidden), hops, NodeHead(hidden, outputs, dropout))
        hops_learn = len(list(self.hops.parameters())) > 0
        self._commutes = not (self.input_dropout or self.common.evidence or hops_learn)

    def _through(
        self, x: LayerInput, graph: Neighborhood, context: Context, evidence: Tensor | None
    ) -> tuple[Tensor, Context]:
        """With nothing learned or dropped on the way, training propagates ``[X 1]`` just once."""
        if not (self._commutes and graph.lasting and isinstance(x, Constant) and self.stem):
            return super()._through(x, graph, context, evidence)
        if graph not in x.sums:
            padded = functional.pad(x.matrix, (0, 1), value=1)
            x.sums[graph], _ = self._spread(padded, graph, context)
        stem = torch.cat([self.stem.weight.matrix, self.stem.bias[None]])
        return product(x.sums[graph], stem), replace(context, ids=graph.nodes)
