"""GCN, GraphSAGE, GAT and AGNN over typed links. The settings are those of their namesakes.

``schema`` is the state of a :class:`~nodewise.graph.typed.Schema`.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from nodewise.graph.topology import RULES
from nodewise.models.agnn import fixed_betas
from nodewise.models.gat import Heads
from nodewise.models.typed import TypedNetwork
from nodewise.models.typed_links import Attended, ByCosine, LinkConv, Pooled, Summed
from nodewise.ops.score import Score


class TypedGCN(TypedNetwork):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        schema: Mapping[str, Any],
        hidden: int = 64,
        layers: int = 2,
        dropout: float = 0.2,
        propagation: str = "symmetric",
        **common: Any,
    ) -> None:
        super().__init__(dropout, common)
        conv = partial(Summed, hidden, RULES[propagation][0])
        self.connect(schema, (inputs, hidden, outputs), [conv] * layers, "relu", dropout)


class TypedSAGE(TypedNetwork):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        schema: Mapping[str, Any],
        hidden: int = 64,
        layers: int = 2,
        dropout: float = 0.2,
        aggregator: str = "mean",
        **common: Any,
    ) -> None:
        super().__init__(dropout, common)

        def conv() -> LinkConv:
            if aggregator in ("mean", "gcn"):
                return Summed(hidden, "mean")
            return Pooled(hidden, aggregator)

        self.connect(schema, (inputs, hidden, outputs), [conv] * layers, "relu", dropout)


class TypedGAT(TypedNetwork):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        schema: Mapping[str, Any],
        hidden: int = 8,
        layers: int = 2,
        dropout: float = 0.2,
        heads: int = 8,
        attention_score: Score = "additive",
        attention_dropout: float = 0.0,
        **common: Any,
    ) -> None:
        super().__init__(dropout, common)
        width = heads * hidden

        def conv() -> LinkConv:
            return Attended(Heads(width, heads, hidden, attention_score, attention_dropout))

        self.connect(schema, (inputs, width, outputs), [conv] * layers, "elu", dropout)


class TypedAGNN(TypedNetwork):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        schema: Mapping[str, Any],
        hidden: int = 64,
        layers: int = 2,
        dropout: float = 0.2,
        first_beta: float | str = 0.0,
        **common: Any,
    ) -> None:
        super().__init__(dropout, common)
        convs = [partial(ByCosine, hidden, beta) for beta in fixed_betas(first_beta, layers)]
        activation: Any = "relu" if self.common.depth > 1 else "none"
        self.connect(schema, (inputs, hidden, outputs), convs, activation, dropout)
