"""Refuse a second derivative where the kernels give only the first."""

from typing import Any

import torch
from torch import Tensor

from nodewise.ops.backend import kernels_for


def first_order(result: Tensor) -> Tensor:
    """``once_differentiable`` alone lets ``autograd.grad`` leave out a term without a word."""
    if result.grad_fn is not None and kernels_for(result) is not None:
        result.grad_fn.register_prehook(_refuse)
    return result


def _refuse(_: Any) -> None:
    if torch.is_grad_enabled():
        raise NotImplementedError(
            "create_graph=True is not supported by the fused attention, max, projection and LSTM "
            "kernels; use float64, or set NODEWISE_KERNELS=reference"
        )
