"""Links to learn from, and pairs that are not links to tell them from.

Random pairs alone would teach nothing about the best few candidates, so pairs are also drawn from
a source's likeliest targets, and by popularity. The rate at which each pair is drawn is known, and
is an offset in the loss (case-control sampling). What is learned is then the true odds of a link.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nodewise.files.scratch import slices
from nodewise.links.features import BLOCK, PairFeatures
from nodewise.links.graph import LinkGraph, Pairs
from nodewise.links.shortlist import by_walk
from nodewise.links.walks import Starts, Walk

_FLAT = 20  # the chance of drawing a source's candidate of rank r falls as 1 / (r + _FLAT)
# The shares of: a likely target, a popular one, any target, and any source with any target.
_SHARES = {False: (0.5, 0.15, 0.15, 0.2), True: (0.4, 0.3, 0.3, 0.0)}  # by whether it is dated


class Examples(NamedTuple):
    """``labels`` follow the logistic function of a pair's log-odds plus its ``offsets``."""

    pairs: Pairs
    labels: np.ndarray
    offsets: np.ndarray

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.pairs.take(rows), self.labels[rows], self.offsets[rows])

    @classmethod
    def joined(cls, parts: "list[Examples]") -> "Examples":
        pairs, labels, offsets = zip(*parts, strict=True)
        return cls(Pairs.joined(list(pairs)), np.concatenate(labels), np.concatenate(offsets))


def either_way(graph: LinkGraph, links: Pairs, rng: np.random.Generator) -> Pairs:
    """Where a link's ends can be exchanged, either may be its source."""
    turned = (rng.random(links.size) < 0.5) & graph.symmetric
    source, target, time = links
    return Pairs(np.where(turned, target, source), np.where(turned, source, target), time)


class ExampleSampler:
    """For each link that it draws, it draws about ``ratio`` other pairs."""

    def __init__(
        self, features: PairFeatures, search: Walk, ratio: int, rng: np.random.Generator
    ) -> None:
        self._features, self._search, self._ratio, self._rng = features, search, ratio, rng
        self._graph = graph = features.graph
        self._sources, self._targets = map(np.flatnonzero, (graph.is_source, graph.is_target))
        source, target, _ = graph.links
        self._ends = np.append(source, target) if graph.symmetric else target
        self._by_rank = 1 / (np.arange(search.width) + _FLAT)
        self._by_rank /= self._by_rank.sum()

    def draw(self, most: int) -> Examples:
        """From at most that many of the graph's links. With times, they are among the latest."""
        links = self._graph.links
        links = self._some(links.take(slice(-2 * most, None)) if self._graph.dated else links, most)
        return self._in_pieces(links, links)

    def draw_held(self, held: Pairs, most: int) -> Examples:
        """The same for held-out links, which a graph without times must lack."""
        held = self._some(held, min(most, self._graph.links.size))
        anchors = held if self._graph.dated else self._some(self._graph.links, held.size)
        return self._in_pieces(held, anchors)

    def _some(self, links: Pairs, most: int) -> Pairs:
        links = links.take(self._rng.permutation(links.size)[:most])
        links = either_way(self._graph, links, self._rng)
        return links.take(np.lexsort((links.source, self._graph.ticks(links))))

    def _in_pieces(self, links: Pairs, anchors: Pairs) -> Examples:
        spans = slices(links.size, 8 * BLOCK // self._ratio)
        return Examples.joined([self._piece(links.take(at), anchors.take(at)) for at in spans])

    def _piece(self, links: Pairs, anchors: Pairs) -> Examples:
        """The other pairs are drawn for the sources of the ``anchors``."""
        graph, rng = self._graph, self._rng
        lists = self._likely(anchors._replace(target=anchors.source))
        owners = np.repeat(np.arange(links.size), self._ratio)
        count, (source, _, time) = len(owners), anchors.take(owners)
        way = rng.choice(4, count, p=_SHARES[graph.dated])
        likely = lists[owners, rng.choice(len(self._by_rank), count, p=self._by_rank)]
        anyone = rng.choice(self._targets, count)
        target = np.choose(way, [likely, self._popular(anchors.take(owners)), anyone, anyone])
        source = np.where(way == 3, rng.choice(self._sources, count), source)
        others = Pairs(source, np.maximum(target, 0), time)
        linked = target == links.target[owners] if graph.dated else graph.entries(others) >= 0
        usable = (target >= 0) & (target != source) & ~linked
        others, owners, strangers = others.take(usable), owners[usable], way[usable] == 3

        # Among many targets, a random one is too seldom a likely one to be worth a walk.
        by_rank = self._chance(lists[owners], others) * ~strangers
        if strangers.any() and len(self._targets) < 100 * self._search.width:
            apart = others.take(strangers)
            by_rank[strangers] = self._chance(self._likely(apart), apart)
        own_by_rank = self._chance(lists if graph.dated else self._likely(links), links)
        rates = np.append(self._rate(links, own_by_rank), self._rate(others, by_rank))
        labels = np.arange(len(rates)) < links.size
        found = Examples(Pairs.joined([links, others]), labels, -np.log(rates).astype(np.float32))
        return found.take(np.lexsort((found.pairs.source, graph.ticks(found.pairs))))

    def _likely(self, pairs: Pairs) -> np.ndarray:
        """The likely targets of each pair's source, were the pair not linked."""
        starts, rows = np.unique(self._features.starts(pairs), axis=1, return_inverse=True)
        return by_walk(self._graph, self._search, Starts(*starts), self._graph.dated)[rows]

    def _recent(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Where the links that were recent at each pair's time start and stop."""
        assert self._graph.links.time is not None and pairs.time is not None
        stop = np.searchsorted(self._graph.links.time, pairs.time)
        return np.maximum(stop - self._graph.recent, 0), stop

    def _popular(self, pairs: Pairs) -> np.ndarray:
        """For each pair, the target of a link at random; with times, of a recent one, or -1."""
        if not self._graph.dated:
            return self._rng.choice(self._ends, pairs.size)
        start, stop = self._recent(pairs)
        return np.where(stop > 0, self._ends[self._rng.integers(start, np.maximum(stop, 1))], -1)

    def _popularity(self, pairs: Pairs) -> np.ndarray:
        """The chance that :meth:`_popular` gives the pair's target, were the pair not linked."""
        graph = self._graph
        if not graph.dated:
            return (graph.popularity[pairs.target] - graph.has(pairs)) / len(self._ends)
        start, stop = self._recent(pairs)
        base = pairs.target.astype(np.int64) * graph.links.size
        low, high = (np.searchsorted(self._by_target, base + row) for row in (start, stop))
        return (high - low) / np.maximum(stop - start, 1)

    @cached_property
    def _by_target(self) -> np.ndarray:
        """A sorted number for each link, made of its target and then its row."""
        links = self._graph.links
        return np.sort(links.target.astype(np.int64) * links.size + np.arange(links.size))

    def _chance(self, lists: np.ndarray, pairs: Pairs) -> np.ndarray:
        rows, ranks = np.nonzero(lists == pairs.target[:, None])
        return np.bincount(rows, self._by_rank[ranks], pairs.size)

    def _rate(self, pairs: Pairs, by_rank: np.ndarray) -> np.ndarray:
        """How much oftener such a pair is drawn if it is no link than if it is one."""
        graph, popularity = self._graph, self._popularity(pairs)
        likely, popular, anyone, strangers = _SHARES[graph.dated]
        rate = likely * by_rank + popular * popularity + anyone / len(self._targets)
        if not graph.dated:
            rate *= graph.sent[pairs.source] - graph.has(pairs)
            rate += strangers * len(self._ends) / (len(self._sources) * len(self._targets))
        return self._ratio * rate
