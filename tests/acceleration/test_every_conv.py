"""Every conv class of the installed PyG gives the same results with and without ``accelerate``."""

import copy
import inspect

import pytest
import torch
from torch.nn import Linear

from nodewise import accelerate
from tests.acceleration.compare import compare, in_form, results
from tests.nn.parity import EDGES, NODES, features, pyg, random_edges

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WIDTH = 4
CLASSES = {
    name: kind
    for name, kind in vars(pyg.conv).items()
    if inspect.isclass(kind)
    and issubclass(kind, torch.nn.Module)
    and kind is not pyg.MessagePassing
}
NEED_OTHER_PACKAGES = {"DynamicEdgeConv", "FusedGATConv", "GravNetConv", "PANConv", "SplineConv"}
NEED_OTHER_PACKAGES |= {"XConv"}
NEED_OTHER_PACKAGES |= {name for name in CLASSES if name.startswith("CuGraph")}
HETEROGENEOUS = {"HANConv", "HGTConv", "HeteroConv"}
FUSED = {"AGNNConv", "APPNP", "GATConv", "GATv2Conv", "GCNConv", "LGConv", "RGCNConv", "SAGEConv"}
FUSED |= {"SGConv", "TransformerConv"}
AGGREGATED = {"ARMAConv", "ChebConv", "ClusterGCNConv", "GCN2Conv", "GINConv", "GINEConv"}
AGGREGATED |= {"GatedGraphConv", "GraphConv", "MixHopConv", "SSGConv", "SimpleConv", "TAGConv"}
RELATION = ("a", "to", "a")


def made(name):
    """The class, given a value for each argument that it requires."""
    widths = "in_channels out_channels channels edge_dim dim hidden_channels edge_type_emb_dim"
    counts = "K num_layers num_relations kernel_size num_node_types num_edge_types filter_size"
    known = dict.fromkeys([*widths.split(), "edge_attr_emb_dim"], WIDTH)
    known |= dict.fromkeys(counts.split(), 2)
    known |= {"alpha": 0.2, "first_aggr": True, "nn": Linear(WIDTH, WIDTH)}
    known |= {"conv": pyg.GraphConv(WIDTH, WIDTH), "metadata": (["a"], [RELATION])}
    known |= {"convs": {RELATION: pyg.SAGEConv(WIDTH, WIDTH)}}
    known |= {"aggregators": ["mean"], "scalers": ["identity"], "deg": torch.tensor([1, 5, 9])}
    special = {
        "CGConv": {"dim": WIDTH},
        "EGConv": {"num_heads": 2},
        "EdgeConv": {"nn": Linear(2 * WIDTH, WIDTH)},
        "NNConv": {"nn": Linear(WIDTH, WIDTH * WIDTH)},
        "ECConv": {"nn": Linear(WIDTH, WIDTH * WIDTH)},
        "PointGNNConv": {"mlp_h": Linear(WIDTH, 3), "mlp_f": Linear(WIDTH + 3, WIDTH)}
        | {"mlp_g": Linear(WIDTH, WIDTH)},
    }.get(name, {})
    parameters = inspect.signature(CLASSES[name]).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty and p.name in known]
    layer = CLASSES[name](**({key: known[key] for key in required} | special))
    for parameter in layer.parameters():  # so that no bias is zero
        if not torch.nn.parameter.is_lazy(parameter):
            torch.nn.init.normal_(parameter, std=0.5)
    return layer


def arguments(name, form):
    x, edges = features(channels=WIDTH), random_edges()
    if name == "MeshCNNConv":  # four neighbours each
        edges = torch.stack([torch.randint(NODES, (4 * NODES,)), torch.arange(4 * NODES) // 4])
    graph = in_form(form, edges)
    if name in HETEROGENEOUS:
        return {"a": x}, {RELATION: graph}
    count = EDGES if graph.layout == torch.strided else graph._nnz()
    attributes, types = features(count, WIDTH), torch.randint(2, (count,))
    position, normal = features(channels=3), features(channels=3)
    return {
        **dict.fromkeys(["CGConv", "ECConv", "GINEConv", "GMMConv"], (x, graph, attributes)),
        **dict.fromkeys(["NNConv", "PDNConv"], (x, graph, attributes)),
        **dict.fromkeys(["FastRGCNConv", "RGATConv", "RGCNConv"], (x, graph, types)),
        **dict.fromkeys(["FAConv", "GCN2Conv"], (x, features(channels=WIDTH), graph)),
        **dict.fromkeys(["PointConv", "PointGNNConv", "PointNetConv"], (x, position, graph)),
        "PointTransformerConv": (x, position, graph),
        "PPFConv": (x, position.detach(), normal.detach(), graph),
        "DNAConv": (torch.randn(NODES, 2, WIDTH, requires_grad=True), graph),
        "HEATConv": (x, graph, torch.randint(2, (NODES,)), types, attributes),
        "SignedConv": (x, graph, graph),
        "WLConv": (torch.randint(3, (NODES,)), graph),
    }.get(name, (x, graph))


@pytest.mark.parametrize("name", sorted(set(CLASSES) - NEED_OTHER_PACKAGES))
def test_equal_outputs_and_gradients(name):
    layer = made(name)
    paths = compare(layer, *arguments(name, "edge index"))
    if name in FUSED | AGGREGATED:
        assert paths == ["fused" if name in FUSED else "aggregation"]
    for form in ("EdgeIndex", "CSR", "COO"):
        given = arguments(name, form)
        try:
            results(copy.deepcopy(layer), *given)
        except Exception:  # PyG's own layer does not take this form
            assert name not in ("GCNConv", "GINConv", "GraphConv", "APPNP", "TransformerConv")
            continue
        paths = compare(layer, *given)
        if name in ("GCNConv", "GINConv", "GraphConv", "APPNP", "TransformerConv"):
            assert paths != ["PyG"]


@pytest.mark.parametrize("form", ["edge index", "CSR"])
@pytest.mark.parametrize(
    ("name", "options", "path"),
    [
        ("GCNConv", {"cached": True}, "aggregation"),
        ("GCNConv", {"aggr": "mean"}, "aggregation"),
        ("GCNConv", {"improved": True}, "fused"),
        ("GCNConv", {"normalize": False}, "fused"),
        ("GCNConv", {"decomposed_layers": 2}, "PyG"),
        ("SGConv", {"K": 3, "add_self_loops": False}, "fused"),
        ("SGConv", {"cached": True}, "PyG"),  # its second call does not propagate
        ("GraphConv", {"aggr": "mean"}, "aggregation"),
    ],
    ids=str,
)
def test_weighted_layers(name, options, path, form):
    edges, learned = random_edges().unique(dim=1), "cached" not in options
    weights = [torch.rand(edges.shape[1], requires_grad=learned)] if form == "edge index" else []
    layer = CLASSES[name](5, 6, **options)
    assert compare(layer, features(), in_form(form, edges), *weights) == [path]


@pytest.mark.parametrize("bipartite", [False, True])
@pytest.mark.parametrize(
    ("name", "options", "path"),
    [
        ("SAGEConv", {"project": True, "normalize": True}, "fused"),
        ("SAGEConv", {"aggr": "max"}, "aggregation"),
        ("SAGEConv", {"aggr": "min"}, "aggregation"),
        ("SAGEConv", {"aggr": ["mean", "max"]}, "PyG"),
        ("GATConv", {"heads": 2, "edge_dim": 3, "residual": True}, "fused"),
        ("GATv2Conv", {"heads": 2, "edge_dim": 3, "concat": False}, "fused"),
        ("GATConv", {"aggr": "mean"}, "aggregation"),
        ("TransformerConv", {"heads": 2, "edge_dim": 3, "beta": True}, "fused"),
        ("TransformerConv", {"heads": 2, "concat": False, "root_weight": False}, "fused"),
        ("RGCNConv", {"num_relations": 4, "num_bases": 2}, "fused"),
        ("RGCNConv", {"num_relations": 4, "num_blocks": 2, "aggr": "add"}, "fused"),
        ("RGCNConv", {"num_relations": 20}, "fused"),
        ("RGCNConv", {"num_relations": 3, "aggr": "add", "root_weight": False}, "fused"),
        ("RGCNConv", {"num_relations": 3, "aggr": "max"}, "aggregation"),
    ],
    ids=str,
)
def test_options(name, options, path, bipartite):
    x = torch.randn(NODES, 4).round().requires_grad_()  # with ties, and zeros
    given = [(x, features(11, 4)), random_edges(NODES, 11)] if bipartite else [x, random_edges()]
    if "edge_dim" in options:
        given.append(features(EDGES, 3))
    if name == "RGCNConv":
        given.append(torch.randint(3, (EDGES,)))
    assert compare(CLASSES[name](4, 6, **options), *given) == [path]
    if not bipartite:
        compare(CLASSES[name](4, 6, flow="target_to_source", **options), *given)


def test_cached_layers_keep_their_first_graph_as_in_pyg():
    layer, x, first, second = (
        pyg.GCNConv(5, 3, cached=True),
        features(),
        *map(random_edges, (9, 20)),
    )
    faster = accelerate(copy.deepcopy(layer))
    for edges in (first, second):
        torch.testing.assert_close(faster(x, edges), layer(x, edges))
    assert torch.equal(faster._cached_edge_index[0], layer._cached_edge_index[0])


@pytest.mark.parametrize("name", ["SAGEConv", "GraphConv", "GINConv"])
def test_a_sorted_edge_index_whose_last_nodes_are_isolated(name):
    from torch_geometric import EdgeIndex

    layer, x, edges = made(name), features(channels=WIDTH), random_edges()
    edges = edges[:, edges[1].argsort()].contiguous()
    expected, given = layer(x, edges), EdgeIndex(edges, sort_order="col")
    for _ in range(2):
        torch.testing.assert_close(accelerate(layer)(x, given), expected)
