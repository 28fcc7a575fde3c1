"""A typed network's batches, the memory that they take, and its prediction in bounded memory."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch

from nodewise.features.paths.related import Related
from nodewise.graph.typed import Schema, receiver, sender
from nodewise.models.inputs import Context
from nodewise.models.typed import TypedNeighborhood, TypedNetwork
from nodewise.training.batches import Batch, Batches
from nodewise.training.footprint import ENTRY
from nodewise.training.inputs import Inputs
from nodewise.training.layerwise import stacked
from nodewise.training.team import ALONE, ProcessGroup, current_group
from nodewise.training.typed_inputs import TypedInputs

Fanouts = Sequence[int | None]
_ROW_STATES, _MESSAGE_STATES = 4, 4  # kept for a row, and for a link with features, in each hop


def step_bytes(related: Related, schema: Schema, width: int, rows: int, fanouts: Fanouts) -> float:
    """A training step on so many of the root's rows, if no two of them share a neighbour."""
    lengths = {name: table.length for name, table in related.database.tables.items()}
    reached, total = {schema.root: float(min(rows, lengths[schema.root]))}, 0.0
    for fanout in fanouts:
        wider = dict(reached)
        for link in (link for link in schema.links if receiver(link) in reached):
            count = reached[receiver(link)]
            degree = len(link[0].columns) * lengths[link[0].table] / max(lengths[receiver(link)], 1)
            entries = count * min(degree, fanout or degree)
            features = min(schema.edge_width(link), 256)
            message = 4 * (features + _MESSAGE_STATES * width) if features else 0
            total += entries * (ENTRY + message) + count * 8 * width
            wider[sender(link)] = wider.get(sender(link), 0) + entries
        reached = {table: min(count, lengths[table]) for table, count in wider.items()}
        total += sum(reached.values()) * 4 * width * _ROW_STATES
    return total + sum(4 * n * min(schema.widths[table], 256) for table, n in reached.items())


def typed_batch(
    typed: TypedInputs, rows: np.ndarray, fanouts: Fanouts, unit: bool, seed: int = 0
) -> Batch:
    root = typed.schema.root
    blocks = typed.sampler.sample(root, rows, fanouts, seed)
    reached = blocks[0].rows
    features = {table: typed.layer_input(table, part, unit) for table, part in reached.items()}
    x, hops = features.pop(root), [typed.incoming(block, unit) for block in blocks]
    graph = TypedNeighborhood((), reached[root], hops=hops, rows=reached, features=features)
    return Batch(rows, x, graph)


class TypedBatches(Batches):
    def __init__(
        self,
        network: TypedNetwork,
        inputs: Inputs,
        rows: np.ndarray | None,
        hops: int,
        unit: bool,
        group: ProcessGroup = ALONE,
    ) -> None:
        self.typed, self._width = TypedInputs.of(inputs, network.schema), network.width
        super().__init__(inputs, rows, hops, unit, group)

    def step_count(self, rows: int) -> int:
        if not self.inputs.sampled:
            return 1
        budget, typed = self.inputs.budget, self.typed
        fanouts = budget.fanouts(self.hops)
        step = partial(step_bytes, typed.related, typed.schema, self._width, fanouts=fanouts)
        return max(1, math.ceil(rows / budget.fitting(step)))

    def exact(self, rows: np.ndarray | None) -> Batch:
        rows = np.arange(self.inputs.count) if rows is None else rows
        return typed_batch(self.typed, rows, [None] * self.hops, self.unit)

    def sample(self, rows: np.ndarray, seed: int) -> Batch:
        return typed_batch(self.typed, rows, self.inputs.budget.fanouts(self.hops), self.unit, seed)


@torch.no_grad()
def table_by_table(
    network: TypedNetwork, inputs: Inputs, rows: np.ndarray, unit: bool, hidden: bool
) -> np.ndarray:
    """The exact outputs of the distinct ``rows``. Each hop is computed for every row of each table
    before the next, a block at a time, and its states go to disk if they are large."""
    typed, group = TypedInputs.of(inputs, network.schema), current_group()
    piece, last = int(group.numbers(inputs.budget.piece).min()), network.reach
    states: dict[str, np.ndarray] = {}

    def work(stage: int, table: str, part: np.ndarray) -> np.ndarray:
        if stage == 0:
            evidence = None
            if network.common.evidence and table == network.schema.root:
                evidence = inputs.tensor(inputs.evidence.table(inputs.count, part))
            x = typed.layer_input(table, part, unit)
            return network.start_table(table, x, Context(), evidence).cpu().numpy()
        (block,) = typed.sampler.sample(table, part, [None])
        read = {name: inputs.tensor(states[name][at]) for name, at in block.rows.items()}
        h = network.step_table(stage - 1, table, read, typed.incoming(block, unit), Context())
        if stage == last and not hidden:
            h = network.finish(h, Context())
        return h.cpu().numpy()

    def computed(stage: int, table: str) -> np.ndarray:
        wanted = rows if stage == last else np.arange(typed.sampler.lengths[table])
        sizes = np.full(len(wanted), 2 + min(network.schema.widths[table], 256) // network.width)
        for link in network.schema.into(table) if stage else ():
            sizes += typed.links[link].adjacency.counts[wanted]
        ends, total = np.cumsum(sizes), int(sizes.sum())
        count = math.ceil(
            total * (4 * network.width * _MESSAGE_STATES + ENTRY) / piece / group.size
        )
        cuts = np.searchsorted(ends, np.linspace(0, total, count * group.size + 1)[1:-1], "right")
        bounds = np.unique([0, *cuts, len(wanted)]) if len(wanted) else [0, 0]
        parts = [wanted[start:stop] for start, stop in pairwise(bounds)]
        return stacked(group.spread(parts, partial(work, stage, table)), len(wanted), piece)

    for stage, tables in enumerate(network.stages):
        states = {table: computed(stage, table) for table in tables}
    return states[network.schema.root]
