import json
import re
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


def imports_of(*args):
    command = [sys.executable, "-X", "importtime", "-m", "nodewise", *args]
    log = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.split("|")[-1].strip() for line in log.stderr.splitlines()}


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes, edges, _ = communities()
    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    return nodes


def test_fit_then_predict_in_a_new_process_that_imports_little(tables, tmp_path):
    tables.assign(z=tables.index % 3 + tables.y / 3).to_csv("nodes.csv", index=False)
    log = imports_of(*FIT[:-4], "--effort", "fast", "--epochs", "0", "--coverage", "0.8")
    assert "lightgbm" in log
    tried = json.loads((tmp_path / "run/metrics.json").read_text())["candidates"]
    assert any(one["weight"] and one["name"].startswith("trees") for one in tried)
    table = pd.read_csv("run/predictions.csv")
    head = ["id", "prediction", "confidence", "p_a", "p_b", "p_c", "known_label", "status"]
    assert list(table) == [*head, "prediction_set"]
    assert list(table.id) == list(tables.id)
    assert list(table.status == "known") == list(tables.label.notna())

    imported = imports_of("predict", "run", *GRAPH, "--out", "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "run/predictions.csv").read_bytes()
    assert "torch" in imported
    assert not imported & {"sklearn", "lightgbm", "matplotlib", "jinja2", "torch._dynamo"}


def test_help_imports_nothing_heavy(capsys):
    assert run("fit", "--help") == 0
    assert "--first-beta" in capsys.readouterr().out
    assert not imports_of("fit", "--help") & {"numpy", "torch"}


def test_help_puts_a_few_options_first(capsys):
    assert run("fit", "--help") == 0
    main_options = capsys.readouterr().out.split("Main options:\n")[1].split("\n\n")[0]
    flags = re.findall(r"(?m)^  (--[a-z-]+)", main_options)
    assert flags[0] == "--nodes" and "--target" in flags and len(flags) <= 12


def test_a_target_that_only_the_edges_have(capsys):
    edges = pd.read_csv("edges.csv").assign(sign="good")
    edges.loc[:39, "sign"] = "bad"
    edges.to_csv("edges.csv", index=False)
    assert run("inspect", "--edges", "edges.csv", "--target", "sign", "--json") == 0
    assert json.loads(capsys.readouterr().out)["classes"]["bad"] == 40
    assert run("inspect", *GRAPH, "--target", "sign") == 2
    assert "--target edges.sign" in capsys.readouterr().err


def test_suggest_says_when_it_cannot_see_the_labels(tables, capsys):
    assert run(*FIT) == 0
    suggest = ["suggest", "run", *GRAPH, "--count", "5", "--out", "next.csv", "--overwrite"]
    assert run(*suggest) == 0
    assert "Add --labels" not in capsys.readouterr().err
    tables.drop(columns="label").to_csv("nodes.csv", index=False)
    assert run(*suggest) == 0
    assert "Add --labels" in capsys.readouterr().err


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
        "names no node": ["predict", "run", *GRAPH, "--out", "p.csv", "--only", ","],
        "must end in": ["predict", "elsewhere", *GRAPH, "--out", "p.npy"],
        "run/predictions.csv exists": ["demo", "--out", "run"],
    }
    for word, args in faults.items():
        capsys.readouterr()
        assert run(*args) == 2
        assert word in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    assert run(*FIT, "--overwrite") == 0
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_forgotten_links_are_remarked_on(capsys):
    assert run(*FIT) == 0
    assert run("predict", "run", *GRAPH, "--out", "p.csv", "--only", "n2, n1,") == 0
    assert list(pd.read_csv("p.csv").id) == ["n2", "n1"]
    assert "no links" not in capsys.readouterr().err
    assert run("predict", "run", *GRAPH[:2], "--out", "q.csv") == 0
    assert "no links" in capsys.readouterr().err


def test_a_numeric_target_is_regression(capsys):
    assert (
        run("fit", *GRAPH, "--target", "x", "--out", "run", "--model", "gcn", "--epochs", "5") == 0
    )
    assert "regression" in capsys.readouterr().out
    assert run("predict", "run", *GRAPH, "--out", "p.parquet") == 0
    table = pd.read_parquet("p.parquet")
    assert ((table.lower < table.prediction) & (table.prediction < table.upper)).all()


def predicting(model, nodes, capsys, *more, status=0):
    nodes.to_csv("nodes.csv", index=False)
    capsys.readouterr()
    assert run("predict", str(model), *GRAPH, "--out", "new.csv", "--overwrite", *more) == status
    return capsys.readouterr().err


def test_a_changed_column_is_refused_unless_allowed(capsys):
    assert run(*FIT) == 0
    nodes = pd.read_csv("nodes.csv").assign(colour="r")
    assert "column 'colour'" in predicting("run", nodes, capsys, status=2)
    said = predicting("run", nodes, capsys, "--allow-changed-input")
    assert said.count("column 'colour'") == said.count("Labels read as evidence: 0") == 1


def test_labels_are_counted_and_renamed_ones_refused(capsys, request):
    folder = request.config.rootpath / "tests/fixtures"
    model, nodes = folder / "format-1.classifier.safetensors", pd.read_csv(folder / "nodes.csv")
    pd.read_csv(folder / "edges.csv").to_csv("edges.csv", index=False)
    assert f"evidence: {nodes.label.count()}." in predicting(model, nodes, capsys)
    assert "evidence: 0." in predicting(model, nodes.drop(columns="label"), capsys)
    renamed = nodes.assign(label=nodes.label + "2")
    assert "'label' has labels that the model lacks" in predicting(model, renamed, capsys, status=2)
    assert "evidence: 0 (as asked)" in predicting(model, renamed, capsys, "--no-labels")
