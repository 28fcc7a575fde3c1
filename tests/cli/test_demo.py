import json
import re
from pathlib import Path

import pandas as pd
import pytest

from tests.docs.shell import Shell


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell(monkeypatch)


def test_the_plain_demo_runs_twice(shell):
    for _ in range(2):
        printed = shell.run("nodewise demo")
    assert float(re.search(r"it got (.*)% right", printed)[1]) > 85
    assert Path("nodewise-demo/report.html").exists()


@pytest.mark.parametrize(
    ("job", "least"), [("fraud", 0.9), ("tables", 0.75), ("forecast", 0.7), ("recommend", 0.2)]
)
def test_a_job_learns_what_its_files_hold(shell, job, least):
    shell.run(f"nodewise demo {job}")
    metrics = json.loads(Path(f"nodewise-demo/demo-{job}/metrics.json").read_text())
    assert metrics["expected"]["value"] > least


def test_the_served_demo_answers_the_request_that_it_prints(shell):
    request = re.search(r"curl .*", shell.run("nodewise demo serve"))[0]
    (answer,) = json.loads(shell.run(request))["predictions"]
    assert f"\np17,{answer['prediction']}\n" in Path("nodewise-demo/true-topics.csv").read_text()


def test_the_pyg_demo_reaches_the_same_loss_both_ways(shell):
    pytest.importorskip("torch_geometric")
    plain, accelerated = map(float, re.findall(r"\d\.\d{4}", shell.run("nodewise demo pyg")))
    assert accelerated == pytest.approx(plain, abs=1e-3)


def test_a_users_file_is_never_replaced(shell):
    Path("payments.csv").write_text("mine")
    refusal = shell.run("nodewise demo fraud --out . --overwrite || true")
    assert "payments.csv exists" in refusal
    assert Path("payments.csv").read_text() == "mine"
    assert "fraud, tables" in shell.run("nodewise demo nope || true")


@pytest.mark.parametrize(
    ("job", "graph", "target", "file"),
    [
        ("fraud", "--edges payments.csv", "edges.fraud", "payments.csv"),
        ("tables", "--tables shop", "customers.kind", "shop/customers.csv"),
    ],
)
def test_suggest_picks_unlabelled_rows_of_the_targets_table(shell, job, graph, target, file):
    shell.run(f"nodewise demo {job} --files-only --out .")
    shell.run(f"nodewise suggest {graph} --target {target} --count 20 --out next.csv")
    column, picked = target.split(".")[1], pd.read_csv("next.csv")
    assert list(picked)[:2] == ["id", column] and picked.id.nunique() == 20
    assert pd.read_csv(file, index_col=0)[column][picked.id].isna().all()
