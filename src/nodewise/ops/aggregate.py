"""Neighbour sum, neighbour max and per-edge dot products, with their gradients.

Per-edge tensors are in the adjacency's stored order.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function

from nodewise.ops import reference
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.autograd import differentiable_gradients, tracked, typed
from nodewise.ops.backend import expect, kernels_for, on_device


def neighbor_sum(adj: Adjacency, x: Tensor, weights: Tensor | None = None) -> Tensor:
    """``out[i] = Σ_j w_ij x[j]``. Learnable ``weights``, if given, replace the adjacency's own."""
    expect("x", x, (adj.shape[1], None), x)
    expect("weights", weights, (adj.num_edges,), x)
    if (kernels := kernels_for(x)) is None:
        return reference.neighbor_sum(adj, x, weights)
    if not tracked(x, weights):
        return typed(kernels.neighbor_sum(adj, x, weights), x)
    return _Sum.apply(kernels, adj, x, weights)


def edge_dots(adj: Adjacency, targets: Tensor, sources: Tensor) -> Tensor:
    """``out[e] = targets[i] · sources[j]`` for each entry ``e = (i, j)``."""
    expect("targets", targets, (adj.shape[0], None), targets)
    expect("sources", sources, (adj.shape[1], targets.shape[1]), targets)
    if kernels_for(targets) is None:
        return reference.edge_dots(adj, targets, sources)
    return _Dots.apply(adj, targets, sources)


def neighbor_max(adj: Adjacency, x: Tensor) -> Tensor:
    """``out[i] = max_j x[j]`` by channel, and 0 without neighbours. Ties share the gradient."""
    expect("x", x, (adj.shape[1], None), x)
    if kernels_for(x) is None:
        return reference.neighbor_max(adj, x)
    return _Max.apply(adj, x)


def _reversed_sum(adj: Adjacency, x: Tensor, weights: Tensor | None) -> Tensor:
    if weights is not None:
        weights = weights.index_select(0, on_device(adj, "transpose_order", x.device))
    return neighbor_sum(adj.transpose, x, weights)


class _Sum(Function):
    @staticmethod
    def forward(ctx: Any, kernels: Any, adj: Adjacency, x: Tensor, weights: Any) -> Tensor:
        ctx.kernels, ctx.adj = kernels, adj
        ctx.save_for_backward(x if ctx.needs_input_grad[3] else None, weights)
        return typed(kernels.neighbor_sum(adj, x, weights), x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, weights = ctx.saved_tensors
        if weights is None and not torch.is_grad_enabled():  # the usual case needs no more checks
            return None, None, ctx.kernels.neighbor_sum(ctx.adj.transpose, grad, None), None
        return (
            None,
            None,
            _reversed_sum(ctx.adj, grad, weights) if ctx.needs_input_grad[2] else None,
            edge_dots(ctx.adj, grad, x) if ctx.needs_input_grad[3] else None,
        )


class _Dots(Function):
    @staticmethod
    def forward(ctx: Any, adj: Adjacency, targets: Tensor, sources: Tensor) -> Tensor:
        ctx.adj = adj
        ctx.save_for_backward(targets, sources)
        return typed(kernels_for(targets).edge_dots(adj, targets, sources), targets)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        targets, sources = ctx.saved_tensors
        return (
            None,
            neighbor_sum(ctx.adj, sources, grad) if ctx.needs_input_grad[1] else None,
            _reversed_sum(ctx.adj, targets, grad) if ctx.needs_input_grad[2] else None,
        )


class _Max(Function):
    @staticmethod
    def forward(ctx: Any, adj: Adjacency, x: Tensor) -> Tensor:
        ctx.kernels = kernels_for(x)
        out, notes = ctx.kernels.neighbor_max(adj, x, ctx.needs_input_grad[1])
        ctx.adj, out = adj, typed(out, x)
        ctx.save_for_backward(x, out, notes)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, out, notes = ctx.saved_tensors
        if torch.is_grad_enabled():
            return None, *differentiable_gradients(
                [reference.neighbor_max(ctx.adj, x)], [grad], [x]
            )
        return None, ctx.kernels.neighbor_max_backward(ctx.adj, x, out, notes, grad)
