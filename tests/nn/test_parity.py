"""Outputs and gradients against PyG's, for every argument."""

import inspect

import pytest
import torch

import nodewise.nn
from tests.nn.parity import (
    CHANNELS,
    EDGES,
    LAYERS,
    NODES,
    assert_parity,
    features,
    pyg,
    random_edges,
    twins,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FLOWS = ["source_to_target", "target_to_source"]
ATTENTION = ["GATConv", "GATv2Conv"]
GCN_OPTIONS = [
    {},
    {"improved": True},
    {"add_self_loops": False},
    {"normalize": False},
    {"bias": False, "cached": True},
    {"aggr": "mean"},
]
SAGE_OPTIONS = [
    *({"aggr": aggr} for aggr in ("mean", "sum", "add", "max", "min")),
    {"normalize": True},
    {"root_weight": False, "bias": False},
    {"project": True},
    {"project": True, "aggr": "max"},
]
GAT_OPTIONS = [
    {},
    {"concat": False},
    {"negative_slope": 0.7, "bias": False},
    {"add_self_loops": False},
    {"residual": True},
    {"residual": True, "concat": False},
]
CASES = [
    *(("GCNConv", options) for options in GCN_OPTIONS),
    *(("SAGEConv", options) for options in SAGE_OPTIONS),
    *((name, options) for name in ATTENTION for options in GAT_OPTIONS),
    ("GATv2Conv", {"share_weights": True}),
    *(("AGNNConv", {key: False}) for key in ("requires_grad", "add_self_loops")),
    ("AGNNConv", {}),
]
every_case = pytest.mark.parametrize(("name", "options"), CASES, ids=str)


@pytest.fixture(params=[torch.float32, torch.float64], ids=["float32", "float64"])
def kind(request, device):
    return {"device": device, "dtype": request.param}


@every_case
@pytest.mark.parametrize("flow", FLOWS)
def test_edge_index(name, options, flow, kind):
    layers = twins(name, flow=flow, **options, **kind)
    assert_parity(layers, features(**kind), random_edges(device=kind["device"]))


@every_case
def test_no_edges(name, options, device):
    nothing = torch.empty(2, 0, dtype=torch.int64, device=device)
    ours, theirs = twins(name, device=device, **options)
    x = features(device=device)
    torch.testing.assert_close(ours(x, nothing), theirs(x, nothing))
    assert ours(x[:0], nothing).shape == (0, theirs(x, nothing).shape[1])


@pytest.mark.parametrize("options", GCN_OPTIONS, ids=str)
@pytest.mark.parametrize("flow", FLOWS)
@pytest.mark.parametrize("learned", [False, True])
def test_edge_weights(options, flow, learned, kind):
    edges, weights = random_edges(), torch.rand(EDGES) + 0.1
    # Which of a node's repeated loops PyG keeps is arbitrary on a GPU.
    weights = torch.where(edges[0] == edges[1], 0.3 + edges[0] / 7, weights).to(**kind)
    layers = twins("GCNConv", flow=flow, **options, **kind)
    edges = edges.to(kind["device"])
    assert_parity(layers, features(**kind), edges, weights.requires_grad_(learned))


def test_the_last_repeated_loop_gives_the_weight():
    edges, weights = torch.tensor([[0, 1, 0], [0, 0, 0]]), torch.tensor([2.0, 1.0, 5.0])
    assert_parity(twins("GCNConv"), features(2), edges, weights.requires_grad_())


@pytest.mark.parametrize("name", ATTENTION)
@pytest.mark.parametrize("flow", FLOWS)
@pytest.mark.parametrize(
    "options",
    [
        *({"fill_value": fill} for fill in ("mean", "add", "min", "max", "mul", 0.3, None)),
        {"fill_value": torch.tensor([0.5, -1.0, 2.0])},
        {"add_self_loops": False},
    ],
    ids=str,
)
def test_edge_features_and_attention_weights(name, flow, options, kind):
    layers = twins(name, edge_dim=3, flow=flow, **options, **kind)
    edges, edge_attr = random_edges(device=kind["device"]), features(EDGES, 3, **kind)
    assert_parity(layers, features(**kind), edges, edge_attr, return_attention_weights=True)


@pytest.mark.parametrize("name", ATTENTION)
def test_one_edge_feature_as_a_vector_or_none(name, kind):
    layers, edges = twins(name, edge_dim=1, **kind), random_edges(device=kind["device"])
    assert_parity(layers, features(**kind), edges, torch.randn(EDGES, **kind).requires_grad_())
    assert_parity(layers, features(**kind), edges)


@pytest.mark.parametrize(("sources", "targets"), [(23, 11), (11, 23), (12, 12)])
@pytest.mark.parametrize("widths", [(5, 4), 5], ids=str)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SAGEConv", {}),
        ("SAGEConv", {"aggr": "max", "project": True}),
        *((name, {"heads": 2, "residual": True}) for name in ATTENTION),
        *((name, {"add_self_loops": False}) for name in ATTENTION),
    ],
    ids=str,
)
def test_bipartite(name, options, widths, sources, targets, kind):
    layers = twins(name, widths, 3, **options, **kind)
    x = features(sources, 5, **kind), features(targets, 5 if widths == 5 else 4, **kind)
    edges = random_edges(sources, targets, kind["device"])
    extra = {"return_attention_weights": True} if name in ATTENTION else {}
    assert_parity(layers, x, edges, **extra)
    if name != "GATv2Conv":
        assert_parity(layers, x, edges, size=(sources, targets), **extra)
        assert_parity(layers, (x[0], None), edges, size=(sources, targets), **extra)
    if name != "GATv2Conv" and targets <= sources:
        assert_parity(layers, (x[0], None), edges, **extra)


@pytest.mark.parametrize("name", ATTENTION)
def test_bipartite_against_the_flow_with_edge_features(name, kind):
    layers = twins(name, (5, 4), 3, flow="target_to_source", edge_dim=2, **kind)
    x, edges = (features(23, 5, **kind), features(23, 4, **kind)), random_edges()
    edge_attr = features(EDGES, 2, **kind)
    assert_parity(layers, x, edges.to(kind["device"]), edge_attr, return_attention_weights=True)


def test_lstm_on_equal_degrees(kind):
    edges = torch.stack([torch.randint(NODES, (NODES * 4,)), torch.arange(NODES * 4) // 4])
    with torch.backends.cudnn.flags(enabled=False):  # it rounds to TF32
        layers = twins("SAGEConv", aggr="lstm", **kind)
        assert_parity(layers, features(**kind), edges.to(kind["device"]))


@pytest.mark.parametrize(
    ("name", "options"), [("GCNConv", {}), ("SAGEConv", {}), ("SAGEConv", {"aggr": "max"})], ids=str
)
def test_a_batch_of_signals_on_one_graph(name, options, kind):
    x = torch.randn(2, 3, NODES, CHANNELS, **kind).requires_grad_()
    assert_parity(twins(name, **options, **kind), x, random_edges(device=kind["device"]))


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", *ATTENTION])
@pytest.mark.parametrize(("inputs", "outputs"), [(70, 8), (9, 130)])
def test_wide_layers(name, inputs, outputs, device):
    layers = twins(name, inputs, outputs, device=device)
    x = (0.3 * torch.randn(inputs, NODES, device=device)).t().requires_grad_()
    assert_parity(layers, x, random_edges(device=device).t().contiguous().t())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *CASES,
        ("SAGEConv", {"aggr": "lstm", "project": True}),
        *((name, {"edge_dim": 2, "residual": True}) for name in ATTENTION),
    ],
    ids=str,
)
def test_a_seed_gives_the_same_initial_parameters(name, options):
    found = []
    for module in (nodewise.nn, pyg):
        torch.manual_seed(3)
        layer = getattr(module, name)(*LAYERS[name], **options)
        initial = {key: value.clone() for key, value in layer.state_dict().items()}
        for parameter in layer.parameters():
            parameter.data += 1
        layer.reset_parameters()
        found.append((repr(layer), list(initial), initial, layer.state_dict()))
    assert found[0][:2] == found[1][:2]
    torch.testing.assert_close(found[0][2:], found[1][2:])


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("method", ["__init__", "forward"])
def test_signatures(name, method):
    ours, theirs = (
        inspect.signature(getattr(getattr(module, name), method)).parameters.values()
        for module in (nodewise.nn, pyg)
    )
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]
