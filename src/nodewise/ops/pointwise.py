"""Bias, activation and dropout in one pass."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function

from nodewise.ops import reference
from nodewise.ops.autograd import tracked, typed
from nodewise.ops.backend import expect, kernels_for
from nodewise.ops.noise import noise

Activation = Literal["none", "relu", "elu"]
ACTIVATIONS: tuple[Activation, ...] = ("none", "relu", "elu")


def activation_number(activation: Activation) -> int:
    """As kernels take it."""
    if activation not in ACTIVATIONS:
        raise ValueError(f"activation is {activation!r}; expected one of {', '.join(ACTIVATIONS)}")
    return ACTIVATIONS.index(activation)


def activate(
    x: Tensor,
    bias: Tensor | None = None,
    activation: Activation = "none",
    dropout: float = 0.0,
    seed: int | None = None,
    *,
    ids: np.ndarray | None = None,
    inplace: bool = False,
) -> Tensor:
    """``dropout(activation(x + bias))``.

    Args:
        ids: the rows' whole-graph node numbers, which dropout hashes.
        inplace: allow ``x`` to be overwritten.
    """
    if bias is None and activation == "none" and not dropout:
        return x
    expect("x", x, (None if ids is None else len(ids), None), x)
    expect("bias", bias, (x.shape[1],), x)
    kind, draw = activation_number(activation), noise(dropout, seed)
    if (kernels := kernels_for(x)) is None:
        return reference.activate(x, bias, activation, draw, ids)
    if not tracked(x, bias):
        return typed(kernels.activate(x, bias, kind, draw, ids, inplace), x)
    return _Activate.apply(x, bias, kernels, (kind, draw, ids), inplace)


class _Activate(Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, bias: Any, kernels: Any, settings: Any, inplace: bool
    ) -> Tensor:
        out = typed(kernels.activate(x, bias, *settings, inplace), x)
        if out is x:
            ctx.mark_dirty(x)
        ctx.kernels, ctx.settings = kernels, settings
        ctx.save_for_backward(out if settings[0] else None)  # an activation's slope follows from it
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        (out,) = ctx.saved_tensors
        kind, draw, ids = ctx.settings
        if torch.is_grad_enabled():  # a second derivative is wanted
            slope = reference.activate(torch.ones_like(grad), None, "none", draw, ids)
            if kind:
                slope = slope.where(out > 0, (out + slope) * (ACTIVATIONS[kind] == "elu"))
            grad_x, grad_bias = grad * slope, (grad * slope).sum(0)
        else:
            grad_x, grad_bias = ctx.kernels.activate_backward(grad, out, kind, draw, ids)
        return grad_x, grad_bias if ctx.needs_input_grad[1] else None, None, None, None
