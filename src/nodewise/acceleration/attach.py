"""Putting nodewise between a module and its callers, and taking it out again.

``Module.__call__`` defers to ``_compiled_call_impl`` if a module has one, which is how
``Module.compile`` works. The module's class, ``forward`` and ``state_dict`` stay as they were.
"""

import warnings
import weakref
from typing import Any, TypeVar

import torch
from torch.nn import Module

from nodewise.acceleration.conditions import context_obstacle, version_obstacle
from nodewise.acceleration.functions import with_faster_functions, with_torch_functions
from nodewise.acceleration.layers import call_layer
from nodewise.acceleration.route import Route
from nodewise.nn.hooks import has_hooks

Model = TypeVar("Model", bound=Module)
_CALL = "_compiled_call_impl"  # torch leaves it out of copies and pickles
_KEPT = "_nodewise"  # the same object, which goes with a copy and there restores the first
_REPLICATE = "_replicate_for_data_parallel"
_NOT_SCRIPTED = "__jit_ignored_attributes__"


def accelerate(model: Model) -> Model:
    """Run a PyG model, or one layer, on nodewise's kernels. It is changed in place, and returned.

    The modules keep their classes and ``state_dict``. Any call that the kernels cannot serve with
    PyG's result takes PyG's own path: see :func:`routes`. :func:`restore` undoes this.
    """
    if not isinstance(model, Module):
        raise TypeError(f"accelerate takes a torch.nn.Module, not {type(model).__name__}")
    if reason := version_obstacle():
        warnings.warn(f"the model was not accelerated: {reason}", stacklevel=2)
        return model
    for module in model.modules():
        # A part may be called without the whole, as by model.encode() or after to_hetero.
        has_layers = any(map(_is_layer, module.modules()))
        if module is model or has_layers or isinstance(module, torch.nn.Dropout):
            AcceleratedCall().attach(module)
    return model


def restore(model: Model) -> Model:
    """Undo :func:`accelerate`, in place."""
    for module in model.modules():
        _detach(module)
    return model


def routes(model: Module) -> dict[str, Route]:
    """For each message-passing layer by name, how its latest call was served and why."""
    found = {}
    for name, module in model.named_modules():
        if _is_layer(module):
            call = module._compiled_call_impl
            if isinstance(call, AcceleratedCall):
                found[name] = call.route
            else:
                found[name] = Route("PyG", version_obstacle() or "it is not accelerated")
    return found


def _detach(module: Module) -> None:
    attributes = vars(module)
    if isinstance(attributes.get(_CALL), AcceleratedCall):
        del attributes[_CALL]
    if _KEPT in attributes:
        for name in (_KEPT, _REPLICATE, _NOT_SCRIPTED):
            attributes.pop(name, None)


def _is_layer(module: Module) -> bool:
    from torch_geometric.nn import MessagePassing

    return isinstance(module, MessagePassing)


class AcceleratedCall:
    """What calling an accelerated module runs. Pickled models name this class."""

    route = Route("not called", "its route depends on its input")
    module: Any = None  # a weak reference, so that a model is freed as soon as it is dropped

    def attach(self, module: Module) -> None:
        current = vars(module).get(_CALL)
        compiled = current is not None and not isinstance(current, AcceleratedCall)
        if compiled or isinstance(module, torch.jit.ScriptModule):
            return
        self.module, self.is_layer = weakref.ref(module), _is_layer(module)
        vars(module).update({_CALL: self, _KEPT: self, _REPLICATE: self.replicate})
        ignored = getattr(type(module), _NOT_SCRIPTED, [])
        vars(module)[_NOT_SCRIPTED] = [*ignored, _CALL, _KEPT, _REPLICATE]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        module = self.module()
        if torch.compiler.is_compiling():
            return module._call_impl(*args, **kwargs)
        if self.is_layer:
            out, self.route = with_torch_functions(call_layer, module, args, kwargs)
            return out
        if has_hooks(module) or context_obstacle():
            return module._call_impl(*args, **kwargs)
        return with_faster_functions(module._call_impl, *args, **kwargs)

    def replicate(self) -> Module:
        """``DataParallel`` copies ``__dict__``, so its replicas would call the original."""
        module = self.module()
        replica = type(module)._replicate_for_data_parallel(module)
        _detach(replica)
        return replica

    def __getstate__(self) -> dict[str, Any]:
        return {"module": self.module and self.module()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        module = state["module"]
        if module is not None:
            self.attach(module)
            if version_obstacle():
                del vars(module)[_CALL]
