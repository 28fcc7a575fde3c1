"""Single passes over the rows: bias, activation and dropout; scaling to length 1."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nodewise.ops.cpu.buffers import empty, flat, numbering, partial_sums, total
from nodewise.ops.cpu.simd import fold, lanes, load, store, zeros
from nodewise.ops.cpu.simd_math import exp, if_greater, kept, sqrt
from nodewise.ops.jit import kernel
from nodewise.ops.noise import COLUMN, Noise
from nodewise.ops.pool import reusing
from nodewise.ops.threads import even_split, run

_RELU, _ELU = 1, 2
_TILE = lanes(16)
_SHORTEST = 1e-12  # as in torch


@kernel
def _forward(_: int, start: int, stop: int, settings: Any, x: Any, bias: Any, out: Any) -> None:
    width, kind, noise, ids = settings
    for i in range(start, stop):
        node = ids[i] if len(ids) else i
        for c in range(0, width, 16):
            value = load(_TILE, x, i * width + c, width - c)
            if len(bias):
                value = value + load(_TILE, bias, c, width - c)
            if kind == _RELU:
                value = if_greater(0.0, value, 0.0, value)
            elif kind == _ELU:
                value = if_greater(0.0, value, exp(value) - 1.0, value)
            if noise[1]:
                value = value * kept(_TILE, noise, node, c * COLUMN, COLUMN)
            store(out, i * width + c, width - c, value)


def activate(
    x: Tensor, bias: Tensor | None, kind: int, draw: Noise, ids: np.ndarray | None, inplace: bool
) -> Tensor:
    (rows, width), given = x.shape, flat(x)
    out = x if inplace and x.dtype is torch.float32 and x.is_contiguous() else empty(rows, width)
    settings, result = (width, kind, tuple(draw), numbering(ids)), given if out is x else flat(out)
    run(_forward, even_split(rows, 2 * width), settings, given, flat(bias), result)
    return out


@kernel
def _backward(
    part: int, start: int, stop: int, settings: Any, grad: Any, out: Any, result: Any, sums: Any
) -> None:
    width, kind, noise, ids = settings
    own = part * sums.shape[1]
    for i in range(start, stop):
        node = ids[i] if len(ids) else i
        for c in range(0, width, 16):
            value = load(_TILE, grad, i * width + c, width - c)
            if kind == _RELU:  # a dropped value is zero in the output too
                y = load(_TILE, out, i * width + c, width - c)
                value = if_greater(y, 0.0, value * noise[2], 0.0)
            elif noise[1]:
                value = value * kept(_TILE, noise, node, c * COLUMN, COLUMN)
            if kind == _ELU and noise[2]:
                y = load(_TILE, out, i * width + c, width - c)
                value = if_greater(y, 0.0, value, value * (y * (1 / noise[2]) + 1.0))
            if len(result):
                store(result, i * width + c, width - c, value)
            store(sums, own + c, 16, load(_TILE, sums, own + c, 16) + value)


def activate_backward(
    grad: Tensor, out: Tensor | None, kind: int, draw: Noise, ids: np.ndarray | None
) -> tuple[Tensor, Tensor]:
    """The gradients of the input and of the bias."""
    rows, width = grad.shape
    if out is not None and reusing() and out.dtype == torch.float32:
        result: Tensor | None = out.detach()
    else:
        result = empty(rows, width) if kind or draw.threshold else None
    bounds = even_split(rows, 3 * width)
    sums = partial_sums(bounds, width)
    settings = width, kind, tuple(draw), numbering(ids)
    run(_backward, bounds, settings, flat(grad), flat(out), flat(result), sums)
    return grad if result is None else result, total(sums, width)


@kernel
def _unit(_: int, start: int, stop: int, width: int, x: Any, grad: Any, out: Any) -> None:
    for i in range(start, stop):
        squares = along = zeros(_TILE)
        for c in range(0, width, 16):
            value = load(_TILE, x, i * width + c, width - c)
            squares = squares + value * value
            if len(grad):
                along = along + value * load(_TILE, grad, i * width + c, width - c)
        length = sqrt(fold((), squares))
        scale = 1.0 / if_greater(_SHORTEST, length, _SHORTEST, length)
        radial = if_greater(_SHORTEST, length, 0.0, fold((), along) * scale * scale)
        for c in range(0, width, 16):
            value = load(_TILE, x, i * width + c, width - c)
            if len(grad):
                value = load(_TILE, grad, i * width + c, width - c) - value * radial
            store(out, i * width + c, width - c, value * scale)


def unit_rows(x: Tensor, grad: Tensor | None) -> Tensor:
    """The rows at length 1 or, given their gradient, that of ``x``."""
    (rows, width), out = x.shape, empty(*x.shape)
    run(_unit, even_split(rows, 3 * width), width, flat(x), flat(grad), flat(out))
    return out
