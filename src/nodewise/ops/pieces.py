"""Cutting and joining matrices in our own memory: torch's would be fresh pages at every step."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function

from nodewise.ops.cpu.buffers import empty

_SMALL = 1 << 20  # floats; torch's allocator reuses blocks of this size


def _large(x: Tensor) -> bool:
    return x.is_cpu and x.dtype is torch.float32 and x.numel() > _SMALL


def head(x: Tensor, count: int) -> Tensor:
    """``x[:count]``."""
    return _Head.apply(x, count) if x.requires_grad and _large(x) else x[:count]


def side_by_side(*parts: Tensor) -> Tensor:
    """``torch.cat(parts, dim=1)``."""
    return _Join.apply(*parts) if _large(parts[0]) else torch.cat(parts, dim=1)


class _Head(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, count: int) -> Tensor:
        ctx.shape = x.shape
        return x[:count]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        whole = empty(*ctx.shape)
        whole[: len(grad)], whole[len(grad) :] = grad, 0
        return whole, None


class _Join(Function):
    @staticmethod
    def forward(ctx: Any, *parts: Tensor) -> Tensor:
        ctx.widths = [part.shape[1] for part in parts]
        return torch.cat(parts, dim=1, out=empty(len(parts[0]), sum(ctx.widths)))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return grad.split(ctx.widths, dim=1)
