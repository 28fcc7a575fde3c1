"""Cutting a part out of a graph and the links that were added to it."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from nodewise.binding.additions import Additions
from nodewise.graph.graph import Graph
from nodewise.graph.sorting import Sorter
from nodewise.graph.symmetry import both_ways
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import offsets, spans


class Part(NamedTuple):
    """``nodes`` ascend. Those on the ``rim`` have only their inward links, but true degrees."""

    nodes: np.ndarray
    rim: np.ndarray
    topology: Topology


class _Entries(NamedTuple):
    """Of the first side: each row receives from its column."""

    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, side: Adjacency, rows: np.ndarray) -> "_Entries":
        rows = rows[rows < side.shape[0]]
        indptr, entries = spans(side.indptr, rows)
        weights = np.ones(len(entries)) if side.weights is None else side.weights[entries]
        return cls(np.repeat(rows, np.diff(indptr)), side.indices[entries], weights)

    def where(self, wanted: np.ndarray) -> "_Entries":
        return _Entries(*(array[wanted] for array in self))

    def reversed(self) -> "_Entries":
        return _Entries(self.columns, self.rows, self.weights)

    def among(self, nodes: np.ndarray) -> "_Entries":
        """Numbered by their places in the ascending ``nodes``."""
        rows, columns = np.searchsorted(nodes, self.rows), np.searchsorted(nodes, self.columns)
        return _Entries(rows, columns, self.weights)


def _joined(*parts: _Entries) -> _Entries:
    return _Entries(*map(np.concatenate, zip(*parts, strict=True)))


def holds_both_ways(graph: Graph) -> bool:
    """The data declared itself undirected, so a link that is added holds both ways too."""
    return "mirrored" in graph.source.counts or (graph.arcs is None and not graph.directed)


def cut(
    graph: Graph,
    whole: Topology,
    added: Additions,
    rows: np.ndarray,
    hops: int,
    also: np.ndarray | None = None,
) -> Part:
    """Everything within ``hops`` of ``rows``. ``whole`` is the graph's links as the model has them.

    A node that was touched is never left on the rim, where only what was recorded is known. Those
    in ``also`` that are farther away join the rim, without links.
    """
    new = _Entries(added.target, added.source, added.weights).where(added.weights > 0)
    inner = fresh = nodes = np.unique(rows)
    while len(fresh):
        hops -= 1
        around = [_Entries.of(side, fresh).columns for side in whole.sides]
        around += [new.rows[np.isin(new.columns, fresh)], new.columns[np.isin(new.rows, fresh)]]
        nodes = np.unique(np.concatenate([nodes, *around]))
        fresh = np.setdiff1d(nodes, inner, assume_unique=True)
        fresh = fresh if hops > 0 else fresh[np.isin(fresh, added.touched)]
        inner = np.sort(np.append(inner, fresh))
    nodes = nodes if also is None else np.union1d(nodes, also)
    on_rim = ~np.isin(nodes, inner)

    inward = _Entries.of(whole.sides[0], inner).among(nodes)
    outward = _Entries.of(whole.sides[-1], inner).among(nodes) if whole.directed else inward
    new = new.where(np.isin(new.rows, inner))
    links = _increments(graph, new.where(new.rows != new.columns)).among(nodes)
    entries = _joined(inward, outward.reversed().where(on_rim[outward.columns]), links)
    weighted = whole.weighted or bool((added.weights != 1).any())
    ways = (entries, entries.reversed()) if whole.directed else (entries,)
    sides = tuple(_merged(way, len(nodes), weighted) for way in ways)

    degrees = tuple(side.row_sums.copy() for side in sides)
    for own, true in zip(degrees, whole.degrees, strict=True):
        own[on_rim] = true[nodes[on_rim]]
    loops = _loops(whole, nodes, new.where(new.rows == new.columns), weighted)
    return Part(nodes, np.flatnonzero(on_rim), Topology(sides, loops, whole.loop_weight, degrees))


def _increments(graph: Graph, new: _Entries) -> _Entries:
    """What the new links add to the first side's weights."""
    if graph.directed and not holds_both_ways(graph):
        return new
    if graph.both_ways != "once" or holds_both_ways(graph) or not len(new.rows):
        return _joined(new, new.reversed())
    # A pair that is listed both ways has the mean of its two weights.
    assert graph.arcs is not None
    ends = np.union1d(new.rows, new.columns)
    old = _Entries.of(graph.arcs, ends)
    old = old.where(np.isin(old.columns, ends))
    before, after = (
        both_ways(_merged(arcs.among(ends), len(ends), True), "once", Sorter())[0].to_scipy()
        for arcs in (old, _joined(old, new))
    )
    change = coo_array(after.astype(np.float64) - before)
    return _Entries(ends[change.row], ends[change.col], change.data)


def _merged(entries: _Entries, count: int, weighted: bool) -> Adjacency:
    keys, places = np.unique(entries.rows * count + entries.columns, return_inverse=True)
    rows, columns = np.divmod(keys, count)
    weights = np.bincount(places, entries.weights, len(keys)) if weighted else None
    return Adjacency(offsets(np.bincount(rows, minlength=count)), columns, (count, count), weights)


def _loops(whole: Topology, nodes: np.ndarray, new: _Entries, weighted: bool) -> np.ndarray | None:
    loops, own = np.zeros(len(nodes)), nodes[nodes < whole.shape[0]]
    if whole.loops is not None:
        loops[: len(own)] = whole.loops[own]
    np.add.at(loops, np.searchsorted(nodes, new.rows), new.weights)
    if not loops.any():
        return None
    return loops if weighted else np.sign(loops)
