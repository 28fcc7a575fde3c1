"""The pieces of a graph that a network is given, one step at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from torch import Tensor

from nodewise.graph.sampling import Neighborhood, Sampler
from nodewise.models.inputs import Signal
from nodewise.models.network import Network
from nodewise.training.inputs import Evidence, Inputs

_WIDEST = 0.7  # of the nodes; beyond it, cutting a block out of the graph saves nothing


class Batch(NamedTuple):
    rows: np.ndarray  # the nodes that come out
    x: Signal
    graph: Neighborhood

    def evidence(self, network: Network, inputs: Inputs, given: Evidence) -> Tensor | None:
        if not network.common.evidence:
            return None
        return inputs.tensor(given.table(inputs.count, self.graph.inputs))


def exact_batch(inputs: Inputs, rows: np.ndarray | None, hops: int, unit: bool = False) -> Batch:
    """All that the distinct ``rows`` (by default every node) depend on, and little else."""
    if rows is None:
        graph = Neighborhood((inputs.topology,) * hops, None, hops)
        rows = np.arange(inputs.count)
    else:
        graph = Sampler(inputs.topology).neighborhood(rows, hops, _WIDEST)
    if graph.inputs is None:  # one signal for all such batches, which then share its sums
        return Batch(rows, inputs.once(("signal", unit), lambda: inputs.signal(None, unit)), graph)
    return Batch(rows, inputs.signal(graph.inputs, unit), graph)


class Batches:
    """The batches of each epoch over ``rows``."""

    def __init__(self, inputs: Inputs, rows: np.ndarray | None, hops: int, unit: bool) -> None:
        self._whole = exact_batch(inputs, rows, hops, unit)

    def epoch(self, seed: int | None) -> Iterator[Batch]:
        """Without a seed, the same batches every time, for validation."""
        yield self._whole
