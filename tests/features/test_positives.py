import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import nodewise as nw
from tests.features.tables import fit, roles, table, target_of
from tests.graphs import communities, read


@pytest.mark.parametrize(
    ("positive", "other", "classes"),
    [("fraud", None, ("not fraud", "fraud")), (1, None, ("0", "1")), ("Yes", "No", ("No", "Yes"))],
)
def test_a_sample_of_unknown_rows_stands_in_for_negatives(positive, other, classes):
    graph = table(y=[positive] * 30 + [other] * 2_970)
    target = target_of(graph, positives_only=True)
    labels = target.read(graph)
    assert target.classes == classes
    assert np.flatnonzero(labels.known).tolist() == list(range(30))
    assert labels.train[:30].all() and (labels.values[:30] == 1).all()
    assert 250 < np.count_nonzero(labels.train & (labels.values == 0)) < 350
    fewer = target.read(table(y=[positive] * 30 + [other] * 970))
    np.testing.assert_array_equal(fewer.evidence, labels.evidence[:1_000])
    assert not target.read(table(other=[1, 2] * 50)).evidence.any()


def test_test_rows_keep_their_negatives_and_are_never_presumed():
    graph = table(y=[1] * 10 + [0] * 190 + [0, 1] * 50, s=["train"] * 200 + ["test"] * 100)
    labels = target_of(graph, positives_only=True).read(graph)
    assert labels.values[labels.test].tolist() == [0, 1] * 50
    assert not (labels.train | labels.evidence)[200:].any() and not labels.known[10:200].any()


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["fraud", None], {}, "single class.*--positives-only"),
        (["fraud", "fine", None], {"positives_only": True}, "2 values.*--unlabeled"),
        ([1.5, None], {"positives_only": True, "task": "regression"}, "task is regression"),
    ],
)
def test_refusals(cells, options, message):
    with pytest.raises(nw.InputError, match=message):
        target_of(table(y=cells), **options)


def test_a_column_that_only_the_positives_have_is_left_out():
    found, noise = np.arange(1_000) < 40, np.random.default_rng(0).normal(size=1_000)
    lost = np.where(found, np.exp(noise), np.nan)
    graph = table(lost=lost, honest=noise + 2 * found, y=np.where(found, 1, np.nan))
    encoder = fit(graph, target_of(graph, positives_only=True))
    assert roles(encoder) == {"lost": "give-away", "honest": "number", "y": "target"}


def test_hidden_positives_rank_high_and_no_output_shows_a_presumed_label(tmp_path):
    nodes, edges, truth = communities(450, known=0.3)
    nodes["label"] = nodes.label.where(nodes.label == "a")
    graph, found = read(nodes, edges), nodes.label.notna().to_numpy()
    model = nw.NodeClassifier(positives_only=True, model="gcn", epochs=40).fit(graph, "label")
    model.save(tmp_path / "model")
    answers = nw.load(tmp_path / "model").predict_table(graph)
    np.testing.assert_allclose(answers["p_a"], model.fitted_.outputs[:, 1], atol=1e-6)
    assert nw.load(tmp_path / "model").predictor_.task == model.predictor_.task
    np.testing.assert_array_equal(answers["status"] == "known", found)
    presumed = model.fitted_.labels.train & ~found
    for rows in (presumed, ~presumed & ~found):
        assert roc_auc_score(truth[rows] == "a", answers["p_a"][rows]) > 0.9
    assert set(model.held_out_table()["known_label"]) == {"a"}
    expected = model.metrics_["expected"]
    held = model.fitted_.held_nodes, model.fitted_.held_outputs[:, 1]
    auc = roc_auc_score(found[held[0]], held[1])
    assert expected["value"] is None and f"AUC of {auc:.2f}" in expected["withheld"]
    assert (expected["metric"], expected["held_out"]) == ("auc", pytest.approx(auc))
    model.save_report(tmp_path / "report.html")
    assert "Only positives are labelled" in (tmp_path / "report.html").read_text("utf-8")
