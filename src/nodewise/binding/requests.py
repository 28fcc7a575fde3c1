"""Answers for new rows of several tables, from an excerpt of the bound ones."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from nodewise.binding.adding import grown_tables, new_nodes, with_new_tables
from nodewise.binding.answers import answers, from_graph, from_part
from nodewise.binding.excerpt import Excerpt
from nodewise.binding.features import with_fresh_rows
from nodewise.binding.part import cut
from nodewise.binding.snapshot import Snapshot, id_names
from nodewise.binding.whole import Whole
from nodewise.features.frame import lookup
from nodewise.features.paths.encoder import PathEncoder
from nodewise.graph.focus import linking_paths
from nodewise.graph.graph import Graph
from nodewise.graph.typed import Schema, receiver, sender
from nodewise.tables.ids import as_text, check_ids
from nodewise.tables.table import Table
from nodewise.tasks import base
from nodewise.training.states import RIM


def answers_from_excerpt(
    state: Snapshot, new: Mapping[str, Table], only: Any
) -> tuple[base.Table, list[str]]:
    """For the ids in ``only``, or else the new nodes; and remarks."""
    whole = state.whole
    assert whole.tables is not None
    excerpt, root = Excerpt(whole.tables, new), whole.graph.node_table
    known = state.find([] if only is None else id_names(only))
    known = known[known >= 0]
    excerpt.keep(whole.answered_table, known)
    heard = _follow_messages(whole, excerpt, known)
    paths = whole.predictor.preprocessor.encoder.paths(excerpt.database)
    if whole.states:  # the other nodes' features are those of the bound graph
        excerpt.follow(known, [*paths, *linking_paths(excerpt.database, root)])
    else:
        excerpt.follow(heard, paths)

    graph, nodes, remarks = _grown(whole, excerpt, linked=bool(whole.states))
    if whole.states and 2 * len(nodes) > state.count:  # the whole costs no more, and is exact
        state, fresh, remarks = with_new_tables(state, new)
        return answers(state, fresh if only is None else state.rows_of(only, "ids")), remarks
    fresh = nodes[nodes >= state.count]
    state = replace(state, added=new_nodes(whole, graph, np.searchsorted(nodes, fresh), fresh))
    rows = fresh if only is None else state.rows_of(only, "ids")
    if whole.states and len(rows):
        return _with_links(state, excerpt, graph, nodes, rows), remarks
    labels = state.added.labels_of(whole.labels, nodes)
    return from_graph(whole, graph, labels, np.searchsorted(nodes, rows)), remarks


def asked_about(state: Snapshot, new: Mapping[str, Table], only: Any) -> Any:
    """``only``; or where no node is new, the known ones that the new rows' keys name."""
    whole, ids = state.whole, list[str]()
    assert whole.tables is not None
    if only is not None or whole.answered_table in new:
        return only
    for key in sorted(whole.tables.database.keys):
        table = new.get(key.table) if key.parent == whole.answered_table else None
        if table and (title := lookup(table.names, key.column)):
            check_ids(cells := table.columns[table.names.index(title)], f"{key.table}.{title}")
            ids += as_text(cells).drop_null().to_pylist()
    ids = list(dict.fromkeys(ids))
    return [name for name, row in zip(ids, state.find(ids), strict=True) if row >= 0] or None


def _follow_messages(whole: Whole, excerpt: Excerpt, starts: np.ndarray) -> np.ndarray:
    """Keeps what typed networks read, and one hop more for the degrees. Gives the nodes read."""
    heard = starts
    for network in whole.predictor.networks():
        if not network.typed or whole.graph.dated:  # the encoder's paths cover dated trees
            continue
        schema = Schema.from_state(network.settings["schema"])
        reached = dict.fromkeys(schema.widths, starts[:0]) | {schema.root: starts}
        for _ in range(network.reach + 1):
            heard, before = np.union1d(heard, reached[schema.root]), dict(reached)
            for link in schema.links:
                senders = excerpt.follow(before[receiver(link)], [link])[link]
                reached[sender(link)] = np.union1d(reached[sender(link)], senders)
    return heard


def _grown(whole: Whole, excerpt: Excerpt, linked: bool) -> tuple[Graph, np.ndarray, list[str]]:
    """The excerpt with the new rows, the numbers that its nodes would have in the whole, and
    remarks."""
    small, old = excerpt.cut()
    graph, remarks = grown_tables(whole, small, excerpt.new, linked)
    nodes = np.append(old, whole.graph.num_nodes + np.arange(graph.num_nodes - len(old)))
    if excerpt.database.tables[graph.node_table].ids is None:
        graph = replace(graph, keys=pa.array(nodes))
    return graph, nodes, remarks


def _with_links(
    state: Snapshot, excerpt: Excerpt, graph: Graph, nodes: np.ndarray, rows: np.ndarray
) -> base.Table:
    """The asked and the new nodes get their links and features from the excerpt."""
    whole, encoder = state.whole, state.whole.predictor.preprocessor.encoder
    fresh = np.union1d(rows, nodes[nodes >= whole.graph.num_nodes])
    places = np.searchsorted(nodes, fresh)
    features, links = encoder.transform(graph, places), graph.adjacency
    source, target = nodes[links.indices], nodes[links.targets()]
    own = np.isin(source, fresh) | np.isin(target, fresh)
    added = replace(state.added, source=source[own], target=target[own], weights=np.ones(own.sum()))
    part = cut(whole.graph, whole.inputs.topology, added, fresh, RIM, also=nodes)

    related = None
    if isinstance(encoder, PathEncoder):  # its rows must be the part's nodes
        excerpt.keep(graph.node_table, part.nodes[part.nodes < whole.graph.num_nodes])
        graph, nodes, _ = _grown(whole, excerpt, linked=False)
        part = cut(whole.graph, whole.inputs.topology, added, fresh, RIM, also=nodes)
        related = encoder.related(graph)
    features = with_fresh_rows(whole, added, part, fresh, features)
    return from_part(whole, added, part, rows, features, related)
