"""Graph attention network (Veličković et al., 2018): ``σ(Σ_u α_vu W h_u)`` for each head."""

from typing import Any, cast

import torch
from torch import Tensor, nn

from nodewise.graph.topology import Topology
from nodewise.models.inputs import Context, LayerInput, dense, first_rows
from nodewise.models.network import Network
from nodewise.models.parts import Conv, Weight
from nodewise.models.recipe import Recipe
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.attention import neighbor_attention
from nodewise.ops.convolve import head_dots
from nodewise.ops.score import Score


class Heads(nn.Module):
    """Attention over one adjacency, by the additive, GATv2 or scaled dot-product score."""

    def __init__(self, inputs: int, heads: int, width: int, score: Score, dropout: float) -> None:
        super().__init__()
        self.shape, self.score, self.dropout = (heads, width), score, dropout
        self.value = Weight(inputs, heads * width)
        self.query = None if score == "additive" else Weight(inputs, heads * width)
        self.key = Weight(inputs, heads * width) if score == "dot" else None
        count = {"additive": 2, "gatv2": 1, "dot": 0}[score]
        self.vectors = nn.ParameterList(torch.empty(heads, width) for _ in range(count))

    def initialize(self, generator: torch.Generator | None) -> None:
        for vector in self.vectors:
            nn.init.xavier_uniform_(vector, generator=generator)

    def forward(
        self, x: LayerInput, adj: Adjacency, context: Context, targets: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """``targets`` holds the states of the rows, if they are not the first of ``x``."""
        rows, (heads, width) = adj.shape[0], self.shape
        value, key, scale = self.value(x).view(-1, heads, width), None, None
        if self.query is None:
            query, key = head_dots(value, *self.vectors)
            if targets is not None:
                (query,) = head_dots(self.value(targets).view(-1, heads, width), self.vectors[0])
            query = first_rows(query, rows)
        else:
            query = self.query(x if targets is None else targets, rows).view(-1, heads, width)
            scale = self.vectors[0] if self.key is None else value.new_full((heads,), width**-0.5)
            key = None if self.key is None else self.key(x).view(-1, heads, width)
        if context.rate(self.dropout):  # as in the authors' code, the messages are dropped too
            key = value if key is None else key
            value = dense(context.at(0).drop(value.flatten(1), self.dropout)).view_as(value)
        return neighbor_attention(
            adj,
            self.score,
            value,
            query,
            key,
            scale=scale,
            dropout=context.rate(self.dropout),
            seed=context.seed,
            return_weights=context.attention is not None,
        )


class AttentionConv(Conv):
    """The heads side by side if they fill ``outputs``, and otherwise their mean."""

    overwritable = False

    def __init__(self, sides: list[Heads], inputs: int, outputs: int, self_weight: bool) -> None:
        super().__init__()
        self.sides, self.outputs = nn.ModuleList(sides), outputs
        self.own = Weight(inputs, outputs) if self_weight else None

    def place(self, first: bool, last: bool) -> None:
        if first or last:
            return
        added = [cast(Heads, heads).value for heads in self.sides]
        if self.own is not None:
            added.append(self.own)
        for weight in added:
            weight.make_inner(1 / len(added))

    def forward(self, x: LayerInput, block: Topology, context: Context) -> Tensor:
        parts = []
        for side, adj in enumerate(block.rule("sum", "added" if self.own is None else "none")):
            h, weights = self.sides[side](x, adj, context.at(side))
            context.record(side, adj, weights)
            parts.append(h.flatten(1) if h.shape[1] * h.shape[2] == self.outputs else h.mean(1))
        h = sum(parts[1:], parts[0])
        return h if self.own is None else self.own(x, len(h), add=h)


class GAT(Network):
    """A GAT of any depth.

    Args:
        hidden: the width of each of the ``heads``, which are concatenated.
        output_heads: the heads of the last layer, which are averaged.
        attention_score: ``additive``, ``gatv2`` or ``dot``.
        attention_dropout: on the attention weights and on the messages; by default ``dropout``.
        self_weight: give a node's own state a matrix of its own, instead of a self-loop.
    """

    recipe = Recipe(lr=0.005, epochs=1000, patience=100)

    def __init__(
        self,
        inputs: int,
        outputs: int,
        hidden: int = 8,
        layers: int = 2,
        dropout: float = 0.6,
        heads: int = 8,
        output_heads: int = 1,
        attention_score: Score = "additive",
        attention_dropout: float | None = None,
        self_weight: bool = False,
        **common: Any,
    ) -> None:
        super().__init__(dropout, common)
        rate = dropout if attention_dropout is None else attention_dropout

        def conv(inputs: int, outputs: int, heads: int, width: int) -> Conv:
            sides = [
                Heads(inputs, heads, width, attention_score, rate) for _ in range(self.common.sides)
            ]
            return AttentionConv(sides, inputs, outputs, self_weight)

        def hidden_conv(inputs: int, outputs: int) -> Conv:
            return conv(inputs, outputs, heads, hidden)

        def output_conv(inputs: int, outputs: int) -> Conv:
            return conv(inputs, outputs, output_heads, outputs)

        convs = hidden_conv, output_conv
        self.stack(convs, (inputs, heads * hidden, outputs), layers, "elu", dropout)
