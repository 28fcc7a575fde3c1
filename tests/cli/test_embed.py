from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from nodewise.cli import main
from tests.graphs import communities

GRAPH = "--nodes n.csv --edges e.csv"
QUICK = f"{GRAPH} --dim 8 --epochs 3"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    nodes, edges, truth = communities(prefix="00")
    nodes.drop(columns="label").assign(topic=truth).to_csv("n.csv", index=False)
    edges.to_csv("e.csv", index=False)

    def run(line, status=0):
        with pytest.raises(SystemExit) as end:
            main(line.split())
        printed = capsys.readouterr()
        assert end.value.code == status, printed.err
        return printed.err

    return run


def test_every_format_holds_the_librarys_vectors_beside_their_ids(run):
    graph = nw.read_graph(nodes="n.csv", edges="e.csv")
    expected = nw.NodeEmbedder(dim=8, epochs=3).fit_transform(graph, "topic")
    said = run(f"embed {QUICK} --target topic --out z.parquet --save z.safetensors")
    assert "Left out as labels or a split: 'topic'" in said
    assert "Columns used (3)" in said
    run(f"embed z.safetensors {GRAPH} --out z.csv")
    run(f"embed z.safetensors {GRAPH} --out z.npy")
    for table in (pd.read_parquet("z.parquet"), pd.read_csv("z.csv", dtype={"id": str})):
        assert list(table) == ["id", *(f"dim_{k}" for k in range(8))]
        assert list(table["id"]) == [f"00{n}" for n in range(150)]
        assert np.array_equal(table.iloc[:, 1:].to_numpy(np.float32), expected)
    assert np.array_equal(np.load("z.npy"), expected)
    assert "can only embed" in run(f"predict z.safetensors {GRAPH} --out p.csv", 2)


def test_a_column_that_may_be_the_label_is_named(run):
    used = next(s for s in run(f"embed {QUICK} --out z.csv").splitlines() if "Columns used" in s)
    assert "'topic'" in used
    assert "--target" in used


def test_a_fitted_classifier_gives_its_hidden_layer(run):
    graph = nw.read_graph(nodes="n.csv", edges="e.csv")
    model = nw.NodeClassifier(model="gcn", hidden=5, epochs=3).fit(graph, "topic")
    model.save("m.safetensors")
    run(f"embed m.safetensors {GRAPH} --out z.npy")
    assert np.load("z.npy").shape == (150, 5)
    assert np.array_equal(np.load("z.npy"), model.embed(graph))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{QUICK} --out n.csv --overwrite", "did not write it"),
        (f"{QUICK} --out z.txt", "must end in"),
        (f"{QUICK} --out z.csv --save z.csv", ".safetensors"),
        (f"{QUICK} --out z.csv --target nope", "no column 'nope'"),
        (f"m.safetensors {QUICK} --out z.csv", "--dim, --epochs would change nothing"),
        (f"m.safetensors {GRAPH} --out z.csv --save b.safetensors", "Drop --save"),
        (f"m.safetensors {GRAPH} --out z.csv", "There is no model"),
    ],
)
def test_a_bad_command_writes_nothing(run, line, message):
    assert message in run(f"embed {line}", 2)
    assert sorted(path.name for path in Path().iterdir()) == ["e.csv", "n.csv"]
