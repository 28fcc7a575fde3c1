"""Every form of graph that a layer accepts, as one adjacency."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nodewise.graph.graph import Graph
from nodewise.nn.cache import remember
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.backend import on_device

GraphLike = Tensor | Graph | Adjacency
Shape = tuple[int | None, int]  # targets (None if the call does not say), sources


class InputGraph(NamedTuple):
    """A graph's structure, and the values that came with it.

    Attributes:
        adj: without weights. Its ``order``, if any, is each entry's place in the caller's list.
        values: a sparse tensor's values or a graph's weights, in the order of that list.
        matrix: the sparse tensor, if the caller gave one.
    """

    adj: Adjacency
    values: Tensor | None = None
    matrix: Tensor | None = None


def input_graph(edges: GraphLike, shape: Shape, reverse: bool, device: torch.device) -> InputGraph:
    if isinstance(edges, Graph):
        graph = _from_adjacency(edges.adjacency, False, reverse, device)
    elif isinstance(edges, Adjacency):
        graph = _from_adjacency(edges, True, reverse, device)
    elif not isinstance(edges, Tensor):
        raise TypeError(
            f"edge_index is a {type(edges).__name__}; expected a 2 × E tensor of indices, a torch "
            "sparse tensor or a nodewise Graph"
        )
    elif edges.layout == torch.strided:
        return InputGraph(_from_indices(edges, filled(shape), reverse))
    elif reverse:
        raise ValueError(
            "flow='target_to_source' does not apply to a sparse tensor; transpose the tensor"
        )
    else:
        graph = from_sparse(edges)
    if any(want not in (None, has) for want, has in zip(shape, graph.adj.shape, strict=True)):
        raise ValueError(
            f"the graph has {graph.adj.shape} targets and sources, but x and size give {shape}"
        )
    return graph


def filled(shape: Shape) -> tuple[int, int]:
    """As in PyG, there are as many targets as sources unless the call says otherwise."""
    targets, sources = shape
    return sources if targets is None else targets, sources


def _from_indices(edge_index: Tensor, shape: tuple[int, int], reverse: bool) -> Adjacency:
    def convert() -> Adjacency:
        first, second = edge_index.numpy(force=True)
        source, target = (second, first) if reverse else (first, second)
        return Adjacency.from_edges(source, target, shape)

    if edge_index.dim() != 2 or len(edge_index) != 2 or edge_index.is_floating_point():
        raise ValueError(
            f"edge_index must be 2 × E integers, not {tuple(edge_index.shape)} {edge_index.dtype}"
        )
    return remember((shape, reverse), edge_index, [edge_index], convert)


def from_sparse(matrix: Tensor) -> InputGraph:
    """Row ``i`` of the matrix lists the sources of target ``i``."""
    if matrix.dim() - matrix.dense_dim() != 2:
        raise ValueError(f"expected two sparse dimensions, not {matrix.dim() - matrix.dense_dim()}")
    shape = matrix.shape[0], matrix.shape[1]
    if matrix.layout == torch.sparse_csr:
        tidy, parts = matrix, [matrix.crow_indices(), matrix.col_indices()]
    else:
        tidy = matrix.to_sparse_coo().coalesce()
        parts = [tidy.indices()]

    def convert() -> Adjacency:
        if len(parts) == 1:
            targets, sources = parts[0].numpy(force=True)
            return Adjacency.from_edges(sources, targets, shape)
        indptr, indices = (part.numpy(force=True).copy() for part in parts)
        return Adjacency(indptr, indices, shape)

    return InputGraph(remember(("sparse", shape), matrix, parts, convert), tidy.values(), matrix)


def _from_adjacency(
    adj: Adjacency, listed: bool, reverse: bool, device: torch.device
) -> InputGraph:
    def convert() -> InputGraph:
        order = adj.order if listed else None
        if order is not None and not np.array_equal(np.sort(order), np.arange(len(order))):
            order = None  # entries have been dropped since it was listed
        values = on_device(adj, "weights", device)
        if values is not None and order is not None:
            values = values[np.argsort(order)]
        directed = adj.transpose if reverse else adj
        if reverse:
            order = adj.transpose_order if order is None else order[adj.transpose_order]
        bare = Adjacency(
            directed.indptr, directed.indices, directed.shape, order=order, trusted=True
        )
        return InputGraph(bare, values)

    with torch.inference_mode(False):
        return adj.derived(("input graph", listed, reverse, device), convert)


def positions(adj: Adjacency) -> np.ndarray:
    """Each entry's place in the caller's list."""
    return np.arange(adj.num_edges) if adj.order is None else adj.order


def in_stored_order(adj: Adjacency, per_edge: Tensor) -> Tensor:
    order = on_device(adj, "order", per_edge.device)
    return per_edge if order is None else per_edge.index_select(0, order)


def constant(adj: Adjacency, key: Hashable, like: Tensor, make: Callable[[], Any]) -> Tensor:
    """An array of indices that follows from ``adj``, as a tensor made once per device."""

    def convert() -> Tensor:
        with torch.inference_mode(False):  # it may later be saved for a backward pass
            return torch.tensor(make(), dtype=torch.int64, device=like.device)

    return adj.derived((key, like.device), convert)


def check_length(name: str, per_edge: Tensor, adj: Adjacency) -> None:
    if per_edge.shape[:1] != (adj.num_edges,):
        raise ValueError(
            f"{name} has shape {tuple(per_edge.shape)}, but there are {adj.num_edges} edges"
        )
