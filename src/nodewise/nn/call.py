"""The arguments of one call of a layer, in one form for all the layers."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from nodewise.nn.graphs import InputGraph, Shape, input_graph

Features = Tensor | tuple[Tensor, Tensor | None]
Size = tuple[int | None, int | None] | None  # sources, targets


class Call(NamedTuple):
    x: Tensor  # the sources' features
    x_target: Tensor | None  # the same object, unless the graph is bipartite
    edges: Any
    edge_data: Tensor | None  # edge_weight or edge_attr
    seed: Tensor | None  # of the attention dropout, when there is any
    shape: Shape
    return_weights: bool

    def to(self, dtype: torch.dtype) -> "Call":
        x = self.x.to(dtype)
        x_target = x if self.x_target is self.x else self.x_target
        return self._replace(x=x, x_target=None if x_target is None else x_target.to(dtype))


def call_of(
    layer: Any,
    x: Features,
    edges: Any,
    edge_data: Tensor | None = None,
    size: Size = None,
    seed: Tensor | None = None,
    return_weights: bool = False,
) -> Call:
    x, x_target = x if isinstance(x, tuple | list) else (x, x)
    if not isinstance(x, Tensor):
        raise TypeError(f"x must be a tensor, not {type(x).__name__}")
    sources, targets = size or (None, None)
    if hasattr(edges, "as_tensor"):  # PyG's EdgeIndex
        # Its size may be a guess from the largest index, so it counts only if nothing else does.
        if x_target is None and targets is None:
            targets = edges.sparse_size()[0 if is_reversed(layer) else 1]
        edges = edges.as_tensor()
    shape = targets if x_target is None else _rows(x_target, targets), _rows(x, sources)
    return Call(x, x_target, edges, edge_data, seed, shape, return_weights)


def graph_of(layer: Any, call: Call) -> InputGraph:
    return input_graph(call.edges, call.shape, is_reversed(layer), call.x.device)


def is_reversed(layer: Any) -> bool:
    return layer.flow == "target_to_source"


def _rows(x: Tensor, stated: int | None) -> int:
    if x.dim() < 2:
        raise ValueError(f"x must be nodes × channels, not of shape {tuple(x.shape)}")
    if stated is not None and stated != x.shape[-2]:
        raise ValueError(f"size gives {stated} nodes, but x has {x.shape[-2]} rows")
    return x.shape[-2]
