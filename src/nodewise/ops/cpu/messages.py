"""Sums of ``activation(x[source] + edge)``, and of its gradient, over groups of entries."""

from typing import Any

import numpy as np
from torch import Tensor

from nodewise.ops.cpu.buffers import empty, flat
from nodewise.ops.cpu.simd import WIDE, at, lanes_for, store, zeros
from nodewise.ops.cpu.simd_math import exp, if_greater
from nodewise.ops.cpu.simd_tiles import neighbor
from nodewise.ops.edge_groups import EdgeGroups
from nodewise.ops.jit import kernel
from nodewise.ops.threads import edge_split, run

_RELU, _ELU = 1, 2
_MOST = 64 if WIDE else 32


@kernel
def _message_sum(
    _: int, start: int, stop: int, tile: Any, lists: Any, tensors: Any, width: int, kind: int
) -> None:
    indptr, targets, sources, edges = lists
    x, edge, weights, grad, out = tensors
    for i in range(start, stop):
        for c in range(0, width, 1 << len(tile)):
            total = zeros(tile)
            for e in range(at(indptr, i), at(indptr, i + 1)):
                z = neighbor(tile, sources, e, x, width, c)
                z = z + neighbor(tile, edges, e, edge, width, c)
                term = z
                if len(grad):
                    term = neighbor(tile, targets, e, grad, width, c)
                    if kind == _RELU:
                        term = if_greater(z, 0.0, term, 0.0)
                    elif kind == _ELU:
                        term = term * exp(if_greater(z, 0.0, 0.0, z))
                elif kind == _RELU:
                    term = if_greater(0.0, z, 0.0, z)  # this way round, NaN stays NaN
                elif kind == _ELU:
                    term = if_greater(0.0, z, exp(if_greater(z, 0.0, 0.0, z)) - 1.0, z)
                total = total + term * (at(weights, e) if len(weights) else np.float32(1))
            store(out, i * width + c, width - c, total)


def message_sum(
    groups: EdgeGroups,
    x: Tensor,
    edge: Tensor,
    kind: int,
    weights: Tensor | None,
    grad: Tensor | None,
) -> Tensor:
    width = x.shape[1]
    out = empty(groups.targets.shape[0], width)
    lists = groups.targets.indptr, *(matrix.indices for matrix in groups)
    tensors = flat(x), flat(edge), flat(weights), flat(grad), flat(out)
    bounds = edge_split(groups.targets, 2 * width + 8)
    run(_message_sum, bounds, lanes_for(width, _MOST), lists, tensors, width, kind)
    return out
