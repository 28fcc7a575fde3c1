"""Class and sample weights, and a chosen metric."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

import nodewise as nw
from nodewise.members import linear
from nodewise.members.blend import Blend
from nodewise.members.network import NetworkMember
from nodewise.members.propagation import Propagation
from nodewise.members.student import Student
from nodewise.members.trees import Trees
from nodewise.models.recipe import Recipe
from nodewise.tasks import fit_task
from nodewise.training.supervised import Problem
from tests.graphs import communities, read

NODES, EDGES, TRUTH = communities(240, known=0.5, signal=0.5)
NODES["words"] = [f"w{n % 7} v{n % 11} u{n % 4}" for n in range(240)]
GRAPH = read(NODES, EDGES)


def quick(**options):
    return nw.NodeClassifier(model="gcn", epochs=20, **options)


@pytest.fixture(scope="module")
def problem():
    fitted = quick(column=["words=text"]).fit(GRAPH, "label").fitted_
    train = np.flatnonzero(fitted.labels.train)
    return Problem(fitted.inputs, fitted.predictor.task, fitted.labels.values, train, train[:0], 0)


@pytest.mark.parametrize(
    "member",
    [
        linear.Linear("linear", linear.SMOOTHED),
        Student("student", ((linear.Linear("teacher", linear.OWN), 1.0),)),
        Propagation(),
        Trees("trees", np.arange(2), rounds=(10,)),
        NetworkMember("network", "gcn", {}, Recipe(epochs=30)),
    ],
    ids=lambda member: member.name,
)
def test_every_member_leans_toward_a_heavy_class(member, problem):
    def share(weights):
        fresh = member.unfitted()
        fresh.fit(replace(problem, weights=weights))
        return problem.task.outputs(fresh.scores(problem.inputs, problem.task))[:, 0].mean()

    heavy = np.where(problem.values == 0, 2.6, 0.2).astype(np.float32)
    assert share(heavy) > share(None) + 0.03


def test_a_weight_in_the_blend_is_as_so_many_copies():
    rng = np.random.default_rng(0)
    values, counts = rng.integers(2, size=3000), rng.integers(1, 4, 3000)
    right = np.eye(2)[values] * (counts == 3)[:, None]  # helps only on the heavy labels
    scores = (rng.normal(size=(1, 3000, 2)) + right).astype(np.float32)
    task, rows = fit_task("binary", 2, values), np.repeat(np.arange(3000), counts)
    weighted = Blend.fit(task, scores, values, counts=counts).weights
    assert weighted == pytest.approx(Blend.fit(task, scores[:, rows], values[rows]).weights, 0.01)
    assert weighted[0] > 1.2 * Blend.fit(task, scores, values).weights[0]


def test_the_estimate_is_the_weighted_held_out_score():
    weights = np.where(TRUTH == "a", 5.0, 1.0)
    model = quick().fit(GRAPH, "label", sample_weight=weights)
    held = model.held_out_table()
    counts = np.where(held["known_label"] == "a", 5, 1)
    wanted = np.average(held["known_label"] == held["prediction"], weights=counts)
    assert model.metrics_["expected"]["value"] == pytest.approx(wanted, abs=2e-3)

    for same, graph in [
        (quick(class_weight={"a": 5}), GRAPH),
        (quick(class_weight="a=5"), GRAPH),
        (quick(label_weight="w"), read(NODES.assign(w=weights), EDGES)),
    ]:
        found = same.fit(graph, "label").predict_proba(GRAPH)
        np.testing.assert_allclose(found, model.predict_proba(GRAPH), atol=1e-6)


def test_a_label_without_weight_is_no_label():
    weights = (np.arange(240) < 100).astype(float)
    ours = quick().fit(GRAPH, NODES.label, sample_weight=weights).predict_proba(GRAPH)
    fewer = read(NODES.assign(label=NODES.label.where(weights > 0)), EDGES)
    np.testing.assert_array_equal(ours, quick().fit(fewer, "label").predict_proba(fewer))


def test_a_chosen_metric_is_estimated_and_saved(tmp_path):
    model = nw.NodeClassifier(metric="macro_f1", class_weight={"a": np.float32(1)}, effort="fast")
    held = model.fit(GRAPH, "label").held_out_table()
    wanted = metrics.f1_score(held["known_label"].tolist(), held["prediction"], average="macro")
    assert model.metrics_["expected"]["held_out"] == pytest.approx(wanted)
    model.save(tmp_path / "model.safetensors")
    loaded = nw.load(tmp_path / "model.safetensors").predictor_
    assert (loaded.task, loaded.decision) == (model.predictor_.task, model.predictor_.decision)


def test_an_error_is_better_when_lower(tmp_path):
    amounts = 100 * (NODES.x + np.random.default_rng(0).normal(0, 0.5, 240))
    model = nw.NodeRegressor(metric="mae", effort="fast").fit(
        GRAPH, amounts.where(NODES.index < 90)
    )
    found, held = model.metrics_, model.held_out_table()
    error = np.abs(held["prediction"] - held["known_label"]).mean()
    assert found["expected"]["low"] < error < found["expected"]["high"] < 100
    assert found["without_graph"] == min(c["score"] for c in found["candidates"] if not c["hops"])
    assert not found["warnings"]
    model.save_report(tmp_path / "report.html")
    assert "mean absolute error" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("shares", [[0.93, 0.07], [0.86, 0.07, 0.07]])
def test_balanced_accuracy_names_rare_classes_sooner(shares):
    rng = np.random.default_rng(0)
    values = rng.choice(len(shares), 2000, p=shares)
    scores = rng.normal(np.eye(len(shares))[values]) + np.log(shares)
    name = "binary" if len(shares) == 2 else "multiclass"
    found = {}
    for metric in ("accuracy", "balanced_accuracy"):
        task = fit_task(name, len(shares), values, metric)
        outputs = task.outputs(scores)
        answers = task.answers(task.decide(outputs, values, None), outputs)
        found[metric] = metrics.balanced_accuracy_score(values, answers)
    assert found["balanced_accuracy"] > found["accuracy"] + 0.1


def test_the_metric_chooses_a_networks_epoch():
    model = nw.NodeClassifier(model="gcn", metric="accuracy").fit(GRAPH, "label")
    (member,) = model.predictor_.members
    (best,) = [epoch for epoch in member.history if epoch["epoch"] == member.best_epoch]
    assert best["val_accuracy"] == max(epoch["val_accuracy"] for epoch in member.history)


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"metric": "mae"}, None, "does not suit a multiclass"),
        ({"class_weight": "d=2"}, None, "names 'd', but the classes"),
        ({"class_weight": {"a": -1}}, None, "above 0"),
        ({}, np.full(240, np.nan), "has the weight nan"),
    ],
)
def test_refusals(options, weights, message):
    with pytest.raises(nw.InputError, match=message):
        quick(**options).fit(GRAPH, "label", weights)
