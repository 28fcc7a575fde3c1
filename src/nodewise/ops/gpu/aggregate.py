"""Neighbour sum, neighbour max and per-edge dot products."""

import math
from typing import Any

from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.backend import on_device
from nodewise.ops.edge_groups import EdgeGroups
from nodewise.ops.gpu import aggregate_kernels as kernels
from nodewise.ops.gpu.launch import block, entries, floats, sweep, tile_rows
from nodewise.ops.gpu.plan import Level, plan
from nodewise.ops.noise import QUIET, Noise


def neighbor_sum(adj: Adjacency, x: Tensor, weights: Tensor | None) -> Tensor:
    listed = entries(adj, x.device, QUIET)
    if weights is not None:
        listed["weights"] = weights
    return reduce(plan(adj, x.device), x, x.new_empty(adj.shape[0], x.shape[1]), **listed)


def dropped_sum(adj: Adjacency, x: Tensor, draw: Noise, transposed: bool) -> Tensor:
    """The neighbour sum after dropout on the entries of a feature matrix, or of its transpose."""
    listed = entries(adj, x.device, draw)
    listed["TRANSPOSED"] = transposed and draw.threshold > 0
    return reduce(plan(adj, x.device), x, x.new_empty(adj.shape[0], x.shape[1]), **listed)


def message_sum(
    groups: EdgeGroups,
    x: Tensor,
    edge: Tensor,
    kind: int,
    weights: Tensor | None,
    grad: Tensor | None,
) -> Tensor:
    targets, sources, edges = (on_device(matrix, "indices", x.device) for matrix in groups)
    levels, out = plan(groups.targets, x.device), x.new_empty(groups.targets.shape[0], x.shape[1])
    given = {"indices": sources, "weights": weights, "edges": edges, "edge": edge, "KIND": kind}
    if grad is not None:
        given |= {"targets": targets, "grad": grad}
    return reduce(levels, x, out, **given)


def edge_dots(adj: Adjacency, targets: Tensor, sources: Tensor) -> Tensor:
    out, level = targets.new_empty(adj.num_edges), plan(adj, targets.device)[0]
    indices, tiling = on_device(adj, "indices", out.device), _tiling(targets.shape[1])
    sweep(
        kernels.dots, level, 1, indices=indices, targets=targets, sources=sources, out=out, **tiling
    )
    return out


def neighbor_max(adj: Adjacency, x: Tensor, count_ties: bool) -> tuple[Tensor, Tensor | None]:
    out = x.new_empty(adj.shape[0], x.shape[1])
    ties = floats(x, *out.shape) if count_ties else None
    indices = on_device(adj, "indices", x.device)
    return reduce(plan(adj, x.device), x, out, maximum=True, ties=ties, indices=indices), ties


def neighbor_max_backward(
    adj: Adjacency, x: Tensor, out: Tensor, ties: Tensor, grad: Tensor
) -> Tensor:
    levels, indices = plan(adj.transpose, x.device), on_device(adj.transpose, "indices", x.device)
    return reduce(levels, grad / ties, x.new_empty(x.shape), indices=indices, rivals=x, winners=out)


def reduce(
    levels: list[Level],
    x: Tensor,
    out: Tensor,
    *,
    maximum: bool = False,
    ties: Tensor | None = None,
    **given: Any,
) -> Tensor:
    """Fill ``out``, level by level. The ``given`` arguments describe the first level's entries."""
    width = math.prod(out.shape[1:])
    shared: dict[str, Any] = {**_tiling(width), "out": out, "MAX": maximum, "ties": ties}
    across = -(-width // shared["BLOCK"])
    for level in levels:
        partial = floats(out, level.slots, width)
        counts = None if ties is None else floats(out, level.slots, width)
        given |= {"x": x, "partial": partial, "partial_ties": counts}
        sweep(kernels.gather, level, across, **shared, **given)
        x, given = partial, {"x_ties": counts}
    return out


def _tiling(width: int) -> dict[str, Any]:
    channels = block(width, 128)
    return {"WIDTH": width, "ROWS": tile_rows(channels), "BLOCK": channels}
