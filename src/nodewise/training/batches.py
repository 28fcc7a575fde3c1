"""The pieces of a graph that a network is given, one step at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from torch import Tensor

from nodewise.graph.sampling import Neighborhood, Sampler
from nodewise.models.inputs import LayerInput
from nodewise.models.network import Network
from nodewise.ops.noise import derive
from nodewise.training.inputs import Inputs
from nodewise.training.known import KnownLabels
from nodewise.training.team import ALONE, ProcessGroup

WIDEST = 0.7  # of the nodes; beyond it, cutting a block out of the graph saves nothing


class Batch(NamedTuple):
    rows: np.ndarray  # the nodes that come out
    x: LayerInput
    graph: Neighborhood

    def evidence(self, network: Network, inputs: Inputs, given: KnownLabels) -> Tensor | None:
        return inputs.with_evidence(given).label_input(network, self.graph.inputs)


def exact_batch(inputs: Inputs, rows: np.ndarray | None, hops: int, unit: bool = False) -> Batch:
    """All that the distinct ``rows`` (by default every node) depend on, and little else."""
    if rows is None:
        graph = Neighborhood((inputs.topology,) * hops, None, hops)
        rows = np.arange(inputs.count)
    else:
        graph = Sampler(inputs.topology).neighborhood(rows, hops, WIDEST)
    if graph.inputs is None:  # one input for all such batches, which then share its sums
        x = inputs.once(("layer input", unit), lambda: inputs.layer_input(None, unit))
        return Batch(rows, x, graph)
    return Batch(rows, inputs.layer_input(graph.inputs, unit), graph)


def step_count(inputs: Inputs, rows: int, hops: int) -> int:
    """The steps in an epoch over that many nodes."""
    if not inputs.sampled:
        return 1
    return max(1, math.ceil(rows / inputs.budget.batch(inputs.topology, hops)))


class Batches:
    """The batches of each epoch over ``rows``: one of them all, or samples if the inputs say so.

    In a process group, each process gets its part of every sampled batch.

    Attributes:
        load: the nodes that this process was given in the last step, or in the last epoch of
            validation. With none, it gets a stand-in batch, so that it takes every step.
        passed: steps of the next epoch that were made before a restart; stand-ins replace them.
    """

    def __init__(
        self,
        inputs: Inputs,
        rows: np.ndarray | None,
        hops: int,
        unit: bool,
        group: ProcessGroup = ALONE,
    ) -> None:
        self.inputs, self.hops, self.unit, self.group = inputs, hops, unit, group
        self._whole = None
        if not inputs.sampled:
            batch = self.exact(rows)
            self._whole = batch._replace(graph=replace(batch.graph, lasting=True))
        self._rows = np.arange(inputs.count) if rows is None else rows
        self.steps, self.load, self.passed = self.step_count(len(self._rows)), 1, 0

    def epoch(self, seed: int | None) -> Iterator[Batch]:
        """Without a seed, the same batches every time, for validation."""
        if self._whole is not None:
            yield self._whole
        elif seed is None:
            yield from self._fixed()
        else:
            yield from self._shuffled(seed)

    def _shuffled(self, seed: int) -> Iterator[Batch]:
        rows = np.random.default_rng(seed).permutation(self._rows)
        passed, self.passed = self.passed, 0
        for step, part in enumerate(np.array_split(rows, self.steps)):
            own = self._own(np.sort(part))
            self.load = 0 if step < passed else len(own)
            yield self.sample(own if self.load else part[:1], derive(seed, -2, step))

    def _fixed(self) -> Iterator[Batch]:
        own = self._own(self._rows)
        self.load = len(own)
        parts = np.array_split(own, min(self.steps, len(own))) if len(own) else [self._rows[:1]]
        for part in parts:
            yield self.sample(part, 0)

    def _own(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.group.rank :: self.group.size]

    def step_count(self, rows: int) -> int:
        return step_count(self.inputs, rows, self.hops)

    def exact(self, rows: np.ndarray | None) -> Batch:
        return exact_batch(self.inputs, rows, self.hops, self.unit)

    def sample(self, rows: np.ndarray, seed: int) -> Batch:
        graph = self.inputs.sampler.sample(rows, self.inputs.budget.fanouts(self.hops), seed)
        return Batch(rows, self.inputs.layer_input(graph.nodes, self.unit), graph)
