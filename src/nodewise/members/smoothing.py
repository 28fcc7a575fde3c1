"""Weighted sums of the powers of the graph's matrix, with the links taken both ways."""

from collections.abc import Hashable, Sequence

import numpy as np
import torch
from torch import Tensor

from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.training.inputs import Inputs
from nodewise.training.states import States

_PLAIN = States()


def restarting(decay: float, hops: int) -> list[float]:
    """The powers' weights in personalised PageRank, cut off at ``hops``. They sum to 1."""
    return [(1 - decay) * decay**hop for hop in range(hops)] + [decay**hops]


class Smoother:
    """``S = D̂^-½ Â D̂^-½``, and through it the neighbours' mean, ``D̂^-½ S D̂^½``."""

    def __init__(self, topology: Topology) -> None:
        if topology.directed:
            first, second = (side.to_scipy() for side in topology.sides)
            sides = (Adjacency.from_scipy(first + second),)
            whole = topology.whole_degrees and (np.add(*topology.whole_degrees),)
            topology = Topology(sides, topology.loops, topology.loop_weight, whole)
        (self.matrix,) = topology.rule("symmetric", "added")
        degrees = topology.rule("sum", "added")[0].row_sums / topology.loop_weight
        self.roots = torch.from_numpy(np.sqrt(degrees).astype(np.float32))[:, None]

    @classmethod
    def of(cls, inputs: Inputs) -> "Smoother":
        return inputs.once("smoother", lambda: cls(inputs.topology))

    def __call__(
        self,
        values: Tensor,
        powers: Sequence[float],
        mean: bool = False,
        states: States = _PLAIN,
        key: Hashable = None,
    ) -> Tensor:
        """``Σ powers[k] Sᵏ values``; with ``mean``, of the neighbours' mean in place of S."""
        start = values * self.roots if mean else values
        total = start * powers[-1]
        for left in reversed(range(len(powers) - 1)):
            total = neighbor_sum(self.matrix, total).add_(start, alpha=powers[left])
            total = states.pinned(key, total, left, sum(powers[left:]))
        return total.div_(self.roots) if mean else total

    def at(self, node: int, values: Tensor, powers: Sequence[float], mean: bool = False) -> Tensor:
        """One row of that. S is symmetric, so a single column spread from the node gives it."""
        start = torch.zeros(len(values), 1)
        start[node] = 1
        shares = self(start, powers)
        return (shares * self.roots / self.roots[node] if mean else shares).T @ values

    def agreement(self, values: Tensor) -> Tensor:
        """The covariance between a node's values and the mean of its neighbours'."""
        plain = torch.ones_like(self.roots)
        own_share = 1 / self.roots**2
        around = self(values, (0, 1), mean=True) - own_share * values
        around /= (plain - own_share).clamp(min=1e-6)
        covariance = values.T @ around / len(values)
        return (covariance + covariance.T) / 2
