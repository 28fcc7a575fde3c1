"""What every network shares: an encoder, and a head.

The encoder is a stem and one step per hop, and gives a vector for each node. The head turns those
into outputs. Without a head, the vectors are the outputs.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn

from nodewise.graph.graph import Graph
from nodewise.graph.sampling import Neighborhood
from nodewise.graph.topology import Topology
from nodewise.models.common import Common
from nodewise.models.heads import NodeHead
from nodewise.models.inputs import Context, LayerInput, as_layer_input, dense
from nodewise.models.parts import Conv, Hop, Layer, MakeConv, Weight
from nodewise.models.recipe import Recipe
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.noise import MASK
from nodewise.ops.pointwise import Activation

_HOP_STYLE = ("depth", "norm", "standardize", "residual")


class Network(nn.Module):
    """Call it with features and a ``Graph`` (or blocks from a sampler) for one row per node.

    :meth:`start`, :meth:`step` and :meth:`finish` are the same pass in pieces, for running a large
    graph one layer at a time.
    """

    recipe: ClassVar[Recipe] = Recipe()
    needs_origin: ClassVar[bool] = False

    def __init__(self, dropout: float, common: dict[str, Any]) -> None:
        super().__init__()
        self.common = Common(**common)
        given = self.common.input_dropout
        self.input_dropout = dropout if given is None else given

    def assemble(self, stem: Layer | None, hops: Sequence[Hop], head: NodeHead | None) -> None:
        self.stem, self.hops, self.head = stem, nn.ModuleList(hops), head
        self.evidence = None
        if self.common.evidence and stem is not None:
            self.evidence = Weight(self.common.evidence, len(stem.bias))
        self.reset_parameters(self.common.seed)

    def inner_parameters(self) -> list[nn.Parameter]:
        """Those that start as the identity, with their biases."""
        modules = [module for module in self.modules() if getattr(module, "inner", False)]
        return [parameter for module in modules for parameter in module.parameters(recurse=False)]

    def hop(
        self, conv: Conv, width: int, activation: Activation, dropout: float, bias: bool = True
    ) -> Hop:
        style = {name: getattr(self.common, name) for name in _HOP_STYLE}
        return Hop(conv, width, activation, dropout, bias=bias, **style)

    def stack(
        self,
        convs: tuple[MakeConv, MakeConv],
        sizes: tuple[int, int, int],
        layers: int,
        activation: Activation,
        dropout: float,
    ) -> None:
        """Hops that each have weights. In the plain form, the last one gives the outputs."""
        (hidden_conv, output_conv), (inputs, hidden, outputs), common = convs, sizes, self.common
        stem, head = None, None
        if common.residual or common.evidence:
            stem, inputs = Layer(inputs, hidden, activation, dropout), hidden
        if common.residual or common.norm or common.standardize or common.depth > 1:
            head = NodeHead(hidden, outputs)
        hops = []
        for _ in range(layers if head else layers - 1):
            hops.append(self.hop(hidden_conv(inputs, hidden), hidden, activation, dropout))
            inputs = hidden
        if head is None:
            hops.append(Hop(output_conv(inputs, outputs), outputs))
        if not (common.residual or common.standardize):  # those train well from random weights
            for number, hop in enumerate(hops, 1):
                hop.place(stem is None and number == 1, head is None and number == layers)
        self.assemble(stem, hops, head)

    def reset_parameters(self, seed: int | None = None) -> None:
        generator = None if seed is None else torch.Generator().manual_seed(seed)
        for module in self.modules():
            if initialize := getattr(module, "initialize", None):
                initialize(generator)

    def start_from(self, scores: Tensor) -> None:
        """Set the outputs' bias. Otherwise the weights would bend to an imbalanced prior."""
        last: Any = self.head or self.hops[-1]
        last.bias.data.copy_(scores)

    @property
    def width(self) -> int:
        """Of the encoder's vectors."""
        if self.hops:
            return cast(Hop, self.hops[-1]).width
        assert self.stem is not None
        return len(self.stem.bias)

    @property
    def reach(self) -> int:
        """How many hops away a node can affect an output."""
        return len(self.hops)

    @property
    def embedding_reach(self) -> int:
        """The hops up to the last hidden layer (or the outputs, if there is no hidden layer)."""
        return self.reach if self.head else max(self.reach - 1, 1)

    def start(self, x: LayerInput, context: Context, evidence: Tensor | None = None) -> LayerInput:
        x = context.at(0).drop(x, self.input_dropout)
        if self.stem is None:
            return x
        known = None if self.evidence is None or evidence is None else self.evidence(evidence)
        return self.stem(x, context.at(1), known)

    def step(self, hop: int, h: LayerInput, block: Topology, context: Context) -> Tensor:
        if block.directed != self.common.directed:
            kind = "a directed" if block.directed else "an undirected"
            raise ValueError(
                f"this is {kind} graph; build the network with directed={block.directed}"
            )
        return self.hops[hop](h, block, context.at(3 + hop))

    def finish(self, vectors: Tensor, context: Context) -> Tensor:
        return vectors if self.head is None else self.head(vectors, context.at(2))

    def forward(
        self,
        x: Any,
        graph: Graph | Topology | Neighborhood,
        *,
        evidence: Tensor | None = None,
        seed: int | None = None,
    ) -> Tensor:
        """The outputs (logits). In training, ``seed`` fixes the dropout."""
        if self.training and seed is None:
            seed = int(torch.randint(MASK, ()))
        return self.run(x, graph, Context(seed if self.training else None), evidence)

    def run(
        self,
        x: Any,
        graph: Graph | Topology | Neighborhood,
        context: Context,
        evidence: Tensor | None = None,
    ) -> Tensor:
        """The outputs. The context alone says whether this is training."""
        vectors, context = self._encode(x, graph, self.reach, context, evidence)
        return self.finish(vectors, context)

    def embed(
        self, x: Any, graph: Graph | Topology | Neighborhood, *, evidence: Tensor | None = None
    ) -> Tensor:
        """The last hidden layer, without dropout."""
        return self._encode(x, graph, self.embedding_reach, Context(), evidence)[0]

    def _encode(
        self, x: Any, graph: Any, hops: int, context: Context, evidence: Tensor | None
    ) -> tuple[Tensor, Context]:
        if not isinstance(graph, Neighborhood):
            topology = graph.topology if isinstance(graph, Graph) else graph
            if not isinstance(topology, Topology):
                raise TypeError("pass the graph as nodewise.read_graph returns it")
            graph = Neighborhood((topology,) * hops, None, hops)
        if len(graph.blocks) != hops:
            raise ValueError(f"the network needs {hops} blocks, not {len(graph.blocks)}")
        return self._through(as_layer_input(x), graph, replace(context, ids=graph.inputs), evidence)

    def _through(
        self, x: LayerInput, graph: Neighborhood, context: Context, evidence: Tensor | None
    ) -> tuple[Tensor, Context]:
        h = self.start(x, context, evidence)
        if self.needs_origin:
            context = replace(context, origin=dense(h))
        return self._spread(h, graph, context)

    def _spread(
        self, h: LayerInput, graph: Neighborhood, context: Context
    ) -> tuple[Tensor, Context]:
        for hop, block in enumerate(graph.blocks):
            h = self.step(hop, h, block, context)
            if hop + 1 == graph.whole and graph.nodes is not None:
                h, origin = neighbor_sum(graph.picker, h), context.origin
                if origin is not None and hop + 1 < len(graph.blocks):
                    origin = neighbor_sum(graph.picker, origin)
                context = replace(context, ids=graph.nodes, origin=origin)
        return dense(h), context
