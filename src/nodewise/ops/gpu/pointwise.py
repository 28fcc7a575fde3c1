"""Bias, activation and dropout in one pass."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nodewise.ops.gpu.launch import block, dropout, floats, launch, tile_rows
from nodewise.ops.gpu.pointwise_kernels import pointwise
from nodewise.ops.noise import Noise

_STEPS = 8  # tiles per program, which keeps the bias gradient's partial sums few


def activate(
    x: Tensor, bias: Tensor | None, kind: int, draw: Noise, ids: np.ndarray | None, inplace: bool
) -> Tensor:
    out = x if inplace and x.is_contiguous() else x.new_empty(x.shape)
    grid, arguments = _call(x, kind, draw, ids)
    launch(pointwise, grid, x.device, x=x, out=out, bias=bias, **arguments)
    return out


def activate_backward(
    grad: Tensor, out: Tensor | None, kind: int, draw: Noise, ids: np.ndarray | None
) -> tuple[Tensor, Tensor]:
    """The gradients of the input and of the bias."""
    if not kind and not draw.threshold:
        return grad, grad.sum(0, dtype=torch.float32)
    grid, arguments = _call(grad, kind, draw, ids)
    result, sums = grad.new_empty(grad.shape), floats(grad, grid[0], grad.shape[1])
    launch(pointwise, grid, grad.device, x=grad, out=result, saved=out, sums=sums, **arguments)
    return result, sums.sum(0)


def _call(
    x: Tensor, kind: int, draw: Noise, ids: np.ndarray | None
) -> tuple[tuple[int, int], dict[str, Any]]:
    count, width = x.shape
    channels = block(width, 128)
    rows = tile_rows(channels)
    arguments = {"count": count, "KIND": kind, "WIDTH": width, "ROWS": rows, "BLOCK": channels}
    arguments |= {"STEPS": _STEPS, **dropout(draw)}
    if ids is not None and draw.threshold:
        numbers: Any = torch.from_numpy(ids.astype(np.int32))
        # From pinned memory, the copy does not wait for the work already queued.
        numbers = numbers.pin_memory() if x.is_cuda else numbers
        arguments["ids"] = numbers.to(x.device, non_blocking=True)
    return (-(-count // (rows * _STEPS)), -(-width // channels)), arguments
