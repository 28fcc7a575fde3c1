"""PyG's TransformerConv, from "Masked Label Prediction" (Shi et al. 2021). For each head::

out_i = Σ_j softmax_j(q_i · (k_j + W_e e_ij) / √C) (v_j + W_e e_ij) + W_skip x_i
"""

from typing import Any

import torch
from torch import Tensor

from nodewise.acceleration.route import Declined
from nodewise.nn.attention import attended, by_head, finished
from nodewise.nn.call import Call
from nodewise.nn.dense import is_plain, project, weight_for
from nodewise.nn.graphs import InputGraph, positions
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import edge_dots, neighbor_sum
from nodewise.ops.attention import neighbor_attention


def transformer(layer: Any, graph: InputGraph, call: Call) -> Tensor:
    if call.x_target is None or (call.edge_data is None) != (layer.lin_edge is None):
        raise Declined("it needs both ends' features, and edge_attr just if it has edge_dim")
    out = _attention(layer, graph, call, call.x_target)
    out = out.flatten(1) if layer.concat else out.mean(1)
    if not layer.root_weight:
        return finished(out)
    if layer.lin_beta is None:
        return project(layer.lin_skip, call.x_target, add=out)
    skip = project(layer.lin_skip, call.x_target)
    gate = layer.lin_beta(torch.cat([out, skip, out - skip], dim=-1)).sigmoid()
    return torch.lerp(out, skip, gate)


def _attention(layer: Any, graph: InputGraph, call: Call, x_target: Tensor) -> Tensor:
    adj, features = attended(graph, add_self_loops=False), call.edge_data
    query = by_head(layer, project(layer.lin_query, x_target))
    key = by_head(layer, project(layer.lin_key, call.x))
    value = by_head(layer, project(layer.lin_value, call.x))
    scale = query.new_full((layer.heads,), layer.out_channels**-0.5)
    options: dict[str, Any] = {"scale": scale}
    if call.seed is not None:
        options |= {"dropout": layer.dropout, "seed": int(call.seed)}
    if features is None:
        return neighbor_attention(adj, "dot", value, query, key, **options)[0]
    if not is_plain(layer.lin_edge) or layer.lin_edge.bias is not None:
        raise Declined("its lin_edge has been changed")

    # W_e is applied to the queries and to the sums, so that no E × heads × C tensor is made.
    incidence = _incidence(adj)
    matrices = weight_for(layer.lin_edge, features).view(layer.heads, layer.out_channels, -1)
    edge_queries = torch.einsum("nhc,hcd->hnd", query, matrices)
    scores = torch.stack([edge_dots(incidence, q, features) for q in edge_queries], dim=1) * scale
    out, weights = neighbor_attention(
        adj, "dot", value, query, key, edge=scores, return_weights=True, **options
    )
    assert weights is not None
    sums = torch.stack([neighbor_sum(incidence, features, w) for w in weights.unbind(1)])
    return out + torch.einsum("hnd,hcd->nhc", sums, matrices)


def _incidence(adj: Adjacency) -> Adjacency:
    """Row ``i`` lists the edges into ``i``, by their places in the caller's list."""
    shape = adj.shape[0], adj.num_edges
    return adj.derived("incidence", lambda: Adjacency(adj.indptr, positions(adj), shape))
