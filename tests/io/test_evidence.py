"""Where a file leaves something open, it is settled by evidence or asked about."""

import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nodewise import InputError, read_graph
from nodewise.io.write import write_table

GEXF = '<gexf><graph><nodes><node id="1"/><node id="2"/></nodes><edges>{}</edges></graph></gexf>'
CYTOSCAPE = {"nodes": [{"data": {"id": 1}}, {"data": {"id": 2}}]}
CYTOSCAPE["edges"] = [{"data": {"source": 1, "target": 2}}]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("e.csv", "n,payer,payee\n1,2,1\n2,1,3\n", {("2", "1"): 1, ("1", "3"): 1}),
        ("e.tsv", "V1\tV2\nP1\tQ7\n", {("P1", "Q7"): 1}),
        ("e.txt", "#n1 n2 weight\n1 2 7\n", {("1", "2"): 7}),
        ("e.txt", "id id\n1 2\n", {("1", "2"): 1}),
        ("e.txt", "% sym\n1 2\t5\n2 3\t1\n", {("1", "2"): 1, ("2", "3"): 1}),
        ("e.txt", "% bip\n1 1\n2 1\n", {("1", "target:1"): 1, ("2", "target:1"): 1}),
        ("e.csv", "source,target,Type\na,b,Undirected\nb,c,Directed\n", "ab ba bc"),
        ("e.csv", "who,friend,from,to\na,b,2020-01-01,2021-01-01\nb,c,2020-02-01,\n", "ab bc"),
        ("e.csv", "start_at,end_at,start_id,end_id\n2020-01-01T10:00,2020-01-01T11:00,a,b\n", "ab"),
        ("e.csv", "who,friend,start,end\na,b,1998,2004\nb,c,2001,\n", "ab bc"),
        ("g.sif", "a pp b c\nd\n", "ab ac"),
        ("g.gexf", GEXF.format('<edge source="1" target="2" type="directed"/>'), "12"),
        ("g.gml", "graph [ Creator X node [ id 1 ] edge [ source 1 target 2 ] ]", "12 21"),
        ("g.cyjs", json.dumps({"elements": CYTOSCAPE}), "12"),
    ],
)
def test_what_the_file_shows_is_taken(file, arcs, name, content, expected):
    if isinstance(expected, str):
        expected = dict.fromkeys(map(tuple, expected.split()), 1)
    assert arcs(read_graph(file(content, name))) == expected


@pytest.mark.parametrize(
    ("name", "content", "question"),
    [
        ("e.txt", "900 1 2\n900 2 3\n905 3 1\n", "--src and --dst"),
        ("e.csv", "from_bank,to_bank,from_iban,to_iban\nx,x,a,b\nx,x,b,c\n", "--src 'from_iban'"),
        ("e.csv", "From Bank,Account,To Bank,Account\n1,a,1,b\n1,b,1,c\n", "--src and --dst"),
        ("e.csv", "source,target,km\nid,id,km\n1,2,3\n2,3,4\n3,1,5\n", "second line"),
        ("e.csv", "source,target\n(code),(code)\na,b\nb,c\nc,a\n", "second line"),
        ("e.csv", "user1,user2,source,target\na,b,web,0\nc,d,web,0\ne,a,web,0\n", "--src 'user1'"),
        ("e.csv", "shop,buyer\n1,2\n2,2\n", "--bipartite"),
        ("e.csv", "src,dst\na b,c\na\xa0b,c\n", "no-break"),
        ("e.txt", "nodedef>name\na\n", "GDF"),
        ("e.txt", "digraph G {\na -> b\n}\n", "DOT"),
        ("g.json", '{"graph": {"a": 1}, "more": {"b": 2}}', "layout"),
    ],
    ids=range(11),
)
def test_what_it_does_not_show_is_asked(file, name, content, question):
    with pytest.raises(InputError, match=question):
        read_graph(file(content, name))


def test_the_node_table_of_a_bipartite_graph_keeps_its_ids(arcs):
    edges = {"shop": [1, 2], "buyer": [2, 2]}
    graph = read_graph(nodes={"buyer": [2, 1], "age": [30, 40]}, edges=edges, bipartite=True)
    assert set(arcs(graph)) == {("shop:1", "2"), ("shop:2", "2")}
    assert graph.table["age"].to_pylist() == [30, 40, None, None]


def test_row_numbers_can_be_the_ids(file):
    given = {"nodes": file("0.5,1.5\n2.5,3.5\n"), "edges": [(0, 1)]}
    with pytest.raises(InputError, match="--id none"):
        read_graph(**given)
    assert read_graph(**given, id="none").table["column_1"].to_pylist() == ["0.5", "2.5"]


def test_every_edge_row_is_kept_and_typed_ids_stay_typed():
    graph = read_graph(edges={"src": [5, 5, 9], "dst": [9, 9, 9], "note": ["a", None, "c"]})
    assert (graph.edges.source.tolist(), graph.edges.target.tolist()) == ([0, 0, 1], [1, 1, 1])
    assert graph.edges.table["note"].to_pylist() == ["a", None, "c"]
    assert (graph.typed_ids(slice(None)).tolist(), graph.ids.tolist()) == ([5, 9], ["5", "9"])


def test_parts_of_several_types_in_subfolders(tmp_path, arcs):
    (tmp_path / "day=2").mkdir()
    for path, src, weight in (("0.parquet", b"a", 1), ("day=2/0.parquet", b"c", 0.5)):
        pq.write_table(pa.table({"src": [src], "dst": ["b"], "weight": [weight]}), tmp_path / path)
    graph = read_graph(tmp_path)
    assert arcs(graph) == {("a", "b"): 1, ("c", "b"): 0.5}
    assert graph.edges.table["day"].to_pylist() == [None, "2"]


def test_unusual_arrow_types():
    columns = {"id": pa.array([1, 2]).cast(pa.decimal128(20)), "none": pa.nulls(2)}
    table = read_graph(nodes=pa.table(columns | {"half": np.float16([0.5, 2])})).table
    assert [column.to_pylist() for column in table.values()] == [[None, None], [0.5, 2]]


def test_a_message_about_a_label_names_its_file(file):
    graph = read_graph(nodes={"id": ["a", "b"]}, labels=file("id,team\nb,x\n"))
    assert graph.source.place(1, "team").endswith("table.csv, row 2, column 'team'")


def test_a_formula_that_was_never_computed_is_named(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "x"], ["a", "=1+1"]):
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="B2 is a formula"):
        read_graph(nodes=tmp_path / "book.xlsx")


@pytest.mark.parametrize("name", ["a", "a,b"])
def test_results_load_with_their_types(tmp_path, name):
    score, known = np.append(np.ones(200), 0.5), np.ma.masked_equal(np.arange(201), 3)
    table = {"id": [name] * 201, "score": score, "known_label": known, "upper": score * np.inf}
    write_table(path := tmp_path / "out.csv", table)
    for frame in (pd.read_csv(path), pl.read_csv(path)):
        assert list(frame["score"]) == score.tolist() and frame["upper"][0] == np.inf
    assert pl.read_csv(path)["known_label"].to_list() == known.tolist()


@pytest.mark.parametrize(("name", "value"), [("p_a", np.nan), ("dim_0", np.inf), ("lower", np.nan)])
def test_an_answer_that_is_not_finite_is_never_written(tmp_path, name, value):
    with pytest.raises(InputError, match=name):
        write_table(tmp_path / "out.csv", {"id": ["a"], name: np.array([value])})
    assert not list(tmp_path.iterdir())
