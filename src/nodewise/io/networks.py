"""NetworkX graphs, and the formats that NetworkX reads: GraphML, GEXF and GML."""

import io
import re
from dataclasses import replace
from typing import Any

from nodewise.errors import InputError
from nodewise.graph.graph import Graph
from nodewise.io import limits
from nodewise.io.arrays import DIRECTED
from nodewise.io.cells import text
from nodewise.io.files import File, damaged
from nodewise.io.joining import graph_of_tables
from nodewise.io.session import Session
from nodewise.io.table import MemoryTable
from nodewise.io.utf8 import document
from nodewise.options.reading import ReadOptions

_DRAWING = {"viz", "graphics", "pid", "parents", "spells"}


def read_network(file: File, options: ReadOptions, session: Session) -> Graph:
    import networkx as nx

    limits.check_count(file.path.stat().st_size, limits.DOCUMENT_BYTES, "bytes", file.name)
    content = document(file, options.encoding, session)[0] if file.format == "gml" else ""
    try:
        if file.format == "graphml":
            network = nx.read_graphml(io.BytesIO(file.path.read_bytes()), force_multigraph=True)
        elif file.format == "gexf":
            network = nx.read_gexf(io.BytesIO(_current_gexf(file.path.read_bytes())))
        else:
            # Without this, NetworkX refuses a repeated edge.
            content = re.sub(r"\bmultigraph\s+\d", "", content)
            content = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", content, count=1)
            network = nx.parse_gml(content, label=None)
    except (
        nx.NetworkXError,
        SyntaxError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise damaged(file.name, file.format.upper(), error) from error
    for _, attributes in network.nodes(data=True):
        for key in _DRAWING & attributes.keys() if file.format != "graphml" else ():
            del attributes[key]
    if file.format == "gexf" and any("weight" in edge for *_, edge in network.edges(data=True)):
        network.graph["edge_default"] = {"weight": 1}  # as the format says
    return from_networkx(network, file.name, options, session)


def from_networkx(network: Any, name: str, options: ReadOptions, session: Session) -> Graph:
    """Node attributes become columns. The graph's own keys are the ids, unless ``id`` names one."""
    if not len(network):
        raise InputError(f"{name} has no nodes.")
    node_default, edge_default = (network.graph.get(f"{k}_default", {}) for k in ("node", "edge"))
    records = {node: node_default | values for node, values in network.nodes(data=True)}
    own = options.id if any(options.id in record for record in records.values()) else None
    ids = {node: text(record.pop(own, None) if own else node) for node, record in records.items()}
    nodes = MemoryTable.from_records(
        name, [{"~id": ids[node]} | record for node, record in records.items()], session
    )
    edges = [
        {"~from": ids[src], "~to": ids[dst], **edge_default, **values}
        for src, dst, values in network.edges(data=True)
    ]
    edge_table = MemoryTable.from_records(f"{name}, edges", edges, session)
    if network.is_directed() and not options.directed:
        edge_table.remarks.append(DIRECTED.format(name))
    options = replace(options, id="~id", src="~from", dst="~to")
    return graph_of_tables(nodes, edge_table, options, symmetric=not network.is_directed())


def _current_gexf(content: bytes) -> bytes:
    """NetworkX knows GEXF by its namespace, and Gephi has used more of those than it knows."""
    namespace = rb"""xmlns=["']https?://(www\.)?(gephi\.org/gexf|gexf\.net)[^"']*["']"""
    content = content.replace(b"<attvalue id=", b"<attvalue for=")  # version 1.0
    return re.sub(namespace, b'xmlns="http://www.gexf.net/1.2draft"', content, count=1)
