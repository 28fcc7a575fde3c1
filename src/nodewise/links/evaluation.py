"""How well held-out links are found: each is ranked against all of its source's candidates."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma

from nodewise.files.scratch import slices
from nodewise.links.graph import LinkGraph, Pairs
from nodewise.links.ranking import Ranker

CUTOFFS = (1, 10, 20)
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
_CELLS = 1 << 22


class Ranks(NamedTuple):
    """Held-out ``links``, by source, and their ranks under each method. Ties take the mean rank.

    A link that is not among the model's candidates has an infinite rank.
    """

    links: Pairs
    by_method: dict[str, np.ndarray]
    candidates: np.ndarray  # how many each link was ranked among

    def per_source(self, values: np.ndarray) -> np.ndarray:
        """Every source counts the same, however many of its links are held out."""
        _, rows = np.unique(self.links.source, return_inverse=True)
        return np.bincount(rows, values) / np.bincount(rows)

    def figures(self, method: str) -> dict[str, float]:
        ranks = self.by_method[method]
        values = {"mrr": 1 / ranks} | {f"recall_at_{k}": ranks <= k for k in CUTOFFS}
        return {name: float(self.per_source(v).mean()) for name, v in values.items()}

    def chance(self) -> dict[str, float]:
        """What a random order gives on average."""
        counts = self.candidates
        values = {"mrr": (digamma(counts + 1) + np.euler_gamma) / counts}
        values |= {f"recall_at_{k}": np.minimum(k / counts, 1) for k in CUTOFFS}
        return {name: float(self.per_source(v).mean()) for name, v in values.items()}

    def summary(self) -> dict[str, Any]:
        counts = {"links": self.links.size, "sources": len(np.unique(self.links.source))}
        others = {method: self.figures(method) for method in self.by_method if method != "model"}
        return counts | self.figures("model") | {"baselines": others | {"chance": self.chance()}}


def rank_links(
    ranker: Ranker, held: Pairs, repeats: bool, most: int, rng: np.random.Generator
) -> Ranks | None:
    """For at most that many sources. The ranker's graph lacks the ``held`` links."""
    graph = ranker.features.graph
    keys = graph.key(held.source, held.target)
    if graph.symmetric:
        keys = np.append(keys, graph.key(held.target, held.source))
    links = Pairs(*np.divmod(np.unique(keys), graph.count))
    if not repeats:
        links = links.take(~graph.has(links))
    sources = np.sort(rng.permutation(np.unique(links.source))[:most])
    links = links.take(np.isin(links.source, sources))
    if not links.size:
        return None
    spans = map(slice, *(np.searchsorted(links.source, sources, side) for side in _SIDES))
    ranks = {name: np.empty(links.size) for name in ("model", "popularity", "common_neighbors")}
    candidates = np.empty(links.size, np.int64)
    rivals = zip(_model(ranker, sources, repeats), _paths(graph, sources), strict=True)
    for source, span, (scored, paths) in zip(sources, spans, rivals, strict=True):
        targets, allowed = links.target[span], _candidates(graph, source, repeats)
        places = np.searchsorted(scored[0], targets).clip(max=len(scored[0]) - 1)
        found = _mean_ranks(scored[1], scored[1][places])
        ranks["model"][span] = np.where(scored[0][places] == targets, found, np.inf)
        for name, scores in (("popularity", graph.demand), ("common_neighbors", paths)):
            ranks[name][span] = _mean_ranks(scores[allowed], scores[targets])
        candidates[span] = allowed.sum()
    return Ranks(links, ranks, candidates)


def _candidates(graph: LinkGraph, source: int, repeats: bool) -> np.ndarray:
    allowed, matrix = graph.is_target.copy(), graph.neighbors
    row = slice(*matrix.indptr[source : source + 2])
    allowed[source] = False
    if not repeats:
        allowed[matrix.indices[row][matrix.outward[row] < matrix.ticks]] = False
    return allowed


def _mean_ranks(scores: np.ndarray, own: np.ndarray) -> np.ndarray:
    rivals = np.sort(scores[scores >= own.min()])
    below, up_to = (np.searchsorted(rivals, own, side) for side in _SIDES)
    return len(rivals) - (below + up_to - 1) / 2


def _model(ranker: Ranker, sources: np.ndarray, repeats: bool) -> Iterator[tuple[Any, Any]]:
    """For each source, its candidates in ascending order, and their odds."""
    for pairs, odds, ranks in ranker.scored(sources, max(CUTOFFS), repeats):
        for rows in np.split(np.arange(len(odds)), np.flatnonzero(ranks == 1))[1:]:
            rows = rows[np.argsort(pairs.target[rows])]
            yield pairs.target[rows], odds[rows]


def _paths(graph: LinkGraph, sources: np.ndarray) -> Iterator[np.ndarray]:
    """Each source's common neighbours with every node; between two kinds, its paths of three."""
    indptr, indices = graph.neighbors[:2]
    matrix = csr_array((np.ones(len(indices), np.float32), indices, indptr), (graph.count,) * 2)
    for span in slices(len(sources), _CELLS // graph.count):
        paths = matrix[sources[span]] @ matrix
        yield from (paths @ matrix if graph.bipartite else paths).toarray()
