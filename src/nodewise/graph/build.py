"""From lists of edges to a Graph: repeats, self-loops and direction."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from nodewise.errors import InputError
from nodewise.graph import symmetry
from nodewise.graph.graph import EdgeRows, Graph, Source
from nodewise.graph.sorting import Sorter, Weights
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency, check_range
from nodewise.tables.cells import Column, is_column, single_chunk
from nodewise.tables.convert import as_column

DIRECTION = "Edges are read as "


def build_graph(
    ids: Sequence[str] | np.ndarray | pa.Array,
    columns: Mapping[str, Any],
    src: Sequence[int] | np.ndarray,
    dst: Sequence[int] | np.ndarray,
    weights: Sequence[float] | Weights = None,
    *,
    directed: bool = False,
    source: Source | None = None,
    symmetric: bool | np.ndarray = False,
    edge_columns: Mapping[str, Column] | None = None,
    sorter: Sorter | None = None,
) -> Graph:
    """The graph whose edges run from node number ``src[k]`` to node number ``dst[k]``.

    ``symmetric`` says that the data declares itself undirected: each edge then holds both ways,
    even for a directed model. An array says so of some edges.
    """
    source, sorter = source or Source(), sorter or Sorter()
    keys, src, dst = single_chunk(as_column(ids)), np.asarray(src), np.asarray(dst)
    weights = None if weights is None else np.asarray(weights, np.float64)
    arcs, counts = _arcs(len(keys), src, dst, weights, sorter)
    if isinstance(symmetric, np.ndarray):
        if symmetric.any() and not symmetric.all():
            arcs = _with_reverses(len(keys), src, dst, weights, symmetric, sorter)
        symmetric = bool(symmetric.any() and symmetric.all())
    if symmetric:
        listed = arcs.num_edges
        arcs = symmetry.both_ways(arcs, None, sorter)[0].with_diagonal(symmetry.self_loops(arcs))
        counts["mirrored"] = arcs.num_edges - listed
    topology, both_ways, remark = _derive(arcs, directed, None, symmetric, sorter)
    counts["self_loops"] = 0 if topology.loops is None else int(np.count_nonzero(topology.loops))
    remarks = (*source.remarks, *tally(counts, weights is not None), remark)
    source = replace(source, counts={**source.counts, **counts}, remarks=remarks)
    if edge_columns is None:
        edge_columns = {} if weights is None else {"weight": as_column(weights)}
    ends = {"source": src.astype(np.int32, copy=False), "target": dst.astype(np.int32, copy=False)}
    table = {name: c if is_column(c) else as_column(c) for name, c in columns.items()}
    return Graph(keys, table, topology, arcs, both_ways, source, EdgeRows(ends, edge_columns))


def oriented(graph: Graph, directed: bool, both_ways: str | None = None) -> Graph:
    """The same data under another choice of direction, or of ``once`` and ``add``."""
    symmetric = "mirrored" in graph.source.counts
    settled = symmetric or both_ways is None or graph.both_ways in (None, both_ways)
    if directed == graph.directed and settled:
        return graph
    arcs = graph.adjacency if graph.arcs is None else graph.arcs
    topology, both_ways, remark = _derive(arcs, directed, both_ways, symmetric, Sorter())
    kept = [line for line in graph.source.remarks if not line.startswith(DIRECTION)]
    options = replace(graph.source.options, directed=directed)
    source = replace(graph.source, options=options, remarks=(*kept, remark))
    return replace(graph, topology=topology, both_ways=both_ways, source=source)


def _arcs(
    count: int, src: np.ndarray, dst: np.ndarray, weights: Weights, sorter: Sorter
) -> tuple[Adjacency, dict[str, int]]:
    shapes = {array.shape for array in (src, dst, weights) if array is not None}
    if src.ndim != 1 or len(shapes) > 1:
        raise ValueError("expected equally long lists of sources, targets and weights")
    if len(src):
        check_range(src, count, "source indices")
        check_range(dst, count, "target indices")
    if weights is not None and not weights.min(initial=0) >= 0:
        raise InputError("An edge weight is negative or missing; weights are numbers from 0.")
    arcs = sorter.sorted(count, src, dst, weights)
    kept = len(src) if weights is None else int(np.count_nonzero(weights))
    zeros, repeats = len(src) - kept, kept - arcs.num_edges
    return arcs, {"edge_rows": len(src), "zero_weights": zeros, "repeats": repeats}


def _with_reverses(
    count: int, src: np.ndarray, dst: np.ndarray, weights: Weights, rows: np.ndarray, sorter: Sorter
) -> Adjacency:
    rows = rows & (src != dst)
    weights = None if weights is None else np.append(weights, weights[rows])
    return sorter.sorted(count, np.append(src, dst[rows]), np.append(dst, src[rows]), weights)


def _derive(
    arcs: Adjacency, directed: bool, rule: str | None, symmetric: bool, sorter: Sorter
) -> tuple[Topology, str | None, str]:
    loops = symmetry.self_loops(arcs)
    sides: tuple[Adjacency, ...]
    if directed or symmetric:
        links = symmetry.without_loops(arcs, sorter) if loops.any() else arcs
        sides = (links, sorter.reverse(links)) if directed else (links,)
        rule = None if directed or arcs.weights is None else "once"
        remark = "directed: in- and out-neighbours are separate." if directed else "undirected."
    else:
        links, rule = symmetry.both_ways(arcs, rule, sorter)
        pairs = arcs.num_edges - np.count_nonzero(loops) - links.num_edges // 2
        sides, remark = (links,), _undirected(int(pairs), rule)
    weights = links.weights
    ones = weights is not None and weights.min(initial=1) == weights.max(initial=1) == 1
    if ones and np.isin(loops, (0, 1)).all():
        sides = tuple(side.with_weights(None) for side in sides)  # Gephi writes 1 for "no weight"
    return Topology(sides, loops if loops.any() else None), rule, DIRECTION + remark


def _undirected(pairs: int, both_ways: str | None) -> str:
    remark = "undirected (--directed keeps their direction)."
    if not pairs:
        return remark
    outcome = "have their two weights added" if both_ways == "add" else "count once"
    return f"{remark} Pairs listed both ways ({pairs:,}) {outcome}."


def tally(counts: Mapping[str, int], weighted: bool) -> list[str]:
    merged = "merged, their weights added" if weighted else "merged"
    lines = {
        "repeats": f"Repeated edges {merged}",
        "zero_weights": "Edges of weight 0 left out",
        "self_loops": "Nodes linked to themselves",
    }
    return [f"{line}: {counts[key]:,}." for key, line in lines.items() if counts[key]]
