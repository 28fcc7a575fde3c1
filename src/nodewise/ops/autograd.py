"""What the primitives' autograd functions share."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad


def tracked(*tensors: Tensor | None) -> bool:
    """Whether autograd has anything to record. If not, a kernel is called without its overhead."""
    return torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors)


def in_forward_mode() -> bool:
    """Whether tensors may carry tangents, which a kernel would drop."""
    return forward_ad._current_level >= 0


def typed(out: Tensor, like: Tensor) -> Tensor:
    """Kernels may return float32 for the half types."""
    return out if out.dtype is like.dtype else out.to(like.dtype)


def differentiable_gradients(
    outputs: Sequence[Tensor | None], upstream: Sequence[Tensor | None], inputs: Sequence[Any]
) -> list[Tensor | None]:
    """Under ``create_graph``, the gradients of the reference's ``outputs``, recomputed."""
    pairs = [
        (o, g) for o, g in zip(outputs, upstream, strict=True) if o is not None and g is not None
    ]
    wanted = [tensor for tensor in inputs if tracked(tensor)]
    ends, grads = zip(*pairs, strict=True)
    found = iter(torch.autograd.grad(ends, wanted, grads, create_graph=True, allow_unused=True))
    return [next(found) if tracked(tensor) else None for tensor in inputs]


def first_order(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Refuse ``create_graph``. With torch's ``once_differentiable`` a term can vanish silently."""

    @wraps(backward)
    def checked(*args: Any) -> Any:
        if torch.is_grad_enabled():
            raise NotImplementedError(
                "create_graph=True is not supported with sparse features or the LSTM aggregator; "
                "use float64, or set NODEWISE_KERNELS=reference"
            )
        return backward(*args)

    return checked
