"""What --overwrite may replace, and two writers at once."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nodewise as nw
from nodewise.estimators.run import write_run
from nodewise.files.atomic import RUN_FILES, whole_folder
from nodewise.io.write import write_table
from tests.graphs import communities, read


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    nodes, edges, _ = communities()
    nodes["label"] = nodes["label"].replace({"a": 'a,"\t\n1'})
    model = nw.NodeClassifier(model="gcn", epochs=2).fit(read(nodes, edges), "label")
    write_run(model, run := tmp_path_factory.mktemp("fitted") / "run")
    return model, run


@pytest.fixture
def copied_run(fitted, tmp_path):
    """Its files have no extended attributes, as on macOS or Windows."""
    return shutil.copytree(fitted[1], tmp_path / "run", copy_function=shutil.copyfile)


def without_attributes(path):
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content)


def needs_attributes(path):
    if not (hasattr(os, "listxattr") and any("nodewise" in name for name in os.listxattr(path))):
        pytest.skip("this file system has no extended attributes")


def add_column(path):
    separator = "\t" if path.suffix == ".tsv" else ","
    pd.read_csv(path, sep=separator).assign(note="call").to_csv(path, sep=separator, index=False)


def edit_cell(path):
    path.write_bytes(path.read_bytes().replace(b",0.", b",1.", 1))


def save_in_a_spreadsheet(path):
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


def test_a_copied_run_is_replaced(fitted, copied_run):
    write_run(fitted[0], copied_run, overwrite=True)
    assert {path.name for path in copied_run.iterdir()} == set(RUN_FILES)


def test_a_run_without_checksums_is_known_by_its_content(fitted, copied_run):
    (copied_run / "metrics.json").write_text('{"nodewise": "0.2.0"}')
    write_run(fitted[0], copied_run, overwrite=True)
    assert "crc32" in (copied_run / "metrics.json").read_text()


@pytest.mark.parametrize("name", ["predictions.csv", "held_out.csv"])
@pytest.mark.parametrize("change", [add_column, edit_cell, save_in_a_spreadsheet])
def test_a_changed_table_stops_the_run(fitted, copied_run, name, change):
    written = (copied_run / name).read_bytes()
    change(copied_run / name)
    changed = (copied_run / name).read_bytes()
    assert changed != written
    with pytest.raises(nw.InputError, match=f"{name}.*changed since"):
        write_run(fitted[0], copied_run, overwrite=True)
    assert (copied_run / name).read_bytes() == changed


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_an_added_column_shows_without_any_checksum(fitted, tmp_path, suffix):
    table, path = fitted[0].predict_table(fitted[0].fitted_.graph), tmp_path / f"out.{suffix}"
    write_table(path, table)
    without_attributes(path)
    write_table(path, table, overwrite=True)
    if suffix == "parquet":
        changed = pq.read_table(path).append_column("note", pa.array(table["id"]))
        pq.write_table(changed.replace_schema_metadata({"nodewise": "1"}), path)
    else:
        add_column(path)
    without_attributes(path)
    with pytest.raises(nw.InputError, match="changed since"):
        write_table(path, table, overwrite=True)


@pytest.mark.parametrize("saved_as_a_new_file", [False, True])
def test_a_table_to_fill_in_is_replaced_only_while_it_is_blank(tmp_path, saved_as_a_new_file):
    table, path = {"id": ["a", "b"], "label": [None, None]}, tmp_path / "next.csv"
    write_table(path, table)
    needs_attributes(path)
    write_table(path, table, overwrite=True)
    path.write_text("id,label\na,yes\nb,\n")
    if saved_as_a_new_file:
        without_attributes(path)
    with pytest.raises(nw.InputError, match="changed since"):
        write_table(path, table, overwrite=True)


@pytest.mark.parametrize("names", [["out.csv"], ["a.csv", "b.csv", "c.csv"]])
def test_writers_at_once_all_succeed_and_never_mix(tmp_path, names):
    def write(folder, tag):
        with whole_folder(folder, overwrite=True, names=names) as draft:
            for name in names:
                (draft / name).write_text(f"id,dim_0\n{tag},1\n")

    with ThreadPoolExecutor(4) as pool:
        for attempt in range(25):
            folder = tmp_path / str(attempt) / "run"
            list(pool.map(write, [folder] * 6, np.arange(6)))
            assert sorted(path.name for path in folder.iterdir()) == names
            assert len({path.read_text() for path in folder.iterdir()}) == 1
            assert list(folder.parent.iterdir()) == [folder]
