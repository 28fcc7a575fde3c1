"""Edge weights: worked out once while they are constant, and at each call while they are learned."""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from nodewise.nn.cache import remember
from nodewise.nn.links import Links, check_length
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.backend import on_device

Weighted = tuple[Adjacency, Tensor | None]  # as `neighbor_sum` takes them


def weighted(
    links: Links,
    edge_weight: Tensor | None,
    adj: Adjacency,
    like: Tensor,
    key: Hashable,
    rule: Callable[[Tensor], Tensor],
) -> Weighted:
    """``adj`` under a ``rule`` from the caller's weights to one weight per stored entry.

    The caller's weights are ``edge_weight``, or else the graph's own, or else ones.
    ``key`` must determine the rule.
    """
    given = links.values if edge_weight is None else edge_weight
    if given is not None:
        check_length("edge_weight", given, links.adj)
        if given.numel() != len(given):
            raise ValueError(f"expected one weight per edge, not shape {tuple(given.shape)}")
        given = given if given.is_floating_point() else given.double()
    dtype = torch.promote_types(like.dtype, torch.float32)

    def compute() -> Tensor:
        if given is None:
            return rule(torch.ones(links.adj.num_edges, dtype=dtype, device=like.device))
        return rule(given.reshape(-1).to(like.device, dtype))

    def store() -> Adjacency:
        return adj.with_weights(compute().numpy(force=True))

    learned = given is not None and given.requires_grad and torch.is_grad_enabled()
    if learned or dtype != torch.float32:  # an adjacency holds float32
        return adj, compute()
    owner = links.matrix if edge_weight is None else edge_weight
    if given is None or owner is None:  # a Graph's weights cannot change
        return adj.derived(key, store), None
    return remember((adj, key), owner, [given.reshape(-1)], store), None


def averaged(adj: Adjacency, weights: Tensor) -> Tensor:
    """Divided by the number of entries in their row."""
    counts = on_device(adj, "counts", weights.device)
    return weights / counts.repeat_interleave(counts, output_size=len(weights))
