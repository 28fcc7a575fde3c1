"""The page says no more than the fit supports."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.explain.results import Explanation, Neighbor
from nodewise.explain.text import chance, number
from nodewise.report import review
from nodewise.report.page import render_report
from tests.explain.cases import blended, fitted, tables
from tests.graphs import communities, read
from tests.report.pages import disputing, embedded, withheld

PROMISES = (
    r"Expect -?\d|answers were right|hold the true value|of answers|be trusted|Quality on held-out"
)


def words(html):
    body = html.split("<main>")[1].split("</main>")[0]
    return " ".join(re.sub(r"<[^>]*>", " ", body).split())


def with_metrics(fit, **metrics):
    return replace(fit, metrics=fit.metrics | metrics)


@pytest.fixture(scope="module")
def classes():
    nodes, edges, _ = communities(300, signal=2.0)
    return fitted(nodes, edges).fitted_


@pytest.fixture(scope="module")
def numbers():
    nodes, edges, _ = communities(300)
    graph = read(nodes.assign(label=np.exp(nodes.x + nodes.y).where(nodes.label.notna())), edges)
    return nw.NodeRegressor(model="gcn", epochs=5).fit(graph, "label").fitted_


@pytest.mark.parametrize("task", ["classes", "numbers"])
def test_a_withheld_estimate_leaves_no_promise(request, task):
    fit = request.getfixturevalue(task)
    assert len(re.findall(PROMISES, words(render_report(fit)))) >= 3
    shown = words(render_report(withheld(fit)))
    assert not re.findall(PROMISES, shown)
    assert shown.startswith("Before you rely on this The labelled nodes are &lt;all&gt; hubs.")
    assert re.search(r"labelled nodes only, the held-out (accuracy was 62.5%|R² was 0.625)", shown)
    assert "Did the graph help? Unknown Among the labelled nodes only" in shown
    assert "Quality among the labelled nodes only" in shown


def test_a_corrected_estimate_promises_the_score_alone(classes):
    expected = {"value": 0.7, "low": 0.6, "high": 0.8, "held_out": 0.95, "corrected": "Hubs."}
    fit = with_metrics(classes, expected=classes.metrics["expected"] | expected)
    shown = words(render_report(fit))
    assert shown.startswith("Before you rely on this Hubs. How good is it? 70.0% accuracy")
    assert re.findall(PROMISES, shown) == ["Expect 6"]
    assert "Among the labelled nodes only, it was 95.0%" in shown


def test_holding_out_every_label_lengthens_the_review_and_changes_no_score():
    nodes, edges, _ = communities(150)
    some, every = (
        render_report(fitted(nodes, edges, hold_out_all=flag).fitted_) for flag in (False, True)
    )
    assert "--hold-out-all" in some
    assert "--hold-out-all" not in every
    assert len(embedded(every)["held"]["place"]) == nodes.label.count()
    for section in ('id="answer".*?What to look at', 'id="quality".*?</section>'):
        assert re.search(section, some, re.DOTALL)[0] == re.search(section, every, re.DOTALL)[0]


def test_hubs_as_labels_bring_the_fits_own_reason_to_the_top():
    nodes, edges, truth = communities(600)
    hubs = np.repeat(np.arange(90), 20)
    spokes = (hubs + 3 * np.random.default_rng(0).integers(1, 200, len(hubs))) % 600
    more = pd.DataFrame({"source": nodes.id[hubs].array, "target": nodes.id[spokes].array})
    nodes["label"] = np.where(nodes.index < 90, truth, None)
    fit = fitted(nodes, pd.concat([edges, more])).fitted_
    shown = unescape(words(render_report(fit)))
    assert shown.startswith(f"Before you rely on this {fit.metrics['expected']['withheld']}")
    assert not re.findall(PROMISES, shown)


def test_warnings_come_first_and_only_measured_baselines_are_shown(classes):
    plain = words(render_report(with_metrics(classes, warnings=[], label_propagation=None)))
    assert plain.startswith("How good is it?")
    assert "Label propagation" not in plain
    assert "nodewise suggest RUN GRAPH --count N --out FILE" in plain
    other = words(
        render_report(with_metrics(classes, warnings=["A.", "B."], label_propagation=0.123))
    )
    assert other.startswith("Before you rely on this A. B. How good is it?")
    assert "Label propagation 12.3%" in other


def test_the_typical_interval_is_that_of_the_unlabelled_nodes(numbers):
    predictor = numbers.predictor
    lower, upper = predictor.task.sets(predictor.decision, numbers.outputs).T
    typical = np.median((upper - lower)[~numbers.labels.known])
    assert f"How sure is it? {number(typical)} wide" in words(render_report(numbers))


def test_past_the_limit_the_list_points_to_the_table_and_cards_still_know(monkeypatch):
    monkeypatch.setattr(review, "MOST_DISPUTED", 16)
    fit, wrong = disputing()
    html = render_report(fit)
    assert "20 of the 80 that were held out. The first 16 are here, and held_out.csv" in words(html)
    assert re.search(r'id="disputed".*?</table>', html, re.DOTALL)[0].count("data-node") == 16
    data = embedded(html)
    assert [data["id"][place] for place in data["disputed"]] == list(wrong)


def test_matrices_have_axis_titles():
    nodes, edges, _ = tables()
    shown = words(render_report(fitted(nodes, edges, model="agnn", epochs=2).fitted_))
    assert "Held-out answer a b c Known label a " in shown
    assert "Neighbour&#39;s class a b c Node&#39;s class a " in shown


def test_a_blend_with_no_network_has_a_map_that_parts_the_classes():
    nodes, edges, truth = communities(150, known=0.6)
    model = blended(nodes, edges, kinds=("spread", "trees"))
    outputs = model.predict_proba(model.fitted_.graph)
    html = render_report(
        replace(model.fitted_, predictor=model.predictor_, outputs=outputs, curves={})
    )
    assert "What was tried" in html
    assert not re.search("Learning curve|Attention in|embeddings in", html)
    points = np.array(re.findall(r'<use href="#m\d" x="(\d+)" y="(\d+)"', html), float)
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 1e9 * np.eye(150)
    assert (truth[distances.argmin(1)] == truth).mean() > 0.8


@pytest.mark.parametrize("value", [0, False, 12345])
def test_a_class_that_is_not_text_is_shown_as_it_is(value):
    link = Neighbor("b", None, None, value, None, None, 0.25)
    one = Explanation("a", None, value, value, value, 0.5, None, None, None, 1, [link], [], [])
    for shown in (str(one), words(f"<main>{one._repr_html_()}</main>")):
        assert re.search(rf"predicted {value} ?\. The probability of {value} is 50.0%", shown)
        assert re.search(rf"known label, {value} ?,", shown)
        assert re.search(rf"b +{value}\b", shown)
        assert "+25.00" in shown


def test_a_chance_is_never_rounded_to_a_certainty():
    shown = [chance(p) for p in (1e-6, 0.004, 0.3, 0.9949, 0.9999)]
    assert shown == ["under 0.1%", "0.4%", "30%", "99%", "over 99%"]
