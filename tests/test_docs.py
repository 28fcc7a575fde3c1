"""The docs' code runs and prints what they show, and their links lead somewhere.

``REFRESH_DOCS=1 pytest tests/test_docs.py`` rewrites the output that the pages show.
tests/docs/pages.py says how a page shows it.
"""

import os
import re
from pathlib import Path

import pytest
import typer.main

from nodewise.cli import application
from tests.docs.pages import abridged, agree, steps
from tests.docs.shell import Shell

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_CODE = [page for page in PAGES if any(steps(page.read_text("utf-8")))]
REFERENCE = (ROOT / "docs/reference.md").read_text("utf-8")


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell(monkeypatch)


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.name)
def test_the_code_prints_what_the_page_shows(page, shell):
    text = page.read_text("utf-8")
    if "$ nodewise demo" not in text:
        shell.run("nodewise demo --files-only --out .")
    outputs = []
    for code, python, place in steps(text):
        printed = shell.run(code, python)
        if place is not None:
            outputs.append((code, place, abridged(printed, text[place])))

    if os.environ.get("REFRESH_DOCS"):
        for _, place, printed in reversed(outputs):
            text = text[: place.start] + printed + text[place.stop :]
        page.write_text(text, "utf-8")
        return
    for code, place, printed in outputs:
        assert agree(printed, text[place]), f"{code}\nprints\n{printed}and not\n{text[place]}"


def test_shown_output_may_differ_only_in_its_last_digits():
    shown = "80 labels: 91.2%, AUC 0.874, in 12 ms\n...\nDone\n"
    printed = "80 labels:  91.4%, AUC 0.871, in 140 ms\nmore\nand more\nDone\n"
    assert agree(abridged(printed, shown), shown)
    for right, wrong in [("80", "81"), ("91.4", "87.0"), ("0.871", "0.801"), ("Done", "Failed")]:
        assert not agree(abridged(printed.replace(right, wrong), shown), shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        goal = page.parent / file if file else page
        assert goal.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", goal.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_reference_names_every_flag():
    commands = typer.main.get_command(application()).commands.values()
    flags = {p.opts[0] for command in commands for p in command.params if p.opts[0][0] == "-"}
    assert not flags - set(re.findall(r"--[a-z-]+", REFERENCE))
