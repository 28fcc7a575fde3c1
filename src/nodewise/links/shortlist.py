"""The few targets that are worth scoring for a source, so that no matrix of all pairs is made."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from nodewise.files.scratch import slices
from nodewise.links.features import PairFeatures
from nodewise.links.graph import LinkGraph, Pairs
from nodewise.links.walks import Starts, Walk

FEW_TARGETS = 1000  # up to here, every one is scored
WIDEST = 20_000  # targets that a walk lists
_POOL = 20_000  # popular targets, whose columns are compared with those of a linked source
_CELLS = 1 << 24


def by_walk(graph: LinkGraph, search: Walk, starts: Starts, repeats: bool) -> np.ndarray:
    """For each start, the targets that its walk is likeliest to visit, best first; then -1."""
    visits = search.to_targets(graph, starts, repeats)
    filled = visits.filled()
    with np.errstate(all="ignore"):  # the unfilled cells hold anything
        worth = np.where(filled, visits.chances @ np.ones(4, np.float32), -1)
    return np.take_along_axis(np.where(filled, visits.nodes, -1), np.argsort(-worth, axis=1), 1)


class Shortlist:
    """Targets that a source's walk visits, popular ones, and those whose columns are like its."""

    def __init__(self, features: PairFeatures, search: Walk) -> None:
        self._features, self._graph, self._search = features, features.graph, search
        targets = np.flatnonzero(self._graph.is_target)
        self._by_popularity = targets[np.argsort(-self._graph.demand[targets], kind="stable")]

    def size(self, top: int) -> int:
        """About how many pairs a source gets."""
        count = len(self._by_popularity)
        return count if count <= FEW_TARGETS else min(3 * self._width(top), count)

    def __call__(self, sources: np.ndarray, top: int, repeats: bool) -> tuple[np.ndarray, Pairs]:
        """Each pair's place in ``sources``, ascending, and the pairs. A source gets at least
        ``top``, if there are so many."""
        popular, width = self._by_popularity, self._width(top)
        if len(popular) <= max(FEW_TARGETS, width):
            return self._pairs(sources, np.tile(popular, (len(sources), 1)), repeats)
        starts = self._features.starts(Pairs(sources, sources))
        lists = [by_walk(self._graph, replace(self._search, width=width), starts, repeats)]
        lists.append(np.tile(popular[: self._popular_count(width)], (len(sources), 1)))
        if self._features.columns is not None:
            lists.append(self._alike(sources, width // 3))
        rows, pairs = self._pairs(sources, np.hstack(lists), repeats)
        short = np.flatnonzero(np.bincount(rows, minlength=len(sources)) < top)
        if not len(short):
            return rows, pairs
        # However many of the most popular it has already, enough are left.
        counts = np.minimum(top + 1 + self._graph.degrees[sources[short]], len(popular))
        rows = np.append(rows, np.repeat(short, counts))
        targets = np.concatenate([pairs.target, *(popular[:count] for count in counts)])
        return self._distinct(sources, rows, targets, repeats)

    def _width(self, top: int) -> int:
        return min(max(self._search.width, 2 * top), WIDEST)

    def _popular_count(self, width: int) -> int:
        """The more of the links lead to the most popular targets, the more of those are listed."""
        demand = self._graph.demand
        share = demand[self._by_popularity[:width]].sum() / max(demand.sum(), 1)
        return int(width * np.clip((5 * share) ** 2, 0.5 if self._graph.dated else 0.05, 2))

    def _pairs(
        self, sources: np.ndarray, lists: np.ndarray, repeats: bool
    ) -> tuple[np.ndarray, Pairs]:
        return self._distinct(sources, np.nonzero(lists >= 0)[0], lists[lists >= 0], repeats)

    def _distinct(
        self, sources: np.ndarray, rows: np.ndarray, targets: np.ndarray, repeats: bool
    ) -> tuple[np.ndarray, Pairs]:
        graph, keys = self._graph, np.sort(self._graph.key(rows, targets))
        rows, targets = np.divmod(keys[np.diff(keys, prepend=-1) > 0], graph.count)
        pairs = Pairs(sources[rows], targets)
        wanted = pairs.source != pairs.target
        if not repeats:
            wanted &= ~graph.has(pairs)
        return rows[wanted], pairs.take(wanted)

    def _profiles(self, nodes: np.ndarray) -> torch.Tensor:
        """Own columns plus the neighbours', so that a user is found by its items' columns."""
        levels = self._features.prepare(nodes).levels
        assert levels is not None
        return levels[nodes.astype(np.int64), :2].sum(1)

    @cached_property
    def _target_profiles(self) -> torch.Tensor:
        return self._profiles(self._by_popularity)

    def _alike(self, sources: np.ndarray, count: int) -> np.ndarray:
        """A source without links has nothing else to go by, so it is compared with every target."""
        lists, unlinked = np.full((len(sources), count), -1), self._graph.degrees[sources] == 0
        for chosen, pool in ((unlinked, slice(None)), (~unlinked, slice(_POOL))):
            rows, targets = np.flatnonzero(chosen), self._target_profiles[pool]
            for span in slices(len(rows), max(_CELLS // len(targets), 1)):
                best = (self._profiles(sources[rows[span]]) @ targets.T).topk(count)
                found = self._by_popularity[best.indices.numpy()]
                lists[rows[span]] = np.where(best.values.numpy() > 0, found, -1)
        return lists
