"""Each form of graph and of features, and the inputs that are refused."""

import numpy as np
import pytest
import torch

from nodewise.graph.graph import Graph
from nodewise.graph.topology import Topology
from nodewise.nn import AGNNConv, GATConv, GATv2Conv, GCNConv, SAGEConv
from nodewise.ops.adjacency import Adjacency
from tests.nn.parity import (
    EDGES,
    LAYERS,
    NODES,
    assert_parity,
    assert_same,
    features,
    random_edges,
    results,
    twins,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore:`torch.jit", "ignore::torch.jit.TracerWarning"
)
every_layer = pytest.mark.parametrize("name", LAYERS)
every_layout = pytest.mark.parametrize("layout", [torch.sparse_csr, torch.sparse_coo], ids=str)
every_flow = pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])


def sparse(layout, device, sources=NODES, targets=NODES, values=None):
    pattern = random_edges(sources, targets).flip(0).unique(dim=1)
    values = (torch.rand(pattern.shape[1]) + 0.1) if values is None else values[: pattern.shape[1]]
    matrix = torch.sparse_coo_tensor(pattern, values, (targets, sources, *values.shape[1:]))
    return matrix.coalesce().to_sparse(layout=layout).to(device)


@every_layout
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in LAYERS),
        ("GCNConv", {"improved": True}),
        ("GCNConv", {"normalize": False}),
        ("SAGEConv", {"aggr": "sum"}),
    ],
    ids=str,
)
def test_sparse_adjacency(name, options, layout, device):
    layers = twins(name, device=device, **options)
    assert_parity(layers, features(device=device), sparse(layout, device))


@every_layout
@pytest.mark.parametrize("name", ["GATConv", "GATv2Conv"])
@pytest.mark.parametrize("loops", [True, False])
def test_attention_weights_of_a_sparse_adjacency(name, loops, layout, device):
    layers, adj_t = twins(name, device=device, add_self_loops=loops), sparse(layout, device)
    assert_parity(layers, features(device=device), adj_t, return_attention_weights=True)


@pytest.mark.parametrize("name", ["GATConv", "GATv2Conv"])
def test_vector_values_are_edge_features(name, device):
    adj_t = sparse(torch.sparse_coo, device, values=torch.randn(EDGES, 2))
    assert_parity(twins(name, device=device, edge_dim=2), features(device=device), adj_t)


@every_layout
def test_rectangular_sparse_adjacency_with_max(layout):
    adj_t = sparse(layout, "cpu", 23, 9, torch.ones(EDGES))
    assert_parity(twins("SAGEConv", aggr="max"), (features(), None), adj_t)


@every_layout
def test_gradient_of_sparse_values(layout, device):
    ours, theirs = twins("GCNConv", device=device, add_self_loops=False)
    ends, x = sparse(torch.sparse_coo, device).indices(), features(device=device)
    values = (torch.rand(ends.shape[1], device=device) + 0.1).requires_grad_()
    adj_t = torch.sparse_coo_tensor(ends, values, (NODES, NODES)).coalesce()
    found = results(ours, x, adj_t.to_sparse(layout=layout), learned=[values])
    assert_same(found, results(theirs, x, ends.flip(0), values))


@every_layout
@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv", "GATv2Conv"])
def test_sparse_features(name, layout, device):
    ours, theirs = twins(name, device=device)
    x, edges = features(device=device).detach().relu(), random_edges(device=device)
    assert_same(results(ours, x.to_sparse(layout=layout), edges), results(theirs, x, edges))


@every_layer
@every_flow
@pytest.mark.parametrize("form", ["int32", "EdgeIndex", "Adjacency"])
def test_other_forms_of_an_edge_list(name, form, flow, device):
    from torch_geometric import EdgeIndex

    ours, theirs = twins(name, device=device, flow=flow)
    x, edges = features(device=device), random_edges(device=device)
    given = {
        "int32": edges.int(),
        "EdgeIndex": EdgeIndex(edges, sparse_size=(NODES, NODES)),
        "Adjacency": Adjacency.from_edges(*edges.cpu().numpy(), (NODES, NODES)),
    }[form]
    extra = {"return_attention_weights": True} if name.startswith("GAT") else {}
    assert_same(results(ours, x, given, **extra), results(theirs, x, edges, **extra))


@every_flow
def test_an_adjacency_keeps_its_weights_with_their_edges(flow):
    ours, theirs = twins("GCNConv", flow=flow)
    x, edges, weights = features(), random_edges(), torch.rand(EDGES)
    adj = Adjacency.from_edges(*edges.numpy(), (NODES, NODES), weights.numpy())
    assert_same(results(ours, x, adj), results(theirs, x, edges, weights))


def directed_graph(edges, weights=None):
    """A Graph, and its edges: it merges repeats, and these have no self-loops."""
    edges = edges[:, edges[0] != edges[1]].unique(dim=1)
    weights = None if weights is None else weights[: edges.shape[1]]
    adj = Adjacency.from_edges(*edges.numpy(), (NODES, NODES), weights)
    return Graph(np.arange(NODES).astype(str), {}, Topology((adj, adj.transpose))), edges


@every_layer
def test_a_graph(name, device):
    ours, theirs = twins(name, device=device)
    (graph, edges), x = directed_graph(random_edges()), features(device=device)
    assert_same(results(ours, x, graph), results(theirs, x, edges.to(device)))


@pytest.mark.parametrize("name", ["GCNConv", "GATConv", "GATv2Conv", "AGNNConv"])
def test_whole_weights_of_a_graph_act_as_repeats(name):
    ours, theirs = twins(name)
    counts, x = torch.randint(1, 4, (EDGES,)), features()
    graph, edges = directed_graph(random_edges(), counts.numpy())
    repeated = edges.repeat_interleave(counts[: edges.shape[1]], dim=1)
    assert_same(results(ours, x, graph), results(theirs, x, repeated))


@pytest.mark.parametrize("name", ["SAGEConv", "GATConv", "GATv2Conv"])
def test_reversed_flow_between_unequal_sides(name):
    ours, _ = twins(name, flow="target_to_source")
    _, theirs = twins(name)
    theirs.load_state_dict(ours.state_dict())
    x, edges = (features(23), features(11)), random_edges(23, 11)
    assert_same(results(ours, x, edges.flip(0)), results(theirs, x, edges))


@every_layer
@pytest.mark.parametrize("row", [0, 1])
@pytest.mark.parametrize("index", [-1, NODES, 2**32 + 1])
def test_an_index_out_of_range(name, row, index, device):
    ours, _ = twins(name, device=device)
    x, edges = features(device=device), random_edges(device=device)
    edges[row, 7] = 1
    ours(x, edges)
    edges[row, 7] = index
    with pytest.raises(IndexError, match=rf"must lie in \[0, {NODES}\)"):
        ours(x, edges)


X, PAIRS = torch.ones(3, 2), torch.tensor([[0, 1], [1, 2]])
MATRIX = torch.sparse_coo_tensor(PAIRS, [2.0, 3.0], (3, 3), check_invariants=True)


@pytest.mark.parametrize(
    ("attempt", "named"),
    [
        (lambda: GCNConv(2, 2, aggr="max"), "aggr='max'"),
        (lambda: GATConv(2, 2, aggr="mean"), "aggr='mean'"),
        (lambda: SAGEConv(2, 2, aggr=["mean", "max"]), "aggr="),
        (lambda: SAGEConv(2, 2, aggr="lstm", aggr_kwargs={"num_layers": 2}), "aggr_kwargs"),
        (lambda: SAGEConv(-1, 2, project=True), "project"),
        (lambda: GCNConv(2, 2, node_dim=1), "node_dim"),
        (lambda: GCNConv(2, 2, normalise=False), "normalise"),
        (lambda: GCNConv(2, 2, normalize=False, add_self_loops=True), "add_self_loops"),
        (lambda: AGNNConv(flow="backwards"), "flow"),
        (lambda: GATConv(2, 2, fill_value="median"), "fill_value"),
        (lambda: GCNConv(2, 2)((X, X), PAIRS), "bipartite"),
        (lambda: GCNConv(4, 2)(X, PAIRS), "4 input channels"),
        (lambda: GCNConv(2, 2)(X, PAIRS.float()), "edge_index"),
        (lambda: GCNConv(2, 2)(X, PAIRS[:1]), "edge_index"),
        (lambda: GCNConv(2, 2)(X, PAIRS.tolist()), "edge_index"),
        (lambda: GCNConv(2, 2)(X, PAIRS, torch.ones(3)), "edge_weight"),
        (lambda: GCNConv(2, 2)(X, PAIRS, torch.ones(2, 2)), "one weight per edge"),
        (lambda: GCNConv(2, 2)(X, MATRIX, torch.ones(2)), "edge_weight"),
        (lambda: GCNConv(2, 2)(X[:2], MATRIX), "targets and sources"),
        (lambda: GCNConv(2, 2, flow="target_to_source")(X, MATRIX), "flow"),
        (lambda: SAGEConv(2, 2, aggr="max")(X, MATRIX), "edge weights"),
        (lambda: SAGEConv(2, 2)(X, PAIRS, size=(3, 4)), "size"),
        (lambda: GATConv(2, 2)(X[None], PAIRS), "x of shape"),
        (lambda: GATConv(2, 2, edge_dim=1)(X, PAIRS, torch.ones(5)), "edge_attr"),
        (lambda: GATv2Conv(2, 2)(X, PAIRS, torch.ones(2)), "edge_dim"),
        (lambda: GATv2Conv(2, 2)((X, None), PAIRS), r"x\[1\]"),
        (lambda: SAGEConv(2, 2, aggr="max")(X.to_sparse(), PAIRS), "sparse x"),
        (lambda: torch.jit.trace(GCNConv(2, 2), (X, PAIRS)), "torch.jit.trace"),
        (lambda: AGNNConv()(X.to_sparse(), PAIRS), "sparse x"),
        (lambda: type("Mine", (GCNConv,), {"message": None}), "message"),
    ],
)
def test_refusals_name_their_cause(attempt, named):
    with pytest.raises((ValueError, TypeError, NotImplementedError), match=named):
        attempt()
