"""Targets in any table, and the promises that a fitted model keeps."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import normalize

import nodewise as nw
from nodewise.cli import main
from nodewise.errors import InputError
from nodewise.training.supervised import Problem
from tests.relations.shop import QUICK, payments, rings, shop


@pytest.fixture(scope="module")
def churn():
    tables, truth = shop()
    return tables, truth, nw.NodeClassifier(**QUICK).fit(nw.read_graph(tables=tables), "churn")


@pytest.fixture(scope="module")
def paid():
    nodes, edges, bad = payments()
    graph = nw.read_graph(nodes=nodes, edges=edges, directed=True)
    return nodes, edges, bad, nw.NodeClassifier(**QUICK).fit(graph, "bad")


def ratings(seed=0):
    """An edge's sign follows from its target, which only other edges' labels show."""
    rng = np.random.default_rng(seed)
    source, target = rng.integers(150, size=(2, 1500))
    truth = (rng.random(150) < 0.5)[target] ^ (rng.random(1500) < 0.05)
    sign = np.where(rng.random(1500) < 0.8, truth, np.nan)
    return pd.DataFrame({"source": source, "target": target, "sign": sign}), truth


def run(*args):
    with pytest.raises(SystemExit) as ended:
        main([str(arg) for arg in args])
    return ended.value.code


def test_a_label_is_learned_from_two_tables_away(churn, tmp_path):
    _, _, model = churn
    model.save(tmp_path / "model.safetensors")
    tables, truth = shop(seed=1)
    tables["customers"].pop("churn")
    graph = nw.read_graph(tables=tables)
    assert np.mean(model.predict(graph) == truth) > 0.85
    for copy in nw.load(tmp_path / "model.safetensors"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_proba(graph), model.predict_proba(graph))
    some = model.predict_table(graph, only=[7, 3])["p_yes"]
    np.testing.assert_allclose(some, model.predict_proba(graph)[[7, 3], 1], atol=1e-5)


def test_new_ids_and_another_order_change_no_answer(churn):
    tables, _, model = churn
    rng, blank = np.random.default_rng(0), tables["customers"].churn.isna().to_numpy()
    before, names = model.predict_proba(nw.read_graph(tables=tables)), rng.permutation(5000)
    moved = {name: tables[name].sample(frac=1, random_state=1) for name in reversed(tables)}
    rows = moved["customers"].index
    after = model.predict_proba(nw.read_graph(tables=moved))
    np.testing.assert_allclose(after, before[rows], atol=1e-5)
    for frame in moved.values():
        for column in frame.filter(like="id"):
            frame[column] = names[frame[column]]
    # A known row hides the fold of labels that its id falls in, so only the others stay the same.
    after = model.predict_proba(nw.read_graph(tables=moved))
    np.testing.assert_allclose(after[blank[rows]], before[rows][blank[rows]], atol=1e-5)


def test_edge_columns_are_inputs_and_two_tables_are_the_same_graph(paid):
    nodes, edges, bad, model = paid
    graph = nw.read_graph(tables={"payments": edges, "accounts": nodes}, directed=True)
    assert np.mean((model.predict(graph) == bad)[nodes.bad.isna()]) > 0.85
    other = nw.NodeClassifier(**QUICK).fit(graph, "accounts.bad")
    np.testing.assert_array_equal(other.fitted_.outputs, model.fitted_.outputs)
    with pytest.raises(InputError, match="has no column 'amount'"):
        model.predict(nw.read_graph(nodes=nodes, edges=edges[["source", "target"]]))


def test_edges_are_labelled_and_no_label_comes_back_to_its_own():
    edges, truth = ratings()
    model = nw.NodeClassifier(**QUICK).fit(nw.read_graph(edges=edges, directed=True), "edges.sign")
    before = model.predict_proba(model.read_graph(edges=edges))
    assert model.predictor_.uses_labels
    assert np.mean((before.argmax(1) == truth)[edges.sign.isna()]) > 0.85
    for row in edges.sign.dropna().index[:5]:
        flipped = edges.assign(sign=edges.sign.where(edges.index != row, 1 - edges.sign))
        after = model.predict_proba(model.read_graph(edges=flipped))
        assert (after[row] == before[row]).all()
        assert (after != before).any()
    shuffled = edges.sample(frac=1, random_state=0)
    after = model.predict_proba(model.read_graph(edges=shuffled))
    np.testing.assert_allclose(after, before[shuffled.index], atol=1e-5)
    told = model.explain(model.read_graph(edges=edges), 0)
    assert told.columns[0].column == "known labels of other rows"


def test_an_edge_listed_both_ways_does_not_teach_its_own_label():
    from nodewise.members.path_labels import path_label_columns

    edges, _ = ratings()
    edges = edges.drop_duplicates(["source", "target"]).query("source < target").dropna()
    back = edges.rename(columns={"source": "target", "target": "source"})
    graph = nw.read_graph(edges=pd.concat([edges, back.assign(sign=np.nan)]))
    inputs = nw.NodeClassifier(model="gcn", epochs=1).fit(graph, "edges.sign").fitted_.inputs
    columns = path_label_columns(inputs, np.arange(inputs.count))
    np.testing.assert_array_equal(columns[: len(edges)], columns[len(edges) :])


def test_whole_graphs_are_told_apart_by_their_patterns(tmp_path):
    tables, close = rings()
    nw.NodeClassifier(**QUICK).fit(nw.read_graph(tables=tables), "graphs.label").save(
        tmp_path / "m"
    )
    tables, close = rings(40, seed=1)
    model, graph = nw.load(tmp_path / "m"), nw.read_graph(tables=tables)
    assert (model.predict(graph) == close).all()
    names = np.random.default_rng(0).permutation(1000)
    moved = {name: frame.sample(frac=1, random_state=0) for name, frame in tables.items()}
    for frame in moved.values():
        for column in {"id", "graph", "source", "target"} & set(frame):
            frame[column] = names[frame[column]]
    expected = model.predict_proba(graph)[moved["graphs"].index]
    np.testing.assert_allclose(
        model.predict_proba(nw.read_graph(tables=moved)), expected, atol=1e-5
    )


def test_a_number_and_a_key_can_be_predicted():
    tables, _ = shop(100)
    orders, graph = tables["orders"], nw.read_graph(tables=tables)
    model = nw.NodeClassifier(model="gcn", epochs=2).fit(graph, "orders.product_id")
    assert "products" not in model.predictor_.preprocessor.encoder.encoders
    assert set(model.predict(graph)) <= set(orders.product_id)
    orders["amount"] += 3 * tables["products"].price.to_numpy()[orders.product_id]
    model = nw.NodeRegressor(**QUICK).fit(nw.read_graph(tables=tables), "orders.amount")
    assert model.metrics_["expected"]["value"] > 0.6


def test_effects_are_those_of_really_deleting_a_link_or_a_row(paid, churn):
    nodes, edges, _, model = paid
    node = int(np.flatnonzero(nodes.bad.isna())[0])
    told = model.explain(nw.read_graph(nodes=nodes, edges=edges), node)
    link = next(link for link in told.neighbors if link.direction == "out")
    left = edges[(edges.source != node) | (edges.target != int(link.id))]
    after = model.predict_proba(nw.read_graph(nodes=nodes, edges=left))[node, int(told.explained)]
    assert link.effect == pytest.approx(told.value - after, abs=1e-4)
    assert told.columns[0].column == "edges (source).amount"

    tables, _, model = churn
    told = model.explain(nw.read_graph(tables=tables), 5)
    row, orders = told.rows[0], tables["orders"]
    assert (row.table, orders.customer_id[int(row.id)]) == ("orders", 5)
    left = nw.read_graph(tables=tables | {"orders": orders.drop(index=int(row.id))})
    after = model.predict_proba(left)[5, model.classes_.tolist().index(told.explained)]
    assert row.effect == pytest.approx(told.value - after, abs=1e-4)
    assert "Rows of other tables" in str(told)
    assert "orders" in told._repr_html_()


def test_training_on_samples_reads_the_aggregates(churn):
    tables, truth, _ = churn
    graph = nw.read_graph(tables=tables)
    model = nw.NodeClassifier(model="sage", fanout="3,3", batch_size=64, epochs=10).fit(
        graph, "churn"
    )
    assert model.metrics_["sampled"]
    assert np.mean(model.predict(graph) == truth) > 0.8


def test_the_commands(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables, _ = shop(80)
    tables["orders"] = tables["orders"].rename(columns={"customer_id": "buyer"})
    (tmp_path / "shop").mkdir()
    for name, frame in tables.items():
        frame.to_csv(f"shop/{name}.csv", index=False)
    assert run("inspect", "--tables", "shop") == 2
    assert run("inspect", "--tables", "shop", "--manifest", "keys.yaml") == 0
    manifest = (tmp_path / "keys.yaml").read_text()
    assert "# Does orders.buyer refer to customers" in manifest
    (tmp_path / "keys.yaml").write_text(
        manifest.replace("fkeys:", "fkeys:\n      buyer: customers")
    )
    assert run("inspect", "--tables", "shop", "--manifest", "keys.yaml") == 2
    capsys.readouterr()
    assert run("inspect", "--tables", "keys.yaml", "--target", "customers.churn") == 0
    assert "orders.buyer -> customers" in " ".join(capsys.readouterr().out.split())

    fit = "fit", "--target", "customers.churn", "--effort", "fast", "--epochs", 2
    assert run(*fit, "--tables", "keys.yaml", "--out", "run") == 0
    assert "The tables and their keys" in (tmp_path / "run/report.html").read_text()
    assert json.loads((tmp_path / "run/metrics.json").read_text())["data"]["table"] == "customers"
    assert (
        run("predict", "run", "--tables", "shop", "--out", "again.csv") == 0
    )  # the keys are saved
    assert run("prepare", "--tables", "keys.yaml", "--out", "shop.store") == 0
    assert run("predict", "run", "--graph", "shop.store", "--out", "stored.csv") == 0
    for file in ("again.csv", "stored.csv"):
        pd.testing.assert_frame_equal(
            pd.read_csv(file), pd.read_csv("run/predictions.csv"), atol=1e-5
        )
    embed = "embed", "--tables", "keys.yaml", "--epochs", 1
    assert run(*embed, "--target", "customers.churn", "--out", "vectors.csv") == 0
    assert run("embed", "run", "--tables", "shop", "--out", "learned.csv") == 0
    for file in ("vectors.csv", "learned.csv"):
        assert pd.read_csv(file).id.tolist() == list(range(80))


def test_words_are_smoothed_with_one_share_for_each_kind_of_key(tmp_path):
    from nodewise.members.smoothed_words import SmoothedWords

    rng = np.random.default_rng(0)
    director, actor = rng.integers(15, size=60), rng.integers(40, size=120)
    words = [[f"w{k}" for k in rng.integers(30, size=4) + 15 * (d % 2)] for d in director]
    films = pd.DataFrame({"film": range(60), "director": director, "words": words})
    films["genre"] = np.where(rng.random(60) < 0.7, director % 2 ^ (rng.random(60) < 0.2), np.nan)
    cast = pd.DataFrame({"film": np.arange(120) // 2, "actor": actor})
    schema = {
        "films": {"pkey": "film", "fkeys": {"director": "directors"}},
        "cast": {"fkeys": {"film": "films", "actor": "actors"}},
    }
    graph = nw.read_graph(tables={"films": films, "cast": cast}, schema=schema)
    model = nw.NodeClassifier(**QUICK).fit(graph, "genre")
    (member,) = (m for m in model.predictor_.members if isinstance(m, SmoothedWords))

    plays = np.zeros((60, 40))
    np.add.at(plays, (cast.film, cast.actor), 1)
    hop = sum(normalize(m, "l1") @ normalize(m.T, "l1") for m in (np.eye(15)[director], plays)) / 2
    inputs = model.fitted_.inputs
    own = state = inputs.matrix(unit=True) @ member.basis - member.center
    for _ in range(20):
        state = 0.95 * hop @ state + 0.05 * own
    np.testing.assert_allclose(member._rows(inputs), normalize(state), atol=1e-4)

    whole = model.predict_proba(graph)
    live = model.bind(
        nw.read_graph(tables={"films": films[:59], "cast": cast[:118]}, schema=schema)
    )
    new = live.predict_table(only=[59], tables={"films": films[59:], "cast": cast[118:]})
    np.testing.assert_allclose(new["p_1"], whole[59, 1], atol=1e-4)
    assert model.explain(graph, 59).value == pytest.approx(whole[59].max(), abs=1e-4)
    assert len(model.embed(graph)) == 60
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        nw.load(tmp_path / "model").predict_proba(graph), model.predict_proba(graph)
    )


@pytest.mark.parametrize("numeric", [False, True])
def test_the_kernel_on_patterns_is_that_of_their_histograms(numeric):
    from nodewise.members.patterns import Patterns

    tables, _ = rings(40)
    tables["nodes"]["mass"] = np.random.default_rng(0).normal(size=480)
    tables["graphs"]["label"] += tables["nodes"].mass[:40] * numeric
    estimator = nw.NodeRegressor if numeric else nw.NodeClassifier
    model = estimator(**QUICK).fit(nw.read_graph(tables=tables), "graphs.label")
    inputs, task, labels = model.fitted_.inputs, model.predictor_.task, model.fitted_.labels
    train, member = np.flatnonzero(labels.train), Patterns("patterns", (0.5,))
    member.fit(Problem(inputs, task, labels.values, train, train[:0], 0))

    matrix, width = inputs.features.matrix.toarray(), inputs.features.groups[0][2].stop
    counts, others = np.expm1(matrix[:, :width]).round(), matrix[:, width:]
    for between, below in (5, 4), (7, 6), (9, 8), (10, 8), (11, 8):
        counts[counts == between] = below
    shared = np.minimum(counts[:, None], counts).sum(2)
    kernel = shared**2 / np.outer(shared.diagonal(), shared.diagonal())
    if numeric:
        near = np.exp(-cdist(others, others) / np.sqrt(8 * others[train].var(0).sum()))
        kernel = near + 0.3 * shared / shared.diagonal()[train].mean()
    truth = task.matrix(labels.values[train])[:, -1] - task.mean_label[-1]
    ridge = KernelRidge(0.5, kernel="precomputed").fit(kernel[train][:, train], truth)
    found, expected = member.scores(inputs, task)[:, -1], ridge.predict(kernel[:, train])
    expected *= 1 if numeric else 2
    np.testing.assert_allclose(found - found.mean(), expected - expected.mean(), atol=1e-4)
