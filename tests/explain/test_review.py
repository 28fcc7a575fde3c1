"""Log-odds, the review list, and what a model relies on."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import nodewise as nw
from nodewise.cli import main
from nodewise.explain.measure import log_odds
from nodewise.explain.reliance import reliances
from nodewise.tasks import Binary
from tests.explain.cases import blended, fitted, tables, value_of, without_link
from tests.graphs import read

NODES, EDGES, _ = tables()
GRAPH = read(NODES, EDGES)


@pytest.fixture(scope="module")
def model():
    return fitted(NODES, EDGES)


def test_log_odds_are_those_of_a_real_removal(model):
    why = model.explain(GRAPH, "n4")
    link = why.neighbors[0]
    without = value_of(model, NODES, without_link(EDGES, "n4", link), why)
    assert why.log_odds == pytest.approx(logit(why.value), abs=1e-4)
    assert link.log_odds == pytest.approx(logit(why.value) - logit(without), abs=1e-3)
    values = {column.column: column.value for column in why.columns}
    assert (values["colour"], float(values["x"])) == (NODES.colour[4], NODES.x[4])
    assert f"{link.log_odds:+.2f}" in str(why) and f"{link.log_odds:+.2f}" in why._repr_html_()


def test_log_odds_go_on_where_the_probability_is_one():
    task = Binary((0.5, 0.5))
    outputs = task.outputs(np.array([[0, 20], [0, 30]], np.float32))
    assert outputs[:, 1].tolist() == [1, 1]
    np.testing.assert_allclose(log_odds(task, outputs, 1), [20, 30], rtol=1e-6)


def test_the_list_has_the_likeliest_unlabelled_nodes_and_their_strongest_reasons(model):
    found = model.review(GRAPH, "b", top=5)
    answers = pd.DataFrame(model.predict_table(GRAPH))
    assert found["id"].tolist() == answers[NODES.label.isna()].nlargest(5, "p_b").id.tolist()
    why = model.explain(GRAPH, found["id"][0], label="b")
    strongest = max(why.columns + why.neighbors, key=lambda one: one.log_odds)
    assert found["reason_1"][0].startswith(f"{strongest.column} = {strongest.value}")
    assert found["reason_1"][0].endswith(f"({strongest.log_odds:+.2f})")
    with pytest.raises(nw.InputError, match="which class"):
        model.review(GRAPH)


def test_a_regression_has_its_interval():
    graph = read(NODES.assign(label=(5 * NODES.x).where(NODES.index < 60)), EDGES)
    model = nw.NodeRegressor(model="sage", epochs=10).fit(graph, "label")
    best = pd.DataFrame(model.predict_table(graph))[60:].nlargest(1, "prediction").iloc[0]
    why, found = model.explain(graph, best.id), model.review(graph, top=2)
    assert (why.lower, why.upper) == pytest.approx((best.lower, best.upper), abs=1e-4)
    assert (found["id"][0], found["lower"][0]) == (best.id, pytest.approx(best.lower))
    assert "Its interval is" in str(why)


def test_the_command_prints_or_writes_the_list(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    NODES.to_csv("nodes.csv", index=False)
    EDGES.to_csv("edges.csv", index=False)
    model.save("model.safetensors")

    def run(*more):
        files = ["model.safetensors", "--nodes=nodes.csv", "--edges=edges.csv"]
        with pytest.raises(SystemExit, match="0"):
            main(["explain", *files, "--top=3", "--class=a", *more])
        return capsys.readouterr().out

    ids = model.review(GRAPH, "a", top=3)["id"].tolist()
    header, *lines = run().splitlines()  # each row, and below it its three reasons
    assert [line.split()[1] for line in (header, *lines[::4])] == ["id", *ids]
    assert [row["id"] for row in json.loads(run("--json"))] == ids
    run("--out=review.csv")
    assert pd.read_csv("review.csv").id.tolist() == ids


@pytest.mark.filterwarnings("ignore:.*is blank")
def test_reliance_is_how_far_real_removals_move_the_answers():
    model = blended(NODES, EDGES, ("plain", "spread"))
    found = {one.name: one.change for one in reliances(model._explainer(GRAPH, True).view)}

    def moved(graph, **options):
        gaps = model.predict_proba(graph, **options) - model.predict_proba(GRAPH)
        return np.abs(gaps)[NODES.label.isna()].sum(1).mean() / 2

    assert found["colour"] == pytest.approx(moved(read(NODES.assign(colour=None), EDGES)), 1e-3)
    assert found["All links"] == pytest.approx(moved(read(NODES, None)), 1e-3)
    assert found["Other nodes' known labels"] == pytest.approx(moved(GRAPH, use_labels=False), 1e-3)
    assert found["x"] > found["colour"]


def test_the_report_names_relations(tmp_path):
    edges = EDGES.assign(amount=np.arange(len(EDGES)) % 7 / 2)
    fitted(NODES, edges).save_report(tmp_path / "report.html")
    section = (tmp_path / "report.html").read_text("utf-8").split('id="reliance"')[1]
    assert '<bdi>edges</bdi></td><td class="soft">relation' in section
