"""A node's outputs under changes, by really making each one and predicting again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nodewise.explain.changes import (
    EVERY_LINK,
    Case,
    Change,
    of_nodes,
    sever,
    with_rows,
    without_columns,
)
from nodewise.explain.copies import is_local, measure_copies
from nodewise.explain.related import after
from nodewise.explain.typed import with_rows_removed, with_sources_blank
from nodewise.features.paths.encoder import PathEncoder
from nodewise.graph.sampling import widened
from nodewise.graph.topology import Topology
from nodewise.members.member import Member
from nodewise.ops.adjacency import Adjacency
from nodewise.pipeline.predictor import Predictor
from nodewise.pipeline.reach import LABEL_REACH
from nodewise.tasks import Task
from nodewise.training.inputs import Inputs
from nodewise.training.known import KnownLabels


def measure(predictor: Predictor, inputs: Inputs, cases: Sequence[Case]) -> list[np.ndarray]:
    """For each case, changes × outputs. A node's own label is never among its evidence."""
    if is_local(predictor):
        return measure_copies(predictor, inputs, cases)
    return [_one_by_one(predictor, inputs, *case) for case in cases]


def drops(task: Task, outputs: np.ndarray, output: int) -> np.ndarray:
    """How far one output lies below its value in the first row, in each later row."""
    values = outputs[:, output]
    if task.exclusive and values[0] > 0.5:
        # Near 1 a float32 has no digits left for the difference, but the other classes' sum has.
        values = -np.delete(outputs, output, axis=1).sum(1)
    return values[0] - values[1:]


def log_odds(task: Task, outputs: np.ndarray, output: int) -> np.ndarray:
    """Of one class, in each row. Unlike a probability, it keeps moving where the model is sure."""
    outputs, numbers = outputs.astype(np.float64), np.finfo(np.float32)
    own, rest = outputs[:, output], np.maximum(1 - outputs[:, output], numbers.epsneg)
    if task.exclusive:
        rest = np.delete(outputs, output, axis=1).sum(1)
    return np.log(np.maximum(own, numbers.tiny)) - np.log(np.maximum(rest, numbers.tiny))


def pass_work(predictor: Predictor, inputs: Inputs) -> int:
    """About how many links and nodes one prediction on the whole graph visits."""
    size = inputs.count + sum(side.num_edges for side in inputs.topology.sides)
    if predictor.typed and inputs.related is not None:
        size += sum(table.length for table in inputs.related.database.tables.values())
    # A hop that carries features is several times as wide as one that carries labels.
    hops = sum(2 + m.reach * (4 if m.uses_features else 1) for m in predictor.members)
    return size * (hops + 10 * predictor.preprocessor.encoder.structure_hops)


class Remembered(Member):
    """Stands in for a member that a change cannot affect."""

    def __init__(self, member: Member, inputs: Inputs) -> None:
        self.member, self.inputs, self.name = member, inputs, member.name
        self.uses_labels, self.uses_features = member.uses_labels, member.uses_features
        self._scores: np.ndarray | None = None

    @property
    def reach(self) -> int:
        return self.member.reach

    def scores(self, inputs: Inputs, task: Task, rows: np.ndarray | None = None) -> np.ndarray:
        if self._scores is None:
            self._scores = self.member.scores(self.inputs, task, rows)
        return self._scores


def _one_by_one(
    predictor: Predictor, inputs: Inputs, node: int, changes: list[Change]
) -> np.ndarray:
    inputs, node = _within_reach(predictor, inputs.seen_by(node), node)
    rows, outputs = np.array([node]), []
    remembered = [Remembered(member, inputs) for member in predictor.members]
    for change in changes:
        changed = _changed(predictor, inputs, node, change)
        features = changed.features is not inputs.features
        links = changed.topology is not inputs.topology
        labels = changed.evidence is not inputs.evidence
        members = [
            m.member if (features and m.uses_features) or (links and m.reach) or labels else m
            for m in remembered
        ]
        outputs.append(replace(predictor, members=members).outputs(changed, rows)[0])
    return np.array(outputs, np.float64)


def _within_reach(predictor: Predictor, inputs: Inputs, node: int) -> tuple[Inputs, int]:
    """The part of the graph that can affect the node, and the node's number in it."""
    graph, features, evidence = inputs.topology, inputs.features, inputs.evidence
    # One hop more completes the degrees of the farthest nodes that matter.
    hops = max(predictor.reach + predictor.preprocessor.encoder.structure_hops, LABEL_REACH) + 1
    nodes = widened(graph, np.array([node]), hops)
    if 2 * len(nodes) > inputs.count or inputs.related is not None:
        return inputs, node
    number, shape, sides = np.full(inputs.count, -1, np.int32), (len(nodes), len(nodes)), []
    number[nodes] = np.arange(len(nodes))
    for side in (side.take(nodes) for side in graph.sides):
        kept = side.keep(number[side.indices] >= 0)
        sides.append(Adjacency(kept.indptr, number[kept.indices], shape, kept.weights))
    loops = None if graph.loops is None else graph.loops[nodes]
    part = Topology(tuple(sides), loops, graph.loop_weight)
    evidence = evidence.keep(number[evidence.nodes] >= 0)
    evidence = replace(evidence, nodes=number[evidence.nodes])
    neighbors = inputs.neighbors and inputs.neighbors.of_examples(nodes)
    within = Inputs(part, of_nodes(features, nodes), evidence, inputs.device, neighbors=neighbors)
    return within, int(number[node])


def _changed(predictor: Predictor, inputs: Inputs, node: int, change: Change) -> Inputs:
    topology, features = inputs.topology, inputs.features
    if change.link is not None:
        kept = [np.ones(side.num_edges, bool) for side in topology.sides]
        sever(topology.sides, kept, node, change.link)
        topology = topology.keep(kept)
        features = predictor.preprocessor.encoder.with_topology(features, topology)
    features = with_rows(features, {} if change.row is None else {node: change.row})
    if isinstance(encoder := predictor.preprocessor.encoder, PathEncoder):
        features = after(encoder, inputs, features, node, change)
    changed = inputs.with_graph(topology, without_columns(features, change.blank))
    if predictor.typed and inputs.related is not None:
        changed = with_rows_removed(changed, inputs, node, change)
        changed = with_sources_blank(predictor, changed, [change.blank] if change.blank else [])
    if inputs.has_label_paths and (change.link == EVERY_LINK or not change.labels):
        return changed.with_evidence(KnownLabels.none(predictor.task.width))
    return changed
