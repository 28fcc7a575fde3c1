"""Which nodes to label next: typical ones, far from the known labels, where the model is unsure."""

import numpy as np
import torch
from torch import Tensor

from nodewise.members.linear import linked_directions
from nodewise.members.projection import Projection
from nodewise.members.smoothing import Smoother, restarting
from nodewise.ops.unit import unit_rows
from nodewise.selection.clusters import representatives
from nodewise.selection.profile import columns_follow_links
from nodewise.tasks import Task
from nodewise.training.inputs import Inputs

_CANDIDATES, _MOST_KNOWN = 20_000, 5_000
_SIGNALS = 128  # random ones, which tell where in a graph without features a node lies
_DEGREE_APPEAL = 0.2  # a well-linked node's label reaches more nodes, and is more often typical


def suggested(
    inputs: Inputs, known: np.ndarray, free: np.ndarray, doubt: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """``count`` of the ``free`` nodes. ``doubt`` says, for every node, how much it matters."""
    rng = np.random.default_rng(seed)
    free = np.sort(rng.permutation(free)[: max(_CANDIDATES, 4 * count)])
    known = rng.permutation(known)[:_MOST_KNOWN]
    places, appeal = _places(inputs, seed)
    weights = torch.from_numpy(doubt[free]).float() + 1e-6
    return free[representatives(places[free], weights, appeal[free], places[known], count, seed)]


def doubt_of(task: Task, outputs: np.ndarray) -> np.ndarray:
    """From 0 for a sure answer to 1 for a toss-up. A number's outputs do not say."""
    if task.numeric:
        return np.ones(len(outputs))
    if task.exclusive:
        second, first = np.partition(outputs, -2, axis=1)[:, -2:].T
        return (1 - first + second) ** 2
    return (4 * outputs * (1 - outputs)).mean(1)


def _places(inputs: Inputs, seed: int) -> tuple[Tensor, Tensor]:
    """A vector for each node, such that nearby ones would get one label; and each one's appeal."""
    projection, smoother = Projection.of(inputs), Smoother.of(inputs)
    own, degrees = projection(inputs), smoother.roots[:, 0] ** 2
    if inputs.structural:
        noise = torch.randn(inputs.count, _SIGNALS, generator=torch.Generator().manual_seed(seed))
        around = unit_rows(smoother(noise, (0, *restarting(0.9, 10)), mean=True))
        return torch.cat([unit_rows(around - around.mean(0)), 0.5 * own], 1), degrees**0
    if columns_follow_links(inputs):
        return linked_directions(inputs, projection, restarting(0.75, 8)), degrees**_DEGREE_APPEAL
    parts = own, smoother(own, (0, 0, 1), mean=True), degrees[:, None].log()
    return torch.cat([_standardised(part) for part in parts], 1), degrees**0


def _standardised(rows: Tensor) -> Tensor:
    rows = rows - rows.mean(0)
    return rows / rows.square().sum(1).mean().sqrt().clamp(min=1e-6)
