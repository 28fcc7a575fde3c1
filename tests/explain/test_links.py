from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.explain import copies
from nodewise.features.encoder import Encoder
from nodewise.members.blend import Blend
from nodewise.pipeline.predictor import Predictor
from tests.explain.cases import blended, fitted, tables, value_of, with_titles, without_link
from tests.graphs import read


def check_effects(model, nodes, edges, node, tolerance=3e-6):
    found = model.explain(read(nodes, edges), node)
    assert found.value == pytest.approx(value_of(model, nodes, edges, found), abs=tolerance)
    assert len(found.neighbors) == found.links >= 4
    sizes = [abs(link.effect) for link in found.neighbors]
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] > 100 * tolerance
    for link in found.neighbors[:2] + found.neighbors[-1:]:
        left = value_of(model, nodes, without_link(edges, node, link), found)
        assert link.effect == pytest.approx(found.value - left, abs=tolerance)
    return found


@pytest.mark.parametrize(
    ("weighted", "options"),
    [
        (False, {}),
        (True, {"layers": 3}),
        (True, {"directed": True}),
        (False, {"layers": 1}),
        (False, {"model": "gln", "propagation": "mean"}),
        (True, {"model": "agnn"}),
        (False, {"model": "gat", "directed": True, "lr": 0.01}),
        (False, {"model": "sage", "aggregator": "max-pool", "epochs": 3}),
    ],
)
def test_an_effect_is_a_real_removal(weighted, options):
    nodes, edges, _ = tables(weighted=weighted)
    check_effects(fitted(nodes, edges, **options), nodes, edges, "n1")


@pytest.mark.parametrize("directed", [False, True])
def test_structural_features_are_computed_again(directed):
    nodes, edges, _ = tables()
    nodes = nodes[["id", "label"]]
    found = check_effects(fitted(nodes, edges, directed=directed), nodes, edges, "n1")
    assert found.from_node == 0
    assert found.from_graph == pytest.approx(found.value - found.baseline)


def test_a_blend_is_measured_whole_and_without_the_nodes_own_label():
    nodes, edges, _ = tables()
    model, node = blended(nodes, edges), nodes.id[nodes.label.notna()].iloc[0]
    found = check_effects(model, nodes, edges, node)
    other = next(label for label in "abc" if label != found.known_label)
    relabelled = nodes.assign(label=nodes.label.where(nodes.id != node, other))
    again = model.explain(read(relabelled, edges), node)
    assert again.known_label == other
    for a, b in zip(found.neighbors, again.neighbors, strict=True):
        assert (a.id, a.effect, a.attention) == (b.id, b.effect, b.attention)
    assert model.explain(read(nodes, edges), node, use_labels=False).value != found.value


def test_regression_and_several_labels():
    nodes, edges, truth = tables()
    amounts = nodes.assign(label=(10 * nodes.x + 50 * (truth == "a")).where(nodes.label.notna()))
    model = nw.NodeRegressor(model="gcn", epochs=25).fit(read(amounts, edges), "label")
    assert check_effects(model, amounts, edges, "n1", 1e-4).explained is None
    several = nodes.assign(label=nodes.label + np.where(nodes.x > 0, "|big", ""))
    model = fitted(several, edges)
    assert model.predictor_.task.name == "multilabel"
    check_effects(model, several, edges, "n1")
    asked = model.explain(read(several, edges), "n1", label="BIG")
    assert asked.explained == "big"
    assert asked.value == pytest.approx(value_of(model, several, edges, asked), abs=1e-6)


def test_the_order_of_the_edge_rows_changes_nothing():
    nodes, edges, _ = tables()
    model, ids = fitted(nodes, edges, model="gat"), ["n0", "n1", "n7"]
    shuffled = edges.sample(frac=1, random_state=0)
    flipped = shuffled.rename(columns={"source": "target", "target": "source"})
    expected = model.explain(read(nodes, edges), ids, limit=3)
    assert model.explain(read(nodes, flipped), ids, limit=3) == expected


def test_many_nodes_in_small_passes_equal_each_alone(monkeypatch):
    nodes, edges, _ = tables()
    model, graph = fitted(nodes, edges), read(nodes, edges)
    alone = [model.explain(graph, name) for name in nodes.id[:12]]
    monkeypatch.setattr(copies, "_PASS", 300)
    for a, b in zip(alone, model.explain(graph, nodes.id[:12]), strict=True):
        assert a.id == b.id
        assert a.from_graph == pytest.approx(b.from_graph, abs=1e-6)
        effects = {link.id: link.effect for link in b.neighbors}
        assert {link.id: link.effect for link in a.neighbors} == pytest.approx(effects, abs=1e-6)


def around_a_new_node(nodes, edges, crowd, **cells):
    """A node with ``crowd`` dull neighbours and a planted one. A cell is (dull, planted)."""
    ids = [f"dull{number}" for number in range(crowd)]
    ids.insert(crowd // 2, "planted")
    new = pd.DataFrame({"id": ["new", *ids]})
    for column, (dull, planted) in cells.items():
        new[column] = [planted if name == "planted" else dull for name in new.id]
    links = pd.DataFrame({"source": "new", "target": ids})
    return read(pd.concat([nodes, new]), pd.concat([edges, links]))


@pytest.mark.parametrize("crowd", [4, 150])
@pytest.mark.parametrize("text", [False, True])
def test_a_planted_neighbour_ranks_first(crowd, text):
    nodes, edges, truth = tables()
    nodes = with_titles(nodes, truth)[["id", "title", "label"]] if text else nodes
    model = fitted(nodes, edges)
    planted = (
        {"title": ("Walkqing", "Comet Nebula Quasar")} if text else {"x": (0.3, 4), "y": (0.3, -1)}
    )
    found = model.explain(around_a_new_node(nodes, edges, crowd, **planted), "new", label="a")
    assert (found.links, len(found.neighbors)) == (crowd + 1, min(crowd + 1, 32))
    assert found.neighbors[0].id == "planted"
    assert found.neighbors[0].effect > abs(found.neighbors[1].effect)


def test_without_a_network_a_hubs_labelled_neighbour_is_shortlisted():
    nodes, edges, _ = tables()
    model = blended(nodes, edges, kinds=("spread", "trees"))
    found = model.explain(around_a_new_node(nodes, edges, 150, label=(None, "c")), "new", limit=2)
    assert (found.prediction, found.neighbors[0].id) == ("c", "planted")
    assert found.neighbors[0].known_label == "c"
    assert len(found.columns) == 2


def test_links_are_ranked_even_where_the_probability_rounds_to_one():
    nodes, edges, _ = tables()
    model, graph = fitted(nodes, edges), read(nodes, edges)
    model.predictor_ = replace(model.predictor_, blend=Blend((10.0,), (0.0,) * 3))
    certain = model.predict_proba(graph).max(1) == 1
    found = model.explain(graph, graph.ids[certain][0])
    assert found.value == 1
    assert len({link.effect for link in found.neighbors}) == found.links


def test_an_isolated_node_owes_nothing_to_the_graph():
    nodes, edges, _ = tables()
    found = fitted(nodes, edges).explain(read(nodes, edges[(edges != "n0").all(axis=1)]), "n0")
    assert (found.links, found.neighbors) == (0, [])
    assert found.from_graph == pytest.approx(0, abs=1e-6)


def test_test_labels_are_not_shown():
    nodes, edges, truth = tables()
    nodes = nodes.assign(label=truth, part=np.where(np.arange(90) % 2, "test", "train"))
    found = fitted(nodes, edges, split="part").explain(read(nodes, edges), ["n1", "n2"])
    shown = {n.id: n.known_label for one in found for n in (one, *one.neighbors)}
    assert shown == {n: None if int(n[1:]) % 2 else truth[int(n[1:])] for n in shown}


def test_a_graph_is_encoded_once_until_the_model_changes(monkeypatch):
    nodes, edges, _ = tables()
    model, graph = fitted(nodes, edges), read(nodes, edges)
    before = model.explain(graph, "n0")
    with monkeypatch.context() as patch:
        patch.setattr(Encoder, "transform", None)
        patch.setattr(Encoder, "transform", None)
        assert model.explain(graph, "n0") == before
    assert model.set_params(epochs=1).fit(graph, "label").explain(graph, "n0") != before


@pytest.mark.parametrize(
    ("node", "options", "message"),
    [
        ("nobody", {}, "nobody"),
        ("n0", {"label": "z"}, "no class 'z'"),
        ("n0", {"limit": 0}, "from 1"),
    ],
)
def test_bad_questions_are_refused(node, options, message):
    nodes, edges, _ = tables()
    with pytest.raises(nw.InputError, match=message):
        fitted(nodes, edges, epochs=1).explain(read(nodes, edges), node, **options)


def test_an_id_that_is_asked_twice_is_answered_twice():
    nodes, edges, _ = tables()
    found = fitted(nodes, edges, epochs=1).explain(read(nodes, edges), ["n2", "n1", " n2"])
    assert [one.id for one in found] == ["n2", "n1", "n2"]


@pytest.mark.parametrize(("directed", "columns"), [(False, ["x", "y"]), (True, [])])
def test_on_a_long_graph_only_the_part_within_reach_is_used(directed, columns, monkeypatch):
    nodes = tables(120)[0][["id", "label", *columns]]
    edges = pd.DataFrame({"source": nodes.id[:-1].values, "target": nodes.id[1:].values})
    edges = edges.assign(weight=1.0 + np.arange(119) % 5)
    model = blended(nodes, edges, ("labels", "spread", "trees"), directed=directed, epochs=3)
    sizes, outputs = [], Predictor.outputs
    with monkeypatch.context() as patch:
        patch.setattr(Predictor, "outputs", lambda *a: sizes.append(a[1].count) or outputs(*a))
        one = model.explain(model.read_graph(nodes=nodes, edges=edges), "n60")
    assert sizes[-1] < 50
    assert one.value == pytest.approx(value_of(model, nodes, edges, one), abs=1e-6)
    for link in one.neighbors:
        without = value_of(model, nodes, without_link(edges, "n60", link), one)
        assert link.effect == pytest.approx(one.value - without, abs=1e-6)
