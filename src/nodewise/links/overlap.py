"""What the two ends of a pair have in common: neighbours, and the nodes that their walks visit."""

from typing import Any

import numpy as np

from nodewise.links.graph import LinkGraph, Pairs
from nodewise.links.walks import STAGES, Rows, Visits
from nodewise.ops import threads
from nodewise.ops.adjacency import Adjacency
from nodewise.ops.csr import spans
from nodewise.ops.jit import inline, kernel

_FAR = 40  # steps, for walks that never meet


def common_neighbors(graph: LinkGraph, pairs: Pairs) -> np.ndarray:
    """A row each for their number, the resource allocation index, the products of the two links'
    weights, and the number by direction: out-out, out-in, in-out and in-in."""
    out = np.zeros((7, pairs.size), np.float32)
    ends = (np.array(end, np.int32) for end in pairs[:2])
    bounds = threads.even_split(pairs.size, 500)
    threads.run(_intersect, bounds, tuple(graph.neighbors), *ends, graph.ticks(pairs), out)
    return out


@inline
def _below(values: Any, low: int, high: int, value: int) -> int:
    """The first place in the sorted ``values[low:high]`` that is not below ``value``."""
    while low < high:
        middle = (low + high) // 2
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _intersect(
    part: int, begin: int, end: int, graph: Any, sources: Any, targets: Any, ticks: Any, out: Any
) -> None:
    indptr, indices, first, outward, inward, arrivals, weights, _ = graph
    sums = np.empty(len(out))
    for pair in range(begin, end):
        small, large, tick, sums[:] = sources[pair], targets[pair], ticks[pair], 0
        swapped = indptr[small + 1] - indptr[small] > indptr[large + 1] - indptr[large]
        if swapped:
            small, large = large, small
        found, last = indptr[large], indptr[large + 1]
        for entry in range(indptr[small], indptr[small + 1]):
            node = indices[entry]
            found = _below(indices, found, last, node)
            if found == last or indices[found] != node or max(first[entry], first[found]) >= tick:
                continue
            degree = _below(arrivals, indptr[node], indptr[node + 1], tick) - indptr[node]
            own, other = (found, entry) if swapped else (entry, found)
            sums[0] += 1
            sums[1] += 1 / degree
            if len(weights):
                sums[2] += np.sqrt(np.float64(weights[own]) * weights[other]) / degree
            sums[3] += outward[own] < tick and outward[other] < tick
            sums[4] += outward[own] < tick and inward[other] < tick
            sums[5] += inward[own] < tick and outward[other] < tick
            sums[6] += inward[own] < tick and inward[other] < tick
        for row in range(len(out)):
            out[row, pair] = sums[row]


def common_nodes(graph: LinkGraph, pairs: Pairs) -> Adjacency:
    """A row for each pair, of its common neighbours on the whole graph."""
    source, target, _ = pairs
    swapped = graph.degrees[source] > graph.degrees[target]
    small, large = np.where(swapped, target, source), np.where(swapped, source, target)
    taken, entries = spans(graph.neighbors.indptr, small[:0] if graph.bipartite else small)
    taken = np.zeros(pairs.size + 1, np.int64) if graph.bipartite else taken
    nodes = graph.neighbors.indices[entries]
    shared = graph.entries(Pairs(np.repeat(large, np.diff(taken)), nodes)) >= 0
    return Adjacency(taken, nodes, (pairs.size, graph.count)).keep(shared)


def meetings(
    count: int, pairs: Pairs, visits: Visits, rows: Rows
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compare the walks of each pair, which are those ``rows`` of ``visits``.

    Returns:
        The products of the source's stages with the target's: stages × stages × pairs. By the
        symmetry of a walk, each is the weight of all the paths of such a length between the two.
        For each end, how its neighbours fare in the other's second step (count, sum, greatest,
        norm), and its own chance of a visit: 2 × 5 × pairs.
        The shortest path found, and how many nodes both walks visit: 2 × pairs.
    """
    size = pairs.size
    out = np.empty((STAGES**2 + 12, size), np.float32)
    ends = tuple(np.array(array, np.int64) for array in (*pairs[:2], *rows))
    bounds = threads.even_split(pairs.size, 1000)
    threads.run(_meet, bounds, count, ends, tuple(visits), out)
    products, sides, shared = np.split(out, [STAGES**2, STAGES**2 + 10])
    return products.reshape(STAGES, STAGES, size), sides.reshape(2, 5, size), shared


@inline
def _total(chances: Any, row: int, at: int) -> float:
    total = 0.0
    for stage in range(STAGES):
        total += chances[row, at, stage]
    return total


@inline
def _note(sums: Any, at: int, chance: float) -> None:
    sums[at] += chance > 0
    sums[at + 1] += chance
    sums[at + 2] = max(sums[at + 2], chance)
    sums[at + 3] += chance * chance


@kernel
def _meet(part: int, begin: int, end: int, count: int, ends: Any, visits: Any, out: Any) -> None:
    sources, targets, source_rows, target_rows = ends
    lengths, nodes, chances, steps, _ = visits
    places, sums, marked = np.zeros(count, np.int16), np.empty(len(out)), -1
    hits = np.empty(nodes.shape[1] + 1, np.uint64)
    for pair in range(begin, end):
        own, other = source_rows[pair], target_rows[pair]
        if own != marked:  # a source's pairs mostly come together
            if marked >= 0:
                for at in range(lengths[marked]):
                    places[nodes[marked, at]] = 0
            for at in range(lengths[own]):
                places[nodes[own, at]] = at + 1
            marked = own
        sums[:] = 0
        source, visited, shared, shortest = sources[pair], nodes[other], 0, _FAR
        for at in range(lengths[other]):
            hits[np.uint64(shared)] = at
            shared += places[np.uint64(visited[at])] > 0
            if visited[at] == source:
                sums[20], shortest = _total(chances, other, at), int(steps[other, at])
        place = places[targets[pair]] - 1
        if place >= 0:
            sums[25] = _total(chances, own, place)
            shortest = min(shortest, int(steps[own, place]))
        for hit in range(shared):
            theirs = hits[hit]
            mine = np.uint64(places[np.uint64(visited[theirs])] - 1)
            for a in range(STAGES):
                chance = np.float64(chances[own, mine, a])
                for b in range(STAGES):
                    sums[STAGES * a + b] += chance * chances[other, theirs, b]
            _note(sums, 16, np.float64(chances[other, theirs, 1]) * (steps[own, mine] == 1))
            _note(sums, 21, np.float64(chances[own, mine, 1]) * (steps[other, theirs] == 1))
            shortest = min(shortest, int(steps[own, mine] + steps[other, theirs]))
        sums[19], sums[24] = np.sqrt(sums[19]), np.sqrt(sums[24])
        sums[26], sums[27] = shortest, shared
        for row in range(len(out)):
            out[row, pair] = sums[row]
