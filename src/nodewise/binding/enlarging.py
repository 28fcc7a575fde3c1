"""Building additions into the graph, at a cost in proportion to the whole."""

from dataclasses import replace

import numpy as np

from nodewise.binding.additions import Additions, stacked
from nodewise.binding.part import holds_both_ways
from nodewise.graph.build import build_graph
from nodewise.graph.graph import EdgeRows, Graph


def enlarged(graph: Graph, added: Additions) -> Graph:
    """The labels are kept apart from it, by :meth:`Additions.labels_of`."""
    if not (added.ids or len(added.source)):
        return graph
    keys = added.keys_of(graph, np.arange(graph.num_nodes + len(added.ids)))
    table, decimal = graph.table, graph.source.decimal
    if added.rows:
        table = {
            name: stacked([table[name], *(rows[name] for rows in added.rows)], decimal)
            for name in added.rows[0]
        }
    arcs, symmetric = graph.adjacency if graph.arcs is None else graph.arcs, holds_both_ways(graph)
    back = (added.source != added.target) & symmetric
    source = np.concatenate([arcs.indices, added.source, added.target[back]])
    target = np.concatenate([arcs.targets(), added.target, added.source[back]])
    weights = None
    if graph.topology.weighted or (added.weights != 1).any():
        old = np.ones(arcs.num_edges) if arcs.weights is None else arcs.weights
        weights = np.concatenate([old, added.weights, added.weights[back]])
    counts = {**graph.source.counts, "unknown_endpoints": 0}
    origin = replace(graph.source, masks=None, counts=counts, remarks=())
    built = build_graph(
        keys,
        table,
        source,
        target,
        weights,
        directed=graph.directed,
        source=origin,
        symmetric=symmetric,
    )
    return replace(built, edges=graph.edges and _edge_rows(graph.edges, added))


def _edge_rows(old: EdgeRows, added: Additions) -> EdgeRows:
    if not added.edge_rows:
        return old
    ends = {
        "source": np.append(old.source, added.source).astype(np.int32),
        "target": np.append(old.target, added.target).astype(np.int32),
    }
    table = {
        name: stacked(
            [old.table[name], *(rows[name] for rows in added.edge_rows)], old.origin.decimal
        )
        for name in added.edge_rows[0]
    }
    return replace(old, ends=ends, table=table)
