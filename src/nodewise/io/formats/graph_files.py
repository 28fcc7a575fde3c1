"""Files that hold nodes and edges with attributes: GraphML, GEXF, GML and SIF."""

import html
import re
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

from nodewise.io.files import File, reading
from nodewise.io.formats import xml_graphs
from nodewise.io.formats.networks import AttributedGraph, Edge
from nodewise.io.utf8 import as_utf8
from nodewise.options.reading import ReadOptions

_GML_TOKEN = re.compile(r'#.*|("[^"]*"|[\[\]"]|[^\s\[\]"]+)')
_DRAWING = ("graphics", "LabelGraphics")
_DEEPEST = 100
Block = dict[str, list[Any]]  # of GML: every value of each key


def read_network(file: File, options: ReadOptions) -> AttributedGraph:
    with reading(file.name, "GraphML" if file.format == "graphml" else file.format.upper()):
        if file.format in ("graphml", "gexf"):
            read = xml_graphs.graphml if file.format == "graphml" else xml_graphs.gexf
            return read(ElementTree.fromstring(bytes(file.data).lstrip()), file.name)
        data, remarks = as_utf8(file, options.encoding)
        network = (_gml if file.format == "gml" else _sif)(str(data, "utf-8"))
    network.remarks += remarks
    return network


def _sif(content: str) -> AttributedGraph:
    """A line is a node, then perhaps a relation and any number of targets."""
    nodes, edges = [], []
    for line in filter(str.strip, content.splitlines()):
        source, *rest = line.strip().split("\t" if "\t" in line else None)
        if len(rest) == 1:
            raise ValueError(f"the line {line[:60]!r} has a relation but no target")
        nodes += [source, *rest[1:]]
        edges += [Edge(source, target, True, {"relation": rest[0]}) for target in rest[1:]]
    return AttributedGraph([(node, {}) for node in dict.fromkeys(nodes)], edges)


def _gml(content: str) -> AttributedGraph:
    (graph,) = _blocks(content)["graph"]
    directed = graph.get("directed") == [1]
    nodes = [(_key(node, "id"), _attributes(node)) for node in graph.get("node", [])]
    edges = []
    for edge in graph.get("edge", []):
        source, target = _key(edge, "source"), _key(edge, "target")
        own = edge.pop("directed", [directed])  # Gephi says it of each edge
        edges.append(Edge(source, target, own == [1], _attributes(edge)))
    return AttributedGraph(nodes, edges)


def _key(block: Block, name: str) -> Any:
    values = block.pop(name, [])
    if len(values) != 1 or isinstance(values[0], dict):
        raise ValueError(f"a node or an edge has no single {name}")
    return values[0]


def _blocks(content: str) -> Block:
    open_blocks: list[Block] = [{}]
    tokens = filter(None, _GML_TOKEN.findall(content))
    for key in tokens:
        if key == "]" and len(open_blocks) > 1:
            open_blocks.pop()
            continue
        token = next(tokens, "]")
        if key[0] in '[]"' or token in ("]", '"') or len(open_blocks) > _DEEPEST:
            raise ValueError(f"it makes no sense at {key[:60]!r}")
        value = {} if token == "[" else _value(token)
        open_blocks[-1].setdefault(key, []).append(value)
        if token == "[":
            open_blocks.append(value)
    if len(open_blocks) > 1:
        raise ValueError("a bracket is never closed")
    return open_blocks[0]


def _value(token: str) -> Any:
    for number in (int, float):
        with suppress(ValueError):
            return number(token)
    return html.unescape(token.strip('"'))


def _attributes(block: Block) -> dict[str, Any]:
    """A key that is repeated holds a list. NetworkX marks a list of one."""
    return {
        key: values[0] if len(values) == 1 else [v for v in values if v != "_networkx_list_start"]
        for key, values in block.items()
        if key not in _DRAWING
    }
