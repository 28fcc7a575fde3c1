"""Where a random walk from a node may be after each of its first steps, computed and not drawn.

The walk's probability is pushed along the links. Each step follows only so many of them, those that
carry most, and only a sample of a hub's, so the work for one node is bounded whatever the size of
the graph. One link can be hidden from a walk, and all the links from some time on.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nodewise.links.graph import HUB, LinkGraph
from nodewise.ops import threads
from nodewise.ops.jit import inline, kernel

STAGES = 4  # the steps are summed in groups: the first, the second, the next two, and the rest
TRAITS = 7 + STAGES
_STAGE_OF_STEP = np.array([0, 1, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3])
_DECAY = 0.8
# No simple fraction falls on a limit, so the order of a sum cannot decide which side it is on.
_ASKEW = 1.0371913
_FINE = 19  # bits dropped from a float32, which leaves 16 grades to each power of two

Rows = tuple[np.ndarray, np.ndarray]  # of the walks from pairs' sources, and from their targets


class Starts(NamedTuple):
    """Each walk's node, the neighbour whose link is hidden (or -1), and its tick."""

    nodes: np.ndarray
    hidden: np.ndarray
    ticks: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Starts":
        return Starts(*(array[rows] for array in self))


class Visits(NamedTuple):
    """A row for each walk, of the nodes that it is most likely to visit, in no order.

    Attributes:
        lengths: how much of each row is filled.
        chances: for each stage, the probability of a visit over the root of the node's degree.
        steps: the first step that reached the node.
        traits: the start's degree; the chance of being back after 2, 3 and 4 steps; the nodes
            reached; those within two steps; the neighbours' mean degree; each stage's norm.
    """

    lengths: np.ndarray
    nodes: np.ndarray
    chances: np.ndarray
    steps: np.ndarray
    traits: np.ndarray

    @classmethod
    def empty(cls, count: int, width: int) -> "Visits":
        return cls(
            np.zeros(count, np.int32),
            np.empty((count, width), np.int32),
            np.empty((count, width, STAGES), np.float32),
            np.empty((count, width), np.uint8),
            np.empty((count, TRAITS), np.float32),
        )

    def filled(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.arange(self.nodes.shape[1]) < self.lengths[rows, None]


@dataclass(frozen=True)
class Walk:
    """``width`` nodes are kept. ``budgets`` has the most links that each later step follows.

    With ``tilt``, the walk leaves each of the start's neighbours with its chance times the root of
    its degree, so that a neighbour with few links does not outweigh all the others.
    """

    width: int
    budgets: tuple[int, ...]
    tilt: bool = False

    def scaled(self, width: float, budgets: float) -> "Walk":
        wider = tuple(int(budgets * budget) for budget in self.budgets)
        return Walk(int(width * self.width), wider, self.tilt)

    def run(self, graph: LinkGraph, starts: Starts, into: Visits, rows: np.ndarray) -> None:
        self._run(graph, starts, np.empty(0, bool), False, into, rows)

    def to_targets(self, graph: LinkGraph, starts: Starts, repeats: bool) -> Visits:
        """Keeps only other nodes that can be targets; linked ones only with ``repeats``."""
        into, rows = Visits.empty(len(starts.nodes), self.width), np.arange(len(starts.nodes))
        self._run(graph, starts, graph.is_target, repeats, into, rows)
        return into

    def _run(self, graph: LinkGraph, starts: Starts, *given: Any) -> None:
        targets, repeats, into, rows = given
        plan = np.array((HUB, *self.budgets)[: len(_STAGE_OF_STEP)], np.int64), bool(self.tilt)
        arrays = tuple(np.array(array, np.int32) for array in starts)
        wanted = np.array(targets), repeats
        bounds = threads.even_split(len(rows), 20_000)
        outputs = tuple(into), np.array(rows, np.int64)
        threads.run(_walks, bounds, graph.walkable, arrays, plan, *wanted, *outputs)


@inline
def _degree(graph: Any, node: int, tick: int) -> int:
    indptr, _, _, _, arrivals, ticks, _ = graph
    low, high = indptr[node], indptr[node + 1]
    while tick < ticks and low < high:
        middle = (low + high) // 2
        if arrivals[middle] < tick:
            low = middle + 1
        else:
            high = middle
    return high - indptr[node]


@inline
def _cut(bits: Any, costs: Any, count: int, room: int, tally: Any) -> int:
    """The best grade that does not fit in ``room``. Whole grades are taken, from the best down, so
    ties stay or go together. ``bits`` views positive floats, whose order is that of their bits."""
    cut, worst = 0, len(tally)
    for place in range(1, count):
        grade = bits[place] >> _FINE
        tally[np.uint64(grade)] += min(costs[place], HUB) if len(costs) else 1
        cut, worst = max(cut, grade), min(worst, grade if grade else worst)
    best = cut
    while cut >= worst and tally[cut] <= room:
        room, cut = room - tally[cut], cut - 1
    for grade in range(worst, best + 1):
        tally[grade] = 0
    return cut


@inline
def _spread(graph: Any, start: int, hidden: int, tick: int, plan: Any, work: Any) -> int:
    """Nodes get places in ``work`` from 1, in the order of discovery. Returns the next place."""
    places, nodes, degrees, now, following, sums, steps, returns, worth, bits, tally = work
    budgets, tilt = plan
    indptr, indices, first, _, _, ticks, draws = graph
    whole = tick >= ticks
    places[start], nodes[1], now[1], steps[1], count = 1, start, 1.0, 0, 2
    degrees[1], sums[1], returns[:] = _degree(graph, start, tick) - (hidden >= 0), 0, 0
    for step in range(len(budgets)):
        known, moved = count, False
        for place in range(1, known):
            worth[place] = _ASKEW * now[place] / max(degrees[place], 1) * (degrees[place] > 0)
        cut = _cut(bits, degrees, known, budgets[step], tally)
        for place in range(1, known):
            if bits[place] >> _FINE <= cut:
                continue
            node, share, moved = nodes[place], now[place] / min(degrees[place], HUB), True
            barred = hidden if node == start else start if node == hidden else -1
            is_hub, sampled = degrees[place] > HUB, HUB / degrees[place]
            for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                other = indices[entry]
                if is_hub and draws[np.uint64(other)] >= sampled:
                    break
                if other != barred and (whole or first[entry] < tick):
                    found = places[np.uint64(other)]
                    new = found == 0
                    at = count if new else found
                    nodes[np.uint64(count)], places[np.uint64(other)] = other, at
                    following[np.uint64(at)] += share
                    count += new
        if not moved:
            break
        for place in range(known, count):
            degrees[place] = _degree(graph, nodes[place], tick) - (nodes[place] == hidden)
            steps[place] = step + 1
            for stage in range(STAGES):
                sums[place, stage] = 0
        stage, decay = _STAGE_OF_STEP[step], _DECAY**step
        for place in range(1, count):
            now[place], following[place] = following[place], 0.0
            sums[place, stage] += decay * now[place]
        returns[step] = now[1]
        for place in range(2, count if tilt and step == 0 else 0):
            now[place] *= np.sqrt(degrees[place])
    return count


@inline
def _reserve(work: Any, count: int, room: int) -> None:
    """Raise the worth of the best nodes beyond the neighbours, who could crowd them all out."""
    _, _, degrees, _, _, _, steps, _, worth, bits, tally = work
    last = 1  # the start and its neighbours have the first places
    while last + 1 < count and steps[last + 1] == 1:
        last += 1
    if last > 2 * room:
        cut = _cut(bits[last:], degrees[:0], count - last, room, tally)
        for place in range(last + 1, count):
            if bits[place] >> _FINE > cut:
                worth[place] *= 2.0**40


@kernel
def _walks(
    part: int,
    begin: int,
    end: int,
    graph: Any,
    starts: Any,
    plan: Any,
    targets: Any,
    repeats: bool,
    into: Any,
    rows: Any,
) -> None:
    size, (lengths, kept, chances, first_steps, traits) = len(graph[0]) + 2, into
    places, nodes = np.zeros(size, np.int32), np.empty(size, np.int32)
    degrees, steps, sums = np.empty(size, np.int32), np.empty(size, np.uint8), np.empty((size, 4))
    now, following, returns = np.empty(size), np.zeros(size), np.zeros(len(_STAGE_OF_STEP))
    worth, tally = np.empty(size, np.float32), np.zeros(1 << 32 - _FINE, np.int64)
    bits, norms = worth.view(np.int32), np.empty(STAGES)
    work = places, nodes, degrees, now, following, sums, steps, returns, worth, bits, tally
    for walk in range(begin, end):
        start, row = starts[0][walk], rows[walk]
        count = _spread(graph, start, starts[1][walk], starts[2][walk], plan, work)
        near = around = 0
        for place in range(1, count):
            places[nodes[place]] = 0
            now[place] = 1 / np.sqrt(max(degrees[place], 1))
            total = sums[place, 0] + sums[place, 1] + sums[place, 2] + sums[place, 3]
            wanted = len(targets) == 0 or (targets[nodes[place]] and place > 1)
            worth[place] = _ASKEW * total * now[place] * wanted
            near += steps[place] <= 2
            around += degrees[place] * (steps[place] == 1)
        if len(targets) and not repeats and count > 2:
            place = 2  # the neighbours were found first, in the order of the row
            for entry in range(graph[0][start], graph[0][start + 1]):
                if place == count or steps[place] > 1:
                    break
                if nodes[place] == graph[1][entry]:
                    worth[place] *= graph[3][entry] >= starts[2][walk]
                    place += 1
        if len(targets) == 0:
            _reserve(work, count, kept.shape[1] // 3)
        cut = _cut(bits, degrees[:0], count, kept.shape[1], tally)
        length, norms[:] = 0, 0
        for place in range(1, count):
            if bits[place] >> _FINE > cut:
                kept[row, length], first_steps[row, length] = nodes[place], steps[place]
                for stage in range(STAGES):
                    chances[row, length, stage] = chance = sums[place, stage] * now[place]
                    norms[stage] += chance * chance
                length += 1
        lengths[row], own = length, traits[row]
        own[0], own[1], own[2], own[3] = degrees[1], returns[1], returns[2], returns[3]
        own[4], own[5], own[6] = count - 1, near, around / max(degrees[1], 1)
        for stage in range(STAGES):
            own[7 + stage] = np.sqrt(norms[stage])
