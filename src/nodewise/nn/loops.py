"""Exactly one self-loop per node, and the weight or features that each one carries."""

import numpy as np
import torch
from torch import Tensor

from nodewise.nn.graphs import constant, positions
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
    """Its own loops dropped, and one put last in each row that is also a column."""

    def make() -> Adjacency:
        added = np.minimum(np.arange(len(adj.indptr)), min(adj.shape))
        indptr = adj.indptr - np.searchsorted(_own_loops(adj), adj.indptr) + added
        return Adjacency(indptr, _merged(adj, indptr, adj.indices, 0), adj.shape, trusted=True)

    return adj.derived("with loops", make)


def looped_positions(adj: Adjacency) -> np.ndarray:
    """Each entry's place, with loops, in the caller's whole list followed by the new loops."""
    return _merged(adj, with_loops(adj).indptr, positions(adj), adj.num_edges)


def looped_weights(adj: Adjacency, weights: Tensor, fill: float, add: bool = False) -> Tensor:
    """A new loop weighs what the node's own loop did (plus ``fill``, if ``add``), else ``fill``."""
    own = constant(adj, "loop places", weights, lambda: positions(adj)[_own_loops(adj)])
    nodes = constant(adj, "loop nodes", weights, lambda: adj.indices[_own_loops(adj)])
    loops = weights.new_full((min(adj.shape),), fill)
    return _in_looped_order(adj, weights, loops.index_put((nodes,), weights[own], accumulate=add))


def looped_features(adj: Adjacency, features: Tensor, fill: Fill, reverse: bool) -> Tensor:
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
    return _in_looped_order(adj, features, loops[:count])


def _in_looped_order(adj: Adjacency, per_edge: Tensor, per_loop: Tensor) -> Tensor:
    order = constant(adj, "looped positions", per_edge, lambda: looped_positions(adj))
    return torch.cat([per_edge, per_loop]).index_select(0, order)


def _own_loops(adj: Adjacency) -> np.ndarray:
    return adj.derived("own loops", lambda: np.flatnonzero(adj.indices == adj.targets()))


def _merged(adj: Adjacency, indptr: np.ndarray, per_entry: np.ndarray, first: int) -> np.ndarray:
    """``per_entry`` without the old loops, and numbers from ``first`` for the new ones."""
    count, own = min(adj.shape), _own_loops(adj)
    merged, old = np.empty(indptr[-1], per_entry.dtype), np.ones(indptr[-1], np.bool_)
    loops = indptr[1 : count + 1] - 1
    merged[loops], old[loops] = first + np.arange(count), False
    merged[old] = np.delete(per_entry, own) if len(own) else per_entry
    return merged
