"""``MessagePassing.propagate`` for any layer, with no tensor of messages where none is needed."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from nodewise.acceleration import size as graph_sizes
from nodewise.acceleration.conditions import is_dense, reduction
from nodewise.acceleration.deferred import Deferred, Escaped, Message, MessageCall, computed
from nodewise.acceleration.functions import with_torch_functions
from nodewise.acceleration.reduce import reduced
from nodewise.acceleration.route import Declined, Route
from nodewise.nn.call import is_reversed


def propagate(layer: Any, edges: Any, *args: Any, **kwargs: Any) -> tuple[Any, Route]:
    try:
        if args:
            raise Declined("it calls propagate with positional arguments")
        if _uses_sparse_product(layer, edges):
            route = Route("aggregation", "any torch.sparse.mm in message_and_aggregate is ours")
            return layer.propagate(edges, **kwargs), route
        return _by_messages(layer, edges, kwargs)
    except Declined as declined:
        reason = str(declined)
    except Escaped:
        reason = "its message passes a neighbour's row to code that nodewise cannot follow"
    return layer.propagate(edges, *args, **kwargs), Route("PyG", reason)


def _uses_sparse_product(layer: Any, edges: Any) -> bool:
    """Whether PyG would call ``message_and_aggregate``, which need not agree with ``message``."""
    reduce = reduction(layer)
    if graph_sizes.edge_count(edges) < graph_sizes.MIN_EDGES:
        raise Declined("it propagates over a small graph, or one that the kernels do not read")
    if reduce is None:
        raise Declined("its aggregation is not a sum, mean, maximum or minimum")
    sparse = edges.layout != torch.strided
    sorted_index = layer.SUPPORTS_FUSED_EDGE_INDEX and getattr(edges, "is_sorted_by_col", False)
    if not layer.fuse or not (sparse or sorted_index):
        return False
    methods = layer.message, layer.message_and_aggregate
    agree = all(method.__module__.startswith("torch_geometric.") for method in methods)
    if reduce not in ("sum", "mean") or not (sparse or agree):
        raise Declined("it has its own message_and_aggregate for this graph")
    return sparse


def _by_messages(layer: Any, edges: Any, kwargs: dict[str, Any]) -> tuple[Any, Route]:
    """PyG's steps, with stand-ins for the neighbours' rows."""
    side = int(is_reversed(layer))
    gather = partial(layer._lift, edge_index=edges, dim=side)
    call = MessageCall(gather, layer.node_dim, torch.is_grad_enabled())
    given = with_torch_functions(_collect, layer, edges, side, kwargs, call)
    arguments = partial(layer.inspector.collect_param_data, kwargs=given)
    try:
        messages = layer.message(**arguments("message"))
        out = with_torch_functions(reduced, layer, edges, messages, given["dim_size"])
    finally:
        call.running = False
    if out is None:
        out = layer.aggregate(computed(messages), **arguments("aggregate"))
        route = Route("PyG", "its message is more than a neighbour's row times a number per edge")
    else:
        route = Route("aggregation", "its messages are summed or compared without being stored")
    return layer.update(out, **computed(arguments("update"))), route


def _collect(
    layer: Any, edges: Any, side: int, kwargs: dict[str, Any], call: MessageCall
) -> dict[str, Any]:
    _check_unambiguous(layer, edges, kwargs)
    size, sources = layer._check_input(edges, kwargs.get("size")), {}
    for name in layer._user_args:
        data = kwargs.get(name.removesuffix("_j")) if name.endswith("_j") else None
        pair: Any = data if isinstance(data, tuple | list) else {side: data, 1 - side: None}
        if len(pair) == 2 and is_dense(x := pair[side]) and x.dim() > 1 and x.numel():
            sources[name] = x
            for end in (0, 1):
                if isinstance(pair[end], Tensor):
                    layer._set_size(size, end, pair[end])
    if not sources:
        raise Declined("its message reads no float32 rows of the neighbours")
    others = [name for name in layer._user_args if name not in sources]
    given = layer._collect(others, _harmless(layer, edges), size, kwargs)
    for name, x in sources.items():
        shape = list(x.shape)
        shape[layer.node_dim] = len(given["index"])
        given[name] = Deferred.of(Message(x), shape, call)
    return given


def _harmless(layer: Any, edges: Any) -> Any:
    """The graph in a form that PyG's ``_collect`` leaves as it is.

    That marks a COO tensor as written to, and makes an ``EdgeIndex`` guess its own size.
    """
    if hasattr(edges, "as_tensor") and "ptr" not in layer.inspector.get_param_names("message"):
        return edges.as_tensor()
    return edges.to_sparse_csr() if edges.is_sparse else edges


def _check_unambiguous(layer: Any, edges: Any, kwargs: dict[str, Any]) -> None:
    """Decline where the ``propagate`` that PyG generates for a class differs from its plain one."""
    pairs = [value for value in kwargs.values() if isinstance(value, tuple | list) and value]
    if is_reversed(layer) and any(pair[0] is not pair[-1] for pair in pairs):
        raise Declined("the graph is bipartite, and flows from target to source")
    takers = {"edge_weight", "edge_attr", "edge_type"}.intersection(layer._user_args)
    if edges.layout != torch.strided and len(takers) > 1:
        raise Declined("several of its arguments could take the sparse tensor's values")
