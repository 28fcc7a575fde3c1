"""Putting nodewise between a module and its callers, and taking it out again.

``Module.__call__`` defers to ``_compiled_call_impl`` if a module has one, which is how
``Module.compile`` works. The module's class, ``forward`` and ``state_dict`` stay as they were.
"""

import weakref
from typing import Any

import torch
from torch.nn import Module

from nodewise.acceleration.conditions import context_obstacle, is_traced, version_obstacle
from nodewise.acceleration.functions import (
    FasterFunctions,
    faster_functions_are_on,
    with_torch_functions,
)
from nodewise.acceleration.layers import call_layer
from nodewise.acceleration.route import Route
from nodewise.acceleration.size import graph_size, is_large
from nodewise.nn.hooks import has_hooks

_CALL = "_compiled_call_impl"  # torch leaves it out of copies and pickles
_KEPT = "_nodewise"  # the same object, which goes with a copy and there restores the first
_REPLICATE = "_replicate_for_data_parallel"
_NOT_SCRIPTED = "__jit_ignored_attributes__"


def detach(module: Module) -> None:
    attributes = vars(module)
    if isinstance(attributes.get(_CALL), AcceleratedCall):
        del attributes[_CALL]
    if _KEPT in attributes:
        for name in (_KEPT, _REPLICATE, _NOT_SCRIPTED):
            attributes.pop(name, None)


def is_layer(module: Module) -> bool:
    from torch_geometric.nn import MessagePassing

    return isinstance(module, MessagePassing)


def _is_data(argument: Any) -> bool:
    from torch_geometric.data import Data

    return isinstance(argument, Data)


class AcceleratedCall:
    """What calling an accelerated module runs. Pickled models name this class."""

    route = Route("not called", "its route depends on its input")
    drops = True  # whether its latest call in training used dropout
    module: Any = None  # a weak reference, so that a model is freed as soon as it is dropped

    def attach(self, module: Module) -> None:
        current = vars(module).get(_CALL)
        compiled = current is not None and not isinstance(current, AcceleratedCall)
        if compiled or isinstance(module, torch.jit.ScriptModule):
            return
        self.module, self.is_layer = weakref.ref(module), is_layer(module)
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
        if faster_functions_are_on() or not self._may_gain(module, args, kwargs):
            return module._call_impl(*args, **kwargs)
        with FasterFunctions() as mode:
            out = module._call_impl(*args, **kwargs)
        if module.training:
            self.drops = mode.saw_dropout
        return out

    def _may_gain(self, module: Module, args: Any, kwargs: Any) -> bool:
        """The function mode costs a few percent on a small graph, where only dropout repays it."""
        if isinstance(module, torch.nn.Dropout):
            if not (module.training and module.p):
                return False
        elif not (module.training and self.drops) and not is_traced():
            given = [*args, *kwargs.values()]
            if given and _is_data(given[0]):
                given += [given[0].x, given[0].edge_index]
            edges, width = graph_size(given)
            if edges and not is_large(edges, width):
                return False
        return not (has_hooks(module) or context_obstacle())

    def replicate(self) -> Module:
        """``DataParallel`` copies ``__dict__``, so its replicas would call the original."""
        module = self.module()
        replica = type(module)._replicate_for_data_parallel(module)
        detach(replica)
        return replica

    def __getstate__(self) -> dict[str, Any]:
        return {"module": self.module and self.module()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        module = state["module"]
        if module is not None:
            self.attach(module)
            if version_obstacle():
                del vars(module)[_CALL]
