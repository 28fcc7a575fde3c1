"""Exactly one self-loop per node, and the weight or features that each one carries."""

import numpy as np
import torch
from torch import Tensor

from nodewise.nn.links import constant, positions
from nodewise.ops.adjacency import Adjacency

Fill = float | Tensor | str | None
REDUCTIONS = {
    "add": "sum",
    "sum": "sum",
    "mean": "mean",
    "min": "amin",
    "max": "amax",
    "mul": "prod",
}


def with_loops(adj: Adjacency) -> Adjacency:
    """Its own loops dropped, and one put last in each row that is also a column.

    The result's ``order`` points into the caller's whole list followed by the new loops.
    """

    def make() -> Adjacency:
        indptr, indices, order = adj.indptr, adj.indices, positions(adj)
        if len(own := _own_loops(adj)):
            indptr = indptr - np.searchsorted(own, indptr)
            indices, order = np.delete(indices, own), np.delete(order, own)
        nodes = np.arange(min(adj.shape))
        indptr = indptr + np.minimum(np.arange(len(indptr)), len(nodes))
        is_loop = np.zeros(indptr[-1], np.bool_)
        is_loop[indptr[1 : len(nodes) + 1] - 1] = True
        indices = _interleave(is_loop, nodes, indices)
        order = _interleave(is_loop, adj.num_edges + nodes, order)
        return Adjacency(indptr, indices, adj.shape, order=order, trusted=True)

    return adj.derived("with loops", make)


def append_loop_weights(adj: Adjacency, weights: Tensor, fill: float, add: bool = False) -> Tensor:
    """A new loop weighs what the node's own loop did (plus ``fill``, if ``add``), else ``fill``."""
    own = constant(adj, "loop places", weights, lambda: positions(adj)[_own_loops(adj)])
    nodes = constant(adj, "loop nodes", weights, lambda: adj.indices[_own_loops(adj)])
    loops = weights.new_full((min(adj.shape),), fill)
    return torch.cat([weights, loops.index_put((nodes,), weights[own], accumulate=add)])


def append_loop_features(adj: Adjacency, features: Tensor, fill: Fill, reverse: bool) -> Tensor:
    """A new loop carries ``fill``, or that reduction of the features of the node's other edges."""
    count, spare, width = min(adj.shape), max(adj.shape), features.shape[1]

    def ends() -> np.ndarray:
        # PyG groups by the second row of edge_index, whichever way messages flow.
        nodes, places = np.empty(adj.num_edges, np.int64), positions(adj)
        nodes[places] = adj.indices if reverse else adj.targets()
        nodes[places[_own_loops(adj)]] = spare
        return nodes

    if isinstance(fill, str):
        index = constant(adj, ("loop ends", reverse), features, ends)[:, None].expand_as(features)
        empty = features.new_full((spare + 1, width), float(fill == "mul"))
        loops = empty.scatter_reduce(0, index, features, REDUCTIONS[fill], include_self=False)
    else:
        loops = torch.as_tensor(1.0 if fill is None else fill, dtype=features.dtype)
        loops = loops.to(features.device).expand(count, width)
    return torch.cat([features, loops[:count]])


def _own_loops(adj: Adjacency) -> np.ndarray:
    return adj.derived("own loops", lambda: np.flatnonzero(adj.indices == adj.targets()))


def _interleave(chosen: np.ndarray, where_true: np.ndarray, others: np.ndarray) -> np.ndarray:
    merged = np.empty(len(chosen), others.dtype)
    merged[chosen], merged[~chosen] = where_true, others
    return merged
