"""Published files, against counts made without the reader."""

import re

import openpyxl
import pyarrow.parquet as pq
import pytest

from nodewise import read_graph


def check(graph, ids, pairs, arcs):
    assert sorted(graph.ids) == sorted(map(str, ids))
    expected = {frozenset(map(str, pair)) for pair in pairs}
    assert set(map(frozenset, arcs(graph))) == expected
    assert graph.num_edges == len(expected)


@pytest.mark.parametrize(
    ("folder", "nodes", "edges", "headers", "first"),
    [
        ("air_routes", "air-routes-latest-nodes.csv", "air-routes-latest-edges.csv", (1, 1), 1),
        ("airports_usa", "labels-usa-airports.txt", "usa-airports.edgelist", (1, 0), 0),
        ("amlsim", "nodes.csv", "transactions.csv", (1, 1), 0),
        ("cora_linqs", "cora.content", "cora.cites", (0, 0), 0),
        ("facebook_pages", "facebook_target.csv", "facebook_edges.csv", (1, 1), 0),
        ("political_books", "political-books-nodes.csv", "political-books-edges.csv", (1, 1), 0),
    ],
)
def test_text_tables(shared, arcs, folder, nodes, edges, headers, first):
    paths = [shared / "files" / folder / name for name in (nodes, edges)]
    node_rows, edge_rows = (
        [
            re.split(r"[,\s]", line, maxsplit=3)
            for line in path.read_text("utf-8").split("\n")[skip:]
            if line
        ]
        for path, skip in zip(paths, headers, strict=True)
    )
    graph = read_graph(nodes=paths[0], edges=paths[1])
    check(graph, [row[0] for row in node_rows], [row[first : first + 2] for row in edge_rows], arcs)
    assert graph.source.counts["edge_rows"] == len(edge_rows)
    if folder == "air_routes":
        assert {"NA", "NAN", "INF"} <= set(graph.columns["code:string"])


def test_parquet(shared, arcs):
    paths = [shared / f"files/cora_parquet/cora_{name}.parquet.gzip" for name in ("nodes", "rels")]
    nodes, edges = (pq.read_table(path).to_pydict() for path in paths)
    graph = read_graph(nodes=paths[0], edges=paths[1])
    pairs = zip(edges["sourceNodeId"], edges["targetNodeId"], strict=True)
    check(graph, nodes["nodeId"], pairs, arcs)
    assert graph.columns["features"].tolist() == nodes["features"]


XML = (r"""<node id=["'](\w+)""", r"""<edge [^>]*source=["'](\w+)["'] target=["'](\w+)""")


@pytest.mark.parametrize(
    ("name", "patterns"),
    [
        ("air_routes/air-routes-small-latest.graphml", XML),
        ("political_books/political-books-network.graphml", XML),
        ("small/diseasome.gexf", XML),
        ("small/polbooks.gml", (r"\n +id (\d+)", r"source (\d+)\s+target (\d+)")),
        ("small/dolphins.mtx", (r"(?m)(?<![^\n ])(\d\d?)(?= \d+$|$)", r"(?m)^(\d+) (\d+)$")),
    ],
)
def test_graph_files(shared, arcs, name, patterns):
    path = shared / "files" / name
    ids, pairs = (re.findall(pattern, path.read_text("utf-8")) for pattern in patterns)
    check(read_graph(path), set(ids), pairs, arcs)


def test_workbook(shared, arcs):
    book = openpyxl.load_workbook(path := shared / "files/small/nodes_edges.xlsx", data_only=True)
    nodes, edges = ([row for row in book[name].values if row[0]][1:] for name in ("nodes", "edges"))
    check(read_graph(path), [row[0] for row in nodes], [row[:2] for row in edges], arcs)
