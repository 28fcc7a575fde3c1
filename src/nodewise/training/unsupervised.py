"""Learning without labels: a node should resemble those on its walk, and not random ones.

With unit-length outputs ``z``, a start ``u``, a node ``v`` on its walk and negatives ``n``::

    loss = -log softmax([z_u · z_v, z_u · z_n1, z_u · z_n2, ...] / TEMPERATURE)[0]
"""

from collections.abc import Iterator

import numpy as np
from torch import Tensor
from torch.nn import functional

from nodewise.graph.walks import Walker, uniform
from nodewise.models.inputs import Context
from nodewise.models.network import Network
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import edge_dots
from nodewise.ops.noise import derive
from nodewise.training.batches import exact_batch
from nodewise.training.inputs import Inputs

TEMPERATURE = 0.5


class RandomWalks:
    """An epoch takes one walk from every node that has a link to follow."""

    def __init__(self, network: Network, inputs: Inputs, length: int, negatives: int) -> None:
        self.network, self.inputs, self.length, self.negatives = network, inputs, length, negatives
        self.walker = Walker(inputs.topology)
        self.starts = np.flatnonzero(self.walker.links.counts)

    def losses(self, seed: int) -> Iterator[Tensor]:
        batch = exact_batch(self.inputs, None, self.network.reach, unit=True)
        outputs = self.network.run(batch.x, batch.graph, Context(seed))
        others = self.others(self.starts, derive(seed, -1))
        yield walk_loss(outputs, self.inputs.tensor(self.starts), others, self.length)

    def others(self, starts: np.ndarray, seed: int) -> np.ndarray:
        """For each start, its walk and then its negatives."""
        # Starts pick from one pool, so that a batch need not embed many more nodes than it has.
        pool = self.walker.negatives(max(len(starts), self.negatives), derive(seed, 0))
        picks = (uniform(derive(seed, 1), starts, self.negatives) * len(pool)).astype(np.int64)
        return np.hstack([self.walker.walks(starts, self.length, derive(seed, 2)), pool[picks]])

    def validate(self) -> dict[str, float]:
        return {}


def walk_loss(outputs: Tensor, starts: Tensor, others: np.ndarray, length: int) -> Tensor:
    """``starts`` and ``others`` are rows of ``outputs``; the first ``length`` others are near."""
    z, (count, width) = functional.normalize(outputs), others.shape
    pairs = Adjacency(np.arange(count + 1) * width, others.ravel(), (count, len(z)))
    scores = edge_dots(pairs, z.index_select(0, starts), z).view(count, width) / TEMPERATURE
    near, far = scores.split([length, width - length], dim=1)
    return functional.softplus(far.logsumexp(1, keepdim=True) - near).mean()
