"""The primitives in plain PyTorch: the test oracle, and the path for other devices and types."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.backend import on_device
from nodewise.ops.noise import COLUMN, HEAD, QUIET, ROW, Noise, mix
from nodewise.ops.score import Operands, Settings


def neighbor_sum(adj: Adjacency, x: Tensor, weights: Tensor | None = None) -> Tensor:
    targets, sources = _ends(adj, x)
    weights = on_device(adj, "weights", x.device) if weights is None else weights
    messages = x[sources] if weights is None else x[sources] * weights.to(x.dtype)[:, None]
    return _total(adj, targets, messages)


def messages(adj: Adjacency, x: Tensor, edge: Tensor, activation: str, listed: bool) -> Tensor:
    if listed:
        edge = edge[on_device(adj, "order", x.device)]
    return activate(x[_ends(adj, x)[1]] + edge.to(x.dtype), None, activation, QUIET, None)


def message_sum(
    adj: Adjacency, x: Tensor, edge: Tensor, activation: str, weights: Tensor | None, listed: bool
) -> Tensor:
    terms = messages(adj, x, edge, activation, listed)
    if weights is not None:
        terms = terms * weights.to(x.dtype)[:, None]
    return _total(adj, _ends(adj, x)[0], terms)


def edge_dots(adj: Adjacency, targets: Tensor, sources: Tensor) -> Tensor:
    rows, columns = _ends(adj, targets)
    return (targets[rows] * sources[columns]).sum(1)


def neighbor_max(adj: Adjacency, x: Tensor) -> Tensor:
    targets, sources = _ends(adj, x)
    empty = on_device(adj, "counts", x.device)[:, None] == 0
    return _peak(adj, targets, x[sources]).masked_fill(empty, 0)


def attention(adj: Adjacency, settings: Settings, given: Operands) -> tuple[Tensor, Tensor | None]:
    value = given.value
    targets, sources = _ends(adj, value)
    scores = _scores(settings, given, targets, sources)
    if adj.weights is not None:
        scores = scores + on_device(adj, "weights", value.device).to(scores.dtype).log()[:, None]
    peaks = _peak(adj, targets, scores.detach()).clamp(min=torch.finfo(scores.dtype).min)
    weights = (scores - peaks[targets]).exp()
    totals = _total(adj, targets, weights)
    weights = (weights / totals.masked_fill(totals == 0, 1)[targets]).to(value.dtype)
    if settings.noise.threshold:
        rows, columns = _whole_graph_ends(adj, value)
        heads = torch.arange(value.shape[1], device=value.device)
        weights = weights * _kept(settings.noise, rows[:, None], columns[:, None], heads, value)
    out = _total(adj, targets, value[sources] * weights[..., None])
    return out, weights if settings.return_weights else None


def activate(
    x: Tensor, bias: Tensor | None, activation: str, draw: Noise, ids: np.ndarray | None
) -> Tensor:
    out = x if bias is None else x + bias.to(x.dtype)
    if activation != "none":
        out = out.relu() if activation == "relu" else functional.elu(out)
    if not draw.threshold:
        return out
    rows = torch.arange(len(x)) if ids is None else torch.tensor(ids, dtype=torch.int64)
    channels = torch.arange(x.shape[1], device=x.device)
    return out * _kept(draw, rows.to(x.device)[:, None], channels, 0, x)


def sparse_product(x: Adjacency, matrix: Tensor, draw: Noise) -> Tensor:
    values = on_device(x, "weights", matrix.device)
    if draw.threshold:
        kept = _kept(draw, *_whole_graph_ends(x, matrix), 0, matrix)
        values = kept if values is None else kept * values
    return neighbor_sum(x, matrix, values)


def _scores(settings: Settings, given: Operands, targets: Tensor, sources: Tensor) -> Tensor:
    query = given.value if given.query is None else given.query
    key = given.value if given.key is None else given.key
    edge = 0 if given.edge is None else given.edge
    scale = 1 if given.scale is None else given.scale
    if settings.score == "cosine":
        query, key = _unit(query), _unit(key)
    if settings.score in ("cosine", "dot"):
        return (query[targets] * key[sources]).sum(-1) * scale + edge
    mixed = functional.leaky_relu(query[targets] + key[sources] + edge, settings.slope)
    return mixed if settings.score == "additive" else (mixed * scale).sum(-1)


def _unit(x: Tensor) -> Tensor:
    norm = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
    return x * (norm > 0) / norm.masked_fill(norm == 0, 1)


def _ends(adj: Adjacency, like: Tensor) -> tuple[Tensor, Tensor]:
    targets, sources = (on_device(adj, name, like.device) for name in ("targets", "indices"))
    return targets.long(), sources.long()


def _whole_graph_ends(adj: Adjacency, like: Tensor) -> tuple[Tensor, Tensor]:
    rows, columns = _ends(adj, like)
    row_ids, col_ids = (on_device(adj, name, like.device) for name in ("row_ids", "col_ids"))
    return (
        rows if row_ids is None else row_ids[rows].long(),
        columns if col_ids is None else col_ids[columns].long(),
    )


def _total(adj: Adjacency, targets: Tensor, messages: Tensor) -> Tensor:
    return messages.new_zeros(adj.shape[0], *messages.shape[1:]).index_add(0, targets, messages)


def _peak(adj: Adjacency, targets: Tensor, messages: Tensor) -> Tensor:
    floor = messages.new_full((adj.shape[0], messages.shape[1]), -torch.inf)
    return floor.scatter_reduce(0, targets[:, None].expand_as(messages), messages, "amax")


def _kept(draw: Noise, rows: Tensor, columns: Tensor, heads: Tensor | int, like: Tensor) -> Tensor:
    hashed = mix(mix(draw.seed + rows * ROW) + columns * COLUMN + heads * HEAD)
    return (hashed >= draw.threshold).to(like.dtype) * draw.gain
