"""A network over several tables: a stem for each, and in each hop ``h W + Σ_kinds gather(links)``.

Each table and each kind of link has its own weights in each hop (Schlichtkrull et al., 2018). A hop
computes only the tables that can still reach an answer.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import Tensor, nn

from nodewise.graph.paths import Path
from nodewise.graph.sampling import Neighborhood
from nodewise.graph.typed import Schema, sender
from nodewise.models.heads import NodeHead
from nodewise.models.inputs import Context, LayerInput, dense, first_rows
from nodewise.models.network import Network
from nodewise.models.parts import Conv, Layer, Weight
from nodewise.models.recipe import Recipe
from nodewise.models.typed_links import Incoming, LinkConv
from nodewise.ops.pointwise import Activation


@dataclass(frozen=True, eq=False, kw_only=True)
class TypedNeighborhood(Neighborhood):
    """``nodes`` is the root's ``rows``, and ``hops`` takes the place of ``blocks``.

    Attributes:
        rows: those of each table that go in. Every hop computes the first of them.
        features: of those rows, for each table but the root.
    """

    hops: Sequence[Mapping[Path, Incoming]]
    rows: Mapping[str, np.ndarray]
    features: Mapping[str, LayerInput]


class TypedConv(Conv):
    """One table's part of a hop. Its block lists, for each kind of link, the senders' states and
    the links."""

    def __init__(self, width: int, links: list[LinkConv]) -> None:
        super().__init__()
        self.own, self.links = Weight(width, width), nn.ModuleList(links)

    def place(self, first: bool, last: bool) -> None:
        parts: list[Any] = [self.own, *self.links]
        for part in parts:
            part.make_inner(1 / len(parts))

    def forward(self, x: LayerInput, block: Any, context: Context) -> Tensor:
        own, h = dense(x), None
        for number, (conv, (senders, links)) in enumerate(zip(self.links, block, strict=True)):
            part = conv(own, senders, links, context.at(number))
            # No backward pass needs a product's output, so the other parts are added into it.
            h = self.own(own, add=part) if h is None else h.add_(part)
        return self.own(own) if h is None else h


class TypedNetwork(Network):
    """It runs on a :class:`TypedNeighborhood`, with the root's features as ``x``."""

    recipe = Recipe(patience=60)

    def connect(
        self,
        schema: Mapping[str, Any],
        sizes: tuple[int, int, int],
        link_convs: Sequence[Callable[[], LinkConv]],
        activation: Activation,
        dropout: float,
    ) -> None:
        """``link_convs`` has, for each hop, what makes its layer for one kind of link."""
        self.schema, (inputs, self._width, outputs) = Schema.from_state(schema), sizes
        width, layers = self._width, len(link_convs)
        # The tables that have states before each hop, and after the last.
        self.stages = [self.schema.within(layers - stage) for stage in range(layers + 1)]
        widths = [inputs, *(self.schema.widths[table] for table in self.stages[0][1:])]
        stem, *others = (Layer(features, width, "relu", dropout) for features in widths)
        self.other_stems = nn.ModuleList(others)
        hops: list[Any] = []
        for make, tables in zip(link_convs, self.stages[1:], strict=True):
            parts = [self.hop(self._conv(t, make), width, activation, dropout) for t in tables]
            if not (self.common.residual or self.common.standardize):
                for part in parts:
                    part.place(False, False)
            hops.append(nn.ModuleList(parts))
        self.assemble(stem, hops, NodeHead(width, outputs))

    def _conv(self, table: str, make: Callable[[], LinkConv]) -> TypedConv:
        convs = []
        for link in self.schema.into(table):
            conv, features = make(), self.schema.edge_width(link)
            conv.edge = Layer(features, self._width) if features else None
            convs.append(conv)
        return TypedConv(self._width, convs)

    @property
    def width(self) -> int:
        return self._width

    def start_table(
        self, table: str, x: LayerInput, context: Context, evidence: Tensor | None = None
    ) -> Tensor:
        if table == self.schema.root:
            return dense(self.start(x, context, evidence))
        number = self.stages[0].index(table)
        context = context.at(-number)
        x = context.at(0).drop(x, self.input_dropout)
        return self.other_stems[number - 1](x, context.at(1))

    def step_table(
        self,
        hop: int,
        table: str,
        states: Mapping[str, Tensor],
        links: Mapping[Path, Incoming],
        context: Context,
    ) -> Tensor:
        block = [(states[sender(link)], links[link]) for link in self.schema.into(table)]
        own = first_rows(states[table], block[0][1].block.shape[0]) if block else states[table]
        number = self.stages[hop + 1].index(table)
        return self.get_submodule(f"hops.{hop}.{number}")(
            own, block, context.at(3 + hop).at(number)
        )

    def _encode(
        self, x: Any, graph: Any, hops: int, context: Context, evidence: Tensor | None
    ) -> tuple[Tensor, Context]:
        root = self.schema.root
        contexts = {table: replace(context, ids=rows) for table, rows in graph.rows.items()}
        states = {
            table: self.start_table(table, features, contexts[table], evidence)
            for table, features in {root: x, **graph.features}.items()
        }
        for hop, links in enumerate(graph.hops):
            states = {
                table: self.step_table(hop, table, states, links, contexts[table])
                for table in self.stages[hop + 1]
            }
        return states[root], contexts[root]
