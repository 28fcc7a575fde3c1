"""The links that are to be predicted, and the same as a matrix that can be cut off at a time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nodewise.ops import threads
from nodewise.ops.csr import offsets
from nodewise.ops.jit import kernel

NEVER = np.iinfo(np.int32).max
HUB = 1000  # from a node with more links, a walk follows about that many
_RECENT = 0.05  # of dated links


class Pairs(NamedTuple):
    """Node numbers. A pair sees only links dated before its ``time``; without one, all of them."""

    source: np.ndarray
    target: np.ndarray
    time: np.ndarray | None = None

    @property
    def size(self) -> int:
        return len(self.source)

    def take(self, rows: np.ndarray | slice) -> "Pairs":
        time = None if self.time is None else self.time[rows]
        return Pairs(self.source[rows], self.target[rows], time)

    @classmethod
    def joined(cls, parts: "list[Pairs]") -> "Pairs":
        sources, targets, times = zip(*parts, strict=True)
        time = None if times[0] is None else np.concatenate(times)
        return cls(np.concatenate(sources), np.concatenate(targets), time)


class Neighbors(NamedTuple):
    """A symmetric CSR matrix with sorted rows. A *tick* is a time's rank among the graph's times.

    Attributes:
        first: the tick of each entry's first link in either direction.
        outward, inward: the same for one direction, or ``NEVER``.
        arrivals: ``first``, sorted within each row, which gives the degree at any tick.
        ticks: how many there are. A graph without times has one.
    """

    indptr: np.ndarray
    indices: np.ndarray
    first: np.ndarray
    outward: np.ndarray
    inward: np.ndarray
    arrivals: np.ndarray
    weights: np.ndarray
    ticks: int


@dataclass(frozen=True, eq=False)
class LinkGraph:
    """Links between different nodes. Without times each is listed once; with them, each time.

    Attributes:
        is_source, is_target: which nodes can stand at that end of a link.
        hashes: of the nodes' ids, for choices at random that do not depend on their order.
    """

    links: Pairs
    is_source: np.ndarray
    is_target: np.ndarray
    hashes: np.ndarray
    directed: bool = False
    bipartite: bool = False
    weights: np.ndarray | None = None

    @property
    def count(self) -> int:
        return len(self.is_source)

    @property
    def dated(self) -> bool:
        return self.links.time is not None

    @property
    def symmetric(self) -> bool:
        """The two ends of a link can be exchanged."""
        return not (self.directed or self.bipartite)

    def keep(self, wanted: np.ndarray) -> "LinkGraph":
        weights = None if self.weights is None else self.weights[wanted]
        return replace(self, links=self.links.take(wanted), weights=weights)

    def key(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """One number for each ordered pair."""
        return source.astype(np.int64) * self.count + target

    def unordered_key(self, pairs: Pairs) -> np.ndarray:
        return self.key(np.minimum(*pairs[:2]), np.maximum(*pairs[:2]))

    @cached_property
    def times(self) -> np.ndarray:
        return np.zeros(1) if self.links.time is None else np.unique(self.links.time)

    def ticks(self, pairs: Pairs) -> np.ndarray:
        """Each pair sees the links whose ticks are below its own."""
        if pairs.time is None:
            return np.full(pairs.size, len(self.times), np.int32)
        return np.searchsorted(self.times, pairs.time).astype(np.int32)

    @cached_property
    def neighbors(self) -> Neighbors:
        source, target, _ = self.links
        both = np.append(self.key(source, target), self.key(target, source))
        keys, entries = np.unique(both, return_inverse=True)
        ticks = self.ticks(self.links) if self.dated else np.zeros(len(source), np.int32)
        outward, inward = np.full((2, len(keys)), NEVER, np.int32)
        np.minimum.at(outward, entries[: len(source)], ticks)
        np.minimum.at(inward, entries[len(source) :], ticks)
        arrivals = first = np.minimum(outward, inward)
        if self.symmetric:
            outward = inward = first
        rows, columns = np.divmod(keys, self.count)
        if self.dated:
            arrivals = first[np.lexsort((first, rows))]
        weights = np.empty(0, np.float32)
        if self.weights is not None:
            weights = np.bincount(entries, np.tile(self.weights, 2)).astype(np.float32)
        matrix = offsets(np.bincount(rows, minlength=self.count)), columns.astype(np.int32)
        return Neighbors(*matrix, first, outward, inward, arrivals, weights, len(self.times))

    @cached_property
    def walkable(self) -> tuple[Any, ...]:
        """The arrays that walks read. A hub's neighbours stand in the order of their hashes, so
        that the first few are a sample of them."""
        matrix, arrays = self.neighbors, list(self.neighbors[1:4])
        if len(of_hubs := np.flatnonzero(self.degrees[self.rows] > HUB)):
            keys = self.hashes[matrix.indices[of_hubs]], self.rows[of_hubs]
            order = np.arange(len(matrix.indices))
            order[of_hubs] = of_hubs[np.lexsort(keys)]
            arrays = [array[order] for array in arrays]
        return matrix.indptr, *arrays, matrix.arrivals, matrix.ticks, self.hashes / 2**32

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.neighbors.indptr)

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of each entry of :attr:`neighbors`."""
        return np.repeat(np.arange(self.count, dtype=np.int32), self.degrees)

    @cached_property
    def popularity(self) -> np.ndarray:
        """How many links lead to each node."""
        ends = np.append(*self.links[:2]) if self.symmetric else self.links.target
        return np.bincount(ends, minlength=self.count)

    @property
    def recent(self) -> int:
        """How many of the latest links say what is popular now."""
        return max(int(_RECENT * self.links.size), 100)

    @cached_property
    def demand(self) -> np.ndarray:
        """:attr:`popularity`; with times, among the recent links first."""
        if not self.dated:
            return self.popularity
        latest = self.keep(np.arange(self.links.size)[-self.recent :])
        return latest.popularity + self.popularity / (1 + self.popularity.max())

    @cached_property
    def sent(self) -> np.ndarray:
        """How many links lead from each node."""
        if self.symmetric:
            return self.popularity
        return np.bincount(self.links.source, minlength=self.count)

    def entries(self, pairs: Pairs) -> np.ndarray:
        """Each pair's place in :attr:`neighbors`, or -1 if no link joins it either way."""
        ends, out = (np.array(end, np.int32) for end in pairs[:2]), np.empty(pairs.size, np.int64)
        threads.run(_find, threads.even_split(pairs.size, 100), *self.neighbors[:2], *ends, out)
        return out

    def has(self, pairs: Pairs) -> np.ndarray:
        """Which pairs are links, in that direction, at any time."""
        entries = self.entries(pairs)
        found = entries >= 0
        found[found] = self.neighbors.outward[entries[found]] != NEVER
        return found


@kernel
def _find(
    part: int, begin: int, end: int, indptr: Any, indices: Any, rows: Any, columns: Any, out: Any
) -> None:
    for pair in range(begin, end):
        low, stop = indptr[rows[pair]], indptr[rows[pair] + 1]
        high = stop
        while low < high:
            middle = (low + high) // 2
            if indices[middle] < columns[pair]:
                low = middle + 1
            else:
                high = middle
        out[pair] = low if low < stop and indices[low] == columns[pair] else -1
