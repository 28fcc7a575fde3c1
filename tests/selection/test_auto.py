from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import nodewise as nw
from nodewise.features.encoder import Features
from nodewise.members.hop_table import hop_table, label_columns
from nodewise.members.propagation import Propagation
from nodewise.selection import race
from nodewise.selection.folds import deal
from nodewise.tasks import Binary
from nodewise.training.inputs import Inputs
from nodewise.training.known import KnownLabels
from tests.explain.cases import blended, tables
from tests.graphs import communities, of_edges, read

TASK = Binary((0.5, 0.5))


def inputs_of(graph, nodes, values):
    features = Features(np.zeros((graph.num_nodes, 1), np.float32), None, ())
    evidence = KnownLabels(np.array(nodes), TASK.matrix(np.array(values)), np.array(nodes) % 5)
    return Inputs(graph.topology, features, evidence, torch.device("cpu"))


def test_label_propagation_is_its_series():
    graph = of_edges(5, [(0, 1), (1, 2), (2, 3), (1, 3)], [1, 2, 3, 4])
    links = graph.adjacency.to_scipy().toarray()[:4, :4]
    step = 0.6 * links / np.sqrt(np.outer(links.sum(1), links.sum(1)))
    arrived = sum(np.linalg.matrix_power(step, k) for k in (1, 2, 3))[:, [0, 3]]
    scores = Propagation(decay=0.6, hops=3).scores(inputs_of(graph, [0, 3], [0, 1]), TASK)
    expected = np.vstack([arrived / arrived.sum(1, keepdims=True), [0.5, 0.5]])
    np.testing.assert_allclose(TASK.outputs(scores), expected, atol=1e-4)


@pytest.mark.parametrize("directed", [False, True])
def test_the_trees_never_see_a_nodes_own_label(directed):
    rng = np.random.default_rng(0)
    graph = of_edges(20, rng.integers(20, size=(50, 2)), rng.random(50) + 0.1, directed)
    nodes, values = np.arange(12), rng.integers(2, size=12)
    table = label_columns(inputs_of(graph, nodes, values), np.arange(20))
    for node in nodes:
        without = inputs_of(graph, np.delete(nodes, node), np.delete(values, node))
        np.testing.assert_array_equal(table[[node]], label_columns(without, np.array([node])))


@pytest.mark.parametrize("directed", [False, True])
def test_one_node_alone_gets_the_scores_that_it_has_among_all(directed):
    nodes, edges, _ = tables(300, weighted=directed)
    model = blended(nodes, edges, ("spread",), directed=directed, epochs=1)
    inputs, task, (spread,) = model.fitted_.inputs, model.predictor_.task, model.predictor_.members
    everyone, columns = np.arange(300), np.arange(2)
    table, scores = hop_table(inputs, everyone, columns, True, True), spread.scores(inputs, task)
    for rows in everyone[:20, None]:
        np.testing.assert_array_equal(hop_table(inputs, rows, columns, True, True), table[rows])
        np.testing.assert_allclose(spread.scores(inputs, task, rows), scores[rows], atol=1e-5)
    fewer = inputs.with_evidence(inputs.evidence.keep(inputs.evidence.nodes < 100))
    expected = label_columns(fewer, everyone)
    found = hop_table(fewer, everyone, columns, False, True)
    np.testing.assert_array_equal(found[:, : expected.shape[1]], expected)


def test_folds_are_stratified():
    values = np.repeat([0, 1], [95, 5])
    fold = deal(TASK, values, 5, seed=3)
    assert np.bincount(fold[values == 1]).tolist() == [1] * 5
    assert np.bincount(fold).tolist() == [20] * 5


@pytest.fixture(scope="module")
def only_links():
    """The columns are noise, so only the known labels and the links can tell."""
    nodes, edges, truth = communities(600, known=0.5, signal=0)
    model = nw.NodeClassifier(effort="fast", epochs=20).fit(read(nodes, edges), "label")
    return model, nodes, edges, truth


def test_labels_are_evidence_at_predict_and_the_summary_says_the_graph_helped(only_links):
    model, nodes, edges, truth = only_links
    blank, graph = nodes.label.isna(), read(nodes, edges)
    assert (model.predict(graph) == truth)[blank].mean() > 0.9
    assert model.metrics_["without_graph"] < 0.5 < 0.9 < model.metrics_["label_propagation"]
    assert model.metrics_["graph_alone"] is None
    rotated = nodes.assign(label=nodes.label.map({"a": "b", "b": "c", "c": "a"}))
    assert (model.predict(read(rotated, edges)) == truth)[blank].mean() < 0.1
    without = (model.predict_proba(read(n, edges), use_labels=False) for n in (nodes, rotated))
    np.testing.assert_array_equal(*without)


def test_members_that_are_not_networks_are_saved(tmp_path):
    rng = np.random.default_rng(0)
    nodes, edges, _ = communities(600)
    nodes["label"] = np.where(
        rng.random(600) < 0.7, np.where(nodes.x.abs() > 0.8, "far", "near"), None
    )
    model = nw.NodeClassifier(effort="fast", epochs=5).fit(graph := read(nodes, edges), "label")
    assert "trees" in {member.kind for member in model.predictor_.members}
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        nw.load(tmp_path / "model").predict_proba(graph), model.predict_proba(graph)
    )


def test_meaningless_links_do_no_harm():
    nodes, edges, truth = communities(600, known=0.5, signal=3)
    edges = edges.assign(target=np.random.default_rng(0).permutation(edges.target))
    model = nw.NodeClassifier(effort="fast").fit(graph := read(nodes, edges), "label")
    centres = np.array([[3, 0], [0, 3], [0, 0]])
    nearest = ((nodes[["x", "y"]].to_numpy()[:, None] - centres) ** 2).sum(2).argmin(1)
    best = (np.array(["a", "b", "c"])[nearest] == truth)[blank := nodes.label.isna()].mean()
    assert (model.predict(graph) == truth)[blank].mean() > best - 0.02


def test_without_any_budget_a_model_still_comes_out(monkeypatch):
    monkeypatch.setitem(race.EFFORTS, "fast", replace(race.EFFORTS["fast"], budget=0))
    nodes, edges, truth = communities()
    model = nw.NodeClassifier(effort="fast").fit(graph := read(nodes, edges), "label")
    assert {member.kind for member in model.predictor_.members} <= {"linear", "propagation"}
    assert (model.predict(graph) == truth).mean() > 0.8


def test_a_rare_class_is_judged_by_auc_and_still_predicted():
    nodes, edges, _ = communities(600)
    rare = nodes.x + np.random.default_rng(0).normal(size=600) > 2.3
    nodes = pd.DataFrame({"id": nodes.id, "x": nodes.x, "label": np.where(rare, "fraud", "fine")})
    model = nw.NodeClassifier(effort="fast", epochs=30).fit(graph := read(nodes, edges), "label")
    assert model.metrics_["expected"]["metric"] == "auc"
    assert model.metrics_["validation"]["pr_auc"] > 3 * rare.mean()
    assert (model.predict(graph) == "fraud")[rare].mean() > 0.35
