"""Rows scaled to length 1."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function
from torch.nn import functional

from nodewise.ops.autograd import differentiable_gradients
from nodewise.ops.backend import kernels_for


def unit_rows(x: Tensor) -> Tensor:
    """``functional.normalize(x, dim=-1)``, whose gradient takes torch eight passes, in one."""
    kernels = kernels_for(x)
    if x.dim() != 2 or x.dtype is not torch.float32 or not hasattr(kernels, "unit_rows"):
        return functional.normalize(x, dim=-1)
    return _Unit.apply(kernels, x)


class _Unit(Function):
    @staticmethod
    def forward(ctx: Any, kernels: Any, x: Tensor) -> Tensor:
        ctx.kernels = kernels
        ctx.save_for_backward(x)
        return kernels.unit_rows(x, None)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        (x,) = ctx.saved_tensors
        if torch.is_grad_enabled():
            return None, *differentiable_gradients([functional.normalize(x)], [grad], [x])
        return None, ctx.kernels.unit_rows(x, grad)
