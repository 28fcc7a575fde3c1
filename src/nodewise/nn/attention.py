"""What the attention layers share: the graph they attend over, edge features, heads and output."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nodewise.nn.call import Call, is_reversed
from nodewise.nn.dense import project
from nodewise.nn.graphs import InputGraph, check_length, constant, in_stored_order, positions
from nodewise.nn.loops import looped_features, looped_positions
from nodewise.nn.weights import Normalization, weighted
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.attention import neighbor_attention
from nodewise.ops.noise import MASK
from nodewise.ops.pointwise import activate
from nodewise.ops.score import Operands, Score


def attended(graph: InputGraph, add_self_loops: bool) -> Adjacency:
    """A Graph's weights count, as log w in the score. As in PyG, a sparse tensor's do not."""
    graph = graph if graph.matrix is None else InputGraph(graph.adj)
    return weighted(graph, None, Normalization(loop=float(add_self_loops)), None)[0]


def finished(out: Tensor, bias: Tensor | None = None) -> Tensor:
    """``out + bias`` in new memory: the backward pass reads ``out``, and callers write in place."""
    if bias is None and out.requires_grad:
        bias = out.new_zeros(out.shape[1])
    return activate(out, bias)


def dropout_seed(layer: Any) -> Tensor | None:
    return torch.randint(MASK, (), device="cpu") if layer.training and layer.dropout else None


def by_head(layer: Any, x: Tensor) -> Tensor:
    return x.view(len(x), layer.heads, layer.out_channels)


def edge_features(layer: Any, graph: InputGraph, call: Call) -> Tensor | None:
    """One row for each entry of the graph that is attended over."""
    features = call.edge_data
    if features is None and graph.values is not None and graph.values.dim() > 1:
        features = graph.values
    if features is None:
        return None
    check_length("edge_attr", features, graph.adj)
    features = (features[:, None] if features.dim() == 1 else features).to(call.x.dtype)
    if layer.add_self_loops:
        return looped_features(graph.adj, features, layer.fill_value, is_reversed(layer))
    return in_stored_order(graph.adj, features)


def attend(layer: Any, graph: InputGraph, call: Call, score: Score, operands: Operands) -> Any:
    adj, (value, query, key, scale, edge) = attended(graph, layer.add_self_loops), operands
    out, weights = neighbor_attention(
        adj,
        score,
        value,
        query,
        key,
        scale=scale,
        edge=edge,
        slope=layer.negative_slope,
        dropout=0.0 if call.seed is None else layer.dropout,
        seed=None if call.seed is None else int(call.seed),
        return_weights=call.return_weights,
    )
    out = out.flatten(1) if layer.concat or layer.heads == 1 else out.mean(1)
    if layer.res is not None and call.x_target is not None:
        out = project(layer.res, call.x_target, add=out)
    out = finished(out, layer.bias)
    return out if weights is None else (out, _listed(layer, graph, adj, weights))


def _listed(
    layer: Any, graph: InputGraph, adj: Adjacency, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """The edges with their weights in PyG's order: as they were given, then the self-loops."""
    matrix = graph.matrix
    resorted = matrix is not None and layer.add_self_loops

    def entries() -> np.ndarray:
        targets = adj.targets()
        places = (looped_positions if layer.add_self_loops else positions)(graph.adj)
        order = np.lexsort((adj.indices, targets)) if resorted else np.argsort(places)
        return np.stack([order, adj.indices[order], targets[order]])

    order, sources, targets = constant(adj, ("listed", resorted), weights, entries)
    weights = weights.index_select(0, order)
    if matrix is None:
        pair = [targets, sources] if is_reversed(layer) else [sources, targets]
        return torch.stack(pair), weights
    size = *adj.shape, layer.heads
    options: dict[str, Any] = {"check_invariants": False}
    if matrix.layout == torch.sparse_csr:
        indptr = torch.tensor(adj.indptr, device=weights.device)
        return torch.sparse_csr_tensor(indptr, sources.clone(), weights, size, **options), weights
    ends = torch.stack([targets, sources])
    return torch.sparse_coo_tensor(ends, weights, size, **options).coalesce(), weights
