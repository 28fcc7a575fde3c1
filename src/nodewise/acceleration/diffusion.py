"""Layers that repeat GCN's normalised sum, which is here normalised once for each graph."""

from typing import Any

import torch
from torch import Tensor

from nodewise.acceleration.route import Declined
from nodewise.nn.call import Call
from nodewise.nn.dense import project, summed
from nodewise.nn.graphs import InputGraph
from nodewise.nn.weights import Normalization, weighted


def appnp(layer: Any, graph: InputGraph, call: Call) -> Tensor:
    """K times, ``h = (1 - α) Â h + α x``."""
    if layer.training and layer.dropout > 0:
        raise Declined("it drops edges")
    rule = Normalization(float(layer.normalize and layer.add_self_loops), layer.normalize)
    matrix = weighted(graph, call.edge_data, rule, call.x)
    out, restart = call.x, layer.alpha * call.x
    for _ in range(layer.K):
        if isinstance(layer.alpha, Tensor):
            out = restart + (1 - layer.alpha) * summed(matrix, out)
        else:
            out = torch.add(restart, summed(matrix, out), alpha=1 - layer.alpha)
    return out


def sgc(layer: Any, graph: InputGraph, call: Call) -> Tensor:
    """``Â^K x Wᵀ + b``."""
    rule = Normalization(float(layer.add_self_loops), symmetric=True)
    matrix, out = weighted(graph, call.edge_data, rule, call.x), call.x
    for _ in range(layer.K):
        out = summed(matrix, out)
    return project(layer.lin, out)


def light_gcn(layer: Any, graph: InputGraph, call: Call) -> Tensor:
    """``Â x``, without self-loops."""
    rule = Normalization(symmetric=layer.normalize)
    return summed(weighted(graph, call.edge_data, rule, call.x), call.x)
