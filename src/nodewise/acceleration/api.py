"""The public functions."""

import warnings
from typing import TypeVar

import torch
from torch.nn import Module

from nodewise.acceleration.call import AcceleratedCall, detach, is_layer
from nodewise.acceleration.conditions import version_obstacle
from nodewise.acceleration.route import Route

Model = TypeVar("Model", bound=Module)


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
        has_layers = any(map(is_layer, module.modules()))
        if module is model or has_layers or isinstance(module, torch.nn.Dropout):
            AcceleratedCall().attach(module)
    return model


def restore(model: Model) -> Model:
    """Undo :func:`accelerate`, in place."""
    for module in model.modules():
        detach(module)
    return model


def routes(model: Module) -> dict[str, Route]:
    """For each message-passing layer by name, how its latest call was served and why."""
    found = {}
    for name, module in model.named_modules():
        if is_layer(module):
            call = module._compiled_call_impl
            if isinstance(call, AcceleratedCall):
                found[name] = call.route
            else:
                found[name] = Route("PyG", version_obstacle() or "it is not accelerated")
    return found
