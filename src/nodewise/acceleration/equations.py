"""PyG's layers that run whole as one of our equations.

Each function has the signature of that layer's ``forward``, and raises :class:`Declined` wherever
the equation would not give PyG's result.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from nodewise.acceleration import diffusion
from nodewise.acceleration.conditions import (
    STAGES,
    is_dense,
    is_edge_index,
    is_sparse_matrix,
    reduction,
)
from nodewise.acceleration.rgcn import rgcn
from nodewise.acceleration.route import Declined
from nodewise.acceleration.transformer import transformer
from nodewise.nn.agnn import agnn
from nodewise.nn.attention import dropout_seed
from nodewise.nn.call import Call, call_of, graph_of, is_reversed
from nodewise.nn.gat import gat
from nodewise.nn.gatv2 import gatv2
from nodewise.nn.gcn import gcn
from nodewise.nn.sage import sage

Forward = Callable[..., Tensor]


def equation_for(layer: Any) -> Forward | None:
    """A subclass counts as its base if it overrides no stage of message passing."""
    kind = type(layer)
    base = next(parent for parent in kind.__mro__ if "forward" in vars(parent))
    if base.__name__ not in _FORWARDS:
        return None
    for stage in STAGES:
        method = getattr(kind, stage)
        if method is not getattr(base, stage):
            return None
        if not getattr(method, "__module__", "").startswith("torch_geometric.nn.conv."):
            return None
    return _FORWARDS[base.__name__]


def _checked(
    layer: Any, x: Any, edges: Any, edge_data: Any = None, size: Any = None, mean: bool = False
) -> Call:
    """``mean`` says that the equation can average as well as sum."""
    named = "sum" if layer.aggr == "add" else layer.aggr
    if named != reduction(layer) or not (named == "sum" or (mean and named == "mean")):
        raise Declined(f"its equation does not have aggr={layer.aggr!r}")
    if not (is_edge_index(edges) or is_sparse_matrix(edges)):
        raise Declined("the kernels do not read this form of graph")
    call = call_of(layer, x, edges, edge_data, size)
    features = [call.x] if call.x_target is None else [call.x, call.x_target]
    if layer.node_dim not in (0, -2) or not all(is_dense(t) and t.dim() == 2 for t in features):
        raise Declined("x is not a dense float32 matrix on the CPU")
    if edge_data is not None and not is_dense(edge_data):
        raise Declined("the edges' weights or features are not float32 on the CPU")
    if not isinstance(x, Tensor) and is_reversed(layer):
        raise Declined("the graph is bipartite, and flows from target to source")
    if hasattr(edges, "as_tensor") and (call.x_target is None or size is not None):
        raise Declined("an EdgeIndex decides the size")
    return call


def _of_one_node_set(equation: Callable[..., Tensor]) -> Forward:
    def forward(layer: Any, x: Any, edge_index: Any, edge_weight: Any = None) -> Tensor:
        if not isinstance(x, Tensor):
            raise Declined("x is not a tensor")
        attributes = vars(layer)
        filled = any(
            attributes.get(name) is not None for name in ("_cached_edge_index", "_cached_x")
        )
        if attributes.get("cached") or filled:
            raise Declined("with cached=True it keeps its first graph")
        call = _checked(layer, x, edge_index, edge_weight)
        return equation(layer, graph_of(layer, call), call)

    return forward


def _agnn(layer: Any, x: Any, edge_index: Any) -> Tensor:
    return _of_one_node_set(agnn)(layer, x, edge_index)


def _sage(layer: Any, x: Any, edge_index: Any, size: Any = None) -> Tensor:
    call = _checked(layer, x, edge_index, size=size, mean=True)
    return sage(layer, graph_of(layer, call), call)


def _gat(
    layer: Any,
    x: Any,
    edge_index: Any,
    edge_attr: Any = None,
    size: Any = None,
    return_attention_weights: Any = None,
    *,
    _equation: Callable[..., Tensor] = gat,
) -> Tensor:
    if return_attention_weights is not None:
        raise Declined("its attention weights are asked for")
    call = _checked(layer, x, edge_index, edge_attr, size)
    if edge_attr is not None and edge_index.layout != torch.strided:
        raise Declined("edge_attr comes with a sparse tensor")
    return _equation(layer, graph_of(layer, call), call._replace(seed=dropout_seed(layer)))


def _attending(equation: Callable[..., Tensor]) -> Forward:
    def forward(
        layer: Any,
        x: Any,
        edge_index: Any,
        edge_attr: Any = None,
        return_attention_weights: Any = None,
    ) -> Tensor:
        wanted = return_attention_weights
        return _gat(layer, x, edge_index, edge_attr, None, wanted, _equation=equation)

    return forward


def _rgcn(layer: Any, x: Any, edge_index: Any, edge_type: Any = None) -> Tensor:
    call = _checked(layer, x, edge_index, mean=True)
    if call.x_target is None or not is_edge_index(call.edges) or type(edge_type) is not Tensor:
        raise Declined("it needs both ends' features, an edge index and edge types")
    return rgcn(layer, call, edge_type)


_FORWARDS: dict[str, Forward] = {
    "AGNNConv": _agnn,
    "APPNP": _of_one_node_set(diffusion.appnp),
    "GATConv": _gat,
    "GATv2Conv": _attending(gatv2),
    "GCNConv": _of_one_node_set(gcn),
    "LGConv": _of_one_node_set(diffusion.light_gcn),
    "RGCNConv": _rgcn,
    "SAGEConv": _sage,
    "SGConv": _of_one_node_set(diffusion.sgc),
    "TransformerConv": _attending(transformer),
}
