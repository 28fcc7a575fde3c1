"""The head: from the encoder's vector for each node to its outputs."""

import torch
from torch import Tensor, nn

from nodewise.models.inputs import Context
from nodewise.models.weights import Weight


class NodeHead(nn.Module):
    """``dropout(h) W + b``."""

    def __init__(self, inputs: int, outputs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.weight, self.bias = Weight(inputs, outputs), nn.Parameter(torch.empty(outputs))
        self.dropout = dropout

    def initialize(self, generator: torch.Generator | None) -> None:
        nn.init.zeros_(self.bias)

    def forward(self, vectors: Tensor, context: Context) -> Tensor:
        product = self.weight(context.drop(vectors, self.dropout))
        return context.activate(product, self.bias, "none", 0.0, inplace=True)
