"""A fitted supervised model: everything between a graph and its calibrated outputs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from nodewise.features.target import Labels, Target
from nodewise.files import scratch
from nodewise.graph.graph import Graph
from nodewise.graph.sampling import widened
from nodewise.members.blend import Blend
from nodewise.members.kinds import member_state, restore_member
from nodewise.members.member import Member
from nodewise.members.network import NetworkMember
from nodewise.ops.modes import default_modes
from nodewise.pipeline.decision import Decision
from nodewise.pipeline.planning import prediction_plan
from nodewise.pipeline.preprocessor import Preprocessor, checked_device
from nodewise.pipeline.reach import ALL, Rows, near_labels, within
from nodewise.tasks import Task
from nodewise.training.inputs import Inputs, KnownLabels


def known_labels_of(task: Task, values: np.ndarray, nodes: np.ndarray) -> KnownLabels:
    return KnownLabels(nodes, task.matrix(values[nodes]))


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
        return any(member.uses_labels for member in self.members)

    @property
    def reach(self) -> int:
        return max(member.reach for member in self.members)

    def networks(self) -> list[NetworkMember]:
        """The members that are networks, the weightiest first."""
        ranked = sorted(zip(self.blend.weights, self.members, strict=True), key=lambda p: -p[0])
        return [member for _, member in ranked if isinstance(member, NetworkMember)]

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
        evidence = KnownLabels(np.zeros(0, np.int64), np.zeros((0, self.task.width), np.float32))
        if labels is not None and self.uses_labels:
            evidence = known_labels_of(self.task, labels.values, np.flatnonzero(labels.evidence))
        settings, where = [member.settings for member in self.networks()], checked_device(device)
        plan = prediction_plan(graph.topology, self.preprocessor.encoder, settings, where, memory)
        nodes = None if rows is None else widened(graph.topology, rows, max(self.reach, 1))
        return self.preprocessor.inputs(graph, evidence, device, plan, nodes)

    def informed(self, inputs: Inputs, rows: Rows = ALL) -> np.ndarray:
        """Which of ``rows`` have features, or a neighbour that leads to features or to a label."""
        if self.preprocessor.encoder.structure:
            return np.logical_or.reduce([side.counts[rows] for side in inputs.topology.sides])
        found = within(inputs.topology, inputs.features.present, max(self.reach, 1), rows)
        return found | near_labels(inputs, rows) if self.uses_labels and not found.all() else found

    @default_modes()
    def outputs(self, inputs: Inputs, rows: np.ndarray | None = None) -> np.ndarray:
        """Probabilities or values of the distinct ``rows`` (by default all), rows × outputs."""
        picked = ALL if rows is None else rows
        near = near_labels(inputs, picked) if self.uses_labels else np.ones(1, bool)
        blends = [self.blend, self.label_free]
        blends = blends[:1] if near.all() else blends if near.any() else blends[1:]
        scores = [
            member.scores(inputs, self.task, rows) if any(b.weights[m] for b in blends) else None
            for m, member in enumerate(self.members)
        ]
        known, width, piece = self.informed(inputs, picked), self.task.width, inputs.budget.piece
        kind = np.float64 if self.task.name == "regression" else np.float32
        shape = len(known), width
        outputs = scratch.zeros(shape, kind, piece) if inputs.sampled else np.empty(shape, kind)
        for span in scratch.slices(len(known), piece // (32 * width)):
            parts = [None if matrix is None else matrix[span] for matrix in scores]
            blended = blends[0](parts)
            if len(blends) == 2:
                blended[~near[span]] = self.label_free(parts)[~near[span]]
            outputs[span] = self.task.outputs(blended)
        outputs[~known] = self.task.prior
        return outputs

    def state(self) -> dict[str, Any]:
        plain = {name: asdict(getattr(self, name)) for name in _PLAIN}
        members = [member_state(member) for member in self.members]
        return plain | {
            "preprocessor": self.preprocessor.state(),
            "target": self.target.state(),
            "members": members,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(
            preprocessor=Preprocessor.from_state(state["preprocessor"]),
            target=Target.from_state(state["target"]),
            members=[restore_member(member) for member in state["members"]],
            **{name: kind(**state[name]) for name, kind in _PLAIN.items()},
        )


_PLAIN: dict[str, Any] = {"task": Task, "blend": Blend, "label_free": Blend, "decision": Decision}
