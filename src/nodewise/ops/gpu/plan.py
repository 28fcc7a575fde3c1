"""Cut rows into segments, so that no program has much more to do than another.

A row of up to ``LONGEST`` entries is one segment, and writes its result directly. Each segment of a
longer row writes to a slot of a float32 buffer instead. Those slots are the row's entries at the
next level, where they are cut again if need be. So a hub is summed as a tree of fixed shape, with
no atomics, and a row's result does not depend on the other rows.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import group, offsets

LONGEST = 64


class Level(NamedTuple):
    # segments × (first entry, length, row, slot or -1, place in its row), longest first: the
    # segments of one tile then end together, and the slowest tiles start first.
    table: Tensor
    slots: int


def plan(adj: Adjacency, device: torch.device) -> list[Level]:
    def make() -> list[Level]:
        levels: list[Level] = []
        rows, counts = np.arange(adj.shape[0]), adj.counts
        while len(rows) or not levels:
            table, rows, counts = _cut(rows, counts)
            levels.append(Level(torch.from_numpy(table).to(device), int(counts.sum())))
        return levels

    return adj.derived(("segments", device), make)


def _cut(rows: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One level's table; the rows that were cut, and into how many pieces."""
    pieces = np.maximum(1, -(-counts // LONGEST))
    owner = np.repeat(np.arange(len(rows)), pieces)
    place = np.arange(len(owner)) - offsets(pieces)[owner]
    starts = offsets(counts)[owner] + place * LONGEST
    lengths = np.minimum(counts[owner] - place * LONGEST, LONGEST)
    cut = pieces > 1
    slots = np.where(cut[owner], np.cumsum(cut[owner]) - 1, -1)
    table = np.stack([starts, lengths, rows[owner], slots, place], axis=1)
    return table[group(LONGEST - lengths, LONGEST + 1)[1]], rows[cut], pieces[cut]
