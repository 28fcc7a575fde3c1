"""From lists of edges to a Graph: repeats, self-loops and direction.

An edge is one 64-bit key, target above source, so that a single vectorised sort groups the rows,
orders each row and brings repeats together. The order of the input never shows in the result.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Column, Graph, Source
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency, check_range

Weights = np.ndarray | None
_FLOAT32 = np.finfo(np.float32)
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
        listed, keys = arcs.num_edges, _keys(arcs.targets(), arcs.indices)
        arcs = _matrix(len(ids), *_both_ways(keys, arcs.weights, None)[:2])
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
    keys, weights = _keys(dst, src), None
    if given is not None:
        weights = np.asarray(given, np.float64)
        if not (weights >= 0).all():
            raise InputError("An edge weight is negative or missing; weights are numbers from 0.")
        keys, weights = keys[weights > 0], weights[weights > 0]
    arcs = _matrix(count, *_merge(keys, weights))
    zeros, repeats = len(src) - len(keys), len(keys) - arcs.num_edges
    return arcs, {"edge_rows": len(src), "zero_weights": zeros, "repeats": repeats}


def _derive(
    arcs: Adjacency, directed: bool, both_ways: str | None, symmetric: bool
) -> tuple[Topology, str | None, str]:
    count, targets = arcs.shape[0], arcs.targets()
    is_loop, loops, links = targets == arcs.indices, None, arcs
    if is_loop.any():
        loops = np.zeros(count)
        loops[targets[is_loop]] = 1.0 if arcs.weights is None else arcs.weights[is_loop]
        links, targets = arcs.keep(~is_loop), targets[~is_loop]
    sides: tuple[Adjacency, ...] = (links,)
    if directed:
        sides = (links, _matrix(count, *_merge(_keys(links.indices, targets), links.weights)))
        both_ways, remark = None, "directed: in- and out-neighbours are separate inputs."
    elif symmetric:
        both_ways, remark = None if arcs.weights is None else "once", "undirected."
    else:
        keys, weights, both_ways = _both_ways(
            _keys(targets, links.indices), links.weights, both_ways
        )
        sides = (_matrix(count, keys, weights),)
        remark = _undirected(links.num_edges - len(keys) // 2, both_ways)
    stored = sides[0].weights
    if (
        stored is not None
        and (stored == 1).all()
        and (loops is None or np.isin(loops, (0, 1)).all())
    ):
        sides = tuple(side.with_weights(None) for side in sides)  # Gephi writes 1 for "no weight"
    return Topology(sides, loops), both_ways, _DIRECTION + remark


def _both_ways(
    keys: np.ndarray, weights: Weights, rule: str | None
) -> tuple[np.ndarray, Weights, str | None]:
    """Distinct edges and their reverses, with the two weights of a pair made one."""
    doubled = np.concatenate([keys, _keys(keys.astype(np.int32), keys >> 32)])
    if weights is None:
        return _merge(doubled, None)[0], None, None
    order = np.argsort(doubled)
    doubled, values = doubled[order], np.tile(weights, 2)[order].astype(np.float64)
    first = _firsts(doubled)
    second = np.flatnonzero(~first)
    if rule is None:
        rule = "once" if np.allclose(values[second], values[second - 1], 1e-6, 0) else "add"
    is_loop = doubled[second] >> 32 == doubled[second].astype(np.int32)
    values[second - 1] += values[second]
    values[second - 1] /= np.where(is_loop | (rule == "once"), 2, 1)
    return doubled[first], values[first], rule


def _keys(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    keys = high.astype(np.int64)
    keys <<= 32
    return np.bitwise_or(keys, low, out=keys, dtype=np.int64, casting="unsafe")


def _firsts(ordered: np.ndarray) -> np.ndarray:
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first


def _merge(keys: np.ndarray, weights: Weights) -> tuple[np.ndarray, Weights]:
    """The distinct keys in order, and each one's total weight. May sort ``keys`` in place."""
    if weights is None or not len(keys):
        keys.sort()
        first = _firsts(keys)
        return keys if first.all() else keys[first], weights
    order = np.argsort(keys)
    keys = keys[order]
    starts = np.flatnonzero(_firsts(keys))
    return keys[starts], np.add.reduceat(weights[order], starts)


def _matrix(count: int, keys: np.ndarray, weights: Weights) -> Adjacency:
    if weights is not None:
        if weights.max(initial=0) > _FLOAT32.max:
            raise InputError(f"An edge weighs more than {_FLOAT32.max:.1e}; scale the weights.")
        weights = np.maximum(weights, _FLOAT32.tiny)
    indptr = np.searchsorted(keys, np.arange(count + 1, dtype=np.int64) << 32)
    return Adjacency(indptr, keys.astype(np.int32), (count, count), weights, trusted=True)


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
