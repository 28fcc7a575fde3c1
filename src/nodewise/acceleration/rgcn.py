"""PyG's RGCNConv, from "Modeling Relational Data with Graph Convolutional Networks" (2018)::

    out_i = Σ_r aggr_{j in N_r(i)}(x_j) W_r + x_i W_root + b

With few relations, every node is multiplied by every W_r and one sum follows. With many, there is
a sum for each (relation, target) pair that has an edge, so no work grows with relations × nodes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from nodewise.nn.cache import remember
from nodewise.nn.call import Call, is_reversed
from nodewise.nn.dense import summed
from nodewise.nn.graphs import InputGraph, filled
from nodewise.nn.weights import Normalization, weighted
from nodewise.ops.adjacency import Adjacency, check_range
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.csr import group
from nodewise.ops.linear import product

T = TypeVar("T")


class TypedEdges(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    types: np.ndarray
    shape: tuple[int, int]  # targets, sources
    relations: int


class RelationPairs(NamedTuple):
    """The (relation, target) pairs, sorted by relation."""

    sources: Adjacency  # pairs × sources
    of_target: Adjacency  # targets × pairs
    counts: list[int]  # for each relation


def rgcn(layer: Any, call: Call, edge_type: Tensor) -> Tensor:
    shape, weight, mean = filled(call.shape), layer.weight, layer.aggr == "mean"
    if layer.num_bases is not None:
        weight = (layer.comp @ weight.flatten(1)).unflatten(1, weight.shape[1:])
    settings = shape, len(weight), is_reversed(layer)

    def converted(convert: Callable[[TypedEdges], T]) -> T:
        parts, key = [call.edges, edge_type], (convert, *settings)
        return remember(
            key, call.edges, parts, lambda: convert(_typed(call.edges, edge_type, *settings))
        )

    if weight.dim() == 3 and len(weight) * max(shape) <= 2 * len(edge_type):
        products = product(call.x, weight.transpose(0, 1).flatten(1))
        adj = converted(_mean_by_source if mean else _sum_by_source)
        out = neighbor_sum(adj, products.view(-1, weight.shape[2]))
    else:
        pairs = converted(_pairs)
        matrix = weighted(InputGraph(pairs.sources), None, Normalization(mean=mean), call.x)
        sums = summed(matrix, call.x).split(pairs.counts)
        out = neighbor_sum(pairs.of_target, torch.cat(list(map(_times, sums, weight))))
    if layer.root is not None and call.x_target is not None:
        return product(call.x_target, layer.root, layer.bias, out)
    return out if layer.bias is None else out + layer.bias


def _times(h: Tensor, weight: Tensor) -> Tensor:
    """``weight`` is a matrix, or the blocks of a block-diagonal one."""
    if weight.dim() == 3:
        return torch.einsum("nbi,bio->nbo", h.unflatten(1, weight.shape[:2]), weight).flatten(1)
    return product(h, weight) if len(h) > 256 else h @ weight


def _typed(
    edge_index: Tensor, edge_type: Tensor, shape: tuple[int, int], relations: int, reverse: bool
) -> TypedEdges:
    first, second = edge_index.long().numpy()
    source, target = (second, first) if reverse else (first, second)
    types = edge_type.numpy()
    if types.shape != source.shape:
        raise ValueError(f"there are {len(source)} edges, but edge_type has shape {types.shape}")
    check_range(types, relations, "edge types")
    check_range(target, shape[0], "target indices")
    return TypedEdges(source, target, types.astype(np.int64, copy=False), shape, relations)


def _sum_by_source(edges: TypedEdges, weights: np.ndarray | None = None) -> Adjacency:
    """Targets × (source, relation) pairs."""
    source, target, types, (rows, columns), relations = edges
    shape = rows, columns * relations
    return Adjacency.from_edges(source * relations + types, target, shape, weights)


def _mean_by_source(edges: TypedEdges) -> Adjacency:
    pair = edges.target * edges.relations + edges.types
    return _sum_by_source(edges, 1 / np.bincount(pair)[pair])


def _pairs(edges: TypedEdges) -> RelationPairs:
    source, target, types, (rows, columns), relations = edges
    order = group(target, rows)[1]
    order = order[group(types[order], relations)[1]]
    starts = np.flatnonzero(np.diff(types[order] * rows + target[order], prepend=-1))
    count, firsts = len(starts), order[starts]
    return RelationPairs(
        Adjacency(np.append(starts, len(order)), source[order], (count, columns)),
        Adjacency.from_edges(np.arange(count), target[firsts], (rows, count)),
        np.bincount(types[firsts], minlength=relations).tolist(),
    )
