"""A layer under ``torch.compile``: one opaque operator around its eager computation.

The operator records an ordinary autograd graph, and its backward operator differentiates that.
The graph rides on the storage of a small *ticket* tensor, which the compiler saves for backward
like any other, so it is freed just when eager mode would free it.
"""

import weakref
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function

from nodewise.nn.call import Call
from nodewise.nn.graphs import filled

_layers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_INPUTS = 5  # of a call; the layer's parameters follow them


def register(layer: torch.nn.Module) -> Tensor:
    """A handle to find the layer by. As a tensor it is an input, so compiled code is shared."""
    _layers[id(layer)] = layer
    return torch.tensor(id(layer), device="cpu")


def takes(call: Call) -> bool:
    """Other calls run eagerly, after a graph break."""
    dense = all(
        x is None or (isinstance(x, Tensor) and x.layout == torch.strided) for x in call[:3]
    )
    return dense and not call.return_weights


def run(layer: Any, call: Call) -> Tensor:
    targets, sources = filled(call.shape)
    shape = [*call.x.shape[:-2], targets, layer._width(call.x)]
    same = call.x_target is call.x
    tensors = [call.x, None if same else call.x_target, call.edges, call.edge_data, call.seed]
    tensors += list(layer.parameters())  # torch 2.11 cannot trace adding a generator
    wanted = [torch.is_grad_enabled() and t is not None and t.requires_grad for t in tensors]
    return _Opaque.apply(layer._handle, shape, sources, same, wanted, *tensors)


class _Opaque(Function):
    @staticmethod
    def forward(
        ctx: Any, handle: Tensor, shape: Any, sources: int, same: bool, wanted: Any, *tensors: Any
    ) -> Tensor:
        out, ticket = torch.ops.nodewise.layer(handle, shape, sources, same, wanted, list(tensors))
        ctx.wanted = wanted
        ctx.save_for_backward(ticket, *tensors)  # or the compiler would reuse their memory
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        ticket, *tensors = ctx.saved_tensors
        grads = torch.ops.nodewise.layer_backward(ticket, grad, ctx.wanted, tensors)
        found = iter(grads)
        return (None,) * 5 + tuple(next(found) if want else None for want in ctx.wanted)


def _forward(
    handle: Tensor, shape: Any, sources: int, same: bool, wanted: Any, tensors: Any
) -> tuple[Tensor, Tensor]:
    layer, ticket = _layers[int(handle)], torch.zeros(1, device="cpu")
    with _autograd(), torch.set_grad_enabled(any(wanted)):
        # Constants keep their identity, which the cache of graphs watches.
        leaves = [
            t.detach().requires_grad_(want) if want or (t is not None and t.requires_grad) else t
            for t, want in zip(tensors, wanted, strict=True)
        ]
        x, x_target, edges, edge_data, seed = leaves[:_INPUTS]
        swaps = dict(zip(map(id, layer.parameters()), leaves[_INPUTS:], strict=True))
        x_target = x if same else x_target
        call = Call(x, x_target, edges, edge_data, seed, (shape[-2], sources), False)
        out = _with_parameters(layer, swaps)._eager(call)
    if not any(wanted):
        return _fresh(out), ticket
    learned = [leaf for leaf, want in zip(leaves, wanted, strict=True) if want]
    ticket.untyped_storage().recorded = out, learned  # type: ignore[attr-defined]
    return _fresh(out), ticket


def _backward(ticket: Tensor, grad: Tensor, wanted: Any, tensors: Any) -> list[Tensor]:
    out, learned = ticket.untyped_storage().recorded  # type: ignore[attr-defined]
    with _autograd():
        grads = torch.autograd.grad(out, learned, grad, retain_graph=True, materialize_grads=True)
    return [_fresh(found) for found in grads]


def _autograd() -> Any:
    """Inside an operator, torch has turned autograd off."""
    keys, key = torch._C.DispatchKeySet, torch._C.DispatchKey
    excluded = torch._C._dispatch_tls_local_exclude_set()
    for wanted in (key.AutogradFunctionality, key.ADInplaceOrView):
        excluded = excluded - keys(wanted)
    return torch._C._ForceDispatchKeyGuard(torch._C._dispatch_tls_local_include_set(), excluded)


def _fresh(x: Tensor) -> Tensor:
    """The compiler writes over an operator's results, and assumes that none aliases another."""
    return x.detach().clone(memory_format=torch.contiguous_format)


def _with_parameters(module: Any, swaps: dict[int, Tensor]) -> Any:
    """A shallow copy with other parameters. Swapping them in place would race between threads."""
    twin = object.__new__(type(module))
    twin.__dict__.update(
        module.__dict__,
        _parameters={name: swaps.get(id(old)) for name, old in module._parameters.items()},
        _modules={name: _with_parameters(child, swaps) for name, child in module._modules.items()},
    )
    return twin


def _forward_shapes(handle: Tensor, shape: Any, *rest: Any) -> tuple[Tensor, Tensor]:
    return rest[-1][0].new_empty(shape), handle.new_empty(1, dtype=torch.float32)


def _backward_shapes(ticket: Tensor, grad: Tensor, wanted: Any, tensors: Any) -> list[Tensor]:
    return [t.new_empty(t.shape) for t, want in zip(tensors, wanted, strict=True) if want]


# torch.library.custom_op would import the compiler, which takes longer than importing torch.
_library = torch.library.Library("nodewise", "FRAGMENT")
_library.define(
    "layer(Tensor handle, SymInt[] shape, SymInt sources, bool same, bool[] wanted, "
    "Tensor?[] tensors) -> (Tensor, Tensor)"
)
_library.define(
    "layer_backward(Tensor ticket, Tensor grad, bool[] wanted, Tensor?[] tensors) -> Tensor[]"
)
_library.impl("layer", _forward, "CompositeExplicitAutograd")
_library.impl("layer_backward", _backward, "CompositeExplicitAutograd")
torch.library.register_fake("nodewise::layer", _forward_shapes, lib=_library)
torch.library.register_fake("nodewise::layer_backward", _backward_shapes, lib=_library)
