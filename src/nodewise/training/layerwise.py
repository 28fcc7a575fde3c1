"""Exact prediction in bounded memory: each layer for all the nodes that need it, then the next.

A layer is computed a block of rows at a time, and its outputs go to disk if they are large.
In a team, the blocks are dealt out, and every process receives every output.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nodewise.graph.sampling import nodes_of, widened
from nodewise.io import scratch
from nodewise.models.inputs import Context, Signal, dense
from nodewise.models.network import Network
from nodewise.training.gathered import rows_as_signal
from nodewise.training.inputs import Inputs
from nodewise.training.team import current_team


class _Layer(NamedTuple):
    matrix: np.ndarray
    place: np.ndarray | None  # each node's row; None if they are all here, in order

    def signal(self, nodes: np.ndarray, device: torch.device) -> Signal:
        rows = nodes if self.place is None else self.place.take(nodes)
        return rows_as_signal(self.matrix, rows, device)


@torch.no_grad()
def layer_by_layer(
    network: Network, inputs: Inputs, rows: np.ndarray | None, unit: bool, hidden: bool = False
) -> np.ndarray:
    """The outputs of the distinct ``rows`` (by default all), or their ``hidden`` embeddings."""
    hops = network.embedding_reach if hidden else network.reach
    needed = [np.arange(inputs.count, dtype=np.int32) if rows is None else rows]
    for _ in range(hops):
        needed.insert(0, needed[0] if rows is None else widened(inputs.topology, needed[0]))
    return _Pass(network, inputs, unit, hidden).run(needed)


class _Pass:
    def __init__(self, network: Network, inputs: Inputs, unit: bool, hidden: bool) -> None:
        self.network, self.inputs, self.unit, self.hidden = network, inputs, unit, hidden
        self.team = current_team()
        self.piece = int(self.team.numbers(inputs.budget.piece).min())
        self.latest: _Layer | None = None  # None: the features
        self.origin: _Layer | None = None

    def run(self, needed: list[np.ndarray]) -> np.ndarray:
        """``needed`` lists the nodes of the stem, and then of each hop."""
        last = len(needed) - 1
        for stage, rows in enumerate(needed):
            if stage == 0 < last and self.network.stem is None:
                continue

            def work(part: np.ndarray, stage: int = stage) -> np.ndarray:
                h = self._step(stage - 1, part) if stage else self._start(part)
                if stage == last and not self.hidden:
                    h = self.network.finish(h, Context())
                return h.cpu().numpy()

            matrix = self._filled(rows, self._bounds(rows, stage > 0), work)
            self.latest = _Layer(matrix, None if stage == last else self._places(rows))
            if stage == 0 and self.network.needs_origin:
                self.origin = self.latest
        return matrix

    def _start(self, rows: np.ndarray) -> Tensor:
        inputs, evidence = self.inputs, None
        if self.network.common.evidence:
            evidence = inputs.tensor(inputs.evidence.table(inputs.count, rows))
        return dense(self.network.start(inputs.signal(rows, self.unit), Context(), evidence))

    def _step(self, hop: int, rows: np.ndarray) -> Tensor:
        inputs, block = self.inputs, self.inputs.sampler.block(rows)
        nodes, device = nodes_of(block), inputs.device
        h = (
            inputs.signal(nodes, self.unit)
            if self.latest is None
            else self.latest.signal(nodes, device)
        )
        origin = None if self.origin is None else dense(self.origin.signal(rows, device))
        return self.network.step(hop, h, block, Context(origin=origin))

    def _bounds(self, rows: np.ndarray, linked: bool) -> list[int]:
        """Blocks that each fit a piece if every neighbour is another node. A row is never split."""
        sizes = np.full(len(rows), 2)
        for side in self.inputs.topology.sides if linked else ():
            sizes += side.counts[rows]
        footprint, ends = self.inputs.budget.footprint, np.cumsum(sizes)
        width = footprint.features if self.latest is None else 4 * self.latest.matrix.shape[1]
        total = int(sizes.sum())
        blocks = total * (max(width, footprint.node / 3) + footprint.edge + 40) / self.piece
        blocks = -(-max(int(blocks), 1) // self.team.size) * self.team.size
        cuts = np.searchsorted(ends, total * np.arange(1, blocks) / blocks, "right")
        return np.unique([0, *cuts, len(rows)]).tolist() if len(rows) else [0, 0]

    def _filled(
        self, rows: np.ndarray, bounds: list[int], work: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        spans, matrix = list(pairwise(bounds)), np.empty((0, 0), np.float32)
        results = self.team.spread([rows[start:stop] for start, stop in spans], work)
        for (start, stop), result in zip(spans, results, strict=True):
            if not start:
                matrix = scratch.zeros((len(rows), result.shape[1]), np.float32, self.piece)
            matrix[start:stop] = result
        return matrix

    def _places(self, rows: np.ndarray) -> np.ndarray | None:
        if len(rows) == self.inputs.count:
            return None
        place = np.zeros(self.inputs.count, np.int32)
        place[rows] = np.arange(len(rows))
        return place
