"""A model's results with and without ``accelerate``."""

import copy

import torch
from torch.utils._pytree import tree_leaves

from nodewise.acceleration import accelerate, routes
from tests.nn.parity import NODES


def results(model, *args, **options):
    """The outputs, the gradients of a random projection of them, and the buffers."""
    torch.manual_seed(1)
    outputs = [t for t in tree_leaves(model(*args, **options)) if torch.is_tensor(t)]
    generator = torch.Generator().manual_seed(1)
    terms = [
        (t * torch.randn(t.shape, generator=generator)).sum() for t in outputs if t.requires_grad
    ]
    given = [t for t in tree_leaves([args, options]) if torch.is_tensor(t)]
    wanted = [t for t in (*given, *model.parameters()) if t.requires_grad]
    grads = torch.autograd.grad(sum(terms), wanted, materialize_grads=True) if terms else ()
    return [t.detach().clone() for t in (*outputs, *grads, *model.buffers())]


def assert_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        size = max(1.0, float(theirs.abs().nan_to_num().max())) if theirs.numel() else 1.0
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * size, equal_nan=True)


def compare(model, *args, **options):
    """Assert equal results over two calls, and return the paths that the layers took."""
    faster = accelerate(copy.deepcopy(model))
    for _ in ("converted", "cached"):
        assert_close(results(faster, *args, **options), results(model, *args, **options))
    return [route.path for route in routes(faster).values()]


def in_form(form, edges, values=None, size=(NODES, NODES)):
    """``size`` is sources, targets."""
    from torch_geometric import EdgeIndex

    if form == "edge index":
        return edges
    if form == "EdgeIndex":
        return EdgeIndex(edges.contiguous(), sparse_size=size).sort_by("col")[0]
    values = torch.rand(edges.shape[1]) + 0.5 if values is None else values
    matrix = torch.sparse_coo_tensor(edges.flip(0), values, size[::-1], check_invariants=True)
    return matrix.coalesce().to_sparse_csr() if form == "CSR" else matrix.coalesce()
