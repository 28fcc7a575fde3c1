"""What a model relies on: how far its answers move without each column or relation."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodewise.explain.changes import without_columns
from nodewise.explain.measure import Remembered, pass_work
from nodewise.explain.typed import with_sources_blank
from nodewise.explain.view import View, largest
from nodewise.features.cells import evenly
from nodewise.features.paths.encoder import PathEncoder
from nodewise.graph.paths import path_name
from nodewise.members.member import Member
from nodewise.training.inputs import Inputs

_NODES = 1_000
_MOST_PASSES, _WORK = 14, 700_000_000  # predictions, and their work as pass_work counts it


class Reliance(NamedTuple):
    """``change`` is a mean over nodes: the probability that moves, or the number's own change."""

    name: str
    kind: str
    change: float


class _Input(NamedTuple):
    name: str
    kind: str
    spans: list[range]


def reliances(view: View) -> list[Reliance]:
    """The largest first. Each takes a prediction, so a large graph gets fewer, or none."""
    predictor, inputs = view.predictor, view.inputs
    passes = min(_MOST_PASSES, _WORK // pass_work(predictor, inputs))
    if passes < 3:
        return []
    nodes = _sample(inputs)
    inputs, before = inputs.seen_by(int(nodes[0])), np.asarray(view.outputs(nodes), np.float64)
    found = []

    def measure(name: str, kind: str, changed: Inputs, members: list[Member]) -> None:
        gaps = np.abs(replace(predictor, members=members).outputs(changed, nodes) - before)
        change = gaps.sum(1).mean() / 2 if predictor.task.exclusive else gaps.mean()
        found.append(Reliance(name, kind, float(change)))

    if inputs.topology.sides[0].num_edges and (predictor.reach or inputs.structural):
        apart = inputs.topology.without_links()
        features = predictor.preprocessor.encoder.with_topology(inputs.features, apart)
        changed = inputs.with_graph(apart, features)
        if inputs.related is not None:
            changed = replace(changed, silent={inputs.related.node_table: np.arange(inputs.count)})
        measure("All links", "relation", changed, predictor.members)
    if any(member.uses_labels for member in predictor.members):
        nobody = inputs.evidence.keep(np.zeros(len(inputs.evidence.nodes), bool))
        changed = inputs.with_evidence(nobody)
        measure("Other nodes' known labels", "labels", changed, predictor.members)
    members = [m if m.uses_features else Remembered(m, inputs) for m in predictor.members]
    for name, kind, spans in _likeliest(view, nodes, before, passes - len(found)):
        features = inputs.features
        for span in spans:
            features = without_columns(features, span)
        changed = inputs.with_graph(inputs.topology, features)
        if predictor.typed and inputs.related is not None:
            changed = with_sources_blank(predictor, changed, spans)
        measure(name, kind, changed, members)
    return sorted(found, key=lambda one: -one.change)


def _sample(inputs: Inputs) -> np.ndarray:
    """Nodes that are all shown the same labels, so that one pass answers them."""
    folds = inputs.evidence.hidden_from(np.arange(inputs.count))
    nodes = np.flatnonzero(folds == np.bincount(folds + 1).argmax() - 1)
    return nodes[evenly(len(nodes), _NODES)]


def _likeliest(view: View, nodes: np.ndarray, outputs: np.ndarray, most: int) -> list[_Input]:
    """Where there are too many to measure, those that vary most with the answers."""
    offered = _inputs(view)
    together = np.abs(view.inputs.features.matrix[nodes].T @ (outputs - outputs.mean(0))).sum(1)
    sizes = [
        np.linalg.norm(np.concatenate([together[span] for span in one.spans])) for one in offered
    ]
    return [offered[at] for at in largest(sizes, most)]


def _inputs(view: View) -> list[_Input]:
    """The nodes' own columns, and each relation with everything that is summarised along it."""
    encoder = view.predictor.preprocessor.encoder
    aggregates = encoder.aggregates if isinstance(encoder, PathEncoder) else []
    spans = [range(place.start, place.stop) for _, _, place in encoder.groups]
    own = len(spans) - len(aggregates)
    found = [
        _Input(name, "column", [span])
        for (name, role, _), span in zip(encoder.groups[:own], spans, strict=False)
        if span and role != "structure"
    ]
    along = defaultdict(list)
    for aggregate, span in zip(aggregates, spans[own:], strict=True):
        along[path_name(aggregate.path)].append(span)
    return found + [_Input(name, "relation", parts) for name, parts in along.items()]
