import datetime
import json
import subprocess
import sys

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse

from nodewise import InputError, read_graph
from nodewise.graph.lookup import rows_of

BIG = 2**53 + 1
NODES = {
    "id": [BIG, 7, 3],
    "age": [30, None, 41],
    "code": [" NA ", "", None],
    "member": [True, False, None],
    "joined": [datetime.date(2024, 1, 31), None, datetime.date(2020, 5, 6)],
    "vector": [[1.0, 2.0], None, [3.0, 4.0]],
    "tags": [["a", "b"], [], ["c"]],
}
EDGES = {"source": [str(BIG), "7"], "target": [7.0, 3.0], "weight": [0.5, 2.0]}


def parquet(columns, path):
    pq.write_table(pa.table(columns), path)
    return path


def json_lines(columns, path):
    rows = pa.table(columns).to_pylist()
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
    return path


TYPED = {
    "pandas": lambda columns, _: pd.DataFrame(columns),
    "pandas, nullable": lambda columns, _: pd.DataFrame(columns).convert_dtypes(),
    "pandas, indexed": lambda columns, _: pd.DataFrame(columns).set_index(next(iter(columns))),
    "polars": lambda columns, _: pl.DataFrame(columns),
    "polars, lazy": lambda columns, _: pl.LazyFrame(columns),
    "arrow": lambda columns, _: pa.table(columns),
    "dict": lambda columns, _: columns,
    "parquet": parquet,
    "json lines": json_lines,
}


@pytest.mark.parametrize("kind", TYPED)
def test_typed_tables(kind, tmp_path, arcs):
    make = TYPED[kind]
    graph = read_graph(nodes=make(NODES, tmp_path / "n[0]"), edges=make(EDGES, tmp_path / "e"))
    assert graph.ids.tolist() == [str(BIG), "7", "3"]
    assert arcs(graph) == {(str(BIG), "7"): 0.5, ("7", "3"): 2}
    columns = graph.columns
    assert list(columns) == list(NODES)[1:]
    np.testing.assert_array_equal(columns["age"], [30, np.nan, 41])
    assert columns["code"].tolist() == ["NA", None, None]
    assert columns["member"].tolist() == ["true", "false", None]
    assert columns["joined"].tolist() == ["2024-01-31", None, "2020-05-06"]
    np.testing.assert_array_equal(columns["vector"], [[1, 2], [np.nan, np.nan], [3, 4]])
    assert columns["tags"].tolist() == [("a", "b"), None, ("c",)]


@pytest.mark.parametrize("kind", ["pandas", "parquet"])
@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ({"src": [1.0, 2.0**60], "dst": [2, 1]}, "too large to be exact"),
        ({"src": [1, None], "dst": [2, 1]}, "row 2, column 'src': the endpoint is blank"),
        ({"src": [1, 2], "dst": [2, 1], "weight": [1, None]}, "row 2.*weight is blank"),
    ],
)
def test_bad_typed_edges(kind, tmp_path, edges, message):
    with pytest.raises(InputError, match=message):
        read_graph(edges=TYPED[kind](edges, tmp_path / "e"))


def test_plain_python_edges_and_a_frame_whose_rows_are_the_ids(arcs):
    frame = pd.DataFrame({"size": [1, 1, 2], "kind": pd.Categorical(["x", None, "y"])})
    graph = read_graph(nodes=frame, edges=np.array([[0, 1], [1, 2], [2, 3]]))
    assert set(arcs(graph)) == {("0", "1"), ("1", "2"), ("2", "3")}
    np.testing.assert_array_equal(graph.columns["size"], [1, 1, 2, np.nan])
    assert graph.columns["kind"].tolist() == ["x", None, "y", None]
    assert read_graph(edges=[("a", "b")]).num_edges == 1
    assert read_graph(nodes=frame, edges=pd.DataFrame(columns=["src", "dst"])).num_nodes == 3
    with pytest.raises(InputError, match="does not make a table"):
        read_graph(edges=3)


def test_short_forms(arcs):
    graph = read_graph(nodes=np.eye(3), edges=nx.path_graph(3).edges, labels={2: "art"})
    assert set(arcs(graph)) == {("0", "1"), ("1", "2")}
    assert graph.columns["x"].tolist() == np.eye(3).tolist()
    assert graph.columns["label"].tolist() == [None, None, "art"]
    assert read_graph(nodes=["b", "a"], edges={("a", "b")}).ids.tolist() == ["b", "a"]


def test_edges_as_networkx_lists_them_keep_their_weights(arcs):
    graph = read_graph(edges=[("a", "b", {"weight": 3}), ("b", "c", {"weight": 0.5})])
    assert arcs(graph) == {("a", "b"): 3, ("b", "c"): 0.5}


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame])
def test_durations_are_seconds_and_numpy_times_are_dates(kind):
    waits, days = np.array([90, "NaT"], "m8[m]"), np.array(["2024-03-31", "NaT"], "M8[D]")
    columns = {"id": ["a", "b"], "wait": waits.astype("m8[ns]"), "day": days.astype("M8[ns]")}
    table = read_graph(nodes=kind(columns)).table
    assert table["wait"].to_pylist() == [5400, None]
    assert table["day"].to_pylist() == [datetime.datetime(2024, 3, 31), None]


def test_periods_and_intervals_are_read_as_pandas_prints_them():
    months = pd.period_range("2024-01", periods=2, freq="M")
    frame = pd.DataFrame({"id": ["a", "b"], "month": months, "age": pd.cut([3, 30], [0, 18, 65])})
    table = read_graph(nodes=frame).table
    assert table["month"].to_pylist() == ["2024-01", "2024-02"]
    assert table["age"].to_pylist() == ["(0, 18]", "(18, 65]"]


def test_equally_long_lists_of_long_codes_are_not_rounded():
    codes = [[100_000_001, 7], [100_000_002, 7]]
    table = read_graph(nodes={"id": ["a", "b"], "bought": codes}).table
    assert table["bought"].to_pylist() == [["100000001", "7"], ["100000002", "7"]]


def test_a_later_edit_of_the_frame_leaves_the_graph_alone():
    frame = pd.DataFrame({"id": ["a", "b"], "age": [30.0, 41.0]})
    graph = read_graph(nodes=frame)
    frame.loc[0, "age"] = 99.0
    assert graph.table["age"].to_pylist() == [30, 41]


def test_ids_that_pandas_made_floats_find_their_nodes():
    frame = pd.DataFrame({"id": [7.0, 3.0]})
    assert rows_of(read_graph(nodes=frame), frame["id"][::-1]).tolist() == [1, 0]


def test_an_edge_index_is_not_taken_for_two_rows(arcs):
    with pytest.raises(InputError, match="transpose"):
        read_graph(edges=np.array([[0, 1, 2, 3], [1, 2, 3, 0]]))


def test_a_workbook_with_both_sheets(tmp_path, arcs):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this study"])
    sheets = {
        "Ties": [["From", "To", "Weight"], [1, "007", 1.5]],
        "People": [["Our people"], [], [None, "Id", "Born"], [None, 1, datetime.date(1990, 1, 2)]],
    }
    sheets["People"].append([None, "007"])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    for graph in (read_graph(path), read_graph(nodes=path, edges=path, node_sheet="people")):
        assert arcs(graph) == {("1", "007"): 1.5}
        assert graph.columns["Born"].tolist() == ["1990-01-02", None]
        assert graph.source.lines.tolist() == [4, 5]
    with pytest.raises(InputError, match="no sheet 'Folk'"):
        read_graph(path, node_sheet="Folk")


def network(kind):
    graph = kind()
    graph.add_nodes_from([("0", {"topic": "é"}), ("1", {"topic": "law"}), ("2", {})])
    graph.add_edge("0", "1", weight=2.5)
    return graph


def node_link(graph, path):
    path.write_text(json.dumps(nx.node_link_data(graph, edges="links"), indent=1))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize(
    ("suffix", "write"),
    [("graphml", nx.write_graphml), ("gexf", nx.write_gexf), ("gml.gz", nx.write_gml), ("", None)],
)
def test_networkx_and_its_formats(tmp_path, arcs, kind, suffix, write):
    source = network(kind)
    if write:
        write(source, source := tmp_path / f"graph.{suffix}")
    graph = read_graph(source)
    assert graph.columns["topic"].tolist() == ["é", "law", None]
    assert arcs(graph) == {("0", "1"): 2.5} | ({("1", "0"): 2.5} if kind is nx.Graph else {})
    assert not graph.directed
    assert any("says that" in line for line in graph.source.remarks) == (kind is nx.DiGraph)


def test_node_link_json(tmp_path, arcs):
    node_link(network(nx.DiGraph), path := tmp_path / "graph.json")
    graph = read_graph(path)
    assert (graph.num_nodes, arcs(graph)) == (3, {("0", "1"): 2.5})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.graphml", "<graphml><graph><node id="),
        ("g.gexf", "<gexf/>"),
        ("g.gml", "graph [ node [ id"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1\n"),
        ("g.npz", "PK\x03\x04"),
        ("g.npz", "words"),
        ("g.jsonl", '{"source": 1, "target": 2}\n{"source": '),
    ],
)
def test_broken_files_are_refused_by_name(file, name, content):
    with pytest.raises(InputError, match=name):
        read_graph(file(content, name))


def test_matrices(tmp_path, arcs):
    matrix = scipy.sparse.csr_array([[0, 2, 0], [0, 0, 0], [0, 0, 0]])
    scipy.sparse.save_npz(tmp_path / "m.npz", matrix)
    scipy.io.mmwrite(tmp_path / "m.mtx", matrix)
    for source in (matrix, matrix.toarray(), tmp_path / "m.npz"):
        assert arcs(read_graph(source)) == {("0", "1"): 2}
    graph = read_graph(tmp_path / "m.mtx")
    assert (graph.num_nodes, arcs(graph)) == (3, {("1", "2"): 2})
    with pytest.raises(InputError, match="from 0 to 1 weighs -2"):
        read_graph(-matrix)


@pytest.fixture
def npz(tmp_path):
    def save(**arrays):
        np.savez(tmp_path / "g.npz", **{"edge_index": [[0], [1]], "num_nodes": 3} | arrays)
        return tmp_path / "g.npz"

    return save


def test_npz(npz, arcs):
    sparse = {"x_data": [5.0], "x_indices": [1], "x_indptr": [0, 0, 1, 1], "x_shape": [3, 2]}
    more = {"class_names": ["art", "law"], "graph_id": [0, 0, 1], "directed": False}
    graph = read_graph(npz(y=[1, -1, 0], train_mask=[True, False, False], **sparse, **more))
    assert list(graph.columns) == ["x", "y"]
    assert graph.columns["x"].toarray().tolist() == [[0, 0], [0, 5], [0, 0]]
    assert graph.columns[graph.source.target].tolist() == ["law", None, "art"]
    assert graph.source.masks["train"].tolist() == [[True, False, False]]
    assert graph.source.masks["test"].tolist() == [[False] * 3]
    assert set(arcs(graph)) == {("0", "1"), ("1", "0")}
    assert read_graph(npz(y=[0.5, -1, 2])).columns["y"].tolist() == [0.5, -1, 2]
    several = read_graph(npz(y=[[0, 1], [-1, -1], [1, 1]]))
    np.testing.assert_array_equal(several.columns["y"], [[0, 1], [np.nan, np.nan], [1, 1]])
    assert several.source.class_names == ("0", "1")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"edge_index": [[0], [3]]}, "from 0 to 2"),
        ({"edge_index": [[0, 1]]}, "2 × E"),
        ({"x": np.ones((2, 2))}, "one row for each"),
        ({"x_data": [1.0], "x_indices": [9], "x_indptr": [0, 1, 1, 1], "x_shape": [3, 2]}, "CSR"),
        ({"y": [0, 1, 2], "class_names": ["a", "b"]}, "class_names"),
        ({"val_mask": [0, 2]}, "val_mask"),
        ({"y": np.array([{}, {}, {}])}, "pickled"),
        ({"num_nodes": 10**10}, "limit"),
    ],
)
def test_bad_npz(npz, arrays, message):
    with pytest.raises(InputError, match=message):
        read_graph(npz(**arrays))


def test_pyg_data(arcs):
    import torch
    from torch_geometric.data import Data

    masks = torch.tensor([[True, False], [False, True], [False, False]])
    edges = {"edge_index": torch.tensor([[0], [2]]), "edge_weight": torch.tensor([3.0])}
    data = Data(
        torch.eye(3).to_sparse(), y=torch.tensor([[4], [-1], [0]]), train_mask=masks, **edges
    )
    graph = read_graph(data)
    assert arcs(graph) == {("0", "2"): 3}
    assert graph.columns["x"].toarray().tolist() == np.eye(3).tolist()
    assert graph.columns["y"].tolist() == ["4", None, "0"]
    assert graph.source.masks["train"].tolist() == masks.T.tolist()


def test_reading_imports_only_what_the_format_needs(npz, file):
    script = """
import sys, nodewise
heavy = {"torch", "sklearn", "networkx", "python_calamine", "sqlite3", "numba.np.arraymath"}
nodewise.read_graph(sys.argv[1]); print(sorted(heavy & set(sys.modules)))
nodewise.read_graph(sys.argv[2]); print(sorted(heavy & set(sys.modules)))
"""
    paths = [npz(), file("1,2\n")]
    for path in paths:
        read_graph(path)  # so that the kernels are cached, and need no compiler
    command = [sys.executable, "-c", script, *paths]
    assert subprocess.check_output(command, text=True).split() == ["[]", "[]"]
