"""A typed network on dated examples. Each branch of their trees stands as a table of its own."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Self, cast

import numpy as np
import torch

from nodewise.features.dated.branches import AGES, ROOT, Neighbors
from nodewise.graph.database import Relation
from nodewise.graph.paths import Path
from nodewise.graph.topology import Topology
from nodewise.graph.typed import Schema
from nodewise.members.network import NetworkMember
from nodewise.models import ALL_NETWORKS
from nodewise.models.inputs import Constant, Context, LayerInput, as_layer_input
from nodewise.models.typed import TypedNeighborhood, TypedNetwork
from nodewise.models.typed_links import Incoming
from nodewise.ops.adjacency import Adjacency
from nodewise.training.batches import Batch, Batches
from nodewise.training.inputs import Inputs
from nodewise.training.progress import Progress, silent
from nodewise.training.supervised import Problem
from nodewise.training.team import ALONE, ProcessGroup

_PROBE = 64  # examples whose trees tell how large a step is
_STATES = 6  # kept for each row of a tree in a step


def _link(number: int, parent: int) -> Path:
    return (Relation(str(number), ("parent",), str(parent), down=True),)


def _schema(neighbors: Neighbors) -> Schema:
    branches, encoders = neighbors.branches, neighbors.encoders
    links = tuple(_link(number, branch.parent) for number, branch in enumerate(branches))
    widths = {str(n): encoders[branch.table].width + AGES for n, branch in enumerate(branches)}
    return Schema(str(ROOT), links, widths)


class DatedBatches(Batches):
    """An example's tree is the same in training and in prediction."""

    def __init__(
        self,
        width: int,
        inputs: Inputs,
        rows: np.ndarray | None,
        hops: int,
        unit: bool,
        group: ProcessGroup = ALONE,
    ) -> None:
        assert inputs.neighbors is not None
        self.neighbors, self._width = inputs.neighbors, width
        super().__init__(replace(inputs, sampled=True), rows, hops, unit, group)

    def step_count(self, rows: int) -> int:
        probe = self._rows[:: max(len(self._rows) // _PROBE, 1)]
        reached = sum(len(part.rows) for part in self.neighbors.of_examples(probe).sample())
        each = 4 * self._width * _STATES * (1 + reached / max(len(probe), 1))
        return max(1, math.ceil(rows / self.inputs.budget.fitting(lambda size: size * each)))

    def sample(self, rows: np.ndarray, seed: int) -> Batch:
        neighbors, ids = self.neighbors.of_examples(rows), {str(ROOT): rows}
        features, links = dict[str, LayerInput](), dict[Path, Incoming]()
        for number, part in enumerate(neighbors.sample()):
            branch, count = neighbors.branches[number], len(part.rows)
            matrix = neighbors.features(branch, part)
            dense = isinstance(matrix, np.ndarray)
            x = Constant(self.inputs.tensor(matrix)) if dense else as_layer_input(matrix)
            ids[str(number)], features[str(number)] = np.arange(count, dtype=np.int32), x
            shape = len(part.indptr) - 1, count
            side = Adjacency(part.indptr, ids[str(number)], shape, trusted=True)
            block = Topology((side,), whole_degrees=(side.row_sums, np.ones(count)))
            links[_link(number, branch.parent)] = Incoming(block, None)
        graph = TypedNeighborhood((), rows, hops=[links] * self.hops, rows=ids, features=features)
        return Batch(rows, self.inputs.layer_input(rows, self.unit), graph)


class DatedMember(NetworkMember):
    kind = "dated network"
    typed = True

    @classmethod
    def suited(cls, model: str, neighbors: Neighbors) -> Self:
        name, schema = f"typed {model}", _schema(neighbors)
        settings = {"schema": schema.state(), "dropout": 0.2, "input_dropout": 0.3}
        recipe = replace(ALL_NETWORKS[name].recipe, lr=0.003, epochs=100, patience=25)
        # Many examples share a customer, so they teach less than their number suggests.
        return cls(name, name, settings, replace(recipe, least_pace=1.0, weight_decay=5e-3))

    def fit(self, problem: Problem, progress: Progress = silent) -> None:
        super().fit(replace(problem, inputs=replace(problem.inputs, sampled=True)), progress)

    def batches(self) -> Callable[..., Batches]:
        return partial(DatedBatches, self.network.width)

    @torch.no_grad()
    def outputs(
        self, inputs: Inputs, rows: np.ndarray | None = None, hidden: bool = False
    ) -> np.ndarray:
        network = cast(TypedNetwork, self.network.to(inputs.device))
        found = []
        for batch in self.batches()(inputs, rows, self.reach, self.unit).epoch(None):
            run = network.embed if hidden else partial(network.run, context=Context())
            found.append(run(batch.x, batch.graph).cpu().numpy())
        return np.vstack(found)
