"""Features for a graph that has none: each node's links, and those of its neighbours.

They are local, so they mean the same on a new graph and ignore other components.
"""

from dataclasses import dataclass

import numpy as np

from nodewise.features.scaling import Scale, fit_scale, scaled
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency

HOPS = 2  # a neighbour's degree counts links two steps away
_BLOCK = 1 << 22
_STATISTICS = ("mean", "spread", "least", "greatest")
_BIN_STARTS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 512, 1024])


@dataclass(eq=False)
class Structure:
    """``bins`` counts the degree ranges seen at fit; higher degrees share the last."""

    directed: bool
    weighted: bool
    bins: int
    scale: Scale

    @classmethod
    def fit(cls, topology: Topology) -> "Structure":
        top = max(int(side.counts.max(initial=0)) for side in topology.sides)
        bins = 1 + int(np.searchsorted(_BIN_STARTS, top, "right"))
        scale = fit_scale(_measures(topology.sides, topology.weighted))
        return cls(topology.directed, topology.weighted, bins, scale)

    def encode(self, topology: Topology) -> np.ndarray:
        sides = topology.sides
        if topology.directed != self.directed:
            raise ValueError("structural features need the direction they were fitted with")
        starts = _BIN_STARTS[: self.bins - 1]
        ranges = [np.searchsorted(starts, side.counts, "right") for side in sides]
        one_hot = np.eye(self.bins, dtype=np.float32)
        measures = scaled(_measures(sides, self.weighted), self.scale)
        return np.hstack([measures, *(one_hot[at] for at in ranges)])

    def names(self) -> list[str]:
        sides = ("in-", "out-") if self.directed else ("",)
        own = ["degree", "weight"] if self.weighted else ["degree"]
        names = []
        for side in sides:
            names += [f"{side}{name}" for name in own]
            names += [f"{name} degree of {side}neighbours" for name in _STATISTICS]
            names += [f"share drawn from {side}neighbours"]
        starts = [0, *_BIN_STARTS[: self.bins - 1]]
        return names + [f"{side}degree from {start}" for side in sides for start in starts]


def _measures(sides: tuple[Adjacency, ...], weighted: bool) -> np.ndarray:
    degree = sum(side.counts for side in sides)
    size, share = np.log1p(degree), 1 / np.maximum(degree, 1)
    columns = []
    for side in sides:
        columns.append(np.log1p(side.counts))
        if weighted:
            # Isolated nodes are blank: the unit of a weight is arbitrary, so log1p will not do.
            sums = side.row_sums
            columns.append(np.log(sums, out=np.full(len(sums), np.nan), where=sums > 0))
        # A block of rows at a time, so that no temporary array is as long as the edges.
        cuts = np.searchsorted(side.indptr, np.arange(_BLOCK, side.num_edges, _BLOCK))
        blocks = (side.take(rows) for rows in np.split(np.arange(side.shape[0]), cuts))
        columns.append(np.vstack([_around(block, size, share) for block in blocks]))
    return np.column_stack(columns)


def _around(side: Adjacency, size: np.ndarray, share: np.ndarray) -> np.ndarray:
    around, count = size[side.indices], np.maximum(side.counts, 1)
    mean = _per_row(np.add, side, around) / count
    deviation = around - np.repeat(mean, side.counts)
    columns = [
        mean,
        np.sqrt(_per_row(np.add, side, deviation**2) / count).round(9),
        _per_row(np.minimum, side, around),
        _per_row(np.maximum, side, around),
        np.log1p(_per_row(np.add, side, share[side.indices])).round(12),
    ]
    return np.column_stack(columns)


def _per_row(operation: np.ufunc, side: Adjacency, values: np.ndarray) -> np.ndarray:
    result, filled = np.zeros(side.shape[0]), side.counts > 0
    result[filled] = operation.reduceat(values, side.indptr[:-1][filled])
    return result
