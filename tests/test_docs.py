"""The docs' code runs and prints what they show, and their links lead somewhere.

``REFRESH_DOCS=1 pytest tests/test_docs.py`` rewrites the output that the pages show, and the
reference's options. tests/docs/pages.py says how a page shows its output.
"""

import inspect
import json
import os
import re
from pathlib import Path

import pytest

import nodewise as nw
from nodewise.cli.demo import JOBS
from nodewise.estimators.bound import BoundModel
from nodewise.files.atomic import RUN_FILES
from nodewise.options.supervised import FitOptions
from tests.docs.options import COMMANDS, option_tables
from tests.docs.pages import abridged, agree, steps
from tests.docs.shell import Shell

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_CODE = [page for page in PAGES if any(steps(page.read_text("utf-8")))]
REFERENCE = ROOT / "docs/reference.md"
REFRESH = bool(os.environ.get("REFRESH_DOCS"))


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

    if REFRESH:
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


def test_the_reference_has_every_option_as_the_commands_describe_it():
    text = REFERENCE.read_text("utf-8")
    start, end = re.search(r"(?s)<!-- options.*?\n(.*)<!-- end of options", text).span(1)
    if REFRESH:
        REFERENCE.write_text(text[:start] + option_tables() + text[end:], "utf-8")
    else:
        assert text[start:end] == option_tables()


def test_the_reference_names_every_command_name_and_method():
    text = REFERENCE.read_text("utf-8")
    assert not [name for name in COMMANDS if f"`nodewise {name}" not in text]
    assert not [job for job in JOBS if f"`{job}`" not in text]
    sections = dict(part.split("\n", 1) for part in re.split(r"(?m)^#+ ", text)[1:])
    assert not [name for name in nw.__all__ if f"`{name}" not in sections["Python"]]
    for title, kind in {
        "Classifiers and regressors": nw.NodeClassifier,
        "Bound models": BoundModel,
        "Embedders": nw.NodeEmbedder,
        "Link predictors": nw.LinkPredictor,
    }.items():
        found = inspect.getmembers(kind, lambda m: inspect.isfunction(m) or isinstance(m, property))
        named = re.findall(r"`(\w+)", sections[title] + sections["Every estimator"])
        public = {name for name, _ in found if name[0] != "_" and not hasattr(FitOptions, name)}
        assert not public - set(named), title


def test_the_reference_names_every_file_column_and_key_of_a_run(shell):
    shell.run("nodewise demo")
    run, section = Path("nodewise-demo"), REFERENCE.read_text("utf-8").split("## A run")[1]
    names = [*RUN_FILES, *json.loads((run / "metrics.json").read_text())]
    for table in ("predictions.csv", "held_out.csv"):
        header = (run / table).read_text().partition("\n")[0]
        names += re.sub(r"\bp_\w+", "p_<class>", header).split(",")
    assert not [name for name in names if f"`{name}`" not in section]
