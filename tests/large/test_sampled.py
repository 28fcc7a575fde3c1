"""Samples of every neighbour, and prediction layer by layer, equal the whole graph."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

import nodewise as nw
from nodewise.features.encoder import Features
from nodewise.graph.sampling import Sampler
from nodewise.models import GCN, NETWORKS
from nodewise.models.inputs import Context
from nodewise.training.batches import Batches, exact_batch
from nodewise.training.inputs import Inputs
from nodewise.training.known import KnownLabels
from nodewise.training.layerwise import layer_by_layer
from nodewise.training.memory import Budget
from tests.graphs import communities, of_edges, read

CASES = [(name, {}) for name in NETWORKS] + [
    *(("sage", {"aggregator": kind}) for kind in ("max-pool", "mean-pool", "gcn", "lstm")),
    ("gcn", {"residual": True, "norm": True, "depth": 2, "layers": 3, "evidence": 4}),
    ("gcn", {"propagation": "sum", "self_weight": True}),
    ("gat", {"attention_score": "gatv2", "heads": 2}),
]
COUNT, WIDTH = 80, 6


def inputs_of(kind, **large):
    rng = np.random.default_rng(0)
    pairs = (COUNT * 0.95 * rng.random((130, 2)) ** 1.5).astype(int)
    weights = rng.random(130) + 0.1 if kind == "weighted" else None
    topology = of_edges(COUNT, pairs, weights, kind == "directed").topology
    x = (rng.random((COUNT, WIDTH)) * (rng.random((COUNT, WIDTH)) < 0.6)).astype(np.float32)
    groups = (("x", "bag", slice(0, WIDTH)),)
    features = Features(csr_array(x) if kind == "sparse" else x, np.ones(COUNT, bool), groups)
    evidence = KnownLabels(
        np.arange(1, COUNT, 3), rng.random((27, 3)).astype(np.float32), np.arange(27) % 5
    )
    return Inputs(topology, features, evidence, torch.device("cpu"), **large)


def run(network, inputs, batch, seed=None):
    evidence = batch.evidence(network, inputs, inputs.evidence)
    return network.run(batch.x, batch.graph, Context(seed), evidence)


@pytest.mark.parametrize("kind", ["plain", "weighted", "directed", "sparse"])
@pytest.mark.parametrize(("model", "settings"), CASES, ids=str)
def test_every_model_gives_the_whole_graph_result(model, settings, kind, small_pieces):
    if kind == "weighted" and settings.get("aggregator") in ("max-pool", "lstm"):
        return pytest.skip("these aggregators refuse weights")
    whole, unit = inputs_of(kind), kind in ("sparse", "directed")
    large = inputs_of(kind, sampled=True, budget=Budget(fanout=(None,), batch_size=30))
    network = NETWORKS[model](WIDTH, 3, directed=kind == "directed", seed=0, **settings)
    everything, some = exact_batch(whole, None, network.reach, unit), np.array([79, 3, 40])
    close = {"rtol": 1e-4, "atol": 1e-5}

    noisy = run(network, whole, everything, seed=7)  # the same dropout, too
    expected = torch.autograd.grad(noisy.square().sum(), [next(network.parameters())])
    batches = list(Batches(large, None, network.reach, unit).epoch(1))
    rows, parts = (
        np.concatenate([b.rows for b in batches]),
        [run(network, large, b, 7) for b in batches],
    )
    assert len(batches) == 3 and sorted(rows) == list(range(COUNT))
    torch.testing.assert_close(torch.cat(parts), noisy[rows], **close)
    found = torch.autograd.grad(torch.cat(parts).square().sum(), [next(network.parameters())])
    torch.testing.assert_close(
        found, expected, rtol=1e-3, atol=1e-5 * float(expected[0].abs().max())
    )

    with torch.no_grad():
        outputs = run(network, whole, everything).numpy()
        evidence = everything.evidence(network, whole, whole.evidence)
        hidden = (
            network.embed(everything.x, whole.topology, evidence=evidence).numpy()
            if network.reach
            else None
        )
    np.testing.assert_allclose(layer_by_layer(network, large, None, unit), outputs, **close)
    np.testing.assert_allclose(layer_by_layer(network, large, some, unit), outputs[some], **close)
    assert layer_by_layer(network, large, some[:0], unit).shape == (0, 3)
    if hidden is not None:
        np.testing.assert_allclose(
            layer_by_layer(network, large, some, unit, True), hidden[some], **close
        )


@pytest.mark.parametrize("rows", [[0], [0, 2], [3, 1, 0], [0, 1, 2, 3]])
def test_gcn_on_a_block_uses_whole_graph_degrees(rows):
    graph, x = of_edges(4, [(0, 1), (1, 2), (1, 3)]), torch.tensor([[1.0], [2], [0], [0]])
    network = GCN(1, 1, layers=1).eval()
    torch.nn.init.ones_(network.hops[0].conv.neighbors[0].matrix)
    around = Sampler(graph.topology).sample(np.array(rows), [None], seed=0)
    out = network(x[around.nodes.tolist()], around)
    assert out[rows.index(0)].item() == pytest.approx(1.2071, abs=5e-5)


def test_a_sampled_sum_is_unbiased():
    inputs, rows = inputs_of("plain"), np.arange(5)
    x, sampler = inputs.features.matrix, Sampler(inputs.topology)
    blocks = (sampler.block(rows, 2, seed).rule("symmetric", "added")[0] for seed in range(600))
    mean = np.mean([adj.to_scipy() @ x[adj.col_ids] for adj in blocks], axis=0)
    exact = inputs.topology.rule("symmetric", "added")[0].to_scipy() @ x
    np.testing.assert_allclose(mean, exact[rows], atol=0.04)


@pytest.mark.parametrize("model", ["gcn", "gln", "agnn", "gat", "sage", "auto"])
def test_every_model_learns_from_samples(model, small_pieces, capsys):
    nodes, edges, truth = communities(300)
    graph = read(nodes, edges)
    options = {"epochs": 15, "batch_size": 32, "fanout": "4,3", "effort": "fast", "verbose": True}
    fitted = nw.NodeClassifier(model=model, **options).fit(graph, "label")
    assert "Training on sampled" in capsys.readouterr().err and fitted.metrics_["sampled"]
    assert (fitted.predict(graph) == truth).mean() > 0.8
    np.testing.assert_allclose(fitted.fitted_.outputs, fitted.predict_proba(graph), atol=1e-5)


def test_sampled_graphsage_is_within_a_point_of_the_whole_graph(shared):
    graph = nw.read_graph(shared / "data" / "amazon_photo.npz")
    whole, sampled = (
        nw.NodeClassifier(model="sage", **options).fit(graph).metrics_
        for options in ({}, {"memory": "50MB"})
    )
    assert sampled["sampled"] and not whole["sampled"]
    assert sampled["test"]["accuracy"] > whole["test"]["accuracy"] - 0.01
