"""From lists of edges to a Graph: repeats, self-loops and direction.

An edge is one 64-bit key, target above source, so that a single vectorised sort groups the rows,
orders each row and brings repeats together. The order of the input never shows in the result.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nodewise.errors import InputError
from nodewise.graph import symmetry
from nodewise.graph.graph import Column, Graph, Source
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency, check_range

Weights = np.ndarray | None
_LIGHTEST, _HEAVIEST = 1e-37, 1e37  # within float32, with room to add two
_DIRECTION = "Edges are read as "


def build_graph(
    ids: Sequence[str] | np.ndarray,
    columns: Mapping[str, Column],
    src: Sequence[int] | np.ndarray,
    dst: Sequence[int] | np.ndarray,
    weights: Sequence[float] | Weights = None,
    *,
    directed: bool = False,
    source: Source | None = None,
    symmetric: bool = False,
) -> Graph:
    """The graph whose edges run from node number ``src[k]`` to node number ``dst[k]``.

    ``symmetric`` says that the data declares itself undirected: each edge then holds both ways,
    even for a directed model.
    """
    ids, source = np.asarray(ids, object), source or Source()
    arcs, counts = _arcs(len(ids), np.asarray(src), np.asarray(dst), weights)
    if symmetric:
        listed = arcs.num_edges
        arcs = symmetry.both_ways(arcs, None)[0].with_diagonal(_loops(arcs)[1])
        counts["mirrored"] = arcs.num_edges - listed
    topology, both_ways, remark = _derive(arcs, directed, None, symmetric)
    counts["self_loops"] = 0 if topology.loops is None else int(np.count_nonzero(topology.loops))
    remarks = (*source.remarks, *_tally(counts, weights is not None), remark)
    source = replace(source, counts={**source.counts, **counts}, remarks=remarks)
    return Graph(ids, dict(columns), topology, arcs, both_ways, source)


def oriented(graph: Graph, directed: bool, both_ways: str | None = None) -> Graph:
    """The same data under another choice of direction, or of ``once`` and ``add``."""
    symmetric = "mirrored" in graph.source.counts
    settled = symmetric or both_ways is None or graph.both_ways in (None, both_ways)
    if directed == graph.directed and settled:
        return graph
    arcs = graph.adjacency if graph.arcs is None else graph.arcs
    topology, both_ways, remark = _derive(arcs, directed, both_ways, symmetric)
    kept = [line for line in graph.source.remarks if not line.startswith(_DIRECTION)]
    options = replace(graph.source.options, directed=directed)
    source = replace(graph.source, options=options, remarks=(*kept, remark))
    return replace(graph, topology=topology, both_ways=both_ways, source=source)


def _arcs(
    count: int, src: np.ndarray, dst: np.ndarray, given: Sequence[float] | Weights
) -> tuple[Adjacency, dict[str, int]]:
    if src.ndim != 1 or src.shape != dst.shape or (given is not None and len(given) != len(src)):
        raise ValueError("expected equally long lists of sources, targets and weights")
    if len(src):
        check_range(src, count, "source indices")
        check_range(dst, count, "target indices")
    keys, weights = dst.astype(np.int64), None
    keys <<= 32
    np.bitwise_or(keys, src, out=keys, dtype=np.int64, casting="unsafe")
    if given is not None:
        weights = np.asarray(given, np.float64)
        if not (weights >= 0).all():
            raise InputError("An edge weight is negative or missing; weights are numbers from 0.")
        keys, weights = keys[weights > 0], weights[weights > 0]
    arcs = _merged(count, keys, weights)
    zeros, repeats = len(src) - len(keys), len(keys) - arcs.num_edges
    return arcs, {"edge_rows": len(src), "zero_weights": zeros, "repeats": repeats}


def _merged(count: int, keys: np.ndarray, weights: Weights) -> Adjacency:
    if weights is None:
        keys.sort()
    else:
        order = np.argsort(keys)
        keys, weights = keys[order], weights[order]
    first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    indptr = np.searchsorted(keys, np.arange(count + 1, dtype=np.int64) << 32)
    indptr -= np.searchsorted(np.flatnonzero(~first), indptr)
    if weights is not None:
        weights = np.maximum(np.add.reduceat(weights, np.flatnonzero(first)), _LIGHTEST)
        if weights.max(initial=0) > _HEAVIEST:
            raise InputError(f"An edge weighs more than {_HEAVIEST:.0e}; scale the weights down.")
    return Adjacency(indptr, keys.astype(np.int32)[first], (count, count), weights, trusted=True)


def _loops(arcs: Adjacency) -> tuple[np.ndarray, np.ndarray]:
    """Which arcs are self-loops, and each node's self-loop's weight."""
    is_loop, loops = arcs.targets() == arcs.indices, np.zeros(arcs.shape[0])
    loops[arcs.indices[is_loop]] = 1.0 if arcs.weights is None else arcs.weights[is_loop]
    return is_loop, loops


def _derive(
    arcs: Adjacency, directed: bool, rule: str | None, symmetric: bool
) -> tuple[Topology, str | None, str]:
    is_loop, loops = _loops(arcs)
    sides: tuple[Adjacency, ...]
    if directed or symmetric:
        links = arcs.keep(~is_loop) if loops.any() else arcs
        sides = (links, symmetry.reverse(links)) if directed else (links,)
        rule = None if directed or arcs.weights is None else "once"
        remark = "directed: in- and out-neighbours are separate." if directed else "undirected."
    else:
        links, rule = symmetry.both_ways(arcs, rule)
        pairs = arcs.num_edges - np.count_nonzero(loops) - links.num_edges // 2
        sides, remark = (links,), _undirected(int(pairs), rule)
    if links.weights is not None and (links.weights == 1).all() and np.isin(loops, (0, 1)).all():
        sides = tuple(side.with_weights(None) for side in sides)  # Gephi writes 1 for "no weight"
    return Topology(sides, loops if loops.any() else None), rule, _DIRECTION + remark


def _undirected(pairs: int, both_ways: str | None) -> str:
    remark = "undirected (--directed keeps their direction)."
    if not pairs:
        return remark
    outcome = "have their two weights added" if both_ways == "add" else "count once"
    return f"{remark} Pairs listed both ways ({pairs:,}) {outcome}."


def _tally(counts: Mapping[str, int], weighted: bool) -> list[str]:
    merged = "merged, their weights added" if weighted else "merged"
    lines = {
        "repeats": f"Repeated edges {merged}",
        "zero_weights": "Edges of weight 0 left out",
        "self_loops": "Nodes linked to themselves",
    }
    return [f"{line}: {counts[key]:,}." for key, line in lines.items() if counts[key]]
