"""Tools that reach inside a layer get the right result, or an error that says what to use."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.nn.utils import prune, spectral_norm

from tests.nn.parity import LAYERS, assert_parity, features, pyg, random_edges, twins

every_layer = pytest.mark.parametrize("name", LAYERS)
CONFIG = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}


def test_edge_masks_are_refused_and_node_masks_work():
    from torch_geometric.explain import Explainer, GNNExplainer, GraphMaskExplainer, fidelity

    model = pyg.Sequential("x, edge_index", [(twins("GCNConv")[0], "x, edge_index -> x")])
    x, edges = features().detach(), random_edges()

    def explainer(algorithm, **masks):
        return Explainer(model, algorithm, "model", CONFIG, **masks)

    by_node = explainer(GNNExplainer(2), node_mask_type="object")
    explanation = by_node(x, edges)
    assert explanation.node_mask.sum() > 0
    explanation.edge_mask = torch.zeros(edges.shape[1])
    refused = pytest.raises(NotImplementedError, match=r"edge masks.*nodewise\.accelerate")
    with refused:
        fidelity(by_node, explanation)
    for algorithm in (GNNExplainer(2), GraphMaskExplainer(1, 2, log=False)):
        with refused:
            explainer(algorithm, edge_mask_type="object")(x, edges)


@pytest.mark.parametrize(
    "tool",
    [
        lambda lin: prune.l1_unstructured(lin, "weight", 0.5),
        spectral_norm,
        lambda lin: lin.register_forward_hook(lambda _, given, out: out.tanh()),
    ],
    ids=["prune", "spectral_norm", "hook"],
)
@pytest.mark.parametrize("name", [name for name in LAYERS if LAYERS[name]])
def test_hooks_on_the_weight_matrices_run(name, tool):
    attention = name.startswith("GAT")
    layers = twins(name, **({"edge_dim": 2, "residual": True} if attention else {}))
    for layer in layers:
        torch.manual_seed(1)
        for child in layer.children():
            if hasattr(child, "weight"):
                tool(child)
        for _, parameter in sorted(layer.named_parameters()):  # as a step of training would
            torch.nn.init.normal_(parameter, std=0.5)
        layer.eval()
    edges = random_edges()
    assert_parity(layers, features(), edges, *([features(edges.shape[1], 2)] if attention else []))


@every_layer
def test_forward_mode_keeps_its_tangent_with_frozen_parameters(name):
    x, edges, direction = features().detach(), random_edges(), features().detach()
    with forward_ad.dual_level():
        given = [forward_ad.make_dual(x, direction), edges]
        if name == "GCNConv":
            given.append(forward_ad.make_dual(1.0 + edges.sum(0), torch.randn(edges.shape[1])))
        found = [forward_ad.unpack_dual(f.requires_grad_(False)(*given)) for f in twins(name)]
    torch.testing.assert_close(*found, atol=2e-4, rtol=2e-4)


@every_layer
@pytest.mark.parametrize("order", ["row", "col"])
def test_a_sorted_edge_index_whose_last_nodes_are_isolated(name, order):
    from torch_geometric import EdgeIndex

    (ours, theirs), x = twins(name), features()
    edges = EdgeIndex(random_edges()).sort_by(order)[0].fill_cache_()
    assert max(edges.sparse_size()) < len(x)
    torch.testing.assert_close(ours(x, edges), theirs(x, edges.as_tensor()), atol=2e-4, rtol=2e-4)
