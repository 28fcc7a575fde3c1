"""Dense or sparse features times a weight matrix."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function

from nodewise.ops import reference
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.backend import expect, kernels_for
from nodewise.ops.noise import Noise, noise
from nodewise.ops.pointwise import activate
from nodewise.ops.wiring import first_order, tracked


def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, *, add: Tensor | None = None
) -> Tensor:
    """``x @ weight.T + bias + add``, where ``weight`` is outputs × inputs as in torch."""
    plain = x.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    # On a GPU, and in other types, torch's own product is the fast one.
    if not (plain and x.dim() == 2 and hasattr(kernels := kernels_for(x), "product")):
        out = torch.nn.functional.linear(x, weight, bias)
        return out if add is None else out + add
    expect("weight", weight, (None, None), x)
    expect("x", x, (None, weight.shape[1]), x)
    expect("bias", bias, (len(weight),), x)
    expect("add", add, (len(x), len(weight)), x)
    if not tracked(x, weight, bias, add):
        return kernels.product(x, weight.t(), bias, add)
    return _Dense.apply(x, weight, bias, add)


def sparse_linear(
    x: Adjacency,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    dropout: float = 0.0,
    seed: int | None = None,
) -> Tensor:
    """``dropout(x) @ weight.T + bias``. Only stored values are dropped, by a dense pass's draw.

    A ``weight`` stored input-major (``weight.T`` is contiguous) is used without a copy.
    """
    expect("weight", weight, (None, x.shape[1]), weight)
    if kernels_for(weight) is None:
        out = reference.sparse_linear(x, weight, noise(dropout, seed))
    else:
        out = _Sparse.apply(x, weight, noise(dropout, seed))
    return activate(out, bias, inplace=True)


class _Dense(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, add: Any) -> Tensor:
        ctx.save_for_backward(x, weight)
        return kernels_for(x).product(x, weight.t(), bias, add)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, weight = ctx.saved_tensors
        needs = ctx.needs_input_grad
        grad_weight = None
        if needs[1] and torch.is_grad_enabled():  # a second derivative is wanted
            grad_weight = grad.t() @ x
        elif needs[1]:
            grad_weight = kernels_for(x).gram(x, grad).t()
        return (
            linear(grad, weight.t()) if needs[0] else None,
            grad_weight,
            grad.sum(0) if needs[2] else None,
            grad if needs[3] else None,
        )


class _Sparse(Function):
    @staticmethod
    def forward(ctx: Any, x: Adjacency, weight: Tensor, draw: Noise) -> Tensor:
        ctx.x, ctx.draw = x, draw
        return kernels_for(weight).dropped_sum(x, weight.t(), draw, False).to(weight.dtype)

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> Any:
        return None, kernels_for(grad).dropped_sum(ctx.x.transpose, grad, ctx.draw, True).t(), None
