"""The docs' Python blocks and ``nodewise`` command lines run, and their links lead somewhere."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import torch
import typer.main

import nodewise as nw
from nodewise.cli import application, main
from nodewise.io.sample import write_sample
from nodewise.selection import race

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def steps(page):
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield code
        else:
            lines = re.findall(r"^(?:\$ )?(nodewise .*)", code.replace("\\\n", " "), re.MULTILINE)
            yield from (shlex.split(line, comments=True)[1:] for line in lines)


@pytest.fixture
def names(tmp_path, monkeypatch):
    """The files and variables that the pages take for granted."""
    pyg = pytest.importorskip("torch_geometric")
    import networkx as nx

    monkeypatch.chdir(tmp_path)
    for name, effort in race.EFFORTS.items():
        monkeypatch.setitem(race.EFFORTS, name, replace(effort, stretch=0.03, runs=1))
    papers, links = (pd.read_csv(path) for path in write_sample(tmp_path)[:2])
    links.to_csv("cites.csv", index=False)
    links.to_csv("follows.txt", index=False, header=False, sep=" ")
    papers[["id", "topic"]].dropna().to_csv("known.csv", index=False)
    numbered = {name: number for number, name in enumerate(papers.id)}
    papers.assign(id=papers.index).rename(columns={"topic": "category"}).to_parquet("nodes.parquet")
    links.map(numbered.get).to_parquet("edges.parquet")
    nx.write_graphml(nx.path_graph(3), "network.graphml")

    graph = nw.read_graph(nodes=papers, edges=links)
    model = nw.NodeClassifier(model="agnn", epochs=3).fit(graph, "topic")
    for folder in (".", "RUN"):
        model.save(Path(folder) / "model.safetensors")
    labels = {"y": torch.arange(30) % 3, "train_mask": torch.arange(30) < 20}
    data = pyg.data.Data(torch.randn(30, 128), torch.randint(30, (2, 90)), **labels)
    return {
        "graph": graph,
        "new_graph": graph,
        "model": model,
        "data": data,
        "pyg_conv": pyg.nn.GATConv(128, 8, heads=8),
        "convs": [nw.nn.SAGEConv(128, 8), nw.nn.SAGEConv(8, 3)],
        "F": torch.nn.functional,
    }


def fill_in(path):
    """As the reader would, between two commands."""
    *_, hidden = write_sample(Path())
    table = pd.read_csv(path)
    table.assign(topic=table.id.map(hidden)).to_csv(path, index=False)


@pytest.mark.parametrize("page", [p for p in PAGES if any(steps(p))], ids=lambda page: page.name)
def test_the_code_runs(page, names):
    for step in steps(page):
        if isinstance(step, str):
            exec(step, names)
        elif step[0] != "serve":  # which runs until it is stopped, and has tests of its own
            with pytest.raises(SystemExit) as ended:
                main(step)
            assert ended.value.code == 0, step
            if step[0] == "suggest":
                fill_in(step[step.index("--out") + 1])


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
    assert not flags - set(
        re.findall(r"--[a-z-]+", (ROOT / "docs/reference.md").read_text("utf-8"))
    )
