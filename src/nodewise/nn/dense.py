"""A layer's weight matrices, and products with dense, sparse or batched features."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.parameter import Parameter, UninitializedParameter, is_lazy

from nodewise.nn.graphs import from_sparse, in_stored_order
from nodewise.nn.hooks import has_hooks
from nodewise.nn.weights import Weighted
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.convolve import convolve
from nodewise.ops.linear import linear

_PYG_LINEAR = "torch_geometric.nn.dense.linear.Linear"


class Linear(torch.nn.Module):
    """``x Wᵀ + b``, with PyG's names and initial values. ``in_channels=-1`` waits for an input."""

    def __init__(
        self, in_channels: int, out_channels: int, bias: bool = True, glorot: bool = False
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.glorot = in_channels, out_channels, glorot
        known = in_channels > 0
        self.weight: Any = (
            parameter(out_channels, in_channels) if known else UninitializedParameter()
        )
        self.bias = parameter(out_channels) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if is_lazy(self.weight):
            return
        bound = 1 / math.sqrt(self.in_channels)
        if self.glorot:
            reset_glorot(self.weight)
        else:
            torch.nn.init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            torch.nn.init.uniform_(self.bias, -bound, bound)

    def forward(self, x: Tensor) -> Tensor:
        return _product(x, weight_for(self, x), self.bias)

    def _settle(self, in_channels: int) -> None:
        with torch.inference_mode(False):  # a first call made for inference must allow training
            self.in_channels = in_channels
            self.weight.materialize((self.out_channels, in_channels))
            self.reset_parameters()

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars or is_lazy(self.weight))

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any) -> None:
        saved = state_dict.get(prefix + "weight")
        if is_lazy(self.weight) and saved is not None and not is_lazy(saved):
            self._settle(saved.shape[-1])
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, bias={self.bias is not None}"


def is_plain(lin: Any) -> bool:
    """Whether calling ``lin`` only multiplies and adds, so that its weight may be used directly.

    Pruning and ``spectral_norm``, for example, work the weight out in a hook.
    """
    kind = type(lin)
    known = kind is Linear or f"{kind.__module__}.{kind.__name__}" == _PYG_LINEAR
    return known and not has_hooks(lin) and "forward" not in vars(lin)


def weight_for(lin: Any, x: Tensor) -> Tensor:
    if is_lazy(lin.weight):
        lin._settle(x.shape[-1])
    if x.shape[-1] != lin.in_channels:
        raise ValueError(f"expected {lin.in_channels} input channels, not {x.shape[-1]}")
    return lin.weight


def project(lin: Any, x: Tensor, add: Tensor | None = None) -> Tensor:
    """``lin(x) + add``."""
    if is_plain(lin):
        return _product(x, weight_for(lin, x), lin.bias, add)
    return _plus(lin(x), add)


def project_sum(lin: Any, graph: Weighted, x: Tensor, bias: Tensor | None) -> Tensor:
    """``A x Wᵀ + bias``, where W is the weight of a plain ``lin``."""
    (adj, weights), weight = graph, weight_for(lin, x)
    if x.layout == torch.strided and x.dim() == 2:
        out = convolve(adj, x, weight.t(), weights)
        return out if bias is None else out.add_(bias)  # this has a second derivative
    return _plus(summed(graph, _product(x, weight)), bias)


def summed(graph: Weighted, x: Tensor) -> Tensor:
    """``A x``."""
    adj, weights = graph
    return by_channel(lambda h: neighbor_sum(adj, h, weights), x)


def parameter(*shape: int) -> Parameter:
    return Parameter(torch.empty(shape))


def reset_glorot(weight: Tensor) -> None:
    bound = math.sqrt(6 / (weight.shape[-2] + weight.shape[-1]))
    torch.nn.init.uniform_(weight, -bound, bound)


def by_channel(aggregate: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Aggregate ``... × nodes × channels``: a batch on one graph is just more channels."""
    if x.dim() == 2:
        return aggregate(x)
    x = x.movedim(-2, 0)
    return aggregate(x.flatten(1)).unflatten(1, x.shape[1:]).movedim(0, -2).contiguous()


def _product(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, add: Tensor | None = None
) -> Tensor:
    if x.layout == torch.strided:
        return linear(x, weight, bias, add=add)
    # Only the pattern is cached, since dropout changes the values at every step.
    adj, values, _ = from_sparse(x)
    assert values is not None
    return _plus(neighbor_sum(adj, weight.t(), in_stored_order(adj, values)), bias, add)


def _plus(total: Tensor, *terms: Tensor | None) -> Tensor:
    return sum((term for term in terms if term is not None), total)
