"""The promises that a fitted model keeps, for a named network and for auto."""

import json
import random

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import save_file
from sklearn.base import clone

import nodewise as nw
from tests.graphs import communities, read

NODES, EDGES, TRUTH = communities()
CLEAR = communities(signal=3.0)[0]  # the same nodes, with more telling columns
BLANK = NODES.label.isna().to_numpy()
QUICK = {"gcn": {"model": "gcn", "epochs": 40}, "auto": {"effort": "fast", "epochs": 40}}


@pytest.fixture(scope="module", params=QUICK)
def options(request):
    return QUICK[request.param]


@pytest.fixture(scope="module")
def model(options):
    return nw.NodeClassifier(**options).fit(read(NODES, EDGES), "label")


def test_it_learns_the_groups(model):
    assert (model.predict(read(NODES, EDGES)) == TRUTH)[BLANK].mean() > 0.85
    assert list(model.classes_) == ["a", "b", "c"]
    expected = model.metrics_["expected"]
    assert expected["low"] <= expected["value"] <= expected["high"]


def test_the_same_seed_gives_the_same_bytes_and_touches_no_global_state(model, options, tmp_path):
    def state():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    before, threads = state(), torch.get_num_threads()
    clone(model).fit(read(NODES, EDGES), "label").save(tmp_path / "again")
    assert (state(), torch.get_num_threads()) == (before, threads)
    model.save(tmp_path / "first")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "again").read_bytes()


def test_a_saved_model_gives_the_same_answers_and_holds_no_ids(options, tmp_path):
    nodes, edges, _ = communities(prefix="secret-")
    edges.loc[len(edges)] = ["secret-0", "secret-stranger"]
    model = nw.NodeClassifier(**options).fit(graph := read(nodes, edges), "label")
    model.save(path := tmp_path / "model.safetensors")
    np.testing.assert_array_equal(nw.load(path).predict_proba(graph), model.predict_proba(graph))
    assert b"secret" not in path.read_bytes()


def test_order_and_other_components_change_no_answer(model):
    more_nodes, more_edges, _ = communities(60, seed=1, prefix="m")
    nodes = pd.concat([NODES, more_nodes], ignore_index=True).sample(frac=1, random_state=0)
    edges = pd.concat([EDGES, more_edges]).sample(frac=1, random_state=0)
    chances = model.predict_proba(read(nodes[nodes.columns[::-1]].assign(extra=1), edges))
    back = np.argsort(nodes.index.to_numpy())[: len(NODES)]
    np.testing.assert_allclose(chances[back], model.predict_proba(read(NODES, EDGES)), atol=1e-5)


def test_an_unseen_graph_without_labels(model):
    nodes, edges, truth = communities(seed=2, prefix="m")
    answers = model.predict(read(nodes.drop(columns="label"), edges))
    assert (answers == truth).mean() > 0.7
    np.testing.assert_array_equal(model.predict(read(nodes, edges), use_labels=False), answers)


def test_no_evidence_gets_the_prior(model):
    nodes = pd.concat([NODES, pd.DataFrame({"id": ["lone", "linked"]})])
    edges = pd.concat([EDGES, pd.DataFrame({"source": ["linked"], "target": ["n0"]})])
    table = model.predict_table(read(nodes, edges), only=["lone", "linked"])
    assert list(table["status"]) == ["no_evidence", "predicted"]
    shares = NODES.label.value_counts(normalize=True)
    assert [table[f"p_{name}"][0] for name in "abc"] == pytest.approx(list(shares[list("abc")]))


def test_test_labels_change_no_prediction(options):
    split = np.random.default_rng(0).choice(["train", "val", "test"], len(NODES))
    nodes, tables = NODES.assign(label=TRUTH, split=split), []
    for labels in (TRUTH, np.where(split == "test", np.roll(TRUTH, 1), TRUTH)):
        graph = read(nodes.assign(label=labels), EDGES)
        model = nw.NodeClassifier(split="split", **options).fit(graph, "label")
        tables.append(
            (pd.DataFrame(model.predict_table(graph)), model.metrics_["test"]["accuracy"])
        )
        assert model.score(graph) == tables[-1][1]
    pd.testing.assert_frame_equal(tables[0][0], tables[1][0], check_exact=True)
    assert tables[0][1] > 0.8 > 0.2 > tables[1][1]


@pytest.mark.parametrize("each", [1, 2])
def test_one_or_two_labels_per_class(options, each):
    nodes = NODES.assign(label=np.where(np.arange(len(NODES)) < 3 * each, TRUTH, None))
    model = nw.NodeClassifier(**options).fit(graph := read(nodes, EDGES), "label")
    assert (model.predict(graph) == TRUTH).mean() > 0.45
    assert model.predict_proba(graph).max(1).mean() < 0.95


def test_regression_and_its_intervals(options):
    value = 100 + 20 * (TRUTH == "a") + np.random.default_rng(0).normal(size=len(TRUTH))
    graph = read(CLEAR.assign(label=np.where(BLANK, np.nan, value)), EDGES)
    table = nw.NodeRegressor(**options).fit(graph, "label").predict_table(graph)
    assert (table["prediction"] - value)[BLANK].var() < 0.5 * value.var()
    assert ((table["lower"] < value) & (value < table["upper"]))[BLANK].mean() > 0.75


def test_several_labels(options):
    tags = np.array([{"a": "x;y", "b": "y", "c": "z"}[name] for name in TRUTH])
    graph = read(CLEAR.assign(label=np.where(BLANK, None, tags)), EDGES)
    model = nw.NodeClassifier(**options).fit(graph, "label")
    assert model.predict(graph).shape == (len(NODES), 3)
    assert (model.predict_table(graph)["prediction"] == tags)[BLANK].mean() > 0.7


def test_no_edges_and_no_features(options):
    graph = read(NODES, EDGES[:0])
    assert np.isfinite(nw.NodeClassifier(**options).fit(graph, "label").predict_proba(graph)).all()
    graph = read(NODES[["id", "label"]], EDGES)
    assert np.isfinite(nw.NodeClassifier(**options).fit(graph, "label").predict_proba(graph)).all()


def test_saved_direction_and_weights_are_reused(options):
    edges = EDGES.assign(weight=np.arange(len(EDGES)) % 5 + 1)
    model = nw.NodeClassifier(directed=True, **options).fit(read(NODES, edges), "label")
    chances = model.predict_proba(read(NODES, edges, directed=True))
    np.testing.assert_array_equal(model.predict_proba(read(NODES, edges)), chances)
    assert not np.allclose(model.predict_proba(read(NODES, edges.assign(weight=2))), chances)


@pytest.mark.parametrize("name", ["gcn", "gln", "agnn", "gat", "sage"])
def test_epochs_are_exact_and_the_best_one_is_kept(name):
    model = nw.NodeClassifier(model=name, epochs=25, lr=0.1).fit(read(NODES, EDGES), "label")
    losses = [epoch["val_loss"] for epoch in model.fitted_.curves[name]]
    assert len(losses) == 25
    fitted = model.fitted_
    scores = torch.tensor(model.predictor_.members[0].scores(fitted.inputs, fitted.predictor.task))
    truth = torch.tensor(fitted.labels.values[fitted.held_nodes])
    loss = torch.nn.functional.cross_entropy(scores[fitted.held_nodes], truth)
    assert float(loss) == pytest.approx(min(losses), abs=1e-5)


@pytest.mark.parametrize(
    "bad",
    [{"model": "gin"}, {"dropout": 1}, {"layers": 0}, {"first_beta": "x"}, {"device": "tpu9"}],
)
def test_bad_options_are_named(bad):
    with pytest.raises(nw.InputError, match=next(iter(bad)).replace("_", "-")):
        nw.NodeClassifier(**bad).fit(read(NODES, EDGES), "label")


def test_broken_model_files_are_refused_by_name(model, tmp_path):
    model.save(path := tmp_path / "model.safetensors")
    whole = path.read_bytes()
    for content in (whole[:-9], whole[:-9] + b"123456789", b"", b"id,label\n"):
        path.write_bytes(content)
        with pytest.raises(nw.InputError, match=r"model\.safetensors is truncated, damaged"):
            nw.load(path)
    newer = {"nodewise": json.dumps({"format": 99, "version": "9"})}
    for metadata, message in ((None, "not a nodewise model"), (newer, "newer nodewise")):
        save_file({"w": np.ones(2)}, path, metadata)
        with pytest.raises(nw.InputError, match=message):
            nw.load(tmp_path)


def test_numpy_and_pandas_values_as_parameters(tmp_path):
    given = {"seed": np.int64(3), "ignore": NODES.columns[3:4], "epochs": np.int32(2)}
    nw.NodeClassifier(model="gcn", **given).fit(read(NODES, EDGES), "label").save(tmp_path / "m")
    assert nw.load(tmp_path / "m").get_params()["ignore"] == ["colour"]


def test_amounts_are_never_predicted_below_zero():
    graph = read(NODES.assign(label=np.where(BLANK, np.nan, np.exp(2 * NODES.x))), EDGES)
    table = nw.NodeRegressor(model="sage", epochs=40).fit(graph, "label").predict_table(graph)
    assert table["prediction"].min() == table["lower"].min() == 0


def test_classes_with_one_label_lower_the_expected_accuracy():
    rare = np.arange(len(NODES)) < 30
    labels = np.where(rare, [f"only {n}" for n in range(len(NODES))], TRUTH)
    model = nw.NodeClassifier(model="gcn", epochs=40).fit(
        read(NODES.assign(label=labels), EDGES), "label"
    )
    assert model.metrics_["expected"]["value"] == pytest.approx(
        0.8 * model.metrics_["validation"]["accuracy"]
    )


def test_the_other_direction_is_refused_at_predict(model):
    with pytest.raises(nw.InputError, match="without --directed"):
        model.read_graph(nodes=NODES, edges=EDGES, directed=True)


@pytest.mark.parametrize("name", ["directed", "residual"])
def test_a_word_is_not_taken_for_true(name):
    with pytest.raises(nw.InputError, match=f"{name} is 'no'; use True or False"):
        nw.NodeClassifier(**{name: "no"}).fit(read(*communities()[:2]), "label")


def test_a_set_of_classes_can_be_split_again_and_a_loaded_model_has_its_parameters(tmp_path):
    nodes, edges, _ = communities()
    graph = read(nodes.assign(label="all; " + nodes.label), edges)
    model = nw.NodeClassifier(model="gcn", epochs=1, coverage=0.99, task="multiclass")
    sets = model.fit(graph, "label").predict_table(graph)["prediction_set"]
    assert sets[0].split("|") == ["all; a", "all; b", "all; c"]
    model.save(tmp_path / "model")
    assert nw.load(tmp_path / "model").get_params() == model.get_params()
