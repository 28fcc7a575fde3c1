"""However a node is opened, it ends in view and focused."""

import pytest

from nodewise.report.page import render_report
from tests.report.pages import disputing

SIZES = {"desktop": (1200, 600), "phone": (360, 640)}
# Two frames later, a browser has put back any scroll position that it remembers.
SETTLED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
FOCUS = """() => {
  const element = document.activeElement, box = element.getBoundingClientRect();
  const inView = box.height > 0 && box.top >= 0 && box.bottom <= innerHeight
    && box.left >= 0 && box.right <= innerWidth;
  return [element.id, (element.querySelector("h3") ?? element).textContent, inView];
}"""


@pytest.fixture(scope="module")
def html():
    return render_report(disputing()[0])


@pytest.fixture(params=SIZES)
def page(request, opened, html):
    return opened(html, SIZES[request.param])


def assert_open(page, node):
    page.evaluate(SETTLED)
    assert page.evaluate(FOCUS) == ["chosen", node, True]


def id_of(element):
    return f"n{element.get_attribute('data-node')}"


def test_by_pointer_and_by_keyboard(page):
    page.click("#table summary")
    for selector in ("#disputed .node", "#unsure .node", "#neighbors .node", "#drawing .end"):
        for way in ("click", "Enter", "Space"):
            element = page.locator(selector).last
            node = id_of(element)
            element.evaluate("element => element.scrollIntoView({block: 'start'})")
            if way != "click":
                element.press(way)
            elif selector == "#drawing .end":
                element.locator("use").click()
            else:
                element.click()
            assert_open(page, node)

    point = page.locator("#points use").last
    point.evaluate("element => element.scrollIntoView({block: 'start'})")
    point.click()
    assert_open(page, id_of(point))


def test_by_searching(page):
    page.fill("#search", "n4")
    page.keyboard.press("Enter")
    assert_open(page, "n4")
    page.fill("#search", "n5")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    assert_open(page, "n50")
    page.locator("#matches .node").last.click()
    assert_open(page, "n59")


def test_by_history_and_by_address(page):
    entries = page.locator("#disputed .node")
    first, last = id_of(entries.first), id_of(entries.last)
    entries.first.click()
    entries.last.click()
    page.click("#return")
    assert page.evaluate(FOCUS) == ["", last, True]
    page.go_back()
    assert_open(page, first)
    page.go_forward()
    assert_open(page, last)
    page.click("nav a[href='#input']")
    page.go_back()
    assert_open(page, last)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.reload()
    assert_open(page, last)

    address = page.url.partition("#")[0]
    page.goto(f"{address}#node=nobody")
    page.evaluate(SETTLED)
    assert page.is_hidden("#node")
    page.goto("about:blank")
    page.goto(f"{address}#node=n33")
    assert_open(page, "n33")
