import json
import shlex

import pandas as pd
import pytest

import nodewise as nw
from nodewise.cli import main
from tests.links.graphs import communities, messages

GRAPH = "--nodes nodes.csv --edges edges.csv"
HOSTILE = "<script>alert(1)</script>"


def run(line):
    with pytest.raises(SystemExit) as ended:
        main(shlex.split(line))
    return ended.value.code


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("links")
    nodes, edges = communities()
    nodes.assign(name=[f"{HOSTILE} {key}" for key in nodes.id]).to_csv(
        folder / "nodes.csv", index=False
    )
    edges.to_csv(folder / "edges.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert run(f"fit {GRAPH} --task links --effort fast --out run") == 0
    return folder


@pytest.fixture(autouse=True)
def inside(fitted, monkeypatch):
    monkeypatch.chdir(fitted)


def test_a_run_has_its_files_and_can_be_replaced(fitted, capsys):
    assert run(f"fit {GRAPH} --task links --effort fast --out run --overwrite") == 0
    assert "Common neighbours: MRR" in capsys.readouterr().out
    names = {"held_out.csv", "metrics.json", "model.safetensors", "report.html"}
    assert {path.name for path in (fitted / "run").iterdir()} == names
    expected = json.loads((fitted / "run/metrics.json").read_text())["expected"]
    page = (fitted / "run/report.html").read_text()
    assert f"{expected['value']:.3f}" in page and "shared neighbours" in page
    assert "&lt;script&gt;" in page and HOSTILE not in page and str(fitted) not in page


def test_pairs_keep_their_rows_and_columns(fitted):
    (fitted / "pairs.csv").write_text("note;target;source\n007;n6;n0\n;n1;n0\nx;n0;n6\ny;n2;n2\n")
    assert run(f"predict run {GRAPH} --pairs pairs.csv --out scores.csv") == 0
    found = pd.read_csv("scores.csv", dtype={"note": str}).fillna("")
    assert list(found) == ["note", "target", "source", "score"]
    assert found.note.tolist() == ["007", "", "x", "y"]
    same, other, turned, itself = found.score
    assert same == pytest.approx(turned, rel=1e-4) and same > 10 * other > itself == 0


def test_recommend_and_explain_agree_with_python(capsys):
    assert run(f"recommend run {GRAPH} --top 4 --only n7,n2 --reasons --out top.parquet") == 0
    graph = nw.read_graph(nodes="nodes.csv", edges="edges.csv")
    wanted = pd.DataFrame(nw.load("run").recommend(graph, 4, only=["n7", "n2"], reasons=True))
    pd.testing.assert_frame_equal(pd.read_parquet("top.parquet"), wanted)
    capsys.readouterr()
    assert run(f"explain run {GRAPH} --node n7 --limit 4 --json") == 0
    shown = json.loads(capsys.readouterr().out)
    assert [row["reasons"] for row in shown] == wanted.reasons[:4].tolist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recommend run --only n1,nobody", "No node has the id 'nobody'"),
        ("recommend run --top 0", "--top is 0"),
        ("predict run --pairs strangers.csv", "column 'target': No node has the id 'n999'"),
        ("predict run", "Give --pairs"),
        ("embed run", "predicts links"),
        ("fit --task links --coverage 0.9", "--coverage is not used with --task links"),
        ("fit --task links --target club", "--target"),
    ],
)
def test_slips_are_refused_and_nothing_is_written(fitted, line, message, capsys):
    (fitted / "strangers.csv").write_text("source,target\nn1,n2\nn1,n999\n")
    assert run(f"{line} {GRAPH} --out never.csv") == 2
    assert message in capsys.readouterr().err and not (fitted / "never.csv").exists()


def test_the_pairs_are_never_overwritten(fitted):
    assert run(f"recommend run {GRAPH} --top 1 --out own.csv") == 0
    before = (fitted / "own.csv").read_bytes()
    assert run(f"predict run {GRAPH} --pairs own.csv --out own.csv --overwrite") == 2
    assert (fitted / "own.csv").read_bytes() == before


def test_dated_links_from_files(capsys):
    messages(rows=300).to_csv("sent.csv", index=False)
    options = "--task links --time sent --directed --effort fast"
    assert run(f"fit --edges sent.csv {options} --out dated") == 0
    assert "repeat an earlier one" in capsys.readouterr().out
    assert run("predict dated --edges sent.csv --pairs sent.csv --out replay.csv") == 0
    graph = nw.read_graph(messages(rows=300), directed=True, time="sent")
    wanted = nw.LinkPredictor(effort="fast").fit(graph).predict(graph, messages(rows=300))
    assert pd.read_csv("replay.csv").score.to_numpy() == pytest.approx(wanted, rel=1e-4)
