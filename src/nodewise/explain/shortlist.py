"""Choosing which links, columns and words to measure, where there are too many to measure all."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from nodewise.explain.changes import NodeLinks, Row
from nodewise.explain.copies import is_local
from nodewise.explain.estimates import Gradients, Slopes, correlations, votes
from nodewise.explain.measure import pass_work
from nodewise.explain.parts import Parts, Word
from nodewise.explain.view import View, largest

MOST, FEWEST = 32, 8  # links measured for one node
_WORK = 300_000_000  # that the links of one node may take, counted as by pass_work


class Limits(NamedTuple):
    links: int
    columns: int
    words: int

    @classmethod
    def of(cls, view: View, limit: int | None = None) -> "Limits":
        if limit is not None:
            return cls(limit, limit, limit)
        if is_local(view.predictor):
            return cls(MOST, MOST, MOST)
        links = min(max(_WORK // pass_work(view.predictor, view.inputs), FEWEST), MOST)
        return cls(links, links // 2, links // 2)


class Shortlist(NamedTuple):
    links: np.ndarray  # positions in the node's NodeLinks
    columns: list[tuple[str, range]]
    words: list[Word]


class Shortlister:
    def __init__(self, view: View, parts: Parts) -> None:
        self.view, self.parts = view, parts
        predictor = view.predictor
        networks = [member for member in predictor.networks() if not member.typed]
        networks.sort(key=lambda member: not member.reach)
        self.network = networks[0] if networks else None
        # Links are ranked by the network's gradient as far as networks decide, and else by a vote.
        linking = np.array(predictor.blend.weights) * [m.reach > 0 for m in predictor.members]
        trusted = linking[[any(m is n for n in networks) for m in predictor.members]].sum()
        self.trust = min(trusted / (linking.sum() or 1), 0.99)

    @cached_property
    def _gradients(self) -> Gradients | None:
        view = self.view
        return Gradients(self.network, view.predictor.task, view.inputs) if self.network else None

    def __call__(
        self, node: int, output: int, links: NodeLinks, around: np.ndarray, limits: Limits
    ) -> Shortlist:
        """``around`` is the neighbours' outputs."""
        view = self.view

        @cache
        def slopes() -> Slopes:
            inputs = view.inputs.seen_by(node)
            if self._gradients is None:
                return correlations(inputs, view.outputs()[:, output], node, links)
            return self._gradients(inputs, node, output, links, limits.columns > 0)

        def of_links() -> np.ndarray:
            support = view.support(links.neighbor, around[:, output], output)
            vote = votes(view.inputs.topology, links._replace(owner=0 * links.owner), support)
            return self.trust * _unit(slopes().links) + (1 - self.trust) * _unit(vote)

        def of_columns() -> np.ndarray:
            return np.add.reduceat(slopes().columns, [span.start for _, span in columns])

        def of_words() -> np.ndarray:
            share = np.zeros(len(slopes().own))
            share[row.columns] = slopes().own[row.columns] * row.values
            return np.array([share[word.entries].sum() for word in words])

        columns, words = self.parts.columns if limits.columns else [], []
        if limits.words:
            row = Row.of(view.inputs.features.matrix, node)
            words = self.parts.words(node, row)
        return Shortlist(
            _strongest(len(links.neighbor), limits.links, of_links),
            [columns[at] for at in _strongest(len(columns), limits.columns, of_columns)],
            [words[at] for at in _strongest(len(words), limits.words, of_words)],
        )


def _strongest(count: int, limit: int, estimate: Callable[[], np.ndarray]) -> np.ndarray:
    return np.arange(count) if count <= limit else largest(np.abs(estimate()), limit)


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (np.linalg.norm(values) or 1)
