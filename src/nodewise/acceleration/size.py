"""Whether a call's graph is large enough to gain from the kernels."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from nodewise.acceleration.conditions import is_edge_index, is_sparse_matrix

# Converting a new graph costs more than the kernels save, unless it has this many edges and
# their messages hold this many values. A narrow message costs PyG about as much as a wider one.
MIN_EDGES, MIN_VALUES = 1024, 1 << 19
_NARROW = 64


def edge_count(edges: Any) -> int:
    """0 unless this is a graph that the kernels can read."""
    if is_edge_index(edges):
        return edges.shape[1]
    return edges._nnz() if is_sparse_matrix(edges) else 0


def graph_size(arguments: Iterable[Any]) -> tuple[int, int]:
    """The edges and channels among a call's arguments, or 0 for what is not seen.

    It reads little, since on a small graph that shows in the time.
    """
    edges, width = 0, 0
    for argument in arguments:
        if type(argument) is tuple and argument:
            argument = argument[0]
        if not isinstance(argument, Tensor) or argument.is_nested:
            continue
        shape = argument.shape
        if len(shape) < 2:
            continue
        if argument.layout is not torch.strided:
            edges = edges or edge_count(argument)
        elif argument.dtype is torch.float32:
            width = width or shape[-1]
        elif shape[0] == 2:
            edges = max(edges, shape[1])
    return edges, width


def is_large(edges: int, width: int) -> bool:
    return edges >= MIN_EDGES and edges * max(width, _NARROW) >= MIN_VALUES
