import shutil

import pytest

from nodewise.report import page as report
from tests.explain.cases import fitted
from tests.report.pages import MARKUP, with_markup

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=OFFLINE, timeout=0)
        yield browser
        browser.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a model's report, and afterwards checks that it was silent and asked for nothing."""
    page, path, problems, requests = browser.new_page(), tmp_path / "report.html", [], []
    page.set_default_timeout(180_000)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: requests.append(request.url))

    def open_report(model):
        model.save_report(path)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert (problems, requests) == ([], [path.as_uri()])


def drawn(page):
    return {title.split(": ")[0] for title in page.locator("#drawing title").all_text_contents()}


def test_the_search_works_and_markup_stays_text(opened):
    nodes, edges = with_markup()
    page, names = (
        opened(fitted(nodes, edges, model="agnn")),
        dict(zip(nodes.id, nodes.name, strict=True)),
    )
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
    page.fill("#search", "nobody")
    assert page.text_content("#matches") == "No node matches."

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
    page = opened(fitted(nodes, edges, directed=True))
    listed = page.locator("#unsure .node").nth(2)
    listed.click()
    assert page.text_content("#chosen").startswith(listed.text_content())
    assert "measured effects" in page.text_content("#widths")
    point = page.locator("#points use").last
    point.click()
    assert page.text_content("#chosen").startswith(
        nodes.name[int(point.get_attribute("data-node"))]
    )
