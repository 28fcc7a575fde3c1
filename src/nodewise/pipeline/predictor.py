"""A fitted supervised model: everything between a graph and its calibrated outputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from nodewise.features.frame import lookup
from nodewise.features.target import Labels, Target
from nodewise.files import scratch
from nodewise.graph.graph import Graph
from nodewise.graph.sampling import widened
from nodewise.members.blend import Blend
from nodewise.members.kinds import member_state, restore_member
from nodewise.members.linear import Linear
from nodewise.members.member import Member
from nodewise.members.network import NetworkMember
from nodewise.ops.modes import default_modes
from nodewise.pipeline.damage import finite
from nodewise.pipeline.planning import prediction_plan
from nodewise.pipeline.preprocessor import Preprocessor, checked_device
from nodewise.pipeline.reach import ALL, Rows, near_labels, reached
from nodewise.tasks import Task, restore_task
from nodewise.tasks.base import ClassNames
from nodewise.tasks.decision import Decision
from nodewise.training.inputs import Inputs
from nodewise.training.known import KnownLabels, folds_of


def known_labels_of(graph: Graph, task: Task, values: np.ndarray, nodes: np.ndarray) -> KnownLabels:
    return KnownLabels(nodes, values[nodes], folds_of(graph.text_ids(nodes)), task.matrix)


@dataclass(frozen=True, eq=False)
class Predictor:
    """``label_free`` replaces ``blend`` for nodes that have no known label nearby."""

    preprocessor: Preprocessor
    target: Target
    task: Task
    members: list[Member]
    blend: Blend
    label_free: Blend
    decision: Decision

    @property
    def uses_labels(self) -> bool:
        by_members = any(member.uses_labels for member in self.members)
        return by_members or self.preprocessor.encoder.reads_labels

    @property
    def typed(self) -> bool:
        """A member passes messages through the tables, and so reads more than linked nodes."""
        return any(member.typed for member in self.members)

    @property
    def reach(self) -> int:
        return max(member.reach for member in self.members)

    @cached_property
    def class_names(self) -> ClassNames:
        """Several are joined by a mark that is in none of them."""
        text = self.target.classes
        marks = [mark for mark in self.target.delimiters + ";|," if mark not in "".join(text)]
        return ClassNames(np.array(text, object), self.target.class_values, (*marks, ";")[0])

    def networks(self) -> list[NetworkMember]:
        """The members that are networks, the weightiest first."""
        return [member for member in self._by_weight() if isinstance(member, NetworkMember)]

    def _by_weight(self) -> list[Member]:
        return [
            self.members[at] for at in np.argsort(np.negative(self.blend.weights), kind="stable")
        ]

    def inputs(
        self,
        graph: Graph,
        labels: Labels | None,
        device: str = "cpu",
        memory: Any = None,
        rows: np.ndarray | None = None,
    ) -> Inputs:
        """With ``rows``, only what their outputs depend on is encoded: ask for no others."""
        graph = self.preprocessor.orient(graph)
        if labels is None and self.preprocessor.encoder.reads_labels:
            hidden = {lookup(graph.table, name) for name in self.target.columns}
            graph = replace(
                graph, table={n: graph.table[n] for n in graph.table if n not in hidden}
            )
        evidence = KnownLabels.none(self.task.width)
        if labels is not None and self.uses_labels:
            evidence = known_labels_of(
                graph, self.task, labels.values, np.flatnonzero(labels.evidence)
            )
        settings, where = [member.settings for member in self.networks()], checked_device(device)
        plan = prediction_plan(graph.topology, self.preprocessor.encoder, settings, where, memory)
        nodes = None
        if rows is not None and not self.typed:
            nodes = widened(graph.topology, rows, max(self.reach, 1))
        return self.preprocessor.inputs(graph, evidence, device, plan, nodes)

    def informed(self, inputs: Inputs, rows: Rows = ALL) -> np.ndarray:
        """Which of ``rows`` have features, or a neighbour that leads to features or to a label."""
        if self.preprocessor.encoder.structure:
            linked = [side.counts[rows] for side in inputs.topology.sides]
            return np.logical_or.reduce([inputs.features.present[rows], *linked])
        found = reached(inputs, "features", inputs.features.present, max(self.reach, 1), rows)
        return found | near_labels(inputs, rows) if self.uses_labels and not found.all() else found

    @default_modes()
    def outputs(self, inputs: Inputs, rows: np.ndarray | None = None) -> np.ndarray:
        """Probabilities or values of the distinct ``rows`` (by default all), rows × outputs.

        No node's own label is among the evidence for its output.
        """
        nodes = np.arange(inputs.count) if rows is None else rows
        shape, piece = (len(nodes), self.task.width), inputs.budget.piece
        if inputs.sampled:
            outputs = scratch.zeros(shape, self.task.dtype, piece)
        else:
            outputs = np.empty(shape, self.task.dtype)

        @cache
        def label_free_scores(member: Member) -> np.ndarray:
            return member.scores(inputs, self.task, rows)

        hidden = inputs.evidence.hidden_from(nodes) if self.uses_labels else np.full(len(nodes), -1)
        for fold in np.unique(hidden):
            places = np.flatnonzero(hidden == fold)
            shown = inputs.with_evidence(inputs.evidence.without_fold(fold))
            self._fill(outputs, places, nodes[places], shown, label_free_scores)
        return finite(outputs)

    def _fill(
        self,
        outputs: np.ndarray,
        places: np.ndarray,
        nodes: np.ndarray,
        inputs: Inputs,
        label_free_scores: Callable[[Member], np.ndarray],
    ) -> None:
        """Write the outputs of ``nodes``, of which none is among the evidence, at ``places``."""
        near = near_labels(inputs, nodes) if self.uses_labels else np.ones(len(nodes), bool)
        for blend, wanted in ((self.blend, near), (self.label_free, ~near)):
            at, rows = places[wanted], nodes[wanted]
            if not len(rows):
                continue
            # Each member's scores, and the row that each of these nodes has in them.
            found: list[tuple[np.ndarray, np.ndarray] | None] = []
            for member, weight in zip(self.members, blend.weights, strict=True):
                if not weight:
                    found.append(None)
                elif member.uses_labels:
                    found.append((member.scores(inputs, self.task, rows), np.arange(len(rows))))
                else:
                    found.append((label_free_scores(member), at))
            for span in scratch.slices(len(rows), inputs.budget.piece // (32 * self.task.width)):
                scores = [None if pair is None else pair[0][pair[1][span]] for pair in found]
                outputs[at[span]] = self.task.outputs(np.atleast_2d(blend(scores)))
        outputs[places[~self.informed(inputs, nodes)]] = self.task.prior

    def embedding(self, inputs: Inputs) -> np.ndarray:
        """A member that is shown a node's label would embed it, so none of those is used."""
        for network in self.networks():
            if not network.uses_labels:
                return network.embed(inputs)
        outputs = self.outputs(inputs).astype(np.float32, copy=False)
        for member in self._by_weight():
            if isinstance(member, Linear):
                return np.hstack([member.embedding(inputs, self.task).numpy(), outputs])
        return outputs

    def state(self) -> dict[str, Any]:
        return {
            "preprocessor": self.preprocessor.state(),
            "target": self.target.state(),
            "task": self.task.state(),
            "members": [member_state(member) for member in self.members],
            "blend": self.blend.state(),
            "label_free": self.label_free.state(),
            "decision": self.decision.state(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(
            Preprocessor.from_state(state["preprocessor"]),
            Target.from_state(state["target"]),
            restore_task(state["task"]),
            [restore_member(member) for member in state["members"]],
            Blend.from_state(state["blend"]),
            Blend.from_state(state["label_free"]),
            Decision.from_state(state["decision"]),
        )
