"""Heads: from the encoder's vector for each node to a row of outputs for each example."""

import torch
from torch import Tensor, nn

from nodewise.models.inputs import Context
from nodewise.models.weights import Weight


class Head(nn.Module):
    """``examples`` holds row numbers of ``vectors``, in whatever shape the head reads: one for a
    node, two for a pair. None asks for every node."""

    def forward(self, vectors: Tensor, examples: Tensor | None, context: Context) -> Tensor:
        raise NotImplementedError


class NodeHead(Head):
    """``dropout(h) W + b``."""

    def __init__(self, inputs: int, outputs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.weight, self.bias = Weight(inputs, outputs), nn.Parameter(torch.empty(outputs))
        self.dropout = dropout

    def initialize(self, generator: torch.Generator | None) -> None:
        nn.init.zeros_(self.bias)

    def forward(self, vectors: Tensor, examples: Tensor | None, context: Context) -> Tensor:
        product = self.weight(context.drop(vectors, self.dropout))
        return rows_of(context.activate(product, self.bias, "none", 0.0, inplace=True), examples)


def rows_of(matrix: Tensor, rows: Tensor | None) -> Tensor:
    return matrix if rows is None else matrix.index_select(0, rows)
