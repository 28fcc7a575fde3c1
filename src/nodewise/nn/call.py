"""The arguments of one call of a layer, in one form for all the layers."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from nodewise.nn.links import Shape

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


def shape_of(x: Tensor, x_target: Tensor | None, size: Size) -> Shape:
    sources, targets = size or (None, None)
    return targets if x_target is None else _rows(x_target, targets), _rows(x, sources)


def _rows(x: Tensor, stated: int | None) -> int:
    if x.dim() < 2:
        raise ValueError(f"x must be nodes × channels, not of shape {tuple(x.shape)}")
    if stated is not None and stated != x.shape[-2]:
        raise ValueError(f"size gives {stated} nodes, but x has {x.shape[-2]} rows")
    return x.shape[-2]
