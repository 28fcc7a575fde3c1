"""How often and how lately a node, or a pair, had links before some time."""

import numpy as np

from nodewise.links.graph import LinkGraph, Pairs

_LOOKBACK = (1, 2, 4, 16, 128)  # links


class _Log:
    """The ticks of the links of each owner, which is any whole number."""

    def __init__(self, owners: np.ndarray, ticks: np.ndarray, times: np.ndarray) -> None:
        self._owners, ranks = np.unique(np.append(owners, 2**62), return_inverse=True)
        self._span, self._times = len(times) + 1, times
        self._keys = np.sort(ranks[:-1] * self._span + ticks)

    def before(self, owners: np.ndarray, ticks: np.ndarray, now: np.ndarray) -> np.ndarray:
        """Rows of the number of earlier links, and of one over the age of the last, the last but
        one, and so on, and of the first. Where there is no such link, that is 0."""
        ranks = np.searchsorted(self._owners, owners)
        start = np.searchsorted(self._keys, ranks * self._span)
        stop = np.searchsorted(self._keys, ranks * self._span + ticks)
        out = np.zeros((2 + len(_LOOKBACK), len(owners)), np.float32)
        out[0] = counts = np.where(self._owners[ranks] == owners, stop - start, 0)
        for row, back in enumerate((*_LOOKBACK, np.maximum(counts, 1)), 1):
            some = counts >= back
            then = self._times[self._keys[(stop - back)[some]] % self._span]
            out[row, some] = 1 / np.maximum(now[some] - then, 1e-30)
        return out


class Recency:
    def __init__(self, graph: LinkGraph) -> None:
        self._graph, times = graph, graph.times
        (source, target, _), ticks = graph.links, graph.ticks(graph.links)
        if graph.symmetric:
            source, target = np.append(source, target), np.append(target, source)
            ticks = np.tile(ticks, 2)
        self._pairs = _Log(graph.key(source, target), ticks, times)
        self._nodes = [_Log(source, ticks, times)]
        if not graph.symmetric:
            self._nodes.append(_Log(target, ticks, times))
        # A pair without a time is asked about when the next link is due.
        self._next = 0.0
        if len(times):
            self._next = times[-1] + (np.median(np.diff(times[-100:])) if len(times) > 1 else 1)

    def __call__(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Features × pairs, of the pair; and 2 × features × pairs, of each end."""
        graph, (source, target, time) = self._graph, pairs
        when = graph.ticks(pairs), np.full(pairs.size, self._next) if time is None else time
        both = [self._pairs.before(graph.key(source, target), *when)]
        if graph.directed:
            both.append(self._pairs.before(graph.key(target, source), *when))
        ends = [np.vstack([log.before(end, *when) for log in self._nodes]) for end in pairs[:2]]
        return np.vstack(both), np.stack(ends)
