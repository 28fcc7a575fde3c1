"""How alike two nodes' columns are, and those of the nodes around them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from nodewise.features.cells import evenly
from nodewise.links.graph import Pairs
from nodewise.links.walks import Visits
from nodewise.members.projection import Projection, rarity, times
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import offsets
from nodewise.ops.unit import unit_rows
from nodewise.training.inputs import Inputs

LEVELS = 3  # a node's own columns, its neighbours', and those of all that its walk visits
_OWN = 12  # projected columns that are passed on as they are, since unlike nodes may attract
_MOST_GROUPS = 12  # columns of the table that are compared one by one
_SAMPLE = 25_000


@dataclass(frozen=True, eq=False)
class ColumnSpace:
    """What is fitted: the projection, and each word's weight."""

    projection: Projection
    rarity: np.ndarray

    @classmethod
    def fit(cls, inputs: Inputs) -> Self:
        sample = inputs.matrix(unit=True)[evenly(inputs.count, _SAMPLE)]
        return cls(Projection.of(inputs), rarity(sample, inputs.features.groups))

    def state(self) -> dict[str, Any]:
        return {"projection": self.projection.state(), "rarity": self.rarity}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(Projection.from_state(state["projection"]), state["rarity"])


class NodeColumns:
    """The columns of one graph's nodes."""

    def __init__(self, space: ColumnSpace, inputs: Inputs) -> None:
        self.features = inputs.features
        self.present, projected = inputs.features.present, space.projection(inputs)
        self._projected = projected * torch.from_numpy(self.present)[:, None]
        self.vectors = unit_rows(self._projected)
        self._groups = {}  # each column of the table, unprojected, which keeps its rare words
        for name, role, place in inputs.features.groups[:_MOST_GROUPS]:
            matrix = inputs.features.matrix[:, place] * space.rarity[place]
            is_point = role in ("number", "date", "boolean")
            matrix = csr_array(matrix)
            if not is_point:
                lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
                matrix.data /= np.repeat(np.maximum(lengths, 1e-30), np.diff(matrix.indptr))
            self._groups[name] = matrix, is_point

    def levels(self, nodes: np.ndarray, visits: Visits, rows: np.ndarray) -> Tensor:
        """Nodes × levels × directions, at length 1. Their walks are those ``rows``."""
        filled = visits.filled(rows)
        chances, shape = visits.chances[rows][filled], (len(rows), len(self.vectors))
        matrix = Adjacency(offsets(visits.lengths[rows]), visits.nodes[rows][filled], shape)
        around = (
            unit_rows(times(matrix.with_weights(weights), self.vectors))
            for weights in (chances[:, 0], chances.sum(1))
        )
        return torch.stack([self.vectors[np.array(nodes, np.int64)], *around], 1)

    def own(self, nodes: np.ndarray) -> np.ndarray:
        """Features × nodes."""
        return np.vstack([self.present[nodes], self._projected.numpy()[nodes, -_OWN:].T])

    def compared(self, pairs: Pairs) -> np.ndarray:
        """A row for each column: the distance of two numbers, or else the cosine."""
        out = np.empty((len(self._groups), pairs.size), np.float32)
        for row, (matrix, is_point) in enumerate(self._groups.values()):
            one, other = matrix[pairs.source], matrix[pairs.target]
            out[row] = (abs(one - other) if is_point else one.multiply(other)).sum(axis=1)
        return out

    def likeness(self, pairs: Pairs) -> dict[str, np.ndarray]:
        """The cosine in each column of categories, tags, words or vectors."""
        rows = zip(self._groups.items(), self.compared(pairs), strict=True)
        return {name: row for (name, (_, is_point)), row in rows if not is_point}
