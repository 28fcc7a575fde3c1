import json
import subprocess
import sys

import pandas as pd
import pytest

from nodewise.cli import main
from tests.graphs import communities

GRAPH = ["--nodes", "nodes.csv", "--edges", "edges.csv"]
FIT = ["fit", *GRAPH, "--target", "label", "--out", "run", "--model", "gcn", "--epochs", "20"]


def run(*args):
    with pytest.raises(SystemExit) as ended:
        main(list(args))
    return ended.value.code


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes, edges, _ = communities()
    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    return nodes


def test_fit_then_predict_in_a_new_process_that_imports_little(tables, tmp_path):
    assert run(*FIT, "--coverage", "0.8") == 0
    table = pd.read_csv("run/predictions.csv")
    head = ["id", "prediction", "confidence", "p_a", "p_b", "p_c", "known_label", "status"]
    assert list(table) == [*head, "prediction_set"]
    assert list(table.id) == list(tables.id)
    assert list(table.status == "known") == list(tables.label.notna())

    command = [sys.executable, "-X", "importtime", "-m", "nodewise", "predict", "run", *GRAPH]
    log = subprocess.run(
        [*command, "--out", "again.csv"], capture_output=True, text=True, check=True
    )
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "run/predictions.csv").read_bytes()
    imported = {line.split("|")[-1].strip() for line in log.stderr.splitlines()}
    assert "torch" in imported
    assert not imported & {"sklearn", "lightgbm", "matplotlib", "jinja2", "torch._dynamo"}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "nodewise", "fit", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--first-beta" in log.stdout
    assert not {line.split("|")[-1].strip() for line in log.stderr.splitlines()} & {
        "numpy",
        "torch",
    }


def test_inspect(tables, capsys):
    assert run("inspect", *GRAPH, "--target", "label", "--json") == 0
    data = json.loads(capsys.readouterr().out)
    assert (data["nodes"], data["classes"]) == (150, tables.label.value_counts().to_dict())
    assert (data["columns"]["x"], data["columns"]["label"]) == ("number", "target")


def test_faults_end_with_status_2_and_harm_nothing(tmp_path, capsys):
    assert run(*FIT) == 0
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    faults = {
        "--overwrite": FIT,
        "nope": [*FIT, "--overwrite", "--ignore", "nope"],
        "nodes.csv": ["predict", "run", *GRAPH, "--out", "nodes.csv", "--overwrite"],
        "no model": ["predict", "elsewhere", *GRAPH, "--out", "p.csv"],
        "n999": ["predict", "run", *GRAPH, "--out", "p.csv", "--only", "n1,n999"],
    }
    for word, args in faults.items():
        capsys.readouterr()
        assert run(*args) == 2
        assert word in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    assert run(*FIT, "--overwrite") == 0
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_numeric_target_is_regression(capsys):
    assert (
        run("fit", *GRAPH, "--target", "x", "--out", "run", "--model", "gcn", "--epochs", "5") == 0
    )
    assert "regression" in capsys.readouterr().out
    assert run("predict", "run", *GRAPH, "--out", "p.parquet") == 0
    table = pd.read_parquet("p.parquet")
    assert ((table.lower < table.prediction) & (table.prediction < table.upper)).all()


def test_demo_runs_twice(capsys):
    for _ in range(2):
        assert run("demo") == 0
    assert float(capsys.readouterr().out.rsplit("it got ", 1)[1].split("%")[0]) > 85
