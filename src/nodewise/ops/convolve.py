"""The two compositions of primitives that several layers share."""

import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.autograd import tracked
from nodewise.ops.linear import linear, product


def convolve(
    adj: Adjacency,
    x: Tensor,
    matrix: Tensor,
    edge_weights: Tensor | None = None,
) -> Tensor:
    """``A x W``, multiplied in whichever order is less work."""
    (rows, columns), (inputs, outputs) = adj.shape, matrix.shape
    per_channel = 20 * adj.num_edges  # fetching a neighbour's float costs about 20 multiply-adds
    sum_first = per_channel * inputs + rows * inputs * outputs
    # Summed last, the gradient is summed too. Summed first, only if x has one.
    sums = 2 if tracked(matrix) and not tracked(x) else 1
    if sum_first < sums * per_channel * outputs + columns * inputs * outputs:
        return product(neighbor_sum(adj, x, edge_weights), matrix)
    return neighbor_sum(adj, product(x, matrix), edge_weights)


def head_dots(
    x: Tensor, *vectors: Tensor, made_of: tuple[Tensor, Tensor] | None = None
) -> tuple[Tensor, ...]:
    """``(x * vector).sum(-1)`` for x of n × H × C and each H × C vector, in one product.

    If ``x`` is ``linear(*made_of)`` of a dense input no wider than it, the product is taken from
    that input, so that the backward pass can let ``x`` go sooner.
    """
    nodes, heads, width = x.shape
    spread = torch.eye(heads, dtype=vectors[0].dtype, device=x.device)[:, :, None]
    weight = torch.cat([spread * vector.view(heads, 1, width) for vector in vectors])
    if made_of and made_of[0].layout == torch.strided and made_of[0].shape[1] <= heads * width:
        return linear(made_of[0], weight.flatten(1) @ made_of[1]).split(heads, dim=1)
    return linear(x.reshape(nodes, heads * width), weight.flatten(1)).split(heads, dim=1)
