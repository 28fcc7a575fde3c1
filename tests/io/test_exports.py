"""Files in the layouts that other programs write."""

import io
import json
import tarfile

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nodewise import InputError, read_graph
from nodewise.features.target import infer_target
from nodewise.options.columns import TargetOptions
from tests.io.ods import cell, write_ods


def cells(graph):
    return {name: column.to_pylist() for name, column in graph.table.items()}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0,1\nann,bo\nbo,cy\n", [("ann", "bo"), ("bo", "cy")]),
        ("0,1\n5,6\n", [("0", "1"), ("5", "6")]),
        ("i,j\n1,1\n1,2\n", [("1", "1"), ("1", "2")]),
        ("#Row ID\tGene A\tGene B\n5\t61\t23\n9\t84\t61\n", [("61", "23"), ("84", "61")]),
    ],
)
def test_headers(file, content, expected):
    graph = read_graph(edges=file(content))
    ends = graph.ids[graph.edges.source], graph.ids[graph.edges.target]
    assert list(zip(*ends, strict=True)) == expected


@pytest.mark.parametrize(
    ("name", "content", "question"),
    [
        ("e.csv", "round,won,lost\n1,2,5\n1,4,3\n2,3,2\n2,1,4\n3,6,1\n", "nothing says which"),
        ("e.csv", "uid,iid\n1,1\n2,1\n", "--bipartite"),
        ("e.csv", "uid,product\n1,1\n2,1\n", "--bipartite"),
        ("g.txt", '*Vertices 2\n1 "a"\n2 "b"\n*Arcs\n1 2\n', "Pajek"),
        ("g.txt", "1 Ann\n2 Bo\n#\n1 2\n", "TGF"),
        ("g.json", '{"elements": [{"data": {"id": "a"}}]}', "layout"),
        ("g.graphml", '<graphml><graph><node id="a"/><node id="a"/></graph></graphml>', "repeated"),
    ],
    ids=range(7),
)
def test_what_would_be_misread_is_refused(file, name, content, question):
    with pytest.raises(InputError, match=question):
        read_graph(file(content, name))


def test_an_archive_and_other_arrays_are_named(tmp_path):
    with tarfile.open(tmp_path / "data.tgz", "w:gz") as archive:
        member = tarfile.TarInfo("edges.csv")
        member.size = 4
        archive.addfile(member, io.BytesIO(b"1,2\n"))
    with pytest.raises(InputError, match="is an archive"):
        read_graph(tmp_path / "data.tgz")
    np.savez(tmp_path / "g.npz", adj=np.eye(2))
    with pytest.raises(InputError, match="Save the edges as edge_index"):
        read_graph(tmp_path / "g.npz")


def test_r_gives_its_row_names_no_header(file):
    graph = read_graph(nodes=file('"age" "group"\n"ann" 3 "x"\n"bo" 4 "y"\n', "n.txt"))
    assert (list(graph.ids), cells(graph)) == (["ann", "bo"], {"age": [*"34"], "group": [*"xy"]})


def test_json_graphs(file, arcs):
    adjacency = json.dumps(nx.adjacency_data(nx.DiGraph([(1, 2), (2, 3)])))
    assert set(arcs(read_graph(file(adjacency, "g.json")))) == {("1", "2"), ("2", "3")}
    nodes = [{"key": "a", "attributes": {"size": 3}}, {"key": "b"}]
    edges = [{"source": "a", "target": "b", "attributes": {"weight": 5}}]
    graph = read_graph(file(json.dumps({"nodes": nodes, "edges": edges}), "sigma.json"))
    assert (arcs(graph), cells(graph)) == ({("a", "b"): 5}, {"size": [3, None]})


def test_graphml_with_a_nested_graph_and_a_repeated_edge_id(file, arcs):
    edge = '<edge id="e" source="a" target="b"><data key="weight">{}</data></edge>'
    content = f"""
        <?xml version="1.0"?><graphml><graph edgedefault="directed">
        <node id="a"><graph><node id="inner"/></graph></node><node id="b"/>
        {edge.format(2)}{edge.format(3)}</graph></graphml>"""
    graph = read_graph(file(content, "g.graphml"))
    assert (list(graph.ids), arcs(graph)) == (["a", "inner", "b"], {("a", "b"): 5})


def test_gexf_with_changing_values_an_empty_default_and_mixed_directions(file, arcs):
    content = """<gexf><graph defaultedgetype="directed"><attributes class="node">
        <attribute id="s" title="size" type="integer"><default/></attribute></attributes><nodes>
        <node id="a"><attvalues><attvalue for="s" value="1"/><attvalue for="s" value="2"/>
        </attvalues></node><node id="b"><attvalues><attvalue id="0" value="7"/></attvalues></node>
        <node id="c"/></nodes><edges><edge source="a" target="b"/>
        <edge source="b" target="c" type="undirected"/></edges></graph></gexf>"""
    graph = read_graph(file(content, "g.gexf"))
    assert cells(graph) == {"size": [2, 7, None]}
    assert set(arcs(graph)) == {("a", "b"), ("b", "c"), ("c", "b")}


def test_labels_do_not_land_on_the_numbers_that_gml_gave(tmp_path):
    nx.write_gml(nx.Graph([(2, 0), (0, 1)]), path := tmp_path / "g.gml")
    with pytest.raises(InputError, match="--id 'label'"):
        read_graph(path, labels={2: "red", 0: "blue"})
    graph = read_graph(path, labels={"id": [2, 0], "team": ["red", "blue"]}, id="label")
    assert (list(graph.ids), cells(graph)) == ([*"201"], {"team": ["red", "blue", None]})


def test_a_saved_index_holds_the_ids(tmp_path):
    frame = pd.DataFrame({"rank": [3, 1, 2]}, pd.RangeIndex(1, 4))
    frame.to_parquet(tmp_path / "unnamed")
    frame.rename_axis("person").to_parquet(tmp_path / "named")
    with pytest.raises(InputError, match="--id 2 for the index"):
        read_graph(nodes=tmp_path / "unnamed", edges=[(1, 2), (2, 3)])
    for name, options in {"unnamed": {"id": 2}, "named": {}}.items():
        graph = read_graph(nodes=tmp_path / name, edges=[(1, 2), (2, 3)], **options)
        assert (list(graph.ids), cells(graph)) == ([*"123"], {"rank": [3, 1, 2]})


def test_a_folder_of_text_parts_but_no_delta_table(file, tmp_path, arcs):
    for name, content in {"part-0.csv": "src,dst\na,b\n", "part-1.csv": "dst,src\nc,b\n"}.items():
        file(content, name)
    file("done", "_SUCCESS")
    assert set(arcs(read_graph(tmp_path))) == {("a", "b"), ("b", "c")}
    file("{}", "_delta_log/0.json")
    with pytest.raises(InputError, match="Delta"):
        read_graph(tmp_path)


def test_spark_vectors_and_decimal_ids(tmp_path, arcs):
    whole = {"type": 1, "size": None, "indices": None, "values": [1.0, 2.0, 3.0]}
    sparse = {"type": 0, "size": 3, "indices": [2], "values": [5.0]}
    ids = pa.array([10**18 + 1, 2]).cast(pa.decimal128(38))
    pq.write_table(pa.table({"id": ids, "v": [whole, sparse]}), tmp_path / "n")
    pq.write_table(pa.table({"src": ids[:1], "dst": [b"2"]}), tmp_path / "e")
    graph = read_graph(nodes=tmp_path / "n", edges=tmp_path / "e")
    assert graph.table["v"].toarray().tolist() == [[1, 2, 3], [0, 0, 5]]
    assert set(arcs(graph)) == {(str(10**18 + 1), "2")}


def test_polars_types_that_arrow_has_and_lacks():
    frame = pl.DataFrame({"id": [1, 2], "none": [None, None]})
    assert cells(read_graph(nodes=frame)) == {"none": [None, None]}
    with pytest.raises(InputError, match="Cast that column"):
        read_graph(nodes=frame.with_columns(pl.col("id").cast(pl.Int128)))


def test_a_hidden_sheet_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.title, book.active.sheet_state = "nodes", "hidden"
    for row in (["id"], ["old"]):
        book.active.append(row)
    sheet = book.create_sheet("People")
    for row in (["id", "team"], ["a", "red"], ["b"], ["c"]):
        sheet.append(row)
    sheet.merge_cells("B2:B3")
    book.save(path := tmp_path / "book.xlsx")
    assert cells(read_graph(nodes=path)) == {"team": ["red", "red", None]}
    assert list(read_graph(nodes=path, node_sheet="nodes").ids) == ["old"]


def test_an_open_document_sheet_with_merged_cells(tmp_path):
    red, covered = cell("red", 'table:number-rows-spanned="2"'), "<table:covered-table-cell/>"
    write_ods(path := tmp_path / "book.ods", [["id", "team"], ["a", red], ["b", covered], ["c"]])
    assert cells(read_graph(nodes=path)) == {"team": ["red", "red", None]}


@pytest.mark.parametrize(
    ("target", "message"),
    [("team", "known.csv, column 'team' has a single class"), ("tema", "known.csv, has no column")],
)
def test_a_message_about_a_column_of_labels_names_their_file(file, target, message):
    graph = read_graph(nodes=["a", "b"], labels=file("id,team\na,x\nb,x\n", "known.csv"))
    with pytest.raises(InputError, match=message):
        infer_target(graph, target, TargetOptions())
