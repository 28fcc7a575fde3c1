"""Graphs whose nodes and edges carry attributes: NetworkX's, and those of graph files."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Graph
from nodewise.io.formats.arrays import DIRECTED
from nodewise.io.formats.records import records_table
from nodewise.io.joining import graph_of_tables
from nodewise.options.reading import ReadOptions
from nodewise.tables.cells import text


class Edge(NamedTuple):
    source: Any
    target: Any
    directed: bool
    attributes: dict[str, Any]


@dataclass
class AttributedGraph:
    nodes: list[tuple[Any, dict[str, Any]]]  # each one's key and attributes
    edges: list[Edge]
    remarks: list[str] = field(default_factory=list)


def from_networkx(graph: Any) -> AttributedGraph:
    node_default, edge_default = (graph.graph.get(f"{k}_default", {}) for k in ("node", "edge"))
    directed = graph.is_directed()
    return AttributedGraph(
        [(node, node_default | values) for node, values in graph.nodes(data=True)],
        [Edge(a, b, directed, edge_default | values) for a, b, values in graph.edges(data=True)],
    )


def network_graph(network: AttributedGraph, name: str, options: ReadOptions) -> Graph:
    """Node attributes become columns. The graph's own keys are the ids, unless ``id`` names one."""
    keys = {key for key, _ in network.nodes}
    unlisted = dict.fromkeys(end for edge in network.edges for end in edge[:2] if end not in keys)
    nodes = [*network.nodes, *((key, {}) for key in unlisted)]
    if not nodes:
        raise InputError(f"{name} has no nodes.")
    own = options.id if any(options.id in values for _, values in nodes) else None
    records = [
        {"~id": _id(values.pop(own, None) if own else key), **values} for key, values in nodes
    ]
    ids = {key: record["~id"] for (key, _), record in zip(nodes, records, strict=True)}
    if len(ids) < len(nodes) and own:
        raise InputError(f"{name} lists two nodes with the same id. Keep one, or renumber them.")
    edges = [{"~from": ids[a], "~to": ids[b], **values} for a, b, _, values in network.edges]
    node_table, edge_table = records_table(name, records), records_table(f"{name}, edges", edges)
    node_table.remarks += network.remarks
    undirected = np.array([not edge.directed for edge in network.edges], bool)
    if not undirected.all() and not options.directed:
        edge_table.remarks.append(DIRECTED.format(name))
    options = replace(options, id="~id", src="~from", dst="~to", bipartite=False)
    return graph_of_tables(node_table, edge_table, options, symmetric=undirected)


def _id(key: Any) -> Any:
    return key if type(key) is int or isinstance(key, np.integer) else text(key)
