import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from nodewise.cli import main
from nodewise.walkthrough.example import built_in
from nodewise.walkthrough.karate import Club, karate_club
from nodewise.walkthrough.lesson import lesson
from nodewise.walkthrough.matrices import matrices
from tests.graphs import of_edges

EXAMPLES = Path(__file__).parents[2] / "examples"
TWIN = runpy.run_path(str(EXAMPLES / "walkthrough.py"))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*args, status=0):
        with pytest.raises(SystemExit) as end:
            main(["walkthrough", *args])
        printed = capsys.readouterr()
        assert end.value.code == status, printed.err
        return printed

    return run


def printed_matrices(text):
    """Read the grids back, as a person would."""
    found = {}
    for block in re.findall(r"(?:^    .*\n)+", text + "\n", re.MULTILINE):
        lines = block.splitlines()
        names = "|".join(name for name, _ in TWIN["steps"](TWIN["A"], TWIN["X"], TWIN["W"]))
        heads = list(re.finditer(rf"(?<= {{4}})({names})(?= )", lines[0]))
        for head, end in zip(heads, [*(h.start() for h in heads[1:]), None], strict=True):
            rows = [line[head.start() : end].split()[1:] for line in lines[1:]]
            found[head[0]] = np.array([row for row in rows if row], float)
    return found


def test_every_printed_matrix_equals_the_numpy_example():
    shown = printed_matrices("\n\n".join(lesson(built_in())))
    expected = dict(TWIN["steps"](TWIN["A"], TWIN["X"], TWIN["W"]))
    assert list(shown) == list(expected)
    for name, matrix in expected.items():
        assert shown[name] == pytest.approx(matrix, abs=0.0051), name
    assert shown["AX"][1].tolist() == [1 + 2, 4 + 1]  # b links to c and d


@pytest.mark.parametrize("seed", range(6))
def test_the_library_agrees_with_the_numpy_example_on_any_graph(seed):
    rng, directed = np.random.default_rng(seed), bool(seed % 2)
    a = (rng.random((7, 7)) < 0.3) & ~np.eye(7, dtype=bool)
    graph = of_edges(7, np.argwhere(a), directed=directed)
    x, w = rng.normal(size=(7, 3)), rng.normal(size=(3, 2))
    found = matrices(graph.topology, x, w)
    for name, matrix in TWIN["steps"](1.0 * (a if directed else a | a.T), x, w):
        assert found[name] == pytest.approx(matrix, abs=1e-6), name


def test_the_command_saves_a_picture_and_replaces_only_its_own(run):
    assert "out-neighbours" in run().out
    assert imread("karate.png").std() > 0.05
    first = Path("karate.png").read_bytes()
    run("--seed", "1")
    assert Path("karate.png").read_bytes() != first
    Path("mine.png").write_bytes(b"\x89PNG mine")
    assert "did not write it" in run("--out", "mine.png", status=2).err
    assert Path("mine.png").read_bytes() == b"\x89PNG mine"


def test_a_graph_of_ones_own_keeps_its_numbers_weights_and_direction(run):
    Path("n.csv").write_text("id,size,note,topic\np,1.5,aa,0\nq,20,bb,1\nr,,cc,1\n")
    Path("e.csv").write_text("source,target,weight\np,q,2\nq,r,4\nq,p,6\n")
    printed = run("--nodes", "n.csv", "--edges", "e.csv", "--directed", "--target", "topic")
    shown = printed_matrices(printed.out)
    assert shown["AX"].tolist() == [[40], [9], [0]]
    assert shown["Â"].tolist() == [[4, 2, 0], [6, 4, 4], [0, 0, 4]]
    assert "'note', 'topic'" in printed.err.replace(" and ", ", ")
    assert "Blank features (1)" in printed.err


def test_a_graph_without_features_says_what_it_starts_from(run):
    Path("e.csv").write_text("source,target\np,q\nq,r\n")
    printed = run("--edges", "e.csv")
    shown = printed_matrices(printed.out)
    assert shown["AX"][1] == pytest.approx(shown["X"][0] + shown["X"][2])
    assert "hashed from its id" in printed.err


def test_a_large_graph_is_refused(run):
    Path("e.csv").write_text("source,target\n" + "".join(f"a,b{n}\n" for n in range(50)))
    assert "at most 40" in run("--edges", "e.csv", status=2).err


def test_an_untrained_gcn_separates_most_of_the_club():
    assert np.mean([karate_club(seed).separated for seed in range(8)]) >= 31
    square = np.array([[0, 0], [1, 1], [0, 1], [1, 0]])
    assert Club(None, np.array([0, 0, 1, 1]), None, square).separated == 3
    assert Club(None, np.array([0, 1, 0, 1]), None, square).separated == 4


def test_the_example_with_its_own_loss_learns_the_club(capsys):
    runpy.run_path(str(EXAMPLES / "own_loss.py"), run_name="__main__")
    assert int(re.search(r"(\d+) of 34", capsys.readouterr().out)[1]) >= 31
