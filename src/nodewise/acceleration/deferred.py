"""A stand-in for ``x_j`` that notes what ``message`` does to it, instead of doing it.

It can note ``weights * relu(x_j + edge)``, with any part left out. At any other operation it turns
into the real tensor and the operation runs, so ``message`` is called once and cannot tell.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils._pytree import tree_map_only

from nodewise.acceleration.conditions import context_obstacle, is_dense

_METADATA = {
    *(getattr(Tensor, name).__get__ for name in ("shape", "dtype", "device", "ndim")),
    *(Tensor.size, Tensor.dim, Tensor.numel, Tensor.is_floating_point, torch.is_floating_point),
}
_TIMES = {torch.mul, torch.multiply, Tensor.mul, Tensor.multiply, Tensor.__mul__, Tensor.__rmul__}
_OVER = {torch.div, Tensor.div, Tensor.__truediv__}
_PLUS = {torch.add, Tensor.add, Tensor.__add__, Tensor.__radd__}
_RELU = {torch.relu, Tensor.relu, functional.relu}


class Escaped(BaseException):
    """A stand-in reached code that it cannot follow, such as an autograd function.

    It is not an ``Exception``, so that no handler in ``message`` swallows it.
    """


@dataclass
class MessageCall:
    """What the stand-ins of one call of ``message`` share."""

    gather: Callable[[Tensor], Tensor]  # from rows per node to rows per edge
    node_dim: int
    grad_enabled: bool
    running: bool = True


@dataclass(frozen=True)
class Message:
    x: Tensor  # per node
    edge: Tensor | None = None
    relu: bool = False
    weights: Tensor | None = None  # shaped to broadcast


class Deferred(Tensor):
    message: Message
    call: MessageCall
    edge_version: int
    value: Tensor | None  # once it has been computed

    @staticmethod
    def of(message: Message, shape: Any, call: MessageCall) -> "Deferred":
        rows = Tensor._make_wrapper_subclass(
            Deferred,
            shape,
            dtype=torch.float32,
            device=message.x.device,
            requires_grad=call.grad_enabled,
        )
        rows.message, rows.call, rows.value = message, call, None
        rows.edge_version = _version(message.edge)
        return rows

    def noted(self) -> Message:
        if self.call.running and _version(self.message.edge) != self.edge_version:
            raise Escaped
        return self.message

    def computed(self) -> Tensor:
        if self.value is None:
            message = self.noted()
            with torch.set_grad_enabled(self.call.grad_enabled):
                out = self.call.gather(message.x)
                out = out if message.edge is None else out + message.edge
                out = out.relu() if message.relu else out
                self.value = out if message.weights is None else out * message.weights
        return self.value

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        found: list[Deferred] = []
        tree_map_only(Deferred, found.append, (args, kwargs))
        if not found:  # it is in a container that we cannot open
            raise Escaped
        rows, call = found[0], found[0].call
        if call.running and rows.value is None:
            with torch._C.DisableTorchFunctionSubclass():
                if func in _METADATA:
                    return func(*args, **kwargs)
                shape = rows.shape
            if torch.is_grad_enabled() != call.grad_enabled or context_obstacle():
                raise Escaped
            if len(found) == 1 and kwargs in ({}, {"inplace": False}):
                message = _extended(rows, shape, func, args)
                if message is not None:
                    return Deferred.of(message, shape, call)
        return func(*computed(args), **computed(kwargs))

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        raise Escaped


def computed(value: Any) -> Any:
    """``value`` with real tensors for any stand-ins in it."""
    return tree_map_only(Deferred, Deferred.computed, value)


def _version(tensor: Tensor | None) -> int:
    return 0 if tensor is None or tensor.is_inference() else tensor._version


def _extended(rows: Deferred, shape: torch.Size, func: Any, args: Any) -> Message | None:
    """The message after ``func``, if it still has the form that the kernels sum."""
    message = rows.noted()
    if func in _RELU and message.edge is not None and message.weights is None:
        return replace(message, relu=True)
    if len(args) != 2:
        return None
    other = args[1] if args[0] is rows else args[0]
    if func in _PLUS and message.edge is None and message.weights is None:
        if not (is_dense(other) and len(shape) == 2 and other.shape == shape):
            return None
        # Inference mode does not count writes in place, so there a copy is kept.
        return replace(message, edge=other.clone() if other.is_inference() else other)
    if func not in _TIMES and not (func in _OVER and args[0] is rows):
        return None
    factor = _per_edge(other, shape, rows.call.node_dim)
    if factor is None:
        return None
    weights = factor.new_ones(()) if message.weights is None else message.weights
    return replace(message, weights=weights * factor if func in _TIMES else weights / factor)


def _per_edge(factor: Any, shape: torch.Size, node_dim: int) -> Tensor | None:
    """``factor`` as a tensor, if it is one number, or one number for each edge."""
    if type(factor) in (int, float):
        return torch.tensor(factor, dtype=torch.float32)
    if type(factor) is Tensor and factor.dtype in (torch.bool, torch.int32, torch.int64):
        factor = factor.float()
    if not is_dense(factor) or factor.dim() > len(shape):
        return None
    sizes = [1] * (len(shape) - factor.dim()) + list(factor.shape)
    along_edges = sizes.pop(node_dim)
    return factor if along_edges in (1, shape[node_dim]) and set(sizes) == {1} else None
