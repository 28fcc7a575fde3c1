"""How alike two nodes' columns are, and those of the nodes around them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from nodewise.features.cells import evenly
from nodewise.links.graph import Pairs
from nodewise.links.walks import Rows, Visits
from nodewise.members.projection import Projection, rarity, times
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import edge_dots
from nodewise.ops.csr import offsets
from nodewise.ops.unit import unit_rows
from nodewise.training.inputs import Inputs

LEVELS = 3  # a node's own columns, its neighbours', and those of all that its walk visits
_OWN = 12  # columns, other than words, that are passed on as they are: unlike nodes may attract
_COARSE = 32  # leading directions, in which texts are alike by their subject alone
_MOST_GROUPS = 12  # columns of the table that are compared one by one
_SAMPLE = 25_000


@dataclass(frozen=True, eq=False)
class ColumnSpace:
    """What is fitted: the projection, and each word's weight."""

    projection: Projection
    rarity: np.ndarray

    @classmethod
    def fit(cls, inputs: Inputs, directions: int) -> Self:
        sample = inputs.matrix(unit=True)[evenly(inputs.count, _SAMPLE)]
        return cls(Projection.fit(inputs, directions), rarity(sample, inputs.features.groups))

    def state(self) -> dict[str, Any]:
        return {"projection": self.projection.state(), "rarity": self.rarity}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(Projection.from_state(state["projection"]), state["rarity"])


class Surroundings(NamedTuple):
    """Walks, and the columns of what they visit."""

    visits: Visits
    levels: Tensor | None


class NodeColumns:
    """The columns of one graph's nodes."""

    def __init__(self, space: ColumnSpace, inputs: Inputs) -> None:
        self.features = inputs.features
        self.present, projected = inputs.features.present, space.projection(inputs)
        projected = projected * torch.from_numpy(self.present)[:, None]
        self.vectors = unit_rows(projected)
        self._own = projected[:, space.projection.words :][:, :_OWN].numpy().copy()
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

    def features_of(
        self, pairs: Pairs, around: Surroundings, rows: Rows
    ) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """Features × pairs; 2 × features × pairs, of each end; and the cosines of their levels."""
        assert around.levels is not None
        levels, ends = [around.levels[end.astype(np.int64)] for end in rows], []
        for nodes, others, own, walks in zip(pairs[:2], pairs[1::-1], levels, rows, strict=True):
            with_neighbors = _cosines(own[:, :1], own[:, 1:])[0]
            nearest = self._nearest(others, around.visits, walks)
            ends.append(
                np.vstack([self.present[nodes], self._own[nodes].T, with_neighbors, nearest])
            )
        squares = [_cosines(*levels), _cosines(*map(_coarse, levels))]
        return _steady(self._compared(pairs)), _steady(np.stack(ends)), list(map(_steady, squares))

    def _nearest(self, nodes: np.ndarray, visits: Visits, rows: np.ndarray) -> np.ndarray:
        """Each node's greatest cosine with a neighbour of the start of that row's walk, or 0."""
        beside = visits.filled(rows) & (visits.steps[rows] == 1)
        counts, out = beside.sum(1), np.zeros(len(rows), np.float32)
        if counts.any():
            shape = len(rows), len(self.vectors)
            matrix = Adjacency(offsets(counts), visits.nodes[rows][beside], shape)
            cosines = edge_dots(matrix, self.vectors[nodes.astype(np.int64)], self.vectors).numpy()
            out[counts > 0] = np.maximum.reduceat(cosines, matrix.indptr[:-1][counts > 0])
        return out

    def _compared(self, pairs: Pairs) -> np.ndarray:
        """A row for each column: the distance of two numbers, or else the cosine."""
        out = np.empty((len(self._groups), pairs.size), np.float32)
        for row, (matrix, is_point) in enumerate(self._groups.values()):
            one, other = matrix[pairs.source], matrix[pairs.target]
            out[row] = (abs(one - other) if is_point else one.multiply(other)).sum(axis=1)
        return out

    def likeness(self, pairs: Pairs) -> dict[str, np.ndarray]:
        """The cosine in each column of categories, tags, words or vectors."""
        rows = zip(self._groups.items(), self._compared(pairs), strict=True)
        return {name: row for (name, (_, is_point)), row in rows if not is_point}


def _cosines(one: Tensor, other: Tensor) -> np.ndarray:
    """Of each level of one with each of the other: levels × levels × pairs."""
    return torch.bmm(one, other.transpose(1, 2)).permute(1, 2, 0).numpy()


def _coarse(levels: Tensor) -> Tensor:
    return torch.nn.functional.normalize(levels[:, ::2, :_COARSE], dim=2)


def _steady(values: np.ndarray) -> np.ndarray:
    """Rounded, since a tree can turn the last bit of a float32 sum into another answer."""
    return np.floor(values * 2000 + 0.3719) / 2000
