"""Graph convolutional network (Kipf and Welling, 2017): ``softmax(P ReLU(P X W0) W1)``."""

from functools import partial
from typing import Any

from torch import Tensor, nn

from nodewise.graph.topology import RULES, Topology
from nodewise.models.inputs import Context, LayerInput
from nodewise.models.network import Network
from nodewise.models.parts import Conv, Weight
from nodewise.models.recipe import Recipe


class GraphConv(Conv):
    """``rule(H) W``; with a self weight, ``H W0 + rule(H) W1`` over the other nodes only."""

    def __init__(
        self, inputs: int, outputs: int, propagation: str, self_weight: bool, sides: int
    ) -> None:
        super().__init__()
        self.scaling, self.loops = RULES[propagation]
        self.neighbors = nn.ModuleList(Weight(inputs, outputs) for _ in range(sides))
        self.own = None
        if self_weight or sides == 2:
            self.own, self.loops = Weight(inputs, outputs), "none"

    def forward(self, x: LayerInput, block: Topology, context: Context) -> Tensor:
        matrices = block.rule(self.scaling, self.loops)
        first, *rest = (w.over(adj, x) for w, adj in zip(self.neighbors, matrices, strict=True))  # type: ignore[operator]
        h = sum(rest, first)
        return h if self.own is None else self.own(x, len(h), add=h)


class GCN(Network):
    """A GCN of any depth.

    Args:
        propagation: ``symmetric``, ``mean``, ``mean-loops``, ``sum`` or ``sum-loops``.
        self_weight: give a node's own state a matrix of its own. Directed networks always do.
        common: see :class:`~nodewise.models.common.Common`.
    """

    recipe = Recipe(decay_first_only=True)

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
        conv = partial(GraphConv, propagation=propagation, self_weight=self_weight, sides=sides)
        self.stack((conv, conv), (inputs, hidden, outputs), layers, "relu", dropout)
