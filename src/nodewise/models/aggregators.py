"""GraphSAGE's ways to gather the neighbours: a mean, a pool, or an LSTM."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nodewise.errors import InputError
from nodewise.graph.topology import Topology
from nodewise.models.inputs import Context, LayerInput
from nodewise.models.weights import Layer, Weight, identity
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_max
from nodewise.ops.csr import offsets
from nodewise.ops.noise import COLUMN, MASK, ROW, mix
from nodewise.ops.pointwise import activate

LONGEST_SEQUENCE = 64  # an LSTM reads at most this many of a node's neighbours


class Mirrored(Weight):
    """Starts as ``[W, -W]``."""

    def initialize(self, generator: torch.Generator | None) -> None:
        super().initialize(generator)
        half = self.matrix.shape[1] // 2
        self.matrix.data[:, half : 2 * half] = -self.matrix.data[:, :half]


class Difference(Weight):
    """Starts as the first half of its input less the second.

    After :class:`Mirrored` that undoes the ReLU, since ``ReLU(z) - ReLU(-z) = z``. A pool then
    starts close to the mean, without the offset by which a maximum grows with the degree.
    """

    def initialize(self, generator: torch.Generator | None) -> None:
        inputs, outputs = self.matrix.shape
        half = inputs // 2
        # √2, so that under weight decay the two halves cost what the node's own matrix does.
        block = self._gain * 2**0.5 * identity(half, outputs)
        self.matrix.data.zero_()
        self.matrix.data[: 2 * half] = torch.cat([block, -block])


class SummingLSTM(nn.LSTM):
    """An LSTM that starts as a fading sum of what it reads, with every gate fixed."""

    inner = True

    @torch.no_grad()
    def initialize(self, generator: torch.Generator | None) -> None:
        for parameter in self.parameters():
            parameter.zero_()
        _, _, cell, _ = self.get_parameter("weight_ih_l0").chunk(4)
        _, forget_gate, _, output_gate = self.get_parameter("bias_ih_l0").chunk(4)
        cell.fill_diagonal_(1.0)
        forget_gate.fill_(1.0)
        output_gate.fill_(2.0)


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
            self.lstm = SummingLSTM(hidden, hidden, device="meta").to_empty(device="cpu")
        self.weight = Weight(inputs if kind == "mean" else hidden, outputs)

    def place(self, first: bool, last: bool, gain: float) -> None:
        """As :meth:`Conv.place`. A pool has two matrices in a row, so one of them may be inner."""
        if not first:
            if self.transform is not None:
                self.transform.make_inner()
            if not last:
                self.weight.make_inner(gain)
        elif self.transform is not None and not last and len(self.transform.bias) > 1:
            self.transform.weight = Mirrored(*self.transform.weight.matrix.shape)
            self.weight = Difference(*self.weight.matrix.shape)
            self.weight.make_inner(1.0 if self.lstm is None else 2.0)  # its input gate halves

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
