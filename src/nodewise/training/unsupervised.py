"""Learning without labels: a node should resemble those on its walk, and not random ones.

With unit-length outputs ``z``, a start ``u``, a node ``v`` on its walk and negatives ``n``::

    loss = -log softmax([z_u · z_v, z_u · z_n1, z_u · z_n2, ...] / TEMPERATURE)[0]
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from torch import Tensor
from torch.nn import functional

from nodewise.features.cells import evenly
from nodewise.graph.walks import RandomWalker, uniform
from nodewise.models.inputs import Context
from nodewise.models.network import Network
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import edge_dots
from nodewise.ops.noise import derive
from nodewise.ops.unit import unit_rows
from nodewise.training.batches import Batch, Batches
from nodewise.training.inputs import Inputs
from nodewise.training.team import ALONE, ProcessGroup

TEMPERATURE = 0.5


class WalkBatches(Batches):
    """An epoch takes one walk from every node that has a link to follow, or from ``most`` of them.

    A sampled batch is of the usual size, and holds the starts, their walks and their negatives.

    Attributes:
        pairs: for the last batch, a row per start: itself, its walk and its negatives, as rows of
            the batch.
    """

    def __init__(
        self,
        inputs: Inputs,
        hops: int,
        length: int,
        negatives: int,
        most: int | None = None,
        group: ProcessGroup = ALONE,
    ) -> None:
        self.length, self._negatives = length, negatives
        self._walker = RandomWalker(inputs.topology)
        starts = np.flatnonzero(self._walker.links.counts)
        per_step = len(starts)
        if inputs.sampled:
            per_step = max(inputs.budget.batch(inputs.topology, hops) // (length + 2), 1)
            inputs = replace(inputs, budget=replace(inputs.budget, batch_size=per_step))
            starts = starts[evenly(len(starts), most or len(starts))]
        self.starts, self._pool = starts, max(per_step, negatives)
        super().__init__(inputs, starts if inputs.sampled else None, hops, unit=True, group=group)

    def epoch(self, seed: int | None) -> Iterator[Batch]:
        if not self.inputs.sampled:
            self.pairs = self._draw(self.starts, seed or 0)
        yield from super().epoch(seed)

    def sample(self, rows: np.ndarray, seed: int) -> Batch:
        nodes, places = np.unique(self._draw(rows, seed), return_inverse=True)
        self.pairs = places.reshape(len(rows), -1)
        return super().sample(nodes, seed)

    def _draw(self, starts: np.ndarray, seed: int) -> np.ndarray:
        # Starts pick their negatives from one pool, so that those add few nodes to a batch.
        pool = self._walker.negatives(self._pool, derive(seed, -3))
        picks = (uniform(derive(seed, -4), starts, self._negatives) * len(pool)).astype(np.int64)
        walks = self._walker.walks(starts, self.length, derive(seed, -5))
        return np.hstack([starts[:, None], walks, pool[picks]], dtype=np.int32)


class RandomWalks:
    held_out = None

    def __init__(self, network: Network, batches: WalkBatches) -> None:
        self.network, self.batches = network, batches

    def losses(self, seed: int) -> Iterator[Tensor]:
        for step, batch in enumerate(self.batches.epoch(seed)):
            outputs = self.network.run(batch.x, batch.graph, Context(derive(seed, step)))
            yield walk_loss(outputs, self.batches.pairs, self.batches.length)

    def validate(self) -> dict[str, float]:
        return {}


def walk_loss(outputs: Tensor, pairs: np.ndarray, length: int) -> Tensor:
    """Each row of ``pairs`` is a start, ``length`` nodes near it, and then its negatives."""
    z, others = unit_rows(outputs), pairs[:, 1:]
    widths = np.bincount(pairs[:, 0] + 1, minlength=len(z) + 1) * others.shape[1]
    # The starts ascend, so this is a square matrix in their order, and no row of z is copied.
    wanted = Adjacency(widths.cumsum(), others.ravel(), (len(z), len(z)))
    scores = edge_dots(wanted, z, z).view(others.shape) / TEMPERATURE
    near, far = scores.split([length, others.shape[1] - length], dim=1)
    return functional.softplus(far.logsumexp(1, keepdim=True) - near).mean()
