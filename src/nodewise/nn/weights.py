"""Edge weights: worked out once if they are constant, and at each call if they are learned."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nodewise.nn.cache import remember
from nodewise.nn.graphs import InputGraph, check_length, in_stored_order
from nodewise.nn.loops import looped_weights, with_loops
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.autograd import in_forward_mode, tracked
from nodewise.ops.backend import on_device

Weighted = tuple[Adjacency, Tensor | None]  # as `neighbor_sum` takes them


class Normalization(NamedTuple):
    """From the caller's weights to those of a neighbour sum, in this order."""

    loop: float = 0.0  # what an added self-loop weighs, if the edges have weights; 0 adds none
    symmetric: bool = False  # D^-1/2 A D^-1/2
    mean: bool = False  # divide by the number of entries in the row


def weighted(
    graph: InputGraph, edge_weight: Tensor | None, rule: Normalization, like: Tensor | None
) -> Weighted:
    """The caller's weights are ``edge_weight``, or else the graph's own, or else ones.

    The result suits a tensor ``like`` this one; without one, it is an adjacency's float32.
    """
    if edge_weight is not None and graph.values is not None:
        raise NotImplementedError(
            "nodewise does not support edge_weight with a graph that has values; put them in it"
        )
    adj = with_loops(graph.adj) if rule.loop else graph.adj
    given = graph.values if edge_weight is None else edge_weight
    if given is not None:
        given = _one_per_edge(given, graph.adj)
    elif not (rule.symmetric or rule.mean):
        return adj, None
    device = "cpu" if like is None else like.device
    dtype = torch.float64 if like is not None and like.dtype == torch.float64 else torch.float32

    def compute(listed: Adjacency, adj: Adjacency) -> Tensor:
        if given is None:
            return _scaled(adj, torch.ones(adj.num_edges, dtype=dtype, device=device), rule)
        weights = given.to(device, dtype)
        if rule.loop:  # PyG adds to a sparse tensor's diagonal, and fills in an edge_index's
            weights = looped_weights(listed, weights, rule.loop, add=graph.matrix is not None)
        return _scaled(adj, weights if rule.loop else in_stored_order(listed, weights), rule)

    def store() -> Adjacency:
        if given is None:  # every batch of a loader comes this way, so it is made quickly
            counts = torch.from_numpy(adj.counts.astype(np.float32))
            rows, columns = _factors(counts, counts, rule)
            return adj.scaled(rows.numpy(), None if columns is None else columns.numpy())
        # On throwaway views, so that the index tensors made on the way are not kept.
        weights = compute(graph.adj.with_weights(None), adj.with_weights(None))
        return adj.with_weights(weights.numpy(force=True))

    learned = given is not None and (tracked(given) or in_forward_mode())
    if learned or dtype != torch.float32:  # an adjacency holds float32
        return adj, compute(graph.adj, adj)
    owner = graph.matrix if edge_weight is None else edge_weight
    if given is None or owner is None:  # a Graph's weights cannot change
        return adj.derived(rule, store), None
    return remember((adj, rule), owner, [given], store), None


def _one_per_edge(weights: Tensor, adj: Adjacency) -> Tensor:
    check_length("edge_weight", weights, adj)
    if weights.numel() != len(weights):
        raise ValueError(f"expected one weight per edge, not shape {tuple(weights.shape)}")
    return (weights if weights.is_floating_point() else weights.double()).reshape(-1)


def _factors(degrees: Tensor, counts: Tensor, rule: Normalization) -> tuple[Tensor, Tensor | None]:
    """What each row is multiplied by, and each column. A node without edges gets no infinity."""
    columns = degrees.masked_fill(degrees == 0, torch.inf).rsqrt() if rule.symmetric else None
    rows = torch.ones_like(degrees) if columns is None else columns
    return rows / counts.clamp(min=1) if rule.mean else rows, columns


def _scaled(adj: Adjacency, weights: Tensor, rule: Normalization) -> Tensor:
    if not (rule.symmetric or rule.mean):
        return weights
    degrees = counts = on_device(adj, "counts", weights.device).to(weights.dtype)
    if rule.symmetric:
        degrees = neighbor_sum(adj, weights.new_ones(adj.shape[1], 1), weights)[:, 0]
    rows, columns = _factors(degrees, counts, rule)
    weights = weights * rows.index_select(0, on_device(adj, "targets", weights.device))
    if columns is None:
        return weights
    return weights * columns.index_select(0, on_device(adj, "indices", weights.device))
