"""From a Graph to the links that are predicted: their times, and which nodes can be which end."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.graph.graph import Graph
from nodewise.io.kinds import name_two_things
from nodewise.links.graph import LinkGraph, Pairs
from nodewise.tables.cells import Column, is_flat, single_chunk
from nodewise.tables.ids import as_text
from nodewise.tables.names import find_column
from nodewise.tables.times import Times, read_times
from nodewise.training.known import hashes_of

_USERS = re.compile("user|customer|client|household|shopper|visitor|viewer|listener", re.IGNORECASE)
_ITEMS = re.compile("item|product|article|sku|movie|film|book|song|track|video", re.IGNORECASE)


def every_time(cells: Column, where: str) -> Times:
    times = read_times(cells, where)
    if len(blank := np.flatnonzero(np.isnan(times.values))):
        raise InputError(
            f"{where} is blank in data row {blank[0] + 1:,}, but every row needs a date or a "
            "number. Fill it in, or delete the row."
        )
    return times


def edge_times(graph: Graph, name: str) -> Times:
    if graph.edges is None or not graph.edges.table:
        raise InputError(
            f"--time names a column of the edge table, but the edges have no column {name!r}, nor "
            "any other beside their two ends."
        )
    found = find_column(graph.edges.table, name, "The edge table")
    return every_time(graph.edges.table[found], f"The edge table's column {found!r}")


def is_bipartite(graph: Graph) -> bool:
    """Whether the rows lead from one set of nodes to another."""
    source, target = _rows(graph)
    shared = np.flatnonzero(_marked(graph, source) & _marked(graph, target))
    read = graph.source.options
    if len(shared) and read.bipartite is None and _name_two_kinds(read.src, read.dst):
        key = graph.text_ids(shared[:1])[0]
        raise InputError(
            f"{read.src!r} and {read.dst!r} look like two kinds of node, but both have the id "
            f"{key!r}. Add --bipartite to keep them apart. If it is one node, name the columns "
            "source and target."
        )
    return bool(len(source)) and not len(shared)


def _name_two_kinds(src: str | None, dst: str | None) -> bool:
    if not (src and dst and name_two_things(src, dst)):
        return False
    return any(bool(kind.search(src)) != bool(kind.search(dst)) for kind in (_USERS, _ITEMS))


def link_graph(graph: Graph, bipartite: bool, times: Times | None) -> LinkGraph:
    is_source = is_target = np.ones(graph.num_nodes, bool)
    if bipartite:
        is_source, is_target = _kinds(graph)
    nodes = is_source, is_target, hashes_of(graph.ids)
    directed = graph.directed and not bipartite
    if times is not None:
        source, target = _rows(graph)
        rows = np.lexsort((target, source, times.values))
        links = Pairs(source, target, times.values).take(rows[source[rows] != target[rows]])
        return LinkGraph(links, *nodes, directed, bipartite)
    matrix = graph.topology.sides[-1]
    links = Pairs(matrix.targets(), matrix.indices)
    whole = LinkGraph(links, *nodes, directed, bipartite, matrix.weights)
    if directed:
        return whole
    return whole.keep(is_source[links.source] if bipartite else links.source < links.target)


def _rows(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    if graph.edges is not None:
        return np.asarray(graph.edges.source), np.asarray(graph.edges.target)
    arcs = graph.adjacency if graph.arcs is None else graph.arcs
    return arcs.indices, arcs.targets()


def _marked(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    return np.bincount(nodes, minlength=graph.num_nodes) > 0


def _kinds(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """A node without links is of the kind that it resembles in a way that tells the two apart."""
    sources, targets = (_marked(graph, end) for end in _rows(graph))
    if len(both := np.flatnonzero(sources & targets)):
        raise InputError(
            f"The links are between two kinds of node, but {graph.text_ids(both[:1])[0]!r} is both "
            "a source and a target. If one id can name a node of each kind, add --bipartite. If "
            "the nodes are all of one kind, fit again on these edges."
        )
    for clue in _clues(graph):
        unknown = ~(sources | targets)
        if not unknown.any():
            break
        of_sources, of_targets = np.isin(clue, clue[sources]), np.isin(clue, clue[targets])
        if not (of_sources & of_targets).any():
            sources, targets = sources | of_sources, targets | of_targets
    return sources, targets


def _clues(graph: Graph) -> Iterator[np.ndarray]:
    if prefix := "".join(graph.source.prefixes):
        yield np.asarray(pc.starts_with(as_text(graph.keys), prefix))
    yield np.arange(graph.num_nodes) < graph.source.counts.get("node_rows", 0)
    flat = [single_chunk(column) for column in graph.table.values() if is_flat(column)]
    for column in flat:
        yield np.asarray(column.is_null())
    for column in flat:
        yield np.asarray(pc.dictionary_encode(column, "encode").indices)
    yield np.asarray(
        pc.dictionary_encode(pc.utf8_slice_codeunits(as_text(graph.keys), 0, 1)).indices
    )
