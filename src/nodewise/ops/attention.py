"""Neighbour attention: score, softmax, dropout and sum in one pass, with no per-edge tensor."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function

from nodewise.ops import reference
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.autograd import differentiable_gradients
from nodewise.ops.backend import expect, kernels_for
from nodewise.ops.noise import noise
from nodewise.ops.score import SCORES, Operands, Score, Settings


def neighbor_attention(
    adj: Adjacency,
    score: Score,
    value: Tensor,
    query: Tensor | None = None,
    key: Tensor | None = None,
    *,
    scale: Tensor | None = None,
    edge: Tensor | None = None,
    slope: float = 0.2,
    dropout: float = 0.0,
    seed: int | None = None,
    return_weights: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """``out[i] = Σ_j softmax_j(s_ij + log w_ij) value[j]`` for each of H heads of C channels.

    ==========  ==================================  ==========  ======  =========
    score       s_ij                                query, key  scale   edge
    ==========  ==================================  ==========  ======  =========
    cosine      scale cos(q_i, k_j) + e_ij          n × H × C   H       E × H
    dot         scale (q_i · k_j) + e_ij            n × H × C   H       E × H
    additive    leaky(q_i + k_j + e_ij)             n × H       none    E × H
    gatv2       scale · leaky(q_i + k_j + e_ij)     n × H × C   H × C   E × H × C
    ==========  ==================================  ==========  ======  =========

    ``value`` is sources × H × C. The key defaults to it, and the query to its first rows; leaving
    them out is faster than passing them. ``w`` is the adjacency's weights. A zero row has cosine 0,
    and a row without neighbours gives 0.

    Returns:
        targets × H × C, and on request the differentiable E × H weights after dropout.
    """
    operands = Operands(value, query, key, scale, edge)
    _check(adj, score, operands)
    settings = Settings(score, slope, noise(dropout, seed), return_weights)
    if kernels_for(value) is None or not value.numel():
        return reference.attention(adj, settings, operands)
    return _Attention.apply(adj, settings, *operands)


def _check(adj: Adjacency, score: Score, operands: Operands) -> None:
    value, query, key, scale, edge = operands
    if score not in SCORES:
        raise ValueError(f"score is {score!r}; expected one of {', '.join(SCORES)}")
    expect("value", value, (adj.shape[1], None, None), value)
    if score == "additive" and (query is None or key is None or scale is not None):
        raise ValueError("additive attention takes a query and a key, and no scale")
    if score != "additive" and scale is None:
        raise ValueError(f"{score} attention needs a scale")
    if query is None and adj.shape[0] > adj.shape[1]:
        raise ValueError("with more targets than sources, pass the targets as the query")
    scalars, vectors = value.shape[1:2], value.shape[1:]
    per_node = scalars if score == "additive" else vectors
    per_edge = vectors if score == "gatv2" else scalars
    expect("query", query, (adj.shape[0], *per_node), value)
    expect("key", key, (adj.shape[1], *per_node), value)
    expect("scale", scale, per_edge, value)
    expect("edge", edge, (adj.num_edges, *per_edge), value)


class _Attention(Function):
    @staticmethod
    def forward(ctx: Any, adj: Adjacency, settings: Settings, *tensors: Any) -> Any:
        operands, kernels = Operands(*tensors), kernels_for(tensors[0])
        out, weights, memo = kernels.attention(adj, settings, operands)
        out = out.to(operands.value.dtype)
        weights = None if weights is None else weights.to(out.dtype)
        ctx.kernels, ctx.adj, ctx.settings = kernels, adj, settings
        kept = not hasattr(kernels, "reads_output") or kernels.reads_output(settings, operands)
        ctx.save_for_backward(out if kept else None, weights, memo, *tensors)  # memo: normalisers
        return out, weights

    @staticmethod
    def backward(ctx: Any, grad: Tensor, grad_weights: Tensor | None) -> Any:
        out, weights, memo, *tensors = ctx.saved_tensors
        if torch.is_grad_enabled():
            # Fresh views, so that a tensor given in two roles gets each role's gradient once.
            given = Operands(*(None if t is None else t.view_as(t) for t in tensors))  # type: ignore[arg-type]
            outputs = reference.attention(ctx.adj, ctx.settings, given)
            return None, None, *differentiable_gradients(outputs, (grad, grad_weights), given)
        grads = ctx.kernels.attention_backward(
            ctx.adj, ctx.settings, Operands(*tensors), memo, out, weights, grad, grad_weights
        )
        return None, None, *grads
