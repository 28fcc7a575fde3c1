import json

import pandas as pd
import pytest

from nodewise.cli import main
from tests.explain.cases import fitted, tables
from tests.graphs import read

EXPLAIN = ["explain", "model.safetensors", "--nodes", "nodes.csv", "--edges", "edges.csv"]


def run(*args):
    with pytest.raises(SystemExit) as ended:
        main([*EXPLAIN, *args])
    return ended.value.code


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes, edges, _ = tables()
    nodes.assign(name="\x1b[2J" + nodes.id).to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    model = fitted(nodes, edges, model="agnn")
    model.save("model.safetensors")
    return model


def test_json_and_text_give_the_librarys_answer(model, capsys):
    expected = model.explain(read("nodes.csv", "edges.csv"), "n1")
    assert run("--node", "n1", "--json") == 0
    assert json.loads(capsys.readouterr().out) == expected.to_dict()
    assert run("--node", "n2", "--node", "n1", "--json") == 0
    assert [one["id"] for one in json.loads(capsys.readouterr().out)] == ["n2", "n1"]
    assert run("--node", "n1") == 0
    text, first = capsys.readouterr().out, expected.neighbors[0]
    row = text.split("Neighbours")[1].splitlines()[2].split()
    assert row[:3] == [f"{100 * first.effect:+.2f}", f"{first.attention:.0%}", first.id]
    assert "\x1b" not in text
    assert text == f"{expected}\n"


def test_the_attention_table_is_written(model):
    assert run("--attention", "weights.csv") == 0
    expected = pd.DataFrame(model.attention(read("nodes.csv", "edges.csv")).table())
    pd.testing.assert_frame_equal(pd.read_csv("weights.csv"), expected, check_dtype=False)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "--node"),
        (["--node", "nobody"], "nobody"),
        (["--attention", "edges.csv", "--overwrite"], "change --attention"),
        (["--attention", "weights.npy"], ".parquet. Change --attention"),
    ],
)
def test_mistakes_end_with_status_two(model, args, message, capsys):
    assert run(*args) == 2
    out, err = capsys.readouterr()
    assert not out
    assert message in err
