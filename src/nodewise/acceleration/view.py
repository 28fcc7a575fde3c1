"""Running a layer's own ``forward`` with nodewise's ``propagate``.

Replacing the method on the layer would race between threads, and show in copies and exports. So
``forward`` runs on a view: an instance of a subclass, with the very same ``__dict__``.
"""

from functools import lru_cache
from typing import Any

from nodewise.acceleration.conditions import is_pyg_propagate
from nodewise.acceleration.functions import with_faster_functions
from nodewise.acceleration.propagate import propagate
from nodewise.acceleration.route import Route

# A class that has its own version of one of these is left to PyG.
_RELIED_ON = ("aggregate", "_collect", "_lift", "_check_input", "__init_subclass__", "__del__")


def class_obstacle(layer: Any) -> str | None:
    for kind in type(layer).__mro__:
        if kind.__module__ == "torch_geometric.nn.conv.message_passing":
            break
        defined = vars(kind)
        if "propagate" in defined and not is_pyg_propagate(defined["propagate"]):
            return "it has its own propagate"
        for name in _RELIED_ON:
            if name in defined:
                return f"it has its own {name}"
    return None


def forward_on_view(layer: Any, args: Any, kwargs: Any) -> tuple[Any, Route]:
    taken: list[Route] = []
    view: Any = object.__new__(_view_class(layer.__class__))
    object.__setattr__(view, "__dict__", vars(layer))
    object.__setattr__(view, "_viewed", (layer, taken))
    out = with_faster_functions(view.forward, *args, **kwargs)
    faster = [route for route in taken if route.path != "PyG"]
    return out, (faster or taken or [Route("PyG", "it did not call propagate")])[0]


def _propagate(view: Any, edge_index: Any, *args: Any, **kwargs: Any) -> Any:
    layer, taken = view._viewed
    out, route = propagate(layer, edge_index, *args, **kwargs)
    taken.append(route)
    return out


@lru_cache(256)
def _view_class(kind: type) -> type:
    members = {
        "__slots__": ("_viewed",),
        "__module__": __name__,
        "__class__": kind,
        "propagate": property(_propagate.__get__),  # a property comes before the __dict__
    }
    return type(kind.__name__, (kind,), members)
