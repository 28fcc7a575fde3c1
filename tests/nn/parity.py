"""Random graphs, and a comparison of one of our layers with PyG's."""

import pytest
import torch

import nodewise.nn

pyg = pytest.importorskip("torch_geometric.nn")
TOLERANCE = {torch.float32: 2e-4, torch.float64: 1e-10}
NODES, EDGES, CHANNELS = 23, 90, 5

LAYERS = {
    "GCNConv": (CHANNELS, 7),
    "SAGEConv": (CHANNELS, 7),
    "GATConv": (CHANNELS, 3, 2),
    "GATv2Conv": (CHANNELS, 3, 2),
    "AGNNConv": (),
}


def random_edges(first=NODES, second=NODES, device="cpu"):
    """Unsorted, with repeats, repeated self-loops, a hub and two isolated nodes."""
    ends = torch.stack([torch.randint(count - 2, (EDGES,)) for count in (first, second)])
    ends[1, :20] = 1
    ends[:, 20:26] = torch.tensor([0, 0, 3, 4, 4, 5])
    ends[:, 26:32] = ends[:, 40:46]
    return ends[:, torch.randperm(EDGES)].to(device)


def twins(name, *args, device="cpu", dtype=torch.float32, **options):
    """Our layer and PyG's, with the same random parameters (so that no bias is zero)."""
    args = args or LAYERS[name]
    ours, theirs = (getattr(module, name)(*args, **options) for module in (nodewise.nn, pyg))
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    ours.load_state_dict(theirs.state_dict())
    return ours.to(device, dtype), theirs.to(device, dtype)


def leaves(value):
    if isinstance(value, tuple | list):
        return [leaf for part in value for leaf in leaves(part)]
    return [value] if isinstance(value, torch.Tensor) else []


def results(layer, *args, learned=(), **options):
    """Every output, and the gradients of a random projection of them."""
    outputs = leaves(layer(*args, **options))
    generator = torch.Generator().manual_seed(1)
    loss = sum(
        (out * torch.randn(out.shape, generator=generator).to(out)).sum()
        for out in outputs
        if out.requires_grad and out.layout == torch.strided
    )
    given = [t for t in leaves([args, list(options.values())]) if t.requires_grad and t.is_leaf]
    wanted = [*given, *learned, *layer.parameters()]
    grads = torch.autograd.grad(loss, wanted, materialize_grads=True, retain_graph=bool(learned))
    return [t.detach().to_dense() for t in (*outputs, *grads)]


def assert_same(ours, theirs):
    tolerance = TOLERANCE[theirs[0].dtype]
    torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=tolerance)


def assert_parity(layers, *args, **options):
    ours, theirs = layers
    expected = results(theirs, *args, **options)
    for _ in ("converted", "cached"):
        assert_same(results(ours, *args, **options), expected)


def features(rows=NODES, channels=CHANNELS, **kind):
    return torch.randn(rows, channels, **kind).requires_grad_()
