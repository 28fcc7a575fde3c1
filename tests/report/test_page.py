import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from sklearn.neighbors import NearestNeighbors

import nodewise as nw
from nodewise.report import page, quality
from nodewise.report.page import render_report
from nodewise.report.projection import project
from tests.explain.cases import blended, fitted, tables
from tests.graphs import communities, read
from tests.report.pages import MARKUP, embedded, links_of, with_markup


def split_tables():
    nodes, edges, truth = communities(300, signal=2.0)
    parts = np.array(["train", "val", "test"])[np.arange(300) // 3 % 3]
    return nodes.assign(label=truth, part=parts), edges


def test_the_same_input_gives_the_same_bytes_and_test_labels_change_scores_only():
    nodes, edges = split_tables()
    wrong = nodes.assign(label=nodes.label.where(nodes.part != "test", "c"))
    first, again, other = (
        render_report(fitted(table, edges, model="agnn", split="part").fitted_)
        for table in (nodes, nodes, wrong)
    )
    assert first == again != other
    scores = re.compile(r'<p id="test">.*?</p>|id="scores">.*?</table>', re.DOTALL)
    assert scores.sub("", first) == scores.sub("", other)


@pytest.mark.parametrize("named", [False, True])
def test_a_target_that_looks_like_names_shows_no_test_label(named):
    nodes, edges = split_tables()
    nodes = nodes.assign(label=[f"{value:.6f}" for value in nodes.x * 3 + nodes.y])
    graph = read(nodes.assign(name="Dr " + nodes.id) if named else nodes, edges)
    model = nw.NodeRegressor(model="gcn", epochs=2, split="part", column="x=keep")
    shown = render_report(model.fit(graph, "label").fitted_) + str(model.explain(graph, nodes.id))
    assert nodes.label[0] in shown
    assert not [label for label in nodes.label[nodes.part == "test"] if label in shown]
    assert model.explain(graph, "n1").name == ("Dr n1" if named else None)


def test_class_results_equal_scikit_learns_and_a_wrong_label_is_disputed():
    nodes, edges = split_tables()
    nodes.loc[3, "label"] = "b"
    fit = fitted(nodes, edges, split="part").fitted_
    truth, given = fit.labels.values[fit.held_nodes], fit.held_outputs.argmax(1)
    assert quality.confusion(fit)["counts"] == confusion_matrix(truth, given).tolist()
    rows = pd.DataFrame(quality.per_class(fit)["rows"])[["precision", "recall", "f1", "labels"]]
    assert (
        pytest.approx(np.array(precision_recall_fscore_support(truth, given))) == rows.to_numpy().T
    )
    dots = np.array([dot[2:] for dot in quality.calibration(fit)["dots"]])
    assert dots[:, 0] @ dots[:, 2] == pytest.approx((truth == given).sum())

    html = render_report(fit)
    assert re.search(r'id="disputed".*?data-node="(\d+)"', html, re.DOTALL)[1] == "3"
    confidence = np.where(nodes.part == "test", fit.outputs.max(1), 2)
    assert (
        int(re.search(r'id="unsure".*?data-node="(\d+)"', html, re.DOTALL)[1])
        == confidence.argmin()
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("make", [fitted, blended])
def test_drawn_effects_are_those_of_explain(make, directed):
    nodes, edges, _ = tables()
    model = make(nodes, edges, directed=directed)
    fit = model.fitted_
    fit = replace(fit, predictor=model.predictor_, outputs=model.predict_proba(fit.graph))
    data = embedded(render_report(fit))
    assert len(data["effects"]) >= 3
    for place, effects in list(data["effects"].items())[:3]:
        label = data["words"][data["explained"][int(place)]]
        found = model.explain(fit.graph, data["id"][int(place)], label=label, features=False)
        drawn = sorted(zip(links_of(data, int(place)), effects, strict=True))
        expected = sorted((link.id, link.effect) for link in found.neighbors)
        assert [name for name, _ in drawn] == [name for name, _ in expected]
        assert [x for _, x in drawn] == pytest.approx([x for _, x in expected], rel=0.01, abs=1e-6)


@pytest.mark.parametrize("affordable", [True, False])
def test_a_large_graph_is_sampled_and_says_so(monkeypatch, affordable):
    monkeypatch.setattr(page, "MOST_NODES", 100)
    monkeypatch.setattr(page, "MOST_POINTS", 40)
    monkeypatch.setattr(page, "_MOST_EDGES", 10**6 if affordable else 100)
    nodes, edges = split_tables()
    html = render_report(fitted(nodes, edges, model="gat", split="part").fitted_)
    data = embedded(html)
    assert f"a sample of {len(data['drawn'])} of the 300 nodes" in html
    assert bool(data["effects"]) == data["attention"] == affordable
    assert data["id"] == [f"n{row}" for row in data["rows"]]
    for place, name in enumerate(data["id"][: len(data["drawn"])]):
        linked = {*edges.source[edges.target == name], *edges.target[edges.source == name]} - {name}
        assert set(links_of(data, place)) <= linked
        assert data["degree"][place] == len(linked)


def variations():
    nodes, edges, truth = tables()
    known = nodes.label.notna()
    yield (
        "several labels",
        nodes.assign(label=nodes.label + np.where(nodes.x > 0, "|big", "")),
        edges,
        "Held out, it adds|None, among",
    )
    yield (
        "a number",
        nodes.assign(label=(1e6 * nodes.x).where(known)),
        edges,
        "Known against predicted",
    )
    yield (
        "a rare class",
        nodes.assign(label=np.where(nodes.x > 1.5, "fraud", "fine")),
        edges,
        "Probability of fraud",
    )
    yield "many classes", nodes.assign(label=[f"k{n % 15}" for n in range(90)]), edges, "6 others"
    yield (
        "one label each",
        nodes.assign(label=np.where(np.arange(90) < 3, truth, None)),
        edges,
        "nothing was measured",
    )
    yield (
        "two numbers",
        nodes.assign(label=[1.5, 2.25] + [None] * 88),
        edges,
        "nothing was measured",
    )
    yield "no features", nodes[["id", "label"]], edges, "Only the graph"
    yield "no links", nodes, None, "0 undirected links"
    yield (
        "two nodes",
        nodes[:2].assign(label=["a", "b"]),
        edges[:1].assign(target="n1"),
        "No label could be held out to check",
    )


@pytest.mark.parametrize("model", ["gcn", "agnn"])
@pytest.mark.parametrize(
    ("name", "nodes", "edges", "expected"), [pytest.param(*v, id=v[0]) for v in variations()]
)
def test_it_fits_the_task(model, name, nodes, edges, expected):
    estimator = nw.NodeRegressor if "number" in name else nw.NodeClassifier
    html = render_report(estimator(model=model, epochs=5).fit(read(nodes, edges), "label").fitted_)
    assert re.search(expected, html)
    assert not re.search(r"\b(nan|inf|None)\b(?!, among)", html.split('id="nodes"')[0])


def test_notebook_displays_keep_text_as_text():
    nodes, edges = with_markup()
    assert "Not fitted" in nw.NodeClassifier()._repr_html_()
    model, graph = fitted(nodes, edges, model="agnn"), read(nodes, edges)
    found = model.explain(graph, nodes.id[:2])
    assert "Expected accuracy" in model._repr_html_()
    for shown in (found, found[0], model.attention(graph)):
        assert "&lt;img" in shown._repr_html_()
        assert "<img" not in shown._repr_html_()
    assert found[0].neighbors[0].id.removeprefix(MARKUP) in found[0]._repr_html_()


def test_saving_replaces_only_a_report(tmp_path):
    nodes, edges, _ = tables()
    model, path = fitted(nodes, edges, epochs=1), tmp_path / "report.html"
    model.save_report(path)
    model.save_report(path)
    assert path.read_text("utf-8") == render_report(model.fitted_)
    path.write_text("mine")
    with pytest.raises(nw.InputError, match="did not write"):
        model.save_report(path)
    model.save(tmp_path / "model.safetensors")
    with pytest.raises(nw.InputError, match="held-out"):
        nw.load(tmp_path / "model.safetensors").save_report(tmp_path / "other.html")


def test_the_map_separates_more_clusters_than_a_plane_can():
    groups = np.arange(900) % 12
    vectors = np.eye(12)[groups] + np.random.default_rng(0).normal(0, 0.12, (900, 12))

    def purity(points):
        near = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(return_distance=False)
        return (groups[near] == groups[:, None]).mean()

    plane = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)[0][:, :2]
    assert purity(plane) < 0.7
    assert purity(project(vectors)) > 0.9
