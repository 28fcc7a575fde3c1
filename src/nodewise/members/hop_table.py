"""A node and its surroundings as one row of numbers, for models that take tables."""

from typing import Any

import numpy as np
import torch

from nodewise.features.paths.aggregates import steady
from nodewise.members.member import latest
from nodewise.members.path_labels import path_label_columns
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_max
from nodewise.training.inputs import Inputs

_COUNTED = ("bag", "text")
SHARED_AGGREGATES = 48  # the first so many are summarised over the links, as own columns are
_FEW = 0.01  # of the nodes; for more, the whole graph's table is made, and kept for the next call


def hop_table(
    inputs: Inputs, rows: np.ndarray, columns: np.ndarray, neighbors: bool, labels: bool
) -> np.ndarray:
    own = inputs.once(("own", columns.tobytes()), lambda: _own(inputs, columns), links=False)
    made, picked = rows, np.arange(len(rows))
    if len(rows) > _FEW * inputs.count:
        made, picked = np.arange(inputs.count), rows
    parts, key = [own[rows]], made.tobytes()
    whole = len(made) == inputs.count  # kept apart, so that a few rows do not displace it
    if neighbors:
        case: Any = key, columns.tobytes()
        later = np.flatnonzero(np.isin(columns, inputs.aggregates))[SHARED_AGGREGATES:]
        around = latest(
            inputs, ("around", whole), case, lambda: _around(inputs, np.delete(own, later, 1), made)
        )
        parts.append(around[picked])
    if labels:
        case = key, inputs.evidence
        parts.insert(
            0, latest(inputs, ("labels", whole), case, lambda: label_columns(inputs, made))[picked]
        )
    if labels and inputs.has_label_paths:
        parts.append(path_label_columns(inputs, rows))
    return np.hstack(parts)


def _own(inputs: Inputs, columns: np.ndarray) -> np.ndarray:
    """The chosen columns, and how many words each text or bag holds, which its scaling hides."""
    matrix, groups = inputs.features.matrix, inputs.features.groups
    chosen = matrix[:, columns] if isinstance(matrix, np.ndarray) else matrix[:, columns].toarray()
    words = [(matrix[:, at] != 0).sum(axis=1) for _, role, at in groups if role in _COUNTED]
    return np.column_stack([chosen, *map(np.log1p, words)]).astype(np.float32)


def _around(inputs: Inputs, own: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Degrees; the columns' means over one and two hops; and, if unweighted, their extremes."""
    parts = []
    for side, degrees in zip(inputs.topology.sides, inputs.topology.degrees, strict=True):
        base, links = np.column_stack([own, np.log1p(degrees)]), side.take(rows)
        parts += [base[rows, -1:], _mean(links) @ base, _two_means(links, side, base)]
        # Extremes cannot heed weights. Zeros keep the columns' places the same either way.
        values = torch.from_numpy(base.astype(np.float32) * (side.weights is None))
        parts += [neighbor_max(links, values).numpy(), neighbor_max(links, -values).numpy()]
    return _steady(parts)


def label_columns(inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    """The mean known label one and two hops away. A node's own label never comes back to it."""
    known, parts = inputs.evidence.table(inputs.count).astype(np.float64), []
    sides = inputs.topology.sides
    for side, back in zip(sides, sides[::-1], strict=True):
        # Two hops go out and back against the direction: to the nodes that share a neighbour.
        links = side.take(rows)
        mean, weights = _mean(links), links.to_scipy()
        echo = mean.copy()  # how much of its own label comes back to a node by each link
        echo.data *= weights.data / back.row_sums[links.indices]
        far = _two_means(links, back, known) - echo.sum(axis=1)[:, None] * known[rows]
        for totals in (mean @ known, far):
            mass = totals[:, -1:]
            parts.append(np.where(mass > 1e-12, totals[:, :-1] / np.maximum(mass, 1e-12), np.nan))
        parts.append(weights @ known[:, -1:])
    return _steady(parts)


def _two_means(links: Adjacency, onward: Adjacency, values: np.ndarray) -> np.ndarray:
    reached = np.flatnonzero(np.bincount(links.indices, minlength=len(values)))
    between = np.zeros(values.shape)
    between[reached] = _mean(onward.take(reached)) @ values
    return _mean(links) @ between


def _mean(links: Adjacency) -> Any:
    matrix = links.to_scipy().astype(np.float64)
    matrix.data /= np.repeat(links.row_sums, links.counts)
    return matrix


def _steady(parts: list[np.ndarray]) -> np.ndarray:
    return np.hstack([steady(part).astype(np.float32) for part in parts])
