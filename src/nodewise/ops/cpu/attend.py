"""Lay out an attention call's buffers, and run its kernels."""

from typing import Any

import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.cpu import attention_kernels as kernels
from nodewise.ops.cpu.buffers import csr, empty, flat, numbering, partial_sums, zeroed
from nodewise.ops.cpu.simd import lanes
from nodewise.ops.cpu.simd_attention import DELTA, OWN
from nodewise.ops.score import SCORES, Operands, Settings
from nodewise.ops.threads import edge_split, even_split, run

Memo = tuple[Tensor, Tensor | None]  # each target's statistics; each source's scalar


def attention(
    adj: Adjacency, settings: Settings, given: Operands
) -> tuple[Tensor, Tensor | None, Memo]:
    rows, (_, heads, width) = adj.shape[0], given.value.shape
    stats, scalars = empty(rows, 4, heads), None
    if settings.score == "additive":
        stats[:, OWN], scalars = given.query, given.key  # type: ignore[assignment]
    elif settings.score == "cosine":
        scalars = _inverse_norms(given.value if given.key is None else given.key)
        same = given.query is None and given.key is None
        query = given.value[:rows] if given.query is None else given.query
        stats[:, OWN] = scalars[:rows] if same else _inverse_norms(query)
    out = empty(rows, heads, width)
    weights = empty(adj.num_edges, heads) if settings.return_weights else None
    bounds = edge_split(adj, 2 * heads * width + 64)
    outputs = flat(out), flat(weights), partial_sums(bounds, max(width, 64)).numpy()
    call = csr(adj), *_call(adj, settings, given, (stats, scalars))
    run(kernels.forward, bounds, _form(settings, heads, width), call, outputs)
    return out, weights, (stats, scalars)


def attention_backward(
    adj: Adjacency,
    settings: Settings,
    given: Operands,
    memo: Memo,
    out: Tensor,
    weights: Tensor | None,
    grad: Tensor,
    grad_weights: Tensor | None,
) -> Operands:
    _, heads, width = given.value.shape
    delta = memo[0][:, DELTA].zero_()
    if weights is not None and grad_weights is not None:
        delta.index_add_(0, torch.from_numpy(adj.targets()), (weights * grad_weights).float())
    grad_value = zeroed(*given.value.shape)
    grad_query, grad_key, grad_edge = (
        None if tensor is None else zeroed(*tensor.shape)
        for tensor in (given.query, given.key, given.edge)
    )
    call, reverse = _call(adj, settings, given, memo), adj.transpose
    per_edge = given.edge is not None or grad_weights is not None
    order = adj.transpose_order if per_edge else adj.indptr[:0]
    upstream = order, flat(out), flat(grad), flat(grad_weights)

    def sweep(graph: Adjacency, own: Tensor | None, of_edges: Tensor | None) -> Tensor:
        bounds = edge_split(graph, 4 * heads * width + 64)
        sums = partial_sums(bounds, heads * width)
        scratch = partial_sums(bounds, 2 * width + 128)
        own = grad_value if own is None else own
        outputs = flat(own), flat(grad_value), flat(of_edges), sums.numpy(), scratch.numpy()
        inputs = (csr(graph), *call), ((0,) * (graph is reverse), *upstream)
        run(kernels.backward, bounds, _form(settings, heads, width), *inputs, outputs)
        return sums

    sums = sweep(adj, grad_query, grad_edge)
    sweep(reverse, grad_key, None)
    scale = given.scale
    grad_scale = None if scale is None else sums[:, : scale.numel()].sum(0).view(scale.shape)
    return Operands(grad_value, grad_query, grad_key, grad_scale, grad_edge)


def _form(settings: Settings, heads: int, width: int) -> tuple[tuple[int, ...], ...]:
    if heads > 1 and width in (2, 4, 8, 16, 32):
        tile, group = min(8 * width, 64), min(8, 64 // width)
    else:
        tile, group = 16 if width <= 16 else 64, 1
    return lanes(tile), lanes(group), (0,) * SCORES.index(settings.score), (0,) * (width <= tile)


def _call(adj: Adjacency, settings: Settings, given: Operands, memo: Memo) -> tuple[Any, ...]:
    value = flat(given.value)
    query, key = (value if tensor is None else flat(tensor) for tensor in (given.query, given.key))
    if settings.score == "additive":  # its query and key are the scalars in the memo
        query = key = flat(None)
    return (
        (numbering(adj.row_ids), numbering(adj.col_ids)),
        (*given.value.shape[1:], float(settings.slope), tuple(settings.noise)),
        (query, key, value, flat(memo[1]), flat(given.scale), flat(given.edge)),
        flat(memo[0]),
    )


def _inverse_norms(x: Tensor) -> Tensor:
    nodes, heads, width = x.shape
    out = empty(nodes, heads)
    run(
        kernels.inverse_norms,
        even_split(nodes * heads, width),
        flat(x),
        width,
        flat(out),
    )
    return out
