"""Lay out an attention call's buffers, and run its kernels."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.cpu.attention_forward import attend, inverse_norms
from nodewise.ops.cpu.attention_sweep import sweep
from nodewise.ops.cpu.buffers import csr, empty, flat, numbering, partial_sums, total, zeroed
from nodewise.ops.cpu.simd import lanes
from nodewise.ops.cpu.simd_attention import DELTA, NOTES, OWN
from nodewise.ops.score import SCORES, Operands, Settings
from nodewise.ops.threads import edge_split, even_split, run


def attention(
    adj: Adjacency, settings: Settings, given: Operands
) -> tuple[Tensor, Tensor | None, Tensor]:
    """The outputs, and a flat memo: each target's statistics, then any keys' inverse norms."""
    (rows, columns), (_, heads, width) = adj.shape, given.value.shape
    memo = empty((4 * rows + columns * (settings.score == "cosine")) * heads)
    stats, norms = _parts(memo, rows, heads)
    if settings.score == "additive":
        stats[:, OWN] = flat(given.query).reshape(rows, heads)
    elif settings.score == "cosine":
        _inverse_norms(given.value if given.key is None else given.key, norms)
        own = norms[: rows * heads]
        if given.query is not None or given.key is not None:
            query = given.value[:rows] if given.query is None else given.query
            _inverse_norms(query, own := np.empty(rows * heads, np.float32))
        stats[:, OWN] = own.reshape(rows, heads)
    out = empty(rows, heads, width)
    weights = empty(adj.num_edges, heads) if settings.return_weights else None
    bounds = edge_split(adj, 2 * heads * width + 64)
    outputs = flat(out), flat(weights), partial_sums(bounds, NOTES)
    call = csr(adj), *_call(adj, settings, given, memo)
    run(attend, bounds, _form(settings, heads, width), call, outputs)
    return out, weights, memo


def reads_output(settings: Settings, given: Operands) -> bool:
    """Whether the backward pass needs the forward pass's output to be kept."""
    return settings.score != "additive" or given.edge is not None or settings.return_weights


def attention_backward(
    adj: Adjacency,
    settings: Settings,
    given: Operands,
    memo: Tensor,
    out: Tensor | None,
    weights: Tensor | None,
    grad: Tensor,
    grad_weights: Tensor | None,
) -> Operands:
    _, heads, width = given.value.shape
    delta = torch.from_numpy(_parts(memo, adj.shape[0], heads)[0][:, DELTA]).zero_()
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

    def over(graph: Adjacency, own: Tensor | None, of_edges: Tensor | None) -> np.ndarray:
        bounds = edge_split(graph, 4 * heads * width + 64)
        sums = partial_sums(bounds, heads * width)
        scratch = partial_sums(bounds, NOTES)
        own = grad_value if own is None else own
        outputs = flat(own), flat(grad_value), flat(of_edges), sums, scratch
        inputs = (csr(graph), *call), (graph is reverse, *upstream)
        run(sweep, bounds, _form(settings, heads, width), *inputs, outputs)
        return sums

    sums = over(adj, grad_query, grad_edge)
    over(reverse, grad_key, None)
    scale = given.scale
    grad_scale = None if scale is None else total(sums, *scale.shape)
    return Operands(grad_value, grad_query, grad_key, grad_scale, grad_edge)


def _form(settings: Settings, heads: int, width: int) -> tuple[tuple[int, ...], ...]:
    if heads > 1 and width in (2, 4, 8, 16, 32):
        tile, group = min(8 * width, 64), min(8, 64 // width)
    else:
        tile, group = 16 if width <= 16 else 64, 1
    kind, single = (0,) * SCORES.index(settings.score), (0,) * (width <= tile)
    return lanes(tile), lanes(group), kind, single, lanes(16 // group)


def _call(adj: Adjacency, settings: Settings, given: Operands, memo: Tensor) -> tuple[Any, ...]:
    value = flat(given.value)
    query, key = (value if tensor is None else flat(tensor) for tensor in (given.query, given.key))
    stats, scalars = _parts(memo, adj.shape[0], given.value.shape[1])
    if settings.score == "additive":  # its query is in the statistics
        query, key, scalars = flat(None), flat(None), key
    return (
        (numbering(adj.row_ids), numbering(adj.col_ids)),
        (*given.value.shape[1:], float(settings.slope), tuple(settings.noise)),
        (query, key, value, scalars, flat(given.scale), flat(given.edge)),
        stats.reshape(-1),
    )


def _parts(memo: Tensor, rows: int, heads: int) -> tuple[np.ndarray, np.ndarray]:
    array = flat(memo)
    return array[: 4 * rows * heads].reshape(rows, 4, heads), array[4 * rows * heads :]


def _inverse_norms(x: Tensor, out: np.ndarray) -> None:
    run(inverse_norms, even_split(len(out), x.shape[2]), flat(x), x.shape[2], out)
