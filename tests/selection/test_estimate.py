"""The expected score holds, is corrected, or is withheld; and poor fits say so."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import breadth_first_order
from scipy.stats import binomtest

import nodewise as nw
from nodewise.report.verdict import verdict
from nodewise.selection.estimate import expectation
from nodewise.selection.shift import Shift, Traits
from nodewise.tasks import Binary, Regression
from nodewise.tasks.decision import Decision
from tests.graphs import communities, knowing, papers, read


def test_the_interval_is_wilsons_for_the_labels_that_count():
    values, outputs = np.repeat([0, 1], [120, 30]), np.tile([0.9, 0.1], (150, 1))
    found = expectation(Binary((0.5, 0.5)), Decision(), outputs, values, unlabelled=10**9)
    interval = binomtest(80, 100).proportion_ci(0.9, "wilson")  # 150 labels count for 100
    assert (found["value"], found["low"], found["high"]) == pytest.approx(
        (0.8, *interval), abs=1e-4
    )


def test_the_interval_of_r2_holds_about_as_often_as_stated():
    rng, held = np.random.default_rng(0), 0
    for _ in range(40):
        predicted = rng.normal(size=(100, 1))
        values = predicted[:, 0] + rng.normal(size=100)  # the true R² is 0.5
        found = expectation(Regression((0.0,)), Decision(), predicted, values, 10**6)
        assert 0.15 < found["high"] - found["low"] < 0.6
        held += found["low"] < 0.5 < found["high"]
    assert held >= 34


def test_random_labels_raise_no_alarm_whatever_the_number_of_traits():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(50):
        traits = rng.random((1040, 500)) < rng.beta(0.3, 3, 500)
        alarms += Shift.find([Traits(traits[:40], traits[40:], str)]) is not None
    assert alarms <= 1


def test_weighing_recovers_the_score_of_the_other_nodes():
    """Easy nodes are right 95% of the time, and hard ones 55%. The labels favour the easy."""
    rng = np.random.default_rng(0)
    easy, others = rng.random(2000) < 0.8, rng.random(5000) < 0.3
    values = (rng.random(2000) > np.where(easy, 0.95, 0.55)).astype(int)
    shift = Shift.find([Traits(easy[:, None], others[:, None], lambda _: "are easy")])
    outputs = np.tile([0.9, 0.1], (2000, 1))
    found = expectation(Binary((0.5, 0.5)), Decision(), outputs, values, 5000, shift=shift)
    assert found["held_out"] == pytest.approx(0.87, abs=0.02)
    assert found["value"] == pytest.approx(0.3 * 0.95 + 0.7 * 0.55, abs=0.03)
    assert "are easy, against 3" in found["corrected"]


@pytest.mark.parametrize(
    ("way", "words"),
    [("random", None), ("hubs", "links, against"), ("region", "known label"), ("column", "'age'")],
)
def test_hand_picked_labels_get_no_score_and_no_promise(way, words):
    nodes, edges, truth = papers(900)
    rng = np.random.default_rng(1)
    nodes["age"], links = rng.normal(size=900), read(nodes, edges).adjacency.to_scipy()
    order = {
        "random": rng.permutation(900),
        "hubs": np.argsort(-links.sum(1)),
        "region": breadth_first_order(links, 0, return_predecessors=False),
        "column": np.argsort(nodes.age),
    }[way]
    graph = knowing(nodes, edges, truth, order[:60])
    model = nw.NodeClassifier(effort="fast", coverage=0.9).fit(graph, "label")
    expected, said = model.metrics_["expected"], " ".join(verdict(model.metrics_))
    if words is None:
        true = (model.predict(graph) == truth)[order[60:]].mean()
        assert expected["low"] < true < expected["high"]
        assert model.metrics_["coverage"] == 0.9 and model.predictor_.task.prior != (1 / 3,) * 3
        return
    assert expected["value"] is expected["low"] is model.metrics_["coverage"] is None
    assert words in expected["withheld"] and "suggest --random" in said and "not promised" in said
    assert f"{expected['held_out']:.1%}" not in said
    assert model.predictor_.task.prior == pytest.approx((1 / 3,) * 3)


def test_a_random_validation_set_gives_hand_picked_labels_a_score():
    nodes, edges, truth = papers(900)
    hubs = np.argsort(-read(nodes, edges).adjacency.counts)[:60]
    drawn = np.random.default_rng(0).choice(np.setdiff1d(np.arange(900), hubs), 100, replace=False)
    nodes["split"] = np.where(np.isin(np.arange(900), drawn), "val", "train")
    graph = knowing(nodes, edges, truth, np.append(hubs, drawn))
    model = nw.NodeClassifier(effort="fast").fit(graph, "label")
    expected = model.metrics_["expected"]
    assert expected["value"] == pytest.approx((model.predict(graph) == truth).mean(), abs=0.05)


@pytest.mark.parametrize("noise", [False, True])
def test_a_fit_that_learns_nothing_says_so(noise):
    nodes, edges, _ = communities(300, known=0.3)
    if noise:
        nodes["label"] = nodes.label.sample(frac=1, random_state=0).to_numpy()
    model = nw.NodeClassifier(effort="fast").fit(read(nodes, edges), "label")
    assert ("no better than a constant guess" in " ".join(verdict(model.metrics_))) == noise


def test_a_class_that_is_never_predicted_is_named():
    nodes, edges, _ = communities(300, known=0.8)
    nodes.loc[[5, 50, 100], "label"] = "odd"
    model = nw.NodeClassifier(model="gcn", epochs=30).fit(read(nodes, edges), "label")
    assert "No node is predicted to be 'odd'" in " ".join(model.metrics_["warnings"])


@pytest.mark.parametrize("model", ["auto", "gcn"])
def test_every_known_row_can_be_held_out_and_none_sees_its_label(model):
    """The labels are noise, and each row has a column value of its own to learn them by."""
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(160), "x": list(rng.normal(size=(160, 200)).astype("f4"))})
    nodes["label"], nodes["split"] = rng.choice(["a", "b"], 160), ["train"] * 130 + ["val"] * 30
    edges = pd.DataFrame({"source": range(0, 160, 2), "target": range(1, 160, 2)})
    fitted = nw.NodeClassifier(model=model, effort="fast", hold_out_all=True).fit(
        read(nodes, edges), "label"
    )
    table = fitted.held_out_table()
    assert table["id"].tolist() == list(range(160))
    assert (table["prediction"] == nodes.label)[:130].mean() < 0.62
