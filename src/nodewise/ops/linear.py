"""Dense or sparse features times a weight matrix."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function

from nodewise.ops import reference
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.autograd import first_order, tracked, typed
from nodewise.ops.backend import expect, kernels_for
from nodewise.ops.noise import Noise, noise


def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, *, add: Tensor | None = None
) -> Tensor:
    """``x @ weight.T + bias + add``, where ``weight`` is outputs × inputs as in torch."""
    return product(x, weight.t(), bias, add)


def product(
    x: Tensor, matrix: Tensor, bias: Tensor | None = None, add: Tensor | None = None
) -> Tensor:
    """``x @ matrix + bias + add``."""
    plain = x.dtype is matrix.dtype is torch.float32 and not torch.is_autocast_enabled("cpu")
    # On a GPU, and in other types, torch's own product is the fast one.
    if not (plain and x.dim() == 2 and hasattr(kernels := kernels_for(x), "product")):
        out = torch.nn.functional.linear(x, matrix.t(), bias)
        return out if add is None else out + add
    expect("weight", matrix, (None, None), x)
    (rows, _), (inputs, outputs) = x.shape, matrix.shape
    expect("x", x, (rows, inputs), x)
    expect("bias", bias, (outputs,), x)
    expect("add", add, (rows, outputs), x)
    if not tracked(x, matrix, bias, add):
        return kernels.product(x, matrix, bias, add)
    return _Dense.apply(kernels, x, matrix, bias, add)


def sparse_product(
    x: Adjacency, matrix: Tensor, dropout: float = 0.0, seed: int | None = None
) -> Tensor:
    """``dropout(x) @ matrix``. Only stored values are dropped, by a dense pass's draw."""
    expect("weight", matrix, (x.shape[1], None), matrix)
    draw = noise(dropout, seed)
    if (kernels := kernels_for(matrix)) is None:
        return reference.sparse_product(x, matrix, draw)
    if not tracked(matrix):
        return typed(kernels.dropped_sum(x, matrix, draw, False), matrix)
    return _Sparse.apply(kernels, x, matrix, draw)


class _Dense(Function):
    @staticmethod
    def forward(ctx: Any, kernels: Any, x: Tensor, matrix: Tensor, bias: Any, add: Any) -> Tensor:
        ctx.kernels = kernels
        ctx.save_for_backward(x, matrix)
        return kernels.product(x, matrix, bias, add)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, matrix = ctx.saved_tensors
        _, of_x, of_matrix, of_bias, of_add = ctx.needs_input_grad
        if torch.is_grad_enabled():  # a second derivative is wanted
            grad_x, grad_matrix = grad @ matrix.t(), x.t() @ grad
        else:
            grad_x = ctx.kernels.product(grad, matrix.t(), None, None) if of_x else None
            grad_matrix = ctx.kernels.gram(x, grad) if of_matrix else None
        return None, grad_x, grad_matrix, grad.sum(0) if of_bias else None, grad if of_add else None


class _Sparse(Function):
    @staticmethod
    def forward(ctx: Any, kernels: Any, x: Adjacency, matrix: Tensor, draw: Noise) -> Tensor:
        ctx.kernels, ctx.x, ctx.draw = kernels, x, draw
        return typed(kernels.dropped_sum(x, matrix, draw, False), matrix)

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> Any:
        return None, None, ctx.kernels.dropped_sum(ctx.x.transpose, grad, ctx.draw, True), None
