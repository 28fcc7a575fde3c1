"""Answers: looked up, or from a part of the graph, or else from the whole of it."""

from dataclasses import replace

import numpy as np

from nodewise.binding.additions import Additions
from nodewise.binding.features import features_of
from nodewise.binding.part import Part, cut
from nodewise.binding.snapshot import Snapshot
from nodewise.binding.whole import Whole
from nodewise.features.encoder import Features
from nodewise.features.labels import Labels
from nodewise.features.paths.related import Related
from nodewise.graph.graph import Graph
from nodewise.pipeline.predictions import joined, prediction_table
from nodewise.pipeline.predictor import known_labels_of
from nodewise.tasks.base import Table
from nodewise.training.inputs import Inputs
from nodewise.training.known import KnownLabels
from nodewise.training.states import RIM, Replay


def answers(state: Snapshot, rows: np.ndarray) -> Table:
    """The rows of ``predictions.csv`` for these distinct nodes."""
    whole = state.whole
    if whole.table is not None and not (state.changed and len(rows)):
        return _picked(whole.table, rows)
    if not (whole.local and len(rows)):
        return from_graph(whole, *state.built(), rows)
    hops = max(whole.predictor.reach, 1) if whole.settings.exact else RIM
    part = cut(whole.graph, whole.inputs.topology, state.added, rows, hops)
    if whole.table is not None and not np.isin(part.nodes, state.added.touched).any():
        return _picked(whole.table, rows)
    return from_part(whole, state.added, part, rows, features_of(whole, state.added, part))


def from_graph(whole: Whole, graph: Graph, labels: Labels, rows: np.ndarray) -> Table:
    inputs = whole.settings.inputs(whole.predictor, graph, labels, rows)
    outputs = whole.predictor.outputs(inputs, rows)
    return joined(list(prediction_table(whole.predictor, graph, inputs, labels, outputs, rows)))


def from_part(
    whole: Whole,
    added: Additions,
    part: Part,
    rows: np.ndarray,
    features: Features,
    related: Related | None = None,
) -> Table:
    predictor, exact = whole.predictor, whole.settings.exact
    graph = Graph(added.keys_of(whole.graph, part.nodes), {}, part.topology)
    labels, places = added.labels_of(whole.labels, part.nodes), np.searchsorted(part.nodes, rows)
    evidence = KnownLabels.none(predictor.task.width)
    if predictor.uses_labels and whole.settings.use_labels:
        known = np.flatnonzero(labels.evidence)
        evidence = known_labels_of(graph, predictor.task, labels.values, known)
    inputs = Inputs(part.topology, features, evidence, whole.inputs.device, related=related)

    def seen_without(fold: int) -> Inputs:
        if exact:
            return inputs.with_evidence(evidence.without_fold(fold))
        recorded = part.nodes[part.nodes < whole.graph.num_nodes]
        states = Replay(whole.states[fold], recorded, part.rim)
        return replace(inputs, evidence=evidence.without_fold(fold), states=states)

    outputs: np.ndarray = np.empty((len(rows), predictor.task.width), predictor.task.dtype)
    folds = evidence.hidden_from(places)
    for fold in np.unique(folds).tolist():
        outputs[folds == fold] = predictor.outputs(seen_without(fold), places[folds == fold])
    return joined(
        list(prediction_table(predictor, graph, seen_without(-1), labels, outputs, places))
    )


def _picked(table: Table, rows: np.ndarray) -> Table:
    return {name: column[rows] for name, column in table.items()}
