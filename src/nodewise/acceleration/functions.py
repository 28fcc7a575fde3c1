"""The torch functions that are nodewise's while an accelerated model's ``forward`` runs.

A function mode belongs to one thread and ends with the call, so no other model is affected.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nodewise.acceleration import size as graph_sizes
from nodewise.acceleration.conditions import OwnMode, context_obstacle, is_dense, is_sparse_matrix
from nodewise.nn.dense import summed
from nodewise.nn.drop import dropout
from nodewise.nn.graphs import from_sparse
from nodewise.nn.weights import Normalization, weighted
from nodewise.ops.linear import linear

MIN_DROPPED = 8192  # values; on fewer, torch's dropout ends before ours has begun
MIN_PRODUCT = 1 << 24  # multiply-adds
MIN_ROWS, MAX_WEIGHTS = 2048, 1 << 18  # our product is for a tall matrix times a small one


def _dropout(input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Any:
    if training and is_dense(input) and input.numel() >= MIN_DROPPED and not context_obstacle():
        return dropout(input, p, training, inplace)
    return None


def _linear(input: Any, weight: Any, bias: Any = None) -> Tensor | None:
    if not (is_dense(input) and input.dim() == 2 and is_dense(weight) and weight.dim() == 2):
        return None
    (rows, inputs), size = input.shape, weight.numel()
    if rows < MIN_ROWS or size > MAX_WEIGHTS or rows * size < MIN_PRODUCT:
        return None
    fits = bias is None or (is_dense(bias) and bias.shape == weight.shape[:1])
    if not fits or weight.shape[1] != inputs or context_obstacle():
        return None
    return linear(input, weight, bias)


def _sparse_product(*args: Any, **kwargs: Any) -> Tensor | None:
    if kwargs or len(args) < 2 or not is_sparse_matrix(args[0]) or not is_dense(args[1]):
        return None
    matrix, x, *reduce = args
    fits = x.dim() == 2 and len(x) == matrix.shape[1] and x.numel() > 0
    if not fits or reduce not in ([], ["sum"], ["mean"]):
        return None
    if matrix._nnz() < graph_sizes.MIN_EDGES or context_obstacle():
        return None
    return summed(weighted(from_sparse(matrix), None, Normalization(mean="mean" in reduce), x), x)


# Each returns None for arguments that it leaves to torch.
_FASTER: dict[Any, Callable[..., Tensor | None]] = {
    functional.dropout: _dropout,
    functional.linear: _linear,
    torch.sparse.mm: _sparse_product,
}


class FasterFunctions(OwnMode):
    saw_dropout = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not torch.compiler.is_compiling() and func in _FASTER:
            if func is functional.dropout and kwargs.get("training") and kwargs.get("p"):
                self.saw_dropout = True
            out = _FASTER[func](*args, **kwargs)
            if out is not None:
                return out
        return func(*args, **kwargs)


def faster_functions_are_on() -> bool:
    depth = torch._C._len_torch_function_stack()
    return depth > 0 and type(torch._C._get_function_stack_at(depth - 1)) is FasterFunctions


def with_faster_functions(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if faster_functions_are_on():
        return function(*args, **kwargs)
    with FasterFunctions():
        return function(*args, **kwargs)


def with_torch_functions(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """For code that gains nothing from the mode, which adds a microsecond to every operation."""
    if not faster_functions_are_on():
        return function(*args, **kwargs)
    mode = torch._C._pop_torch_function_stack()
    try:
        return function(*args, **kwargs)
    finally:
        torch._C._push_on_torch_function_stack(mode)
