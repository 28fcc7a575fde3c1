"""GraphSAGE (Hamilton et al., 2017): ``σ([W AGG(neighbours), B h])``."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nodewise.errors import InputError
from nodewise.graph.topology import Topology
from nodewise.models.gcn import GraphConv
from nodewise.models.inputs import Context, LayerInput
from nodewise.models.network import Network, Recipe
from nodewise.models.parts import Conv, Layer, Weight
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_max
from nodewise.ops.csr import offsets
from nodewise.ops.noise import COLUMN, MASK, ROW, mix
from nodewise.ops.pieces import side_by_side
from nodewise.ops.pointwise import activate
from nodewise.ops.unit import unit_rows

LONGEST_SEQUENCE = 64  # an LSTM reads at most this many of a node's neighbours


class Aggregator(nn.Module):
    """``W AGG(neighbours)`` on one side of the graph."""

    def __init__(self, inputs: int, hidden: int, outputs: int, kind: str) -> None:
        super().__init__()
        self.kind = kind
        self.transform = None
        if kind != "mean":  # a maximum is the same with ReLU after it, and then has no tied zeros
            self.transform = Layer(inputs, hidden, "none" if kind == "max-pool" else "relu")
        self.lstm = None
        if kind == "lstm":
            self.lstm = nn.LSTM(hidden, hidden, device="meta").to_empty(device="cpu")
        self.weight = Weight(inputs if kind == "mean" else hidden, outputs)

    def initialize(self, generator: torch.Generator | None) -> None:
        for parameter in self.lstm.parameters() if self.lstm else ():
            bound = parameter.shape[0] ** -0.5 * 2  # 1 / √hidden, as torch has it
            nn.init.uniform_(parameter, -bound, bound, generator=generator)

    def forward(self, x: LayerInput, block: Topology, side: int, context: Context) -> Tensor:
        h: Any = x if self.transform is None else self.transform(x, context)
        if self.kind in ("mean", "mean-pool"):
            return self.weight.over(block.rule("mean", "none")[side], h)
        if block.weighted:
            raise InputError(
                f"The {self.kind} aggregator cannot use edge weights, and this graph has them. "
                "Use --aggregator mean or mean-pool, or remove the weight column."
            )
        if self.lstm is None:
            return self.weight(activate(neighbor_max(block.sides[side], h), None, "relu"))
        from nodewise.nn.lstm import lstm_aggregate

        read = sequences(block.sides[side], h, context.seed)
        return self.weight(lstm_aggregate(self.lstm, read, h))


def sequences(adj: Adjacency, h: Tensor, seed: int | None) -> Adjacency:
    """Each row's neighbours in reading order: shuffled in training, else set by their states."""
    rows, columns = adj.targets().astype(np.int64), adj.indices
    rank = np.arange(adj.num_edges) - np.repeat(adj.indptr[:-1], adj.counts)

    def first_by(keys: np.ndarray) -> np.ndarray:
        return np.argsort(rows << 32 | keys)[rank < LONGEST_SEQUENCE]

    if seed is None:
        # Sort by a projection of the state, then deal the ranks out in a fixed scrambled order,
        # which looks like a shuffle but depends on no id or position.
        direction = torch.arange(1, h.shape[1] + 1, device=h.device).sin()
        ordered = np.argsort((h.detach() * direction).sum(1).float().cpu().numpy(), kind="stable")
        places = np.sort(rows << 32 | np.argsort(ordered)[columns]) & MASK
        read = ordered[places[adj.derived("dealt", lambda: first_by(mix(rank + 1)))]]
    else:
        targets, sources = (
            np.arange(count) if ids is None else ids.astype(np.int64)
            for ids, count in zip((adj.row_ids, adj.col_ids), adj.shape, strict=True)
        )
        keys = np.repeat(mix(seed + targets * ROW), adj.counts) + (sources * COLUMN)[columns]
        read = columns[first_by(mix(keys))]
    indptr = offsets(np.minimum(adj.counts, LONGEST_SEQUENCE))
    return Adjacency(indptr, read, adj.shape, trusted=True)


class SageConv(Conv):
    def __init__(
        self, sides: list[Aggregator], own: Weight, concatenate: bool, unit_length: bool
    ) -> None:
        super().__init__()
        self.sides, self.own = nn.ModuleList(sides), own
        self.concatenate, self.unit_length = concatenate, unit_length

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

        convs = (conv, lambda i, o: conv(i, o, last=True))
        self.stack(convs, (inputs, hidden, outputs), layers, "relu", dropout)
