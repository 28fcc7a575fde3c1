from dataclasses import asdict
from itertools import pairwise

import numpy as np
import pytest

from nodewise import InputError, read_graph

SIX = ["007", "7", "NA", "1704.0010", "1704.001", str(2**53 + 1)]


@pytest.fixture
def read(file):
    def read_texts(nodes=None, edges=None, labels=None, **options):
        texts = {"nodes": nodes, "edges": edges, "labels": labels}
        paths = {role: file(text, f"{role}.csv") for role, text in texts.items() if text}
        return read_graph(**paths, **options)

    return read_texts


def test_ids_are_opaque_text(read, arcs):
    pairs = list(pairwise(SIX))
    graph = read("id\n" + "\n".join(SIX), "src,dst\n" + "".join(f" {a},{b} \n" for a, b in pairs))
    assert graph.ids.tolist() == SIX
    assert list(arcs(graph)) == pairs


def test_an_edge_table_with_only_a_header(read):
    graph = read("id,x\na,1\nb,2\n", "source,target,weight\n")
    assert (graph.num_nodes, graph.num_edges) == (2, 0)


def test_unknown_endpoints_follow_the_table_blank_and_sorted(read, arcs):
    graph = read("id,x\nb,1\na,2\n", "from,to\na,z\nb,a\na, y\ny,b\n")
    assert graph.ids.tolist() == ["b", "a", "y", "z"]
    assert graph.columns["x"].tolist() == ["1", "2", None, None]
    assert set(arcs(graph)) == {("a", "z"), ("b", "a"), ("a", "y"), ("y", "b")}
    assert graph.source.counts["unknown_endpoints"] == 2
    assert any("without features: 2" in remark for remark in graph.source.remarks)


def test_numbers_among_edges_alone_are_in_numeric_order(read):
    assert read(edges="10,9\n9,2\n").ids.tolist() == ["2", "9", "10"]


@pytest.mark.parametrize(
    ("id_", "endpoint"),
    [
        ("Ann", "ann"),
        ("7", "7.0"),
        ("007", "7"),
        ("145647315578475", "1.45647E+14"),
        ("é", "e\u0301"),
    ],
)
def test_one_id_in_two_spellings_is_refused(read, id_, endpoint):
    with pytest.raises(InputError) as refusal:
        read(f"id\na\nb\n{id_}\n", f"src,dst\na,b\nb,a\na,{endpoint}\n")
    assert repr(id_) in str(refusal.value)
    assert repr(endpoint) in str(refusal.value)


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        ("id,x\na,1\nb,2\na,3\n", None, r"row 4, column 'id': the id 'a' is repeated from row 2"),
        ("id,x\na,1\n ,2\n", None, r"row 3, column 'id': the id is blank"),
        ("id,x,x\na,1,2\n", None, "two columns named 'x'"),
        ("id,x\na,1\nb,2\nTotal,3\n", None, "row 4.*sums"),
        ("id,x\n", None, "no rows"),
        ("source,target\na,b\na,c\n", "id,x\na,1\n", "give it as --edges"),
        (None, "id,kind\na,x\nb,y\n", "give it as --nodes"),
        ("id\na\nb\n", "src,dst\nx,y\nx,a\n", r"Most ids.*'x', 'y'.*'a', 'b'"),
        ("id,name\n1,x\n2,y\n", "src,dst\nx,y\n", "--id 'name'"),
        (None, "src,dst\na,b\n\nb,\n", r"row 4, column 'dst': the endpoint is blank"),
        (None, "src,dst,weight\na,b,1\n\nb,c,\n", r"row 4, column 'weight': the weight is blank"),
        (None, "src,dst,weight\na,b,-1\n", r"row 2, column 'weight': the weight is '-1'"),
        (None, "src,dst,weight\na,b,NaN\n", r"row 2.*'NaN'"),
        (None, "src,dst,weight\na,b,inf\n", r"row 2.*'inf'"),
        (None, "src,dst\n1,2.0\n2,3.0\n", "'2' and '2.0'"),
        ("ann,x\nbob,y\ncat,z\n", "ann,bob\nbob,cat\n", "starts with 'ann'.*--header"),
        (None, "ann,bob\ncat,dan\n", "--header"),
    ],
)
def test_refusals_name_the_place_and_the_cause(read, nodes, edges, message):
    with pytest.raises(InputError, match=message):
        read(nodes, edges)


def test_only_a_column_named_weight_or_given_is_one(read, arcs):
    edges = "src,dst,amount:double\na,b,5\nb,c,0\n"
    graph = read(edges=edges)
    assert not graph.topology.weighted
    assert list(graph.edges.table) == ["amount:double"]
    assert arcs(read(edges=edges, weight="Amount")) == {("a", "b"): 5}
    assert arcs(read(edges="1 2 0.5\n", weight=3)) == {("1", "2"): 0.5}
    assert not read(edges="src,dst,weight\na,b,-3\n", weight="none").topology.weighted


@pytest.mark.parametrize(
    ("nodes", "edges", "ids", "columns"),
    [
        ("ann,x\nbob,y\n", "bob,ann\nann,bob\n", ["ann", "bob"], ["column_2"]),
        ("who,kind\nann,x\nbob,y\n", "one,other\nann,bob\n", ["ann", "bob"], ["kind"]),
        ("kind,who\nx,ann\ny,bob\n", "one,other\nann,bob\n", ["ann", "bob"], ["kind"]),
        (
            "p1,NA,a\np2,3,b\np3,4,c\n",
            "p2,p3\np3,p1\n",
            ["p1", "p2", "p3"],
            ["column_2", "column_3"],
        ),
        ("who,0,1,2\nann,.5,1,0\nbob,2,0,1\n", None, ["ann", "bob"], ["0", "1", "2"]),
        ("name:string,key:ID(P),:LABEL\nx,a,P\n", None, ["a"], ["name:string", ":LABEL"]),
        (",kind\nann,x\nbob,y\n", "src,dst\nann,bob\n", ["ann", "bob"], ["kind"]),
        (",kind\n0,x\n1,y\n", "src,dst\n0,1\n", ["0", "1"], ["kind"]),
        (",paper\n0,1\n1,0\n", "src,dst\n0,1\n1,0\n", ["1", "0"], []),
        ("a,\nb,\nc,x\n", "a,b\nb,c\n", ["a", "b", "c"], ["column_2"]),
        ("a b,\nc d,\ne f,x\n", "src,dst\na b,c d\n", ["a b", "c d", "e f"], ["column_2"]),
        ("# index, kind\n0,x\n1,y\n", "# source, target\n0,1\n", ["0", "1"], ["kind"]),
        ("#,id,kind\n1,a,x\n2,b,y\n", None, ["a", "b"], ["#", "kind"]),
        ("kind,who\nx,ann\ny,bob\n", "year,one,other\n1999,ann,bob\n", ["ann", "bob"], ["kind"]),
    ],
)
def test_headers_and_ids_are_found(read, nodes, edges, ids, columns):
    graph = read(nodes, edges)
    assert (graph.ids.tolist(), list(graph.columns)) == (ids, columns)


def test_options_override(read, arcs):
    graph = read("id,code\n1,a\n2,b\n", "p,q,r\nb,x,a\n", id="CODE", src="r", dst=1, directed=True)
    assert arcs(graph) == {("a", "b"): 1}
    assert graph.directed
    assert arcs(read(edges="source,target\na,b\n", src="target")) == {("b", "a"): 1}
    assert read(edges="ann,bob\ncat,dan\n", header="none").num_nodes == 4
    assert read(edges="0,1\n5,6\n", header=True).num_nodes == 2


@pytest.mark.parametrize(("cells", "display"), [("abc", "Label"), ("aaa", None)])
def test_a_column_of_names_is_for_display(read, cells, display):
    rows = "".join(f"{k},{cell}\n" for k, cell in enumerate(cells))
    assert read("Id,Label\n" + rows).source.display == display


def test_labels_join_on_id(read):
    graph = read("key,x\na,1\nb,2\nc,3\n", None, "node,topic\nc,art\nz,law\na,law\n", id="key")
    assert graph.columns["topic"].tolist() == ["law", None, "art"]
    assert graph.source.counts["unmatched_labels"] == 1
    assert len(graph.source.paths) == 2
    assert read("a,1\nb,1\n", None, "b,art\n").columns["label"].tolist() == [None, "art"]
    with pytest.raises(InputError, match="letter case"):
        read("id\na\nb\n", None, "id,topic\na,x\nB,y\n")


def test_a_few_labels_and_no_node_table(read):
    graph = read(edges="1 2\n2 3\n3 4\n4 5\n", labels="id,topic\n3,art\n9,law\n1,law\n")
    labels = dict(zip(graph.ids, graph.columns["topic"], strict=True))
    assert labels == {"3": "art", "9": "law", "1": "law", "2": None, "4": None, "5": None}


def test_saved_options_read_new_files_as_the_first(read):
    first = read("Id,x\na,1\nb,2\n", "Source,Target\na,b\n", directed=True)
    again = read("node\nb\na\n", "to,from,weight\na,b,9\n", **asdict(first.source.options))
    assert again.directed
    assert not again.topology.weighted
    weighted = read(edges="src,dst,Weight\na,b,2\n")
    with pytest.raises(InputError, match="no column 'weight'"):
        read(edges="src,dst\na,b\n", **asdict(weighted.source.options))


def test_a_graph_passes_through(read):
    graph = read(edges="1,2\n2,1\n")
    assert read_graph(graph) is graph
    assert read_graph(graph, directed=True).num_edges == 2


def test_a_missing_file_gets_a_suggestion(file):
    with pytest.raises(InputError, match=r"Did you mean .*edges\.csv"):
        read_graph(file("1,2\n", "edges.csv").with_name("egdes.csv"))


def test_many_batches_keep_each_weight_with_its_edge(file):
    src = np.arange(300_000)
    rows = "".join(f"{k},{k + 1},{k + 1}\n" for k in src.tolist())
    graph = read_graph(file("src,dst,weight\n" + rows))
    np.testing.assert_array_equal(graph.arcs.indices, src)
    np.testing.assert_array_equal(graph.arcs.weights, src + 1)
