import pandas as pd
import pytest

import nodewise as nw
from nodewise.explain.text import number
from nodewise.report import page as report
from nodewise.report.page import render_report
from tests.explain.cases import fitted, tables
from tests.graphs import read
from tests.report.pages import MARKUP, disputing, with_markup, withheld


def drawn(page):
    return {title.split(": ")[0] for title in page.locator("#drawing title").all_text_contents()}


def test_the_search_works_and_markup_stays_text(opened):
    nodes, edges = with_markup()
    page = opened(render_report(fitted(nodes, edges, model="agnn").fitted_))
    names = dict(zip(nodes.id, nodes.name, strict=True))
    node = MARKUP + "n7"
    page.fill("#search", node)
    assert f"<b>Zoë 7</b> {node}" in page.text_content("#chosen")
    linked = {*edges.source[edges.target == node], *edges.target[edges.source == node]}
    assert drawn(page) == {names[other] for other in linked}
    widths = page.eval_on_selector_all(
        "#drawing line", "l => l.map(e => +e.getAttribute('stroke-width'))"
    )
    assert len(widths) == len(linked)
    assert widths == sorted(widths, reverse=True) != widths[::-1]

    neighbor = page.locator("#drawing title").first.text_content().split(": ")[0]
    page.locator("#drawing .end use").first.click()
    assert page.text_content("#chosen").startswith(neighbor)
    page.fill("#search", "ZOE 42")
    assert "<b>Zoë 42</b>" in page.text_content("#chosen")

    assert MARKUP + "a" in page.text_content("#quality")
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert page.title().startswith("Predicting label")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_lists_and_the_map_open_their_nodes_in_a_sampled_report(opened, monkeypatch):
    monkeypatch.setattr(report, "MOST_NODES", 50)
    monkeypatch.setattr(report, "MOST_POINTS", 12)
    nodes, edges = with_markup()
    page = opened(render_report(fitted(nodes, edges, directed=True).fitted_))
    listed = page.locator("#unsure .node").nth(2)
    listed.click()
    assert page.text_content("#chosen").startswith(listed.text_content())
    assert "measured effects" in page.text_content("#widths")
    point = page.locator("#points use").last
    point.click()
    assert page.text_content("#chosen").startswith(
        nodes.name[int(point.get_attribute("data-node"))]
    )


def test_the_search_forgives_typography_reaches_every_match_and_fails_cleanly(opened):
    nodes, edges, _ = tables(150)
    long = "The " + "very " * 25 + "long name"
    odd = ["Joe\u2019s  Diner", "O'Neill \u2013 Sons", "Blue\u00a0Lagoon", long]
    nodes["name"] = odd + [f"Shop {n}" for n in range(4, 150)]
    page = opened(render_report(fitted(nodes, edges, epochs=1).fitted_))
    typed = [("joe's diner", 0), ("diner joes", 0), ("o\u2019neill - sons", 1), ("blue  lagoon", 2)]
    for query, row in [*typed, (long, 3), ("n14", 14)]:
        page.fill("#search", query)
        assert page.text_content("#chosen .id") == f"n{row}"

    page.fill("#search", "shop")
    assert page.text_content("#found").startswith("146 matches")
    page.click("#matches .more")
    assert page.locator("#matches .id").all_text_contents() == list(nodes.id[4:])
    page.locator("#matches .node").last.click()
    assert page.text_content("#chosen .id") == "n149"

    for query in ("nobody", "'"):
        page.fill("#search", query)
        page.press("#search", "Enter")
        assert page.text_content("#found") == "No node matches."
        assert page.is_hidden("#node")
        assert page.get_attribute("#ring", "visibility") == "hidden"
    page.fill("#search", "")
    assert page.inner_text("#chosen .id") == "n149"


def test_a_disputed_card_sets_the_held_out_answer_apart_from_the_final_one(opened):
    fit, wrong = disputing()
    page = opened(render_report(fit))
    listed = page.locator("#disputed .node")
    assert sorted(listed.all_text_contents()) == sorted(wrong)
    for button in (listed.first, listed.last):
        button.click()
        label, other = wrong[button.text_content()]
        assert page.text_content("#chosen .label dd") == f"{label} disputed"
        assert page.text_content("#chosen .held dd").startswith(f"{other} with 90% confidence")
        assert page.text_content("#chosen .final b") == label


@pytest.mark.parametrize("promised", [True, False])
def test_a_regression_card_has_its_names_and_bounds(opened, promised):
    nodes, edges, _ = tables()
    nodes = nodes.assign(price=(100 * nodes.x).where(nodes.index < 80), name="Flat " + nodes.id)
    graph = read(nodes.drop(columns="label"), edges)
    model = nw.NodeRegressor(model="gcn", epochs=5).fit(graph, "price")
    page = opened(render_report(model.fitted_ if promised else withheld(model.fitted_)))
    row = pd.DataFrame(model.predict_table(graph)).iloc[85]
    page.fill("#search", "n85")
    interval = f"{'90% ' if promised else ''}interval {number(row.lower)} to {number(row.upper)}"
    expected = f"Flat n85 n85 Predicted price {number(row.prediction)} ({interval})"
    assert page.text_content("#chosen").startswith(expected)
    assert ("No promise" in page.text_content("#chosen")) != promised
