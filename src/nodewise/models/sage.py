"""GraphSAGE (Hamilton et al., 2017): ``σ([W AGG(neighbours), B h])``."""

from functools import partial
from typing import Any, cast

from torch import Tensor, nn

from nodewise.graph.topology import Topology
from nodewise.models.aggregators import Aggregator
from nodewise.models.gcn import GraphConv
from nodewise.models.inputs import Context, LayerInput
from nodewise.models.network import Network
from nodewise.models.parts import Conv, Weight
from nodewise.models.recipe import Recipe
from nodewise.ops.pieces import side_by_side
from nodewise.ops.unit import unit_rows


class SageConv(Conv):
    def __init__(
        self, sides: list[Aggregator], own: Weight, concatenate: bool, unit_length: bool
    ) -> None:
        super().__init__()
        self.sides, self.own = nn.ModuleList(sides), own
        self.concatenate, self.unit_length = concatenate, unit_length

    def place(self, first: bool, last: bool) -> None:
        gain = 1.0 if self.concatenate else 1 / (len(self.sides) + 1)
        for aggregator in self.sides:
            cast(Aggregator, aggregator).place(first, last, gain)
        if not (first or last):
            self.own.make_inner(gain)

    def forward(self, x: LayerInput, block: Topology, context: Context) -> Tensor:
        parts = [module(x, block, side, context.at(side)) for side, module in enumerate(self.sides)]
        rows = block.shape[0]
        if self.concatenate:
            h = side_by_side(*parts, self.own(x, rows))
        else:
            h = self.own(x, rows, add=sum(parts[1:], parts[0]))
        return unit_rows(h) if self.unit_length else h


class GraphSAGE(Network):
    """GraphSAGE of any depth.

    Args:
        aggregator: ``mean``, ``max-pool``, ``mean-pool``, ``lstm``, or ``gcn`` (the mean over
            the neighbours and the node, with one matrix).
        combine: in hidden layers, ``concat`` shares the width between the node and its
            neighbours; ``add`` sums them, as PyG does and as the output layer always does.
        unit_length: scale each hidden layer to length 1, before its bias and activation.
    """

    recipe = Recipe(weight_decay=1e-3)

    def __init__(
        self,
        inputs: int,
        outputs: int,
        hidden: int = 128,
        layers: int = 2,
        dropout: float = 0.8,
        aggregator: str = "mean",
        combine: str = "concat",
        unit_length: bool = False,
        **common: Any,
    ) -> None:
        super().__init__(dropout, common)
        count = self.common.sides

        def conv(inputs: int, outputs: int, last: bool = False) -> Conv:
            if aggregator == "gcn":
                return GraphConv(inputs, outputs, "mean-loops", False, count)
            concatenate = combine == "concat" and not last and outputs > count
            share = outputs // (count + 1) if concatenate else outputs
            sides = [Aggregator(inputs, hidden, share, aggregator) for _ in range(count)]
            own = Weight(inputs, outputs - count * share if concatenate else outputs)
            return SageConv(sides, own, concatenate, unit_length and not last)

        convs = (conv, partial(conv, last=True))
        self.stack(convs, (inputs, hidden, outputs), layers, "relu", dropout)
