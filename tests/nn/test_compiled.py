"""``aot_eager`` traces just as the default back end does, without a C++ compiler."""

import copy
import weakref

import pytest
import torch

from nodewise.nn import GATConv, GCNConv, SAGEConv, compiled
from nodewise.ops.adjacency import Adjacency
from tests.nn.parity import EDGES, LAYERS, NODES, assert_parity, features, random_edges, twins

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def whole(module, **options):
    return torch.compile(module, backend="aot_eager", fullgraph=True, **options)


@pytest.mark.parametrize("name", LAYERS)
def test_one_graph_for_any_size(name, device):
    ours, theirs = twins(name, device=device)
    layers = whole(copy.deepcopy(ours), dynamic=True), theirs
    for nodes in (NODES, 40):
        assert_parity(layers, features(nodes, device=device), random_edges(nodes, nodes, device))


def test_learned_edge_weights():
    ours, theirs = twins("GCNConv")
    weights = torch.rand(EDGES).requires_grad_()
    assert_parity((whole(ours), theirs), features(), random_edges(), weights)


def test_bipartite_with_edge_features():
    ours, theirs = twins("GATConv", (5, 4), 3, edge_dim=2, residual=True)
    x, edges = (features(23, 5), features(11, 4)), random_edges(23, 11)
    assert_parity((whole(ours), theirs), x, edges, features(EDGES, 2))


def test_inference_and_autocast():
    (ours, theirs), x, edges = twins("GCNConv"), features(), random_edges()
    expected = theirs(x, edges)
    with torch.inference_mode(), torch.autocast("cpu"):
        torch.testing.assert_close(whole(ours)(x, edges), expected)


def test_two_passes_drop_differently():
    layer, x, edges = GATConv(5, 3, dropout=0.5), features(), random_edges()
    assert not torch.equal(*whole(lambda: (layer(x, edges), layer(x, edges)))())


def test_backward_twice_then_the_recording_is_freed(monkeypatch):
    outputs, fresh = [], compiled._fresh
    monkeypatch.setattr(compiled, "_fresh", lambda x: outputs.append(weakref.ref(x)) or fresh(x))
    x = features()
    loss = whole(SAGEConv(5, 3))(x, random_edges()).sum()
    first = torch.autograd.grad(loss, x, retain_graph=True)
    assert outputs[0]() is not None
    torch.testing.assert_close(torch.autograd.grad(loss, x), first)
    assert outputs[0]() is None


@pytest.mark.parametrize("form", ["adjacency", "csr", "weights"])
def test_other_calls_run_after_a_graph_break(form):
    layer, x, edges = (
        GATConv(5, 3) if form == "weights" else GCNConv(5, 3),
        features(),
        random_edges(),
    )
    args = {
        "adjacency": [Adjacency.from_edges(*edges.numpy(), (NODES, NODES))],
        "csr": [torch.rand(NODES, NODES).round().to_sparse_csr()],
        "weights": [edges, None, None, True],
    }[form]
    found = torch.compile(layer, backend="aot_eager")(x, *args)
    torch.testing.assert_close(found, layer(x, *args))
