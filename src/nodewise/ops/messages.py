"""The neighbour sum with a vector per edge, which makes no tensor of messages."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function

from nodewise.ops import reference
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.autograd import differentiable_gradients, typed
from nodewise.ops.backend import expect, kernels_for, on_device
from nodewise.ops.edge_groups import By, edge_groups
from nodewise.ops.pointwise import Activation, activation_number


def message_sum(
    adj: Adjacency,
    x: Tensor,
    edge: Tensor,
    activation: Activation = "relu",
    weights: Tensor | None = None,
    *,
    listed: bool = False,
) -> Tensor:
    """``out[i] = Σ_j w_ij activation(x[j] + edge[ij])``.

    Args:
        edge: as wide as ``x``, with a row per entry in the adjacency's stored order.
        weights: in stored order; they replace the adjacency's own. Their gradient, unlike those
            of ``x`` and ``edge``, is worked out from a tensor of messages.
        listed: entry ``k`` reads row ``adj.order[k]`` of ``edge`` instead. Entries may share a
            row, as the two directions of an edge or the edges of one type do.
    """
    listed = listed and adj.order is not None
    expect("x", x, (adj.shape[1], None), x)
    expect("edge", edge, (None if listed else adj.num_edges, x.shape[1]), x)
    expect("weights", weights, (adj.num_edges,), x)
    activation_number(activation)
    if weights is None:
        weights = on_device(adj, "weights", x.device)
    if (kernels := kernels_for(x)) is None or not edge.numel():
        return reference.message_sum(adj, x, edge, activation, weights, listed)
    return _MessageSum.apply(kernels, adj, activation, listed, x, edge, weights)


def _summed(ctx: Any, by: By, x: Tensor, edge: Tensor, weights: Any, grad: Any = None) -> Tensor:
    """Each group's sum of messages or, given ``grad``, of their gradients."""
    groups = edge_groups(ctx.adj, by, len(edge), ctx.listed)
    if weights is not None and by != "target":
        weights = weights.index_select(0, on_device(groups.targets, "order", x.device))
    kind = activation_number(ctx.activation)
    return ctx.kernels.message_sum(groups, x, edge, kind, weights, grad)


class _MessageSum(Function):
    @staticmethod
    def forward(
        ctx: Any, kernels: Any, adj: Adjacency, activation: Activation, listed: bool, *tensors: Any
    ) -> Tensor:
        ctx.kernels, ctx.adj, ctx.activation, ctx.listed = kernels, adj, activation, listed
        ctx.save_for_backward(*tensors)
        return typed(_summed(ctx, "target", *tensors), tensors[0])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, edge, weights = ctx.saved_tensors
        of_x, of_edge, of_weights = ctx.needs_input_grad[4:]
        if torch.is_grad_enabled():  # a second derivative is wanted
            # Fresh views, so that an input computed from another gets only its own gradient.
            x, edge = x.view_as(x), edge.view_as(edge)
            weights = None if weights is None else weights.view_as(weights)
            out = reference.message_sum(ctx.adj, x, edge, ctx.activation, weights, ctx.listed)
            grads = differentiable_gradients([out], [grad], [x, edge, weights])
            return None, None, None, None, *grads
        grad = grad.contiguous()
        grad_x = _summed(ctx, "source", x, edge, weights, grad) if of_x else None
        grad_edge = _summed(ctx, "edge", x, edge, weights, grad) if of_edge else None
        grad_weights = None
        if of_weights:
            messages = reference.messages(ctx.adj, x, edge, ctx.activation, ctx.listed)
            grad_weights = (messages * grad[on_device(ctx.adj, "targets", x.device)]).sum(1)
        return None, None, None, None, grad_x, grad_edge, grad_weights
