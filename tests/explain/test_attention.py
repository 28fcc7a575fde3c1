import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from tests.explain.cases import fitted, tables
from tests.graphs import read


@pytest.mark.parametrize("weighted", [False, True])
def test_agnn_weights_follow_the_equation(weighted):
    nodes, edges, truth = tables(weighted=weighted)
    model, graph = fitted(nodes, edges, model="agnn"), read(nodes, edges)
    attention, network = model.attention(graph), model.predictor_.members[0].network
    table = pd.DataFrame(attention.table())
    links = graph.adjacency.to_scipy().toarray().astype(np.float64)
    links += np.diag((links.diagonal() == 0) * graph.topology.median_weight)
    even = links / links.sum(1, keepdims=True)
    stem = [
        parameter.detach().numpy() for parameter in (network.stem.weight.matrix, network.stem.bias)
    ]
    h, learned = np.maximum(model.fitted_.inputs.features.matrix @ stem[0] + stem[1], 0), []
    for layer, (beta, free) in enumerate(attention.betas, 1):
        unit = h / np.maximum(np.linalg.norm(h, axis=1, keepdims=True), 1e-12)
        weights = links * np.exp(beta * unit @ unit.T)
        weights /= weights.sum(1, keepdims=True)
        rows = table[table.layer == layer]
        at = tuple(rows[end].str[1:].astype(int) for end in ("target", "source"))
        assert len(rows) == np.count_nonzero(links)
        assert rows.weight.to_numpy() == pytest.approx(weights[at], abs=1e-5)
        assert rows.relevance.to_numpy() == pytest.approx(weights[at] / even[at] - 1, abs=1e-4)
        assert list(rows.self_loop) == list(at[0] == at[1])
        assert free == (layer > 1)
        h, learned = weights @ h, learned + [weights] * free

    mean, classes = np.mean(learned, axis=0), np.searchsorted(["a", "b", "c"], truth)
    target, source = np.nonzero(links)
    pairs = pd.DataFrame({"to": classes[target], "of": classes[source]})
    pairs["relevance"] = mean[target, source] / even[target, source] - 1
    expected = pairs.pivot_table("relevance", "to", "of").to_numpy()
    assert attention.class_relevance(classes) == pytest.approx(expected, abs=1e-4)
    pairs = pairs[target != source]
    expected = pairs.pivot_table("relevance", "to", "of").to_numpy()
    assert attention.class_relevance(classes, False) == pytest.approx(expected, abs=1e-4)
    ends = attention.extremes(20, classes)
    for end, some in ("most", pairs.nlargest), ("least", pairs.nsmallest):
        assert ends[end]["same_class"] == some(20, "relevance").eval("to == of").mean()
    for link in model.explain(graph, ["n5", "n1"])[1].neighbors:
        assert link.attention == pytest.approx(mean[1, int(link.id[1:])], abs=1e-5)


def test_directed_gat_has_every_head_and_direction():
    nodes, edges, _ = tables()
    model, graph = fitted(nodes, edges, model="gat", heads=3, directed=True), read(nodes, edges)
    table = pd.DataFrame(model.attention(graph).table())
    assert table.groupby("layer")["head"].max().to_dict() == {1: 3, 2: 1}
    sums = table.groupby(["layer", "head", "direction", "target"]).weight.sum()
    assert sums.to_numpy() == pytest.approx(1, abs=1e-5)
    listed, links = set(zip(edges.source, edges.target, strict=True)), table[~table.self_loop]
    into, out = links[links.direction == "in"], links[links.direction == "out"]
    assert set(zip(into.source, into.target, strict=True)) == listed - {("n1", "n1")}
    assert set(zip(out.target, out.source, strict=True)) == listed - {("n1", "n1")}
    means = links.groupby(["target", "source", "direction", "layer"]).weight.mean()
    for one in model.explain(graph, ["n7", "n1"]):
        for link in one.neighbors:
            expected = means[one.id, link.id, link.direction].mean()
            assert link.attention == pytest.approx(expected, abs=1e-5)


def test_a_model_without_attention_says_so():
    nodes, edges, _ = tables()
    model, graph = fitted(nodes, edges, epochs=1), read(nodes, edges)
    assert model.explain(graph, "n0").neighbors[0].attention is None
    with pytest.raises(nw.InputError, match="no attention"):
        model.attention(graph)


def test_on_cora_attention_prefers_the_same_class(shared):
    graph = nw.read_graph(shared / "data" / "cora.npz")
    attention = nw.NodeClassifier(model="agnn").fit(graph).attention(graph)
    truth = np.load(shared / "data" / "cora.npz")["y"]
    assert list(np.nanargmax(attention.class_relevance(), axis=1)) == list(range(7))
    between, same = attention.class_relevance(truth, self_loops=False), np.eye(7, dtype=bool)
    assert between[same].mean() > between[~same].mean() + 0.1
    ends = attention.extremes(100, truth)
    assert ends["most"]["same_class"] - ends["least"]["same_class"] >= 0.25
