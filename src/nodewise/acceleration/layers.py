"""One call of a ``MessagePassing`` layer: the fastest path that gives PyG's result."""

from typing import Any

from nodewise.acceleration.conditions import context_obstacle, is_traced, layer_obstacle
from nodewise.acceleration.equations import equation_for
from nodewise.acceleration.route import REFUSALS, Route
from nodewise.acceleration.size import graph_size, is_large
from nodewise.acceleration.view import class_obstacle, forward_on_view

_SMALL = Route("PyG", "its graph is too small to gain, or in a form that the kernels do not read")


def call_layer(layer: Any, args: Any, kwargs: Any) -> tuple[Any, Route]:
    if not is_traced() and not is_large(*graph_size((*args, *kwargs.values()))):
        return layer._call_impl(*args, **kwargs), _SMALL
    if reason := context_obstacle() or layer_obstacle(layer) or class_obstacle(layer):
        return layer._call_impl(*args, **kwargs), Route("PyG", reason)
    forward = equation_for(layer)
    if forward is None:
        return forward_on_view(layer, args, kwargs)
    try:
        return forward(layer, *args, **kwargs), Route("fused", "nodewise has its equation")
    except REFUSALS as refusal:
        reason = str(refusal)
    out, route = forward_on_view(layer, args, kwargs)
    return out, Route(route.path, f"{reason}; {route.reason}")
