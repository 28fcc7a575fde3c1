"""A link model bound to one graph."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from nodewise.errors import InputError
from nodewise.graph.graph import Graph
from nodewise.links.ends import EndIds, with_scores
from nodewise.links.model import LinkModel
from nodewise.links.ranking import Ranked, Ranker
from nodewise.links.reading import edge_times, link_graph
from nodewise.links.reasons import reasons as reasons_for
from nodewise.ops.modes import default_modes
from nodewise.pipeline.predictions import joined
from nodewise.tables.cells import text
from nodewise.tasks.base import Table

MOST_TOP = 10_000


class Suggestion(NamedTuple):
    """``source`` and ``target`` are ids, with the nodes' names if they have any."""

    source: str
    target: str
    score: float
    reasons: str


class Recommender:
    """Recommendations and pairs' scores on one graph. Several threads may ask at once.

    What it works out about a node is kept, so later questions are answered sooner.
    """

    @default_modes()
    def __init__(self, model: LinkModel, graph: Graph) -> None:
        self.model, self.graph = model, graph
        self._times = None if model.time is None else edge_times(graph, model.time)
        self.links = links = link_graph(graph, model.bipartite, self._times)
        self._features = model.features(links, model.node_columns(graph))
        self._ranker, self.ids = Ranker(model, self._features), EndIds(graph, links, model.table)

    @default_modes()
    def prepare(self) -> "Recommender":
        """Work out every node now, so that no later question waits for it."""
        links = self.links
        self._features.prepare(np.arange(links.count))
        next(self._ranker.best(np.flatnonzero(links.is_source)[:1], 1, False))
        return self

    def predict_table(self, pairs: Any) -> Table:
        """The rows of ``pairs``, in order, with ``score``: the probability of a link."""
        table, found = self.ids.pairs(pairs, self.model.time, self._times)
        out = with_scores(table, np.zeros(found.size))
        distinct = np.flatnonzero(found.source != found.target)  # no node is linked to itself
        order = distinct[np.lexsort((found.source[distinct], self.links.ticks(found)[distinct]))]
        with default_modes():
            odds = self.model.odds(self._features, found.take(order))
        out["score"][order] = expit(odds.astype(np.float64))
        return out

    def recommend(
        self, top: int = 10, *, only: Any = None, repeats: bool = False, reasons: bool = False
    ) -> Table:
        """The columns ``source``, ``target``, ``score`` and ``rank``, and perhaps ``reasons``."""
        return joined(
            list(self.recommend_batches(top, only=only, repeats=repeats, reasons=reasons))
        )

    def recommend_batches(
        self, top: int = 10, *, only: Any = None, repeats: bool = False, reasons: bool = False
    ) -> Iterator[Table]:
        """:meth:`recommend` in pieces of bounded size."""
        everyone = np.flatnonzero(self.links.is_source)
        sources = everyone if only is None else self.ids.sources(only)
        return self._batches(self._ranker.best(sources, _checked(top), repeats), reasons)

    def _batches(self, pieces: Iterator[Ranked], reasons: bool) -> Iterator[Table]:
        while True:
            with default_modes():  # but not while the caller has its turn
                if (piece := next(pieces, None)) is None:
                    return
                table = {
                    "source": self.ids.of(piece.pairs.source),
                    "target": self.ids.of(piece.pairs.target),
                    "score": expit(piece.odds.astype(np.float64)),
                    "rank": piece.ranks,
                }
                if reasons:
                    found = reasons_for(self._features, piece.pairs, self.names)
                    table["reasons"] = np.array(found, object)
            yield table

    @default_modes()
    def suggestions(self, sources: np.ndarray, top: int) -> list[Suggestion]:
        """For people to read. ``sources`` are node numbers."""
        rows: list[Suggestion] = []
        for pairs, odds, _ in self._ranker.best(sources, _checked(top), False):
            why = reasons_for(self._features, pairs, self.names)
            rows += map(Suggestion, *map(self.names, pairs[:2]), expit(odds).tolist(), why)
        return rows

    def names(self, nodes: np.ndarray) -> list[str]:
        """Each node's id, with its name if the node table has a column of them."""
        ids, display = [str(name) for name in self.ids.of(nodes)], self.graph.source.display
        if display is None:
            return ids
        titles = map(text, self.graph.table[display].take(nodes).to_pylist())
        return [
            f"{title} ({key})" if title else key for key, title in zip(ids, titles, strict=True)
        ]


def _checked(top: Any) -> int:
    if isinstance(top, bool) or not isinstance(top, int | np.integer) or not 0 < top <= MOST_TOP:
        raise InputError(f"--top is {top!r}; use a whole number from 1 to {MOST_TOP:,}.")
    return int(top)
