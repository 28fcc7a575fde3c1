"""Exact prediction in bounded memory: each layer for all the nodes that need it, then the next.

A layer is computed a block of rows at a time, and its outputs go to disk if they are large.
In a process group, the blocks are dealt out, and every process receives every output.
"""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import torch
from torch import Tensor

from nodewise.files import scratch
from nodewise.graph.sampling import nodes_of, widened
from nodewise.models.inputs import Context, LayerInput, dense
from nodewise.models.network import Network
from nodewise.ops.linear import product
from nodewise.training.footprint import ENTRY
from nodewise.training.gathered import rows_as_layer_input
from nodewise.training.inputs import Inputs
from nodewise.training.states import RIM
from nodewise.training.team import current_group


class _Layer:
    """Some nodes' states. ``place`` is each node's row, or None if they are all here, in order."""

    def __init__(self, matrix: np.ndarray, place: np.ndarray | None, piece: int) -> None:
        self.matrix, self.place, self._piece = matrix, place, piece
        self._products: dict[Tensor, np.ndarray] = {}

    def layer_input(self, nodes: np.ndarray, device: torch.device) -> LayerInput:
        rows = nodes if self.place is None else self.place.take(nodes)
        return rows_as_layer_input(self.matrix, rows, device, self._times)

    def _times(self, weight: Tensor) -> np.ndarray:
        if weight not in self._products:
            count, rows = len(self.matrix), self._piece // (4 * len(weight))
            parts = (torch.from_numpy(self.matrix[part]) for part in scratch.slices(count, rows))
            products = (product(part, weight).numpy() for part in parts)
            self._products[weight] = stacked(products, count, self._piece)
        return self._products[weight]


def stacked(parts: Iterator[np.ndarray], count: int, piece: int) -> np.ndarray:
    """``count`` rows, on disk if they are larger than a piece."""
    width = (first := next(parts)).shape[1]
    if 4 * count * width <= piece:
        return np.concatenate([first, *parts])
    return scratch.spooled(chain([first], parts), np.float32).reshape(count, width)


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
        self.group = current_group()
        self.piece = int(self.group.numbers(inputs.budget.piece).min())
        self.latest: _Layer | None = None  # None: the features, a block at a time
        self.origin: _Layer | None = None

    def run(self, needed: list[np.ndarray]) -> np.ndarray:
        """``needed`` lists the nodes of the stem, and then of each hop."""
        last, inputs = len(needed) - 1, self.inputs
        features = inputs.as_stored(self.unit)
        if last and features is not None and 2 * len(needed[0]) > inputs.count:
            self.latest = _Layer(features, None, self.piece)
        for stage, rows in enumerate(needed):
            if stage == 0 and last > 0 and self.network.stem is None:
                continue

            def work(part: np.ndarray, stage: int = stage) -> np.ndarray:
                h = self._step(stage - 1, part) if stage else self._start(part)
                if stage == last and not self.hidden:
                    h = self.network.finish(h, Context())
                return h.cpu().numpy()

            blocks = [rows[start:stop] for start, stop in pairwise(self._bounds(rows, stage > 0))]
            matrix = stacked(self.group.spread(blocks, work), len(rows), self.piece)
            self.latest = _Layer(matrix, None if stage == last else self._places(rows), self.piece)
            if 0 < stage <= last - RIM:
                inputs.states.keep((self.network, stage), matrix)
            if stage == 0 and self.network.needs_origin:
                self.origin = self.latest
        return matrix

    def _start(self, rows: np.ndarray) -> Tensor:
        x = self.inputs.layer_input(rows, self.unit)
        return dense(self.network.start(x, Context(), self.inputs.label_input(self.network, rows)))

    def _step(self, hop: int, rows: np.ndarray) -> Tensor:
        inputs, block = self.inputs, self.inputs.sampler.block(rows)
        nodes, device = nodes_of(block), inputs.device
        if self.latest is None:
            h = inputs.layer_input(nodes, self.unit)
        else:
            h = self.latest.layer_input(nodes, device)
        origin = None if self.origin is None else dense(self.origin.layer_input(rows, device))
        return self.network.step(hop, h, block, Context(origin=origin))

    def _bounds(self, rows: np.ndarray, linked: bool) -> list[int]:
        """Blocks that each fit a piece if every neighbour is another node. A row is never split."""
        sizes = np.full(len(rows), 2)
        if linked:
            sizes += sum(side.counts[rows] for side in self.inputs.topology.sides)
        footprint, ends = self.inputs.budget.footprint, np.cumsum(sizes)
        width = footprint.features if self.latest is None else 4 * self.latest.matrix.shape[1]
        total = int(sizes.sum())
        per_entry = max(width, footprint.source, footprint.outputs) + footprint.edge + ENTRY
        blocks = total * per_entry / self.piece
        blocks = -(-max(int(blocks), 1) // self.group.size) * self.group.size
        cuts = np.searchsorted(ends, total * np.arange(1, blocks) / blocks, "right")
        return np.unique([0, *cuts, len(rows)]).tolist() if len(rows) else [0, 0]

    def _places(self, rows: np.ndarray) -> np.ndarray | None:
        if len(rows) == self.inputs.count:
            return None
        place = np.zeros(self.inputs.count, np.int32)
        place[rows] = np.arange(len(rows))
        return place
