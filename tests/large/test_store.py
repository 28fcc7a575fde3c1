import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from scipy.sparse import issparse

import nodewise as nw
from nodewise.files import container
from nodewise.graph import disk_sorting, symmetry
from nodewise.io import limits
from nodewise.io.prepare import prepare
from tests.graphs import communities

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1.store"


@pytest.fixture
def in_pieces(monkeypatch):
    monkeypatch.setattr(disk_sorting, "PIECE", 37)
    monkeypatch.setattr(symmetry, "PIECE", 37)
    monkeypatch.setattr(limits, "ROW_BYTES", 1000)


def assert_same(stored, graph):
    assert stored.ids.tolist() == graph.ids.tolist() and list(stored.columns) == list(graph.columns)
    for name, column in graph.columns.items():
        found = stored.columns[name]
        assert found.dtype == column.dtype, name
        dense = [c.toarray() if issparse(c) else np.asarray(c) for c in (found, column)]
        np.testing.assert_array_equal(*dense, strict=True)
    assert stored.keys.equals(graph.keys)
    np.testing.assert_equal(dict(stored.edges.ends), dict(graph.edges.ends))
    for found, expected in ((stored.table, graph.table), (stored.edges.table, graph.edges.table)):
        assert list(found) == list(expected)
        for name in (name for name in found if hasattr(found[name], "type")):
            assert found[name].type == expected[name].type
            assert found[name].to_pylist() == expected[name].to_pylist()
    matrices = [(g.arcs, *g.topology.sides) for g in (stored, graph)]
    for found, expected in zip(*matrices, strict=True):
        for part in ("indptr", "indices", "weights", "row_sums"):
            np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))
    np.testing.assert_array_equal(stored.topology.loops, graph.topology.loops)
    assert stored.topology.median_weight == graph.topology.median_weight
    assert stored.both_ways == graph.both_ways
    np.testing.assert_equal(
        vars(replace(stored.source, paths=())), vars(replace(graph.source, paths=()))
    )


def tables(seed):
    rng, count = np.random.default_rng(seed), 70
    nodes = pd.DataFrame(
        {
            "id": [f"é{n:03}" for n in rng.permutation(count)],
            "word": rng.choice([" a b ", 'say "hi", ok', "", "日本"], count),
            "whole": rng.integers(2**60, size=count) if seed % 2 else rng.integers(9, size=count),
            "real": np.where(rng.random(count) < 0.2, np.nan, rng.random(count)),
            "when": pd.to_datetime([n * 10**15 or None for n in range(count)], utc=True),
            "flag": rng.random(count) < 0.5,
            "vector": [None if n % 9 == 0 else [n / 3, None, 1.0] for n in range(count)],
            "ragged": [list(range(n % 3)) for n in range(count)],
            "tags": [["p", "q"][: n % 3] for n in range(count)],
        }
    )
    ends = ((count + seed % 3) * rng.random((2, 400)) ** 2).astype(int)
    edges = pd.DataFrame(
        {k: [f"é{n:03}" for n in row] for k, row in zip(("src", "dst"), ends, strict=True)}
    )
    return nodes, edges.assign(weight=rng.integers(4, size=400) / 2) if seed > 2 else edges


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_store_holds_what_reading_in_memory_gives(tmp_path, in_pieces, form, seed):
    files = {name: tmp_path / f"{name}.{form}" for name in ("nodes", "edges")}
    for frame, path in zip(tables(seed), files.values(), strict=True):
        getattr(frame, f"to_{form}")(path, index=False)
    cases = [files | {"directed": False}, files | {"directed": True}]
    cases += [{"edges": files["edges"]}, {"nodes": files["nodes"]}] if seed in (0, 4) else []
    cases += [{"edges": files["edges"], "labels": files["nodes"]}] * (seed == 2)
    for given in cases:
        stored = prepare(**given, out=tmp_path / "store", overwrite=True)
        assert_same(stored, nw.read_graph(**given))
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("weights", [[2, 2, 5], [1, 1, 1], [0, 0, 0]])
def test_weights_that_agree_count_once(tmp_path, weights):
    edges = {"src": ["a", "b", "b"], "dst": ["b", "a", "c"], "weight": weights}
    assert_same(prepare(edges=edges, out=tmp_path / "store"), nw.read_graph(edges=edges))


def test_more_rows_than_runs_of_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_sorting, "PIECE", 20_000)
    ends = np.random.default_rng(0).integers(140_000, size=(2, 60_000))
    given = {"nodes": {"id": np.arange(140_000)}, "edges": {"src": ends[0], "dst": ends[1]}}
    assert_same(prepare(**given, out=tmp_path / "store"), nw.read_graph(**given))


@pytest.mark.parametrize(
    "files",
    [
        {"graph": "data/cora.npz"},
        {"graph": "data/humloc.npz"},
        {"graph": "files/small/polbooks.gml"},
        {
            "nodes": "files/air_routes/air-routes-latest-nodes.csv",
            "edges": "files/air_routes/air-routes-latest-edges.csv",
        },
        {
            "nodes": "files/cora_parquet/cora_nodes.parquet.gzip",
            "edges": "files/cora_parquet/cora_rels.parquet.gzip",
        },
    ],
    ids=lambda files: Path(next(iter(files.values()))).name,
)
def test_public_files(shared, tmp_path, files):
    given = {role: shared / name for role, name in files.items()}
    assert_same(prepare(**given, out=tmp_path / "store"), nw.read_graph(**given))


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("src,dst\na,b\nb,\n", "row 3, column 'dst': the endpoint is blank"),
        ("src,dst,weight\na,b,1\nb,a,-2\n", "row 3, column 'weight'"),
        ("src,dst\na,b\nA,b\n", "letter case"),
        ("src,dst\na,b\na,b\na,b,c\n", "row 4 has 3 cells"),
    ],
)
def test_bad_tables_are_refused_and_nothing_is_written(tmp_path, edges, message):
    (path := tmp_path / "edges.csv").write_text(edges)
    with pytest.raises(nw.InputError, match=message):
        prepare(nodes={"id": ["a", "b"]}, edges=path, out=tmp_path / "store")
    assert list(tmp_path.iterdir()) == [path]


def test_only_our_own_files_are_replaced_and_only_by_whole_ones(tmp_path, monkeypatch):
    (edges := tmp_path / "edges.csv").write_text("src,dst\na,b\n")
    before = Path(
        prepare(edges=edges, out=(store := tmp_path / "store")).source.paths[0]
    ).read_bytes()
    for out, overwrite, message in ((store, False, "--overwrite"), (edges, True, "inputs")):
        with pytest.raises(nw.InputError, match=message):
            prepare(edges=edges, out=out, overwrite=overwrite)

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(container, "_header", full)
    with pytest.raises(nw.InputError, match="No space"):
        prepare(edges=edges, out=store, overwrite=True, directed=True)
    assert store.read_bytes() == before and len(list(tmp_path.iterdir())) == 2


def test_format_1_still_opens():
    """The fixture is never written again: it is what stores in the world look like."""
    graph = nw.read_graph(FIXTURE)
    assert graph.ids.tolist() == ["007", "é", "c", "z"] and graph.directed
    assert graph.columns["topic"].tolist() == ["x", None, "y", None]
    assert graph.columns["tags"].tolist() == [("p", "q"), None, ("r",), None]
    assert graph.columns["n"].tolist() == [1, 2, 3, 2**53 + 1]
    np.testing.assert_array_equal(graph.columns["age"], [1.5, np.nan, 3, np.nan])
    np.testing.assert_array_equal(graph.columns["v"][:3], [[1, 2], [3, 4], [5, 6]])
    np.testing.assert_array_equal(graph.columns["bag"].toarray(), np.eye(4, 3))
    expected = np.array([[0, 0, 0, 0], [3, 0, 0, 0], [0, 2, 4, 0], [0, 0, 0.5, 0]])
    np.testing.assert_array_equal(graph.adjacency.to_scipy().toarray(), expected)
    assert (
        graph.topology.degrees[1].tolist() == [3, 2, 0.5, 0] and graph.topology.median_weight == 2
    )
    assert graph.source.place(2, "age").endswith("row 5, column 'age'")
    assert graph.source.masks["train"].tolist() == [[True, False, True, False]]
    with safe_open(FIXTURE, "numpy") as file:
        assert file.get_tensor("in.indices").tolist() == [0, 1, 2]


def test_reading_options_on_a_store(tmp_path):
    plain = nw.read_graph(FIXTURE, directed=False, weight="none", id="key")
    assert plain.adjacency.to_scipy().toarray()[2].tolist() == [0, 1, 1, 1]
    assert any(
        "--id had no effect" in line for line in nw.read_graph(FIXTURE, id="key").source.remarks
    )
    labelled = nw.read_graph(FIXTURE, labels={"id": ["c", "007"], "kind": ["k", "l"]})
    assert labelled.columns["kind"].tolist() == ["l", None, "k", None]
    prepare(edges=[("a", "b")], out=tmp_path / "store")
    with pytest.raises(nw.InputError, match="Give a store as --graph"):
        nw.read_graph(edges=FIXTURE)
    with pytest.raises(nw.InputError, match="without weights"):
        nw.read_graph(tmp_path / "store", weight="amount")


def test_a_damaged_or_newer_store_is_refused(tmp_path):
    content, path = FIXTURE.read_bytes(), tmp_path / "store"
    first = 8 + int.from_bytes(content[:8], "little")
    at = first + json.loads(content[8:first])["in.indices"]["data_offsets"][0]
    for changed, message in (
        (content[:-5], "truncated"),
        (content[:at] + b"\x63" + content[at + 1 :], "damaged.*indices"),
        (content.replace(b'"topic"', b'"tonic"'), "checksum"),
        (content.replace(b'format\\": 1', b'format\\": 3'), "newer nodewise"),
        (content.replace(b'\\"store', b'\\"other'), "not a graph"),
    ):
        path.write_bytes(changed)
        with pytest.raises(nw.InputError, match=message):
            nw.read_graph(path)


def test_arrays_past_two_to_the_31(tmp_path):
    """The first array is a hole in the file."""
    path, far = tmp_path / "arrays", 2**32 + 8
    arrays = {
        "bytes": container.Stream(np.dtype("u1"), (far + 3,), []),
        "last": container.Stream(np.dtype("u1"), (2,), []),
    }
    container.write_arrays(path, arrays, {})
    with path.open("r+b") as file:
        file.seek(path.stat().st_size + far)
        file.write(b"abc\x07\x09")
    mapped = container.map_arrays(path)[0]
    assert mapped["last"].tolist() == [7, 9]
    assert mapped["bytes"][far + 1 :].tobytes() == b"bc"


def test_a_store_fits_to_the_same_model_as_its_tables(tmp_path):
    nodes, edges, _ = communities()
    graphs = (
        prepare(nodes=nodes, edges=edges, out=tmp_path / "store"),
        nw.read_graph(nodes=nodes, edges=edges),
    )
    stored, plain = (nw.NodeClassifier(model="sage", epochs=5).fit(g, "label") for g in graphs)
    np.testing.assert_equal(
        stored.predict_table(tmp_path / "store"), plain.predict_table(graphs[1])
    )
