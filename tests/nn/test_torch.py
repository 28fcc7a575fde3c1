"""The layers among the rest of torch and PyG."""

import copy
import pickle
import subprocess
import sys

import pytest
import torch

import nodewise.nn
from tests.nn.parity import (
    LAYERS,
    NODES,
    assert_parity,
    assert_same,
    features,
    pyg,
    random_edges,
    results,
    twins,
)

every_layer = pytest.mark.parametrize("name", LAYERS)
every_sized_layer = pytest.mark.parametrize("name", [name for name in LAYERS if LAYERS[name]])


@every_sized_layer
def test_lazy_layers_load_and_initialise_as_pyg_does(name):
    x, edges, found = features(), random_edges(), []
    for module in (nodewise.nn, pyg):
        torch.manual_seed(0)
        layer = copy.deepcopy(getattr(module, name)(-1, 4))
        layer.load_state_dict(layer.state_dict())
        found.append(results(layer, x, edges))
    assert_same(*found)
    lazy = getattr(nodewise.nn, name)((-1, -1) if name == "SAGEConv" else -1, 4)
    lazy.load_state_dict(layer.state_dict())
    assert_parity((lazy, layer), x, edges)


@every_layer
def test_copies_are_equal_and_hold_no_graph(name):
    (ours, theirs), x, edges = twins(name), features(), random_edges()
    unused = len(pickle.dumps(ours))
    ours(x, edges)
    assert abs(len(pickle.dumps(ours)) - unused) < 20
    for duplicate in (copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        assert_parity((duplicate, theirs), x, edges)


@every_layer
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_training_after_inference_mode(name, dtype, device):
    kind = {"device": device, "dtype": dtype}
    layers = twins(name, **kind, **({"edge_dim": 1} if name.startswith("GAT") else {}))
    args = [features(**kind), random_edges(device=device)]
    if name not in ("SAGEConv", "AGNNConv"):
        args.append((1 + args[1].sum(0)).to(**kind).requires_grad_())
    with torch.inference_mode():
        layers[0](*(arg.clone() for arg in args))
    assert_parity(layers, *args)


def test_a_lazy_layer_first_called_in_inference_mode_trains():
    layer, x, edges = nodewise.nn.GCNConv(-1, 3), features(), random_edges()
    with torch.inference_mode():
        layer(x, edges)
    layer(x, edges).sum().backward()
    assert layer.lin.weight.grad.abs().sum() > 0


@every_layer
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_autocast(name, dtype, device):
    ours, theirs = twins(name, device=device)
    x, edges = features(device=device, dtype=dtype), random_edges(device=device)
    expected = results(theirs, x.detach().float().requires_grad_(), edges)
    narrowed = torch.autocast(device.type, torch.bfloat16)(ours.forward)
    with torch.autocast(device.type, torch.bfloat16):
        assert narrowed(x.float(), edges).dtype == theirs(x.float(), edges).dtype
    ours.forward = narrowed
    torch.testing.assert_close(
        results(ours, x, edges), expected, atol=0.08, rtol=0.02, check_dtype=False
    )


@every_layer
def test_a_bfloat16_layer(name):
    (ours, theirs), x, edges = twins(name), features().bfloat16(), random_edges()
    out = ours.bfloat16()(x, edges)
    assert out.dtype == torch.bfloat16
    torch.testing.assert_close(out.float(), theirs(x.float(), edges), atol=0.08, rtol=0.02)


@every_layer
def test_the_result_may_be_overwritten(name):
    ours, theirs = twins(name, **({} if name == "AGNNConv" else {"bias": False}))
    x, edges = features(), random_edges()
    found = [torch.autograd.grad(f(x, edges).relu_().sum(), x) for f in (ours, theirs)]
    assert_same(*found)


@pytest.mark.parametrize("name", ["GATConv", "GATv2Conv"])
def test_attention_dropout(name, device):
    ours, theirs = twins(name, 5, 3, 40, dropout=0.6, bias=False, device=device)
    x, edges = features(device=device), random_edges(device=device)
    _, (_, whole) = theirs.eval()(x, edges, return_attention_weights=True)
    out, (listed, dropped) = ours(x, edges, return_attention_weights=True)
    kept = dropped != 0
    assert kept.float().mean().item() == pytest.approx(0.4, abs=0.04)
    torch.testing.assert_close(dropped[kept], whole[kept] / 0.4)
    values = (theirs.lin if name == "GATConv" else theirs.lin_l)(x).view(NODES, 40, 3)
    messages = (values[listed[0]] * dropped[:, :, None]).flatten(1)
    torch.testing.assert_close(out, torch.zeros_like(out).index_add(0, listed[1], messages))
    assert not torch.equal(ours(x, edges), out)
    assert_parity((ours.eval(), theirs), x, edges)


def network(module):
    return pyg.Sequential(
        "x, edge_index, batch",
        [
            (module.GCNConv(5, 6), "x, edge_index -> x"),
            torch.nn.ReLU(inplace=True),
            (module.GATConv(6, 2, heads=3), "x, edge_index -> x"),
            (module.AGNNConv(), "x, edge_index -> x"),
            (module.GATv2Conv(6, 4), "x, edge_index -> x"),
            (module.SAGEConv(4, 3), "x, edge_index -> x"),
            (pyg.global_mean_pool, "x, batch -> x"),
        ],
    )


def test_sequential_on_a_batch_of_data(device):
    from torch_geometric.data import Batch, Data

    ours, theirs = network(nodewise.nn).to(device), network(pyg).to(device)
    ours.load_state_dict(theirs.state_dict())
    graphs = [Data(features(n).detach(), random_edges(n, n)) for n in (9, 30, 14)]
    batch = Batch.from_data_list(graphs).to(device)
    assert_parity((ours, theirs), batch.x, batch.edge_index, batch.batch)


def test_hetero_conv():
    found, x = [], {"a": features(23, 5), "b": features(11, 4)}
    edges = {("a", "to", "b"): random_edges(23, 11), ("b", "to", "a"): random_edges(11, 23)}
    for module in (nodewise.nn, pyg):
        torch.manual_seed(0)
        layers = module.SAGEConv((-1, -1), 3), module.GATConv((-1, -1), 3, add_self_loops=False)
        found.append(pyg.HeteroConv(dict(zip(edges, layers, strict=True)))(x, edges))
    torch.testing.assert_close(*found)


def second_derivatives(layer, x, edges):
    (slope,) = torch.autograd.grad(layer(x, edges).tanh().sum(), x, create_graph=True)
    return torch.autograd.grad(slope.square().sum(), [x, *layer.parameters()])


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv"])
@pytest.mark.parametrize("outputs", [2, 9])
def test_second_derivatives(name, outputs):
    x, edges = features(), random_edges()
    assert_same(*(second_derivatives(layer, x, edges) for layer in twins(name, 5, outputs)))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("GATConv", "GATv2Conv", "AGNNConv")),
        *(("SAGEConv", {"aggr": aggr}) for aggr in ("max", "min")),
        ("SAGEConv", {"project": True}),
    ],
    ids=str,
)
def test_second_derivatives_of_fused_kernels(name, options):
    x, edges = features(), random_edges()
    assert_same(*(second_derivatives(layer, x, edges) for layer in twins(name, **options)))


def test_second_derivatives_of_the_lstm_are_refused_or_right():
    (ours, theirs), x = twins("SAGEConv", aggr="lstm"), features()
    edges = torch.stack([torch.randint(NODES, (NODES * 3,)), torch.arange(NODES * 3) // 3])
    with pytest.raises(NotImplementedError, match="create_graph"):
        second_derivatives(ours, x, edges)
    found = [second_derivatives(layer.double(), x.double(), edges) for layer in (ours, theirs)]
    assert_same(*found)


def test_importing_needs_only_torch_numpy_and_numba():
    heavy = "torch_geometric", "torch._dynamo", "scipy.sparse", "sklearn", "pandas", "duckdb"
    code = f"import sys, nodewise.nn; print(*(set({heavy}) & set(sys.modules)))"
    assert not subprocess.check_output([sys.executable, "-c", code]).split()
