"""A network that ignores the graph: the baseline that shows whether the links help."""

from typing import Any

from nodewise.models.heads import NodeHead
from nodewise.models.network import Network
from nodewise.models.parts import Layer


class MLP(Network):
    def __init__(
        self, inputs: int, outputs: int, hidden: int = 64, dropout: float = 0.5, **common: Any
    ) -> None:
        super().__init__(dropout, common)
        self.assemble(Layer(inputs, hidden, "relu", dropout), [], NodeHead(hidden, outputs))
