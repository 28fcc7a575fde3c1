"""A bound model answers as the model does on the enlarged graph."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.errors import ChangedInputWarning
from nodewise.estimators import bound
from nodewise.members import linear
from nodewise.members.blend import Blend
from nodewise.members.network import NetworkMember
from nodewise.members.propagation import Propagation
from nodewise.members.student import Student
from nodewise.members.trees import Trees
from nodewise.models.recipe import Recipe
from nodewise.training.supervised import Problem
from tests.graphs import communities, read

NODES, EDGES, TRUTH = communities(900, known=0.2)
NODES["words"] = [f"w{n % 7} v{n % 11} {'abc'[n % 3]}{n % 40}" for n in range(900)]
EDGES = EDGES.sample(frac=0.6, random_state=0)
NEW = pd.DataFrame(
    {"id": ["p", "q"], "x": [1.5, None], "y": [0, 2], "colour": ["red", "blue"], "words": "w1 a3"}
)
# With a repeat, a link of the graph the other way round, and a self-loop.
PAIRS = [("p", "n0"), ("n3", "p"), ("p", "q"), ("q", "n7"), ("p", "n0"), ("q", "q")]
LINKS = pd.DataFrame([*PAIRS, tuple(EDGES.iloc[0])[::-1]], columns=["source", "target"])
ASKED = ["q", "p", "n0", *EDGES.iloc[0]]


def chances(table):
    return np.column_stack([column for name, column in table.items() if name.startswith("p_")])


def assert_same(ours, theirs, tolerance=1e-5):
    assert list(ours) == list(theirs)
    np.testing.assert_allclose(chances(ours), chances(theirs), atol=tolerance)
    for name in ("id", "known_label", "status"):
        assert ours[name].tolist() == theirs[name].tolist()


@pytest.fixture(scope="module")
def auto():
    return nw.NodeClassifier(effort="fast", column=["words=text"]).fit(read(NODES, EDGES), "label")


@pytest.fixture
def never_stale(monkeypatch):
    monkeypatch.setattr(bound, "_STALE", 1e9)


@pytest.mark.parametrize(
    ("options", "weights", "columns"),
    [
        ({"model": "gcn"}, None, True),
        ({"model": "gcn", "directed": True, "layers": 3}, "add", True),
        ({"model": "gln"}, "once", True),
        ({"model": "agnn"}, "add", True),
        ({"model": "gat", "directed": True}, None, True),
        ({"model": "sage", "aggregator": "max-pool"}, None, True),
        ({"model": "sage"}, None, False),
        ({"model": "gcn"}, "amounts", True),
        ({"model": "gln"}, "amounts", True),
        ({"model": "gln", "directed": True}, "amounts", False),
    ],
)
def test_a_named_network_answers_exactly(options, weights, columns, never_stale):
    nodes, new = (NODES, NEW) if columns else (NODES[["id", "label"]], NEW[["id"]])
    edges, links = EDGES, LINKS
    if weights == "amounts":
        edges, links = (one.assign(amount=np.arange(len(one)) % 9 / 2) for one in (EDGES, LINKS))
        weights = None
    if weights:
        edges, links = (one.assign(weight=1 + np.arange(len(one)) % 3) for one in (EDGES, LINKS))
    if weights == "add":
        edges = pd.concat(
            [edges, edges[1:2].set_axis(["target", "source", "weight"], axis=1).assign(weight=9)]
        )
    if weights == "once":
        edges = edges[~edges[["source", "target"]].apply(frozenset, axis=1).duplicated()]
    graph = read(nodes, edges)
    assert graph.both_ways == weights
    model = nw.NodeClassifier(epochs=5, **options).fit(graph, "label")
    larger = read(pd.concat([nodes, new]), pd.concat([edges, links]))
    live, wanted = model.bind(graph), model.predict_table(larger, only=ASKED)

    assert_same(live.predict_table(only=ASKED, nodes=new, edges=links), wanted)
    assert_same(
        live.predict_table(only=["n0", "n5"]), model.predict_table(graph, only=["n0", "n5"])
    )
    live.add(nodes=new, edges=links[:2])
    live.add(edges=links[2:])
    assert_same(live.predict_table(only=ASKED), wanted)
    live.refresh()
    assert_same(live.predict_table(), model.predict_table(larger))


def network(model, labels=False, **settings):
    return NetworkMember(model, model, settings, Recipe(epochs=15), uses_labels=labels)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("member", "tolerance"),
    [
        (linear.Linear("smoothed", linear.SMOOTHED), 0.015),
        (linear.Linear("by distance", linear.BY_DISTANCE, degree=True), 0.015),
        (Student("student", ((linear.Linear("teacher", linear.OWN), 1.0),)), 0.015),
        (Propagation(by_density=True, rounds=2), 0.015),
        (Trees("trees", np.arange(2), uses_labels=True, rounds=(8,)), 1e-6),
        (network("diffusion", labels=True, layers=6), 0.015),
        (network("sage", layers=4, standardize=True), 0.015),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_each_far_reaching_member_comes_close(member, tolerance, directed):
    graph = read(NODES, EDGES, directed=directed)
    model = nw.NodeClassifier(model="gcn", epochs=0, column=["words=text"]).fit(graph, "label")
    fitted, task, member = model.fitted_, model.predictor_.task, member.unfitted()
    train = np.flatnonzero(fitted.labels.train)
    member.fit(Problem(fitted.inputs, task, fitted.labels.values, train, train[:0], 0))
    alone = Blend((1.0,), (0.0,) * 3)
    model.predictor_ = replace(model.predictor_, members=[member], blend=alone, label_free=alone)
    model.metrics_["model"] = "auto"
    links = pd.concat([LINKS, LINKS[:1].assign(target=graph.ids[train[0]])])  # and to a label
    larger = read(pd.concat([NODES, NEW]), pd.concat([EDGES, links]), directed=directed)
    found = model.bind(graph).predict_table(only=ASKED, nodes=NEW, edges=links)
    assert_same(found, model.predict_table(larger, only=ASKED), tolerance)
    if isinstance(member, NetworkMember):  # a large graph is recorded layer by layer
        live = model.set_params(memory="1MB").bind(graph)
        assert live._now.whole.inputs.sampled
        assert_same(live.predict_table(only=ASKED, nodes=NEW, edges=links), found)


def test_known_ids_get_the_whole_graphs_answers(auto):
    graph = read(NODES, EDGES)
    assert_same(
        auto.bind(graph).predict_table(only=["n9", "n2"]),
        auto.predict_table(graph, only=["n9", "n2"]),
    )


def test_new_nodes_get_the_enlarged_graphs_classes(auto):
    """Each of 150 nodes is taken out of the graph, and comes back as a request."""
    out = NODES[NODES.label.isna()][:150]
    theirs = EDGES.source.isin(out.id) | EDGES.target.isin(out.id)
    live = auto.bind(read(NODES.drop(out.index), EDGES[~theirs]))
    found = live.predict_table(nodes=out, edges=EDGES[theirs])
    wanted = auto.predict_table(read(NODES, EDGES), only=out.id)
    assert (found["prediction"] == wanted["prediction"]).mean() >= 0.98
    assert np.abs(chances(found) - chances(wanted)).mean() < 0.01


def test_a_nodes_own_label_never_reaches_its_answer(auto, never_stale):
    assert auto.predictor_.uses_labels
    node, found, beside = NODES.dropna().id.iloc[0], [], []
    links = [("p", "n5"), ("q", node)]
    for label in "ab":
        graph = read(NODES.assign(label=NODES.label.mask(NODES.id == node, label)), EDGES)
        live = auto.bind(graph)
        live.add(nodes=NEW, edges=links)
        found.append(chances(live.predict_table(only=[node]))[0])
        beside.append(chances(live.predict_table(only=["q"]))[0])
    np.testing.assert_array_equal(*found)
    assert beside[0][0] > beside[1][0]

    def own_answer(label):
        live.add(labels={node: label})
        return chances(live.predict_table(only=[node]))

    np.testing.assert_array_equal(own_answer("a"), own_answer("c"))
    blank = read(
        pd.concat([NODES.assign(label=NODES.label.mask(NODES.id == node)), NEW]),
        pd.concat([EDGES, pd.DataFrame(links, columns=EDGES.columns)]),
    )
    np.testing.assert_allclose(
        own_answer(None), chances(auto.predict_table(blank, only=[node])), atol=1e-6
    )


def test_added_labels_become_evidence_everywhere(auto):
    live, more = auto.bind(read(NODES, EDGES)), dict(zip(NODES.id[:30], TRUTH, strict=False))
    live.add(labels=more | {"n0": None})
    labels = NODES.id.map(more).fillna(NODES.label).mask(NODES.id == "n0")
    assert_same(live.predict_table(), auto.predict_table(read(NODES.assign(label=labels), EDGES)))


def test_threads_get_the_serial_answers_while_rows_are_added(auto):
    live = auto.bind(read(NODES, EDGES))

    def ask(number):
        if number % 8 == 0:  # a separate component, which changes no other answer
            live.add(nodes=NEW[:1].assign(id=f"kept {number}"))
        return chances(live.predict_table(nodes=NEW[:1], edges=[("p", f"n{number}")]))

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(ask, range(64)))
    assert live.num_nodes == 908
    serial = [chances(live.predict_table(nodes=NEW[:1], edges=[("p", f"n{n}")])) for n in range(64)]
    np.testing.assert_allclose(together, serial, atol=1e-6)


def test_a_graph_that_is_undirected_by_nature_with_numbers_for_ids():
    club = nx.karate_club_graph()
    model = nw.NodeClassifier(model="gcn", epochs=5).fit(club, "club")
    live, links = model.bind(club), [(34, 0, 2.0), (33, 34, 1.0)]
    with pytest.raises(nw.InputError, match="no column 'weight'"):
        live.predict_table(nodes=[{"id": 34}], edges=[(34, 0)])
    found = live.predict_table(nodes=[{"id": 34}], edges=links)
    live.add(nodes=[{"id": 34}], edges=links)
    club.add_weighted_edges_from(links)
    assert_same(found, model.predict_table(club, only=[34]))
    assert_same(live.predict_table(), model.predict_table(club))


def test_an_unknown_endpoint_is_a_node_only_where_the_graph_has_such(auto):
    edges = pd.concat([EDGES, pd.DataFrame({"source": ["n1"], "target": ["device 1"]})])
    with pytest.warns(ChangedInputWarning, match="'device 2'"):
        found = auto.bind(read(NODES, edges)).predict_table(nodes=NEW, edges=[("p", "device 2")])
    assert found["id"].tolist() == ["p", "q"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"nodes": NEW.drop(columns="x")}, "nodes has no column 'x'"),
        ({"nodes": NEW.drop(columns="id")}, "nodes has no column 'id'"),
        ({"nodes": NEW.assign(x="tall")}, "nodes, row 1, column 'x' holds 'tall'"),
        ({"nodes": NEW.assign(x=[[1, 2], [3, 4]])}, "column 'x': each cell holds a list"),
        ({"nodes": NEW.assign(id="p")}, "the id 'p' is repeated"),
        ({"nodes": NEW.assign(id=["p", "n1"])}, "already has the id 'n1'"),
        ({"nodes": NEW, "edges": [("p", "n-1")]}, "edges: no node has the id 'n-1'"),
        ({"nodes": NEW, "labels": {"p": "z"}}, "no class 'z'"),
    ],
)
def test_bad_rows_are_refused_and_nothing_is_kept(given, message, auto):
    live = auto.bind(read(NODES, EDGES))
    with pytest.raises(nw.InputError, match=message):
        live.add(**given)
    assert live.num_nodes == 900


def test_an_explanation_is_the_enlarged_graphs():
    model = nw.NodeClassifier(model="gcn", epochs=5).fit(read(NODES, EDGES), "label")
    found = model.bind(read(NODES, EDGES)).explain(nodes=NEW, edges=LINKS)
    larger = read(pd.concat([NODES, NEW]), pd.concat([EDGES, LINKS]))
    assert str(found) == str(model.explain(larger, ["p", "q"]))
