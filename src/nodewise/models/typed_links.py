"""What a row gathers over one kind of link, by the equations of the networks of one type.

Where the links have features ``e``, each neighbour's state ``h`` is replaced by the message
``ReLU(h + e W + b)``.
"""

from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from nodewise.graph.topology import Scaling, Topology
from nodewise.models.aggregators import Aggregator
from nodewise.models.agnn import CosineAttention
from nodewise.models.gat import Heads
from nodewise.models.inputs import Context, LayerInput
from nodewise.models.weights import Layer, Weight
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.messages import message_sum


class Incoming(NamedTuple):
    """A block of one kind of link, and the features of its entries, if they have any."""

    block: Topology
    features: LayerInput | None


class LinkConv(nn.Module):
    """``own`` is the receivers' states, and ``x`` the senders'."""

    edge: Layer | None  # from the links' features to the width of a state

    def make_inner(self, gain: float) -> None:
        raise NotImplementedError

    def gather(self, own: Tensor, x: Tensor, block: Topology, context: Context) -> Tensor:
        raise NotImplementedError

    def forward(self, own: Tensor, x: Tensor, links: Incoming, context: Context) -> Tensor:
        if self.edge is None:
            ids = links.block.sides[0].col_ids
            return self.gather(own, x, links.block, Context(context.seed, ids))
        edge = self.edge(links.features, Context())
        return self.gather_messages(own, x, edge, links.block, Context(context.seed))

    def gather_messages(
        self, own: Tensor, x: Tensor, edge: Tensor, block: Topology, context: Context
    ) -> Tensor:
        """Each message is made, and then stands as a neighbour of its own."""
        senders, messages = block.sides[0].derived("messages", lambda: _by_message(block))
        return self.gather(own, message_sum(senders, x, edge), messages, context)


def _by_message(block: Topology) -> tuple[Adjacency, Topology]:
    """The sender of each entry, and the entries of each receiver."""
    adj = block.sides[0]
    (rows, columns), count = adj.shape, adj.num_edges
    senders = Adjacency(np.arange(count + 1), adj.indices, (count, columns), trusted=True)
    entries = Adjacency(
        adj.indptr, np.arange(count), (rows, count), adj.weights, row_ids=adj.row_ids, trusted=True
    )
    return senders, Topology((entries,))


class Summed(LinkConv):
    """``rule(H) W``. Its messages are summed as they are made."""

    def __init__(self, width: int, scaling: Scaling) -> None:
        super().__init__()
        self.weight, self.scaling = Weight(width, width), scaling

    def make_inner(self, gain: float) -> None:
        self.weight.make_inner(gain)

    def gather(self, own: Tensor, x: Tensor, block: Topology, context: Context) -> Tensor:
        return self.weight.over(block.rule(self.scaling, "none")[0], x)

    def gather_messages(
        self, own: Tensor, x: Tensor, edge: Tensor, block: Topology, context: Context
    ) -> Tensor:
        return self.weight(message_sum(block.rule(self.scaling, "none")[0], x, edge))


class Pooled(LinkConv):
    def __init__(self, width: int, kind: str) -> None:
        super().__init__()
        self.aggregator = Aggregator(width, width, width, kind)

    def make_inner(self, gain: float) -> None:
        self.aggregator.place(False, False, gain)

    def gather(self, own: Tensor, x: Tensor, block: Topology, context: Context) -> Tensor:
        return self.aggregator(x, block, 0, context)


class Attended(LinkConv):
    def __init__(self, heads: Heads) -> None:
        super().__init__()
        self.heads = heads

    def make_inner(self, gain: float) -> None:
        self.heads.value.make_inner(gain)

    def gather(self, own: Tensor, x: Tensor, block: Topology, context: Context) -> Tensor:
        return self.heads(x, block.sides[0], context, own)[0].flatten(1)


class ByCosine(LinkConv):
    """A matrix after the average tells this kind of link from the others."""

    def __init__(self, width: int, fixed_beta: float | None) -> None:
        super().__init__()
        self.attention = CosineAttention(width, fixed_beta, directed=False)
        self.weight = Weight(width, width)

    def make_inner(self, gain: float) -> None:
        self.weight.make_inner(gain)

    def gather(self, own: Tensor, x: Tensor, block: Topology, context: Context) -> Tensor:
        return self.weight(self.attention.average(x, block, 0, context, own))
