"""From node numbers to explanations: shortlist, measure, and name what was measured."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nodewise.errors import InputError
from nodewise.explain.attention import DIRECTIONS, Attention
from nodewise.explain.changes import EVERY_LINK, Change, NodeLinks, Row
from nodewise.explain.events import event_effects
from nodewise.explain.measure import drops, log_odds, measure
from nodewise.explain.parts import Parts
from nodewise.explain.recording import attending
from nodewise.explain.related import RelatedRow, named, nearest_rows
from nodewise.explain.results import ColumnEffect, Explanation, Neighbor, RowEffect, WordEffect
from nodewise.explain.shortlist import Limits, Shortlist, Shortlister
from nodewise.explain.view import View

_CHUNK = 256  # nodes
_LABELS = "known labels of other rows"


class _Question(NamedTuple):
    node: int
    output: int
    links: NodeLinks
    around: np.ndarray  # the neighbours' outputs
    attention: np.ndarray | None
    chosen: Shortlist
    related: list[RelatedRow]


class Explainer:
    def __init__(self, view: View) -> None:
        self.view, self.parts = view, Parts(view.predictor.preprocessor.encoder, view.graph)
        self.choose = Shortlister(view, self.parts)
        self.attending = attending(view.predictor)

    def explain(
        self, nodes: np.ndarray, label: Any = None, limit: int | None = None, features: bool = True
    ) -> list[Explanation]:
        """Explain the distinct ``nodes``: see :meth:`nodewise.NodeClassifier.explain`."""
        if limit is not None and not (isinstance(limit, int | np.integer) and limit >= 1):
            raise InputError(f"--limit is {limit!r}; use a whole number from 1.")
        output = None if label is None else self.view.output_named(label)
        limits = Limits.of(self.view, limit)
        limits = limits if features else Limits(limits.links, 0, 0)
        found, view = list[Explanation](), self.view
        for start in range(0, len(nodes), _CHUNK):
            questions = self._questions(nodes[start : start + _CHUNK], output, limits)
            cases = [(asked.node, self._changes(asked, features)) for asked in questions]
            results = measure(view.predictor, view.inputs, cases)
            for asked, outputs in zip(questions, results, strict=True):
                found.append(self._explanation(asked, outputs))
                if features and view.graph.dated:
                    events = event_effects(view, asked.node, asked.output, limit)
                    found[-1].rows.extend(events)
        return found

    def _questions(self, nodes: np.ndarray, output: int | None, limits: Limits) -> list[_Question]:
        view, predictor = self.view, self.view.predictor
        links = NodeLinks.of(view.inputs.topology, nodes)
        own, around = np.split(view.outputs(np.append(nodes, links.neighbor)), [len(nodes)])
        shown = np.isin(nodes, view.inputs.evidence.nodes) & predictor.uses_labels
        outputs = view.leading(own) if output is None else np.full(len(nodes), output)
        weights = Attention.of(view, nodes).of_links(links) if self.attending else None
        questions = []
        for at, (start, stop) in enumerate(pairwise(links.starts(len(nodes)).tolist())):
            node, span = int(nodes[at]), slice(start, stop)
            attention = None if weights is None else weights[span]
            if shown[at] and self.attending and self.attending.uses_labels:
                alone = Attention.of(view, nodes[at : at + 1], view.inputs.seen_by(node))
                attention = alone.of_links(links.take(span))
            about = node, int(outputs[at]), links.take(span), around[span]
            related = view.inputs.related if limits.columns else None
            rows = nearest_rows(related, node, limits.columns) if related else []
            questions.append(_Question(*about, attention, self.choose(*about, limits), rows))
        return questions

    def _changes(self, asked: _Question, features: bool) -> list[Change]:
        links, columns, words = asked.chosen
        changes = [Change(), *(Change(link) for link in links.tolist())]
        if not features:
            return changes
        own = Row.of(self.view.inputs.features.matrix, asked.node)
        changes += [Change(blank=span) for _, span in columns]
        changes += [Change(row=row) for row in self.parts.without(asked.node, own, words)]
        changes += [Change(related=row) for row in asked.related]
        if self._labels_along_keys:
            changes.append(Change(labels=False))
        if self.view.graph.dated:  # there are no links to share the answer with
            return changes
        if not self.parts.encoder.blocks:  # its features come from its links
            return [*changes, Change(EVERY_LINK)]
        # Two players, the node's own columns and its links: each alone, and neither.
        blank = self.parts.without_own_columns(own)
        return [*changes, Change(EVERY_LINK), Change(row=blank), Change(EVERY_LINK, blank)]

    @property
    def _labels_along_keys(self) -> bool:
        return self.view.inputs.has_label_paths and self.view.predictor.uses_labels

    def _explanation(self, asked: _Question, outputs: np.ndarray) -> Explanation:
        view, node, chosen = self.view, np.array([asked.node]), asked.chosen
        value = float(outputs[0, asked.output])
        task, own_odds = view.predictor.task, None
        lost: list[Any] = [None] * (len(outputs) - 1)
        if not task.numeric:
            odds = log_odds(task, outputs, asked.output)
            own_odds, lost = float(odds[0]), (odds[0] - odds[1:]).tolist()
        effects = zip(drops(task, outputs, asked.output).tolist(), lost, strict=True)
        neighbors = [Neighbor(*about, *next(effects)) for about in self._neighbors(asked)]
        columns = [
            ColumnEffect(name, *next(effects), self.parts.value(asked.node, span))
            for name, span in chosen.columns
        ]
        groups = self.parts.encoder.groups
        words = [WordEffect(groups[w.group][0], w.text, *next(effects)) for w in chosen.words]
        rows = [RowEffect(*self._named(asked.node, row), *next(effects)) for row in asked.related]
        if self._labels_along_keys and (labels := next(effects, None)):
            columns.append(ColumnEffect(_LABELS, *labels))
        classes = view.predictor.target.classes
        lower, upper = self._interval(outputs[:1])
        return Explanation(
            view.graph.text_ids(np.array([asked.node]))[0],
            view.names(node)[0],
            view.known_labels(node)[0],
            view.answers(outputs[:1])[0],
            classes[asked.output] if classes else None,
            value,
            *_shares(value, [effect for effect, _ in effects]),
            len(asked.links.neighbor),
            sorted(neighbors, key=lambda neighbor: (-abs(neighbor.effect), neighbor.id)),
            sorted(columns, key=lambda column: -abs(column.effect)),
            sorted(words, key=lambda word: -abs(word.effect)),
            own_odds,
            lower,
            upper,
            rows=sorted(rows, key=lambda row: -abs(row.effect)),
        )

    def _named(self, node: int, row: RelatedRow) -> tuple[str, str, str | None]:
        assert self.view.inputs.related is not None
        return row.table, *named(self.view.inputs.related, node, *row)

    def _interval(self, outputs: np.ndarray) -> list[float | None]:
        predictor = self.view.predictor
        if not predictor.task.numeric:
            return [None, None]
        (ends,) = predictor.task.sets(predictor.decision, outputs).tolist()
        return [end if np.isfinite(end) else None for end in ends]

    def _neighbors(self, asked: _Question) -> list[tuple[str, Any, Any, Any, Any, Any]]:
        view, at = self.view, asked.chosen.links
        nodes, nothing = asked.links.neighbor[at], [None] * len(at)
        directed = view.inputs.topology.directed
        return list(
            zip(
                view.graph.text_ids(nodes).tolist(),
                view.names(nodes),
                view.known_labels(nodes),
                view.answers(asked.around[at]),
                [DIRECTIONS[side] for side in asked.links.side[at]] if directed else nothing,
                nothing if asked.attention is None else asked.attention[at].tolist(),
                strict=True,
            )
        )


def _shares(value: float, effects: list[float]) -> tuple[Any, Any, Any]:
    """The baseline, and the Shapley values of the node and the graph, from the last effects."""
    if not effects:
        return None, None, None
    if len(effects) == 1:
        return value - effects[0], 0.0, effects[0]
    no_links, no_features, neither = effects
    own = (no_features + neither - no_links) / 2
    return value - neither, own, neither - own
