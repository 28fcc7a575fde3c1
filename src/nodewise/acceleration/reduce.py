"""Aggregating the messages that a stand-in has noted, with the primitives."""

from typing import Any

import torch
from torch import Tensor

from nodewise.acceleration.conditions import reduction
from nodewise.acceleration.deferred import Deferred, Message
from nodewise.acceleration.route import REFUSALS
from nodewise.nn.call import is_reversed
from nodewise.nn.graphs import in_stored_order, input_graph
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_max, neighbor_sum
from nodewise.ops.autograd import tracked
from nodewise.ops.backend import on_device
from nodewise.ops.messages import message_sum


def reduced(layer: Any, edges: Any, messages: Any, targets: int) -> Tensor | None:
    """The aggregated messages, or None if they have to be computed."""
    if not isinstance(messages, Deferred) or messages.value is not None:
        return None
    message, reduce = messages.noted(), reduction(layer)
    if reduce in ("max", "min") and (message.weights is not None or message.edge is not None):
        return None
    x = message.x.movedim(layer.node_dim, 0)
    if reduce == "max" or message.edge is not None or tracked(message.weights):
        x = x.clone()  # these keep x for the backward pass, and PyG allows `x += layer(x, ...)`
    edges = edges.as_tensor() if hasattr(edges, "as_tensor") else edges
    try:
        adj = input_graph(edges, (targets, len(x)), is_reversed(layer), x.device).adj
    except REFUSALS:
        return None
    if reduce == "max":
        out = _maximum(adj, x.flatten(1))
    elif reduce == "min":
        out = -_maximum(adj, -x.flatten(1))
    else:
        out = _sum(adj, x.flatten(1), message)
    if reduce == "mean":
        out = out / on_device(adj, "counts", x.device).clamp(min=1)[:, None]
    if x.dim() == 2 and layer.node_dim in (0, -2):
        return out
    return out.unflatten(1, x.shape[1:]).movedim(0, layer.node_dim).contiguous()


def _sum(adj: Adjacency, x: Tensor, message: Message) -> Tensor:
    weights = message.weights
    if weights is not None:
        weights = in_stored_order(adj, weights.reshape(-1).expand(adj.num_edges))
    if message.edge is None:
        return neighbor_sum(adj, x, weights)
    activation: Any = "relu" if message.relu else "none"
    return message_sum(adj, x, message.edge, activation, weights, listed=True)


def _maximum(adj: Adjacency, x: Tensor) -> Tensor:
    out = neighbor_max(adj, x)
    if not tracked(x) or x.count_nonzero() == x.numel():
        return out
    # In PyG, the zero that a maximum starts from ties with the neighbours' zeros, and takes its
    # share of the gradient. Scaling a zero changes only that.
    zeros = neighbor_sum(adj, (x == 0).float())
    return out * torch.where(out == 0, zeros / (zeros + 1), 1.0)
