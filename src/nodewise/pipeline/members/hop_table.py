"""A node and its surroundings as one row of numbers, for models that take tables."""

from typing import Any

import numpy as np
import torch

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_max
from nodewise.training.inputs import WORD_ROLES, Inputs


def own_columns(inputs: Inputs, columns: np.ndarray) -> np.ndarray:
    """The chosen columns, and how many words each text or bag holds, which its scaling hides."""

    def take() -> np.ndarray:
        matrix, groups = inputs.features.matrix, inputs.features.groups
        chosen = (
            matrix[:, columns] if isinstance(matrix, np.ndarray) else matrix[:, columns].toarray()
        )
        words = [(matrix[:, at] != 0).sum(axis=1) for _, role, at in groups if role in WORD_ROLES]
        return np.column_stack([chosen, *map(np.log1p, words)]).astype(np.float32)

    return inputs.once(("columns", columns.tobytes()), take, links=False)


def neighbor_columns(inputs: Inputs, columns: np.ndarray) -> np.ndarray:
    """Degrees; the columns' means over one and two hops; and, if unweighted, their extremes."""

    def gather() -> np.ndarray:
        own, parts = own_columns(inputs, columns), []
        for side in inputs.topology.sides:
            base = np.column_stack([own, np.log1p(side.row_sums)])
            near = _mean(side) @ base
            parts += [base[:, -1:], near, _mean(side) @ near]
            # Extremes cannot heed weights. Zeros keep the columns' places the same either way.
            values = torch.from_numpy(base.astype(np.float32) * (side.weights is None))
            parts += [neighbor_max(side, values).numpy(), neighbor_max(side, -values).numpy()]
        return _steady(parts)

    return inputs.once(("neighbors", columns.tobytes()), gather)


def label_columns(inputs: Inputs) -> np.ndarray:
    """The mean known label one and two hops away. A node's own label never comes back to it."""
    known, parts = inputs.evidence.table(inputs.count).astype(np.float64), []
    sides = inputs.topology.sides
    for side, back in zip(sides, sides[::-1], strict=True):
        # Two hops go out and back against the direction: to the nodes that share a neighbour.
        far = _mean(side) @ (_mean(back) @ known) - _echo(side, back)[:, None] * known
        for totals in (_mean(side) @ known, far):
            mass = totals[:, -1:]
            parts.append(np.where(mass > 1e-12, totals[:, :-1] / np.maximum(mass, 1e-12), np.nan))
        parts.append(side.to_scipy() @ known[:, -1:])
    return _steady(parts)


def _mean(side: Adjacency) -> Any:
    def make() -> Any:
        matrix = side.to_scipy().astype(np.float64)
        matrix.data /= np.repeat(side.row_sums, side.counts)
        return matrix

    return side.derived("mean in float64", make)


def _echo(side: Adjacency, back: Adjacency) -> np.ndarray:
    """How much of its own value a node gets back from two means."""
    return side.derived("echo", lambda: _mean(side).multiply(_mean(back).T).sum(axis=1))


def _steady(parts: list[np.ndarray]) -> np.ndarray:
    """A tree turns the last bit of a sum into another answer, and that bit depends on the order of
    the rows. So sums are taken in float64, and rounded at steps where no simple fraction falls."""
    return np.hstack([(np.floor(part * 1e5 + 0.3719) / 1e5).astype(np.float32) for part in parts])
