import csv
import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import save

import nodewise
from nodewise import InputError
from nodewise.files.atomic import RUN_FILES, check_folder, whole_folder
from nodewise.io.write import check_output, write_table

IDS = ["007", "=1+1", "@alice", "-5", "+cmd|x", "@SUM(1)", 'a,"b"\n', "x;=1", "é"]
TABLE = {"id": IDS, "dim_0": np.linspace(-1, 1, 9, dtype=np.float32) / 3}


@pytest.mark.parametrize(("suffix", "separator"), [("csv", ","), ("TSV", "\t")])
def test_text_cells_that_a_spreadsheet_would_run_are_guarded(tmp_path, suffix, separator):
    remarks = write_table(path := tmp_path / f"out.{suffix}", TABLE | {"=p": [None] * 9})
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file, delimiter=separator)
    assert header == ["id", "dim_0", "'=p"]
    assert [row[0] for row in rows] == ["'" * (k in (1, 4, 5)) + id_ for k, id_ in enumerate(IDS)]
    np.testing.assert_array_equal(np.float32([row[1] for row in rows]), TABLE["dim_0"])
    assert {row[2] for row in rows} == {""}
    assert "4 cells" in remarks[0]


def test_parquet_is_exact_and_in_order(tmp_path):
    name = 'p_"x"; --'
    batches = (
        TABLE | {name: [word] * 9, "n": np.arange(9) + k} for k, word in enumerate([None, "=a"])
    )
    path = tmp_path / "it's [1]" / "out.parquet"
    assert write_table(path, batches) == []
    table = pq.read_table(path).to_pydict()
    assert table["id"] == IDS * 2
    assert table["dim_0"] == TABLE["dim_0"].tolist() * 2
    assert table[name] == [None] * 9 + ["=a"] * 9
    assert list(path.parent.iterdir()) == [path]


def test_a_matrix_has_its_ids_beside_it(tmp_path):
    batch = {"id": ["a", "b"], "dim_0": np.array([1.0, 2.0]), "dim_1": np.array([3.0, 4.0])}
    write_table(tmp_path / "out.npy", [batch] * 6)
    assert np.load(tmp_path / "out.npy").tolist() == [[1, 3], [2, 4]] * 6
    assert (tmp_path / "out.ids.csv").read_text().split()[-1] == "b,11"


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "npy"])
def test_only_our_own_files_are_replaced_and_only_on_request(tmp_path, suffix):
    write_table(path := tmp_path / f"out.{suffix}", TABLE)
    with pytest.raises(InputError, match="Add --overwrite"):
        write_table(path, TABLE)
    with pytest.raises(InputError, match="one of the inputs"):
        write_table(path, TABLE, inputs=[tmp_path / "." / path.name], overwrite=True)
    write_table(path, {"id": [], "dim_0": np.empty(0)}, overwrite=True)
    path.write_text("id,prediction\nmine,1\n")
    with pytest.raises(InputError, match="did not write it"):
        write_table(path, TABLE, overwrite=True)


def test_bad_destinations_are_refused_early(tmp_path, file):
    for path, cause in [
        (tmp_path, "a folder"),
        (file("x") / "a.csv", "is a file"),
        ("a.doc", "end in"),
    ]:
        with pytest.raises(InputError, match=cause):
            check_output(path)


def test_a_failure_midway_leaves_the_earlier_file(tmp_path):
    def batches():
        yield TABLE
        raise OSError(errno.ENOSPC, "No space left on device")

    write_table(path := tmp_path / "out.csv", TABLE)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="No space left"):
        write_table(path, batches(), overwrite=True)
    assert contents(tmp_path) == before


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def run_files(tag):
    return {
        "predictions.csv": f"id,prediction,confidence,known_label,status\n{tag}".encode(),
        "held_out.csv": f"id,known_label,prediction,confidence,disputed\n{tag}".encode(),
        "metrics.json": json.dumps({"tag": tag, "nodewise": "1"}).encode(),
        "report.html": f'<meta name="generator" content="nodewise">{tag}'.encode(),
        "model.safetensors": save({"w": np.ones(1)}, {"nodewise": tag}),
    }


def write_run(folder, tag, overwrite=False):
    with whole_folder(folder, overwrite=overwrite) as draft:
        for name, content in run_files(tag).items():
            (draft / name).write_bytes(content)


def test_a_run_replaces_a_run_and_keeps_other_files(tmp_path):
    write_run(run := tmp_path / "deep" / "run", "old")
    (run / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        write_run(run, "new")
    write_run(run, "new", overwrite=True)
    assert contents(run) == run_files("new") | {"notes.txt": b"mine"}
    assert list(run.parent.iterdir()) == [run]


@pytest.mark.parametrize("name", RUN_FILES)
def test_a_users_file_of_the_same_name_stops_the_run(tmp_path, name):
    (tmp_path / name).write_text('{"accuracy": 1}')
    with pytest.raises(InputError, match="did not write it"):
        write_run(tmp_path, "new", overwrite=True)
    assert list(contents(tmp_path)) == [name]


def test_an_interrupted_first_run_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), whole_folder(tmp_path / "run") as draft:
        (draft / "metrics.json").write_text("{")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("stop", range(11))
def test_runs_never_mix_and_an_interrupt_restores_the_earlier(tmp_path, monkeypatch, stop):
    write_run(tmp_path, "old")
    move, moves = Path.replace, []

    def interrupted(origin, goal):
        move(origin, goal)
        seen = {
            name: data for name, data in contents(tmp_path).items() if data
        }  # as a kill leaves it
        assert any(seen.items() <= run_files(tag).items() for tag in ("old", "new"))
        assert "model.safetensors" not in seen or len(seen) == 5
        moves.append(goal)
        if len(moves) == stop + 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_run(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == run_files("old")


@pytest.mark.parametrize("stop", range(11))
def test_what_a_kill_leaves_is_made_whole_and_cleared(tmp_path, monkeypatch, stop):
    write_run(run := tmp_path / "run", "old")
    move, moves = Path.replace, []

    def watched(origin, goal):
        move(origin, goal)
        moves.append(goal)
        if len(moves) == stop + 1:
            shutil.copytree(run, tmp_path / "killed")  # the same files, and nobody holds the lock

    monkeypatch.setattr(Path, "replace", watched)
    write_run(run, "new", overwrite=True)
    with pytest.raises(InputError, match="Add --overwrite"):
        check_folder(tmp_path / "killed")
    assert contents(tmp_path / "killed") == run_files("old" if stop < 5 else "new")


def test_a_draft_is_cleared_only_once_its_writer_is_gone(tmp_path):
    with whole_folder(tmp_path / "live" / "run", names=["a"]) as draft:
        (draft / "a").write_text("half")
        shutil.copytree(tmp_path / "live", tmp_path / "killed")
        for home in ("live", "killed"):
            write_table(tmp_path / home / "out.csv", TABLE)
    assert (tmp_path / "live" / "run" / "a").read_text() == "half"
    assert list(contents(tmp_path / "killed")) == ["out.csv"]


def test_a_model_is_found_where_a_kill_left_it(tmp_path):
    (entering := tmp_path / ".nodewise-0.partial" / "entering").mkdir(parents=True)
    entering.with_name("lock").touch()
    (entering / "model.safetensors").write_text("not a model")
    with pytest.raises(InputError, match=r"damaged|not a nodewise"):
        nodewise.load(tmp_path)
    assert list(contents(tmp_path)) == ["model.safetensors"]


def test_recovery_replaces_no_file(tmp_path):
    (earlier := tmp_path / ".nodewise-0.partial" / "earlier").mkdir(parents=True)
    earlier.with_name("lock").touch()
    for folder in (earlier, tmp_path):
        (folder / "metrics.json").write_text(folder.name)
    write_table(tmp_path / "out.csv", TABLE)
    assert all((at / "metrics.json").read_text() == at.name for at in (earlier, tmp_path))
