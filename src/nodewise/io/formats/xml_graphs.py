"""GraphML and GEXF. NetworkX's readers refuse or lose parts of files that Gephi and Neo4j write."""

from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element

from nodewise.errors import InputError
from nodewise.io.formats.networks import AttributedGraph, Edge
from nodewise.tables.names import listing

_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


def graphml(root: Element, name: str) -> AttributedGraph:
    """The nodes of a nested graph are nodes of the whole."""
    keys = {key.get("id"): key for key in root.iterfind("{*}key")}

    def attribute(key: Element, cell: str | None) -> dict[str, Any]:
        return {key.get("attr.name", key.get("id", "")): _typed(cell, key.get("attr.type"))}

    def attributes(element: Element, kind: str) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, default in defaults[kind]:
            values |= attribute(key, default)
        for data in element.iterfind("{*}data"):
            undeclared = Element("key", id=data.get("key", ""))
            if not len(data):
                values |= attribute(keys.get(data.get("key"), undeclared), data.text)
            elif label := data.findtext(".//{*}NodeLabel"):  # of yEd's drawing
                values["label"] = label
        return values

    stated = [(key, cell) for key in keys.values() if (cell := key.findtext("{*}default"))]
    defaults = {
        kind: [(key, cell) for key, cell in stated if key.get("for", "all") in (kind, "all")]
        for kind in ("node", "edge")
    }
    if len(root.findall("{*}graph")) > 1 or root.find(".//{*}hyperedge") is not None:
        raise InputError(
            f"{name} has several graphs or a hyperedge. Save one graph of plain edges."
        )
    nodes = [(node.attrib["id"], attributes(node, "node")) for node in root.iterfind(".//{*}node")]
    edges = []
    for graph in root.iterfind(".//{*}graph"):
        usual = "true" if graph.get("edgedefault") == "directed" else "false"
        for edge in graph.iterfind("{*}edge"):
            directed = edge.get("directed", usual) in ("true", "1")
            edges.append(Edge(*_ends(edge), directed, attributes(edge, "edge")))
    return AttributedGraph(nodes, edges)


def gexf(root: Element, name: str) -> AttributedGraph:
    """Of an attribute that changes over time, the value listed last is kept."""
    graph = root.find("{*}graph")
    if graph is None:
        raise ValueError("it has no graph")
    declared: dict[str | None, list[Element]] = {"node": [], "edge": []}
    for group in graph.iterfind("{*}attributes"):
        declared.setdefault(group.get("class"), []).extend(group.iterfind("{*}attribute"))
    # Early files refer to an attribute by its position.
    keys = {
        kind: {str(k): key for k, key in enumerate(group)} | {key.get("id"): key for key in group}
        for kind, group in declared.items()
    }
    changing = set()

    def attributes(element: Element, kind: str, own: dict[str, str]) -> dict[str, Any]:
        cells = {key: cell for key in declared[kind] if (cell := key.findtext("{*}default"))}
        seen = set()
        for value in element.iterfind("{*}attvalues/{*}attvalue"):
            ref = value.get("for", value.get("id", ""))
            key = keys[kind].setdefault(ref, Element("attribute", title=ref, type=own.get(ref, "")))
            if key in seen:
                changing.add(key.get("title", ref))
            seen.add(key)
            cells[key] = value.get("value", "")
        values = {
            k.get("title", k.get("id", "")): _typed(c, k.get("type")) for k, c in cells.items()
        }
        if "weight" in own and "Weight" in values:  # Gephi's title for a weight that changes
            values["weight"] = values.pop("Weight")
        return values | {k: _typed(element.get(k), own[k]) for k in own if k in element.attrib}

    nodes = [
        (node.attrib["id"], attributes(node, "node", {"label": "string"}))
        for node in graph.iterfind(".//{*}node")
    ]
    edges = []
    for edge in graph.iterfind(".//{*}edge"):
        directed = edge.get("type", graph.get("defaultedgetype", "")).lower() == "directed"
        values = attributes(edge, "edge", {"weight": "double", "label": "string", "kind": "string"})
        edges.append(Edge(*_ends(edge), directed, values))
    if any("weight" in edge.attributes for edge in edges):
        for listed in edges:
            listed.attributes.setdefault("weight", 1.0)  # as the format says
    remark = f"{name}: the last values are used of {listing(sorted(changing))}, which change."
    return AttributedGraph(nodes, edges, [remark] if changing else [])


def _ends(edge: Element) -> tuple[str, str]:
    return edge.attrib["source"], edge.attrib["target"]


def _typed(cell: str | None, kind: str | None) -> Any:
    """The cell as its declared type; as text, if it is not of that type."""
    with suppress(ValueError, KeyError):
        if cell and kind in ("int", "integer", "long", "short", "byte"):
            return int(cell)
        if cell and kind in ("float", "double"):
            return float(cell)
        if cell and kind == "boolean":
            return _TRUTHS[cell.strip().lower()]
    return cell or None
