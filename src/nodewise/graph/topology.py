"""The links that one layer propagates over, and the rules that weigh them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from nodewise.ops.adjacency import Adjacency

Scaling = Literal["sum", "mean", "symmetric"]
Loops = Literal["added", "given", "none"]
RULES: dict[str, tuple[Scaling, Loops]] = {
    "sum": ("sum", "given"),  # A
    "sum-loops": ("sum", "added"),  # Â = A + I
    "mean": ("mean", "given"),  # D⁻¹ A
    "mean-loops": ("mean", "added"),  # D̂⁻¹ Â
    "symmetric": ("symmetric", "added"),  # D̂^-½ Â D̂^-½
}


@dataclass(frozen=True, eq=False)
class Topology:
    """A whole graph (square), or a block of one, whose rows are also its first columns.

    Attributes:
        sides: the neighbours, without self-loops. One symmetric adjacency if undirected;
            in-neighbours, then out-neighbours, if directed.
        loops: the weight of each column node's self-loop in the data (0 for none), if any has one.
        loop_weight: what an added self-loop weighs.
        whole_degrees: for a block, each side's weighted degrees of the column nodes in the whole
            graph, so that a block is normalised just as the graph is.
    """

    sides: tuple[Adjacency, ...]
    loops: np.ndarray | None = None
    loop_weight: float = 1.0
    whole_degrees: tuple[np.ndarray, ...] | None = None
    _rules: dict[tuple[str, str], tuple[Adjacency, ...]] = field(default_factory=dict, init=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.sides[0].shape

    @property
    def directed(self) -> bool:
        return len(self.sides) == 2

    @property
    def weighted(self) -> bool:
        return self.sides[0].weights is not None

    @property
    def degrees(self) -> tuple[np.ndarray, ...]:
        return self.whole_degrees or tuple(side.row_sums for side in self.sides)

    @cached_property
    def median_weight(self) -> float:
        weights = self.sides[0].weights
        return 1.0 if weights is None or not len(weights) else float(np.median(weights))

    def with_loop_weight(self, weight: float) -> "Topology":
        return self if weight == self.loop_weight else replace(self, loop_weight=weight)

    def keep(self, wanted: Iterable[np.ndarray]) -> "Topology":
        """Only some of the links, given a flag for each entry of each side."""
        pairs = zip(self.sides, wanted, strict=True)
        return replace(self, sides=tuple(side.keep(flags) for side, flags in pairs))

    def without_links(self) -> "Topology":
        return self.keep(np.zeros(side.num_edges, bool) for side in self.sides)

    def rule(self, scaling: Scaling, loops: Loops) -> tuple[Adjacency, ...]:
        """Each side's propagation matrix. Self-loops go to the first side, so they count once.

        ``loops`` is ``added`` for exactly one per node, ``given`` for those in the data only.
        """
        if (scaling, loops) not in self._rules:
            self._rules[scaling, loops] = tuple(
                self._weigh(side, scaling, loops) for side in range(len(self.sides))
            )
        return self._rules[scaling, loops]

    def _diagonal(self, loops: Loops) -> np.ndarray | None:
        if loops != "added":
            return self.loops if loops == "given" else None
        if self.loops is None:
            return np.full(self.shape[1], self.loop_weight)
        return np.where(self.loops > 0, self.loops, self.loop_weight)

    def _summed(self, side: int, diagonal: np.ndarray | None) -> Adjacency:
        matrix, rows = self.sides[side], self.shape[0]
        receiving = self.degrees[side][:rows]
        if self.whole_degrees is not None and not np.array_equal(receiving, matrix.row_sums):
            # A sample of the neighbours stands for all of them.
            matrix = matrix.scaled(receiving * inverse(matrix.row_sums))
        return matrix if diagonal is None else matrix.with_diagonal(diagonal[:rows])

    def _weigh(self, side: int, scaling: Scaling, loops: Loops) -> Adjacency:
        diagonal = self._diagonal(loops if side == 0 else "none")
        if scaling == "sum":
            return self._summed(side, diagonal)
        matrix, rows = self.rule("sum", loops)[side], self.shape[0]  # the rules share its indices
        receiving = self.degrees[side][:rows] + (0 if diagonal is None else diagonal[:rows])
        if scaling == "mean":
            return matrix.scaled(inverse(receiving))
        sending = self.degrees[-1 - side] + (0 if diagonal is None else diagonal)
        return matrix.scaled(np.sqrt(inverse(receiving)), np.sqrt(inverse(sending)))


def inverse(values: np.ndarray) -> np.ndarray:
    """0 for a node without links."""
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values > 0)
