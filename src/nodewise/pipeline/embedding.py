"""A model fitted without labels: everything between a graph and its embeddings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from nodewise.features.hashed import hashed_vectors
from nodewise.features.unlabelled import HASHED, unlabelled_encoder
from nodewise.files import scratch
from nodewise.graph.graph import Graph
from nodewise.graph.naming import aimed
from nodewise.members.embedder import EmbedderMember
from nodewise.members.network import given, settings_of
from nodewise.options.columns import FeatureOptions, several
from nodewise.options.embedding import EmbedOptions
from nodewise.options.field import flag, pick
from nodewise.options.model import NetworkOptions
from nodewise.pipeline.damage import finite
from nodewise.pipeline.planning import Plan, prediction_plan, resumable, training_plan
from nodewise.pipeline.preprocessor import NO_LABELS, Preprocessor, checked_device
from nodewise.training.inputs import Inputs
from nodewise.training.progress import Progress

_HASHED_WIDTH, _ROWS = 256, 16_384


@dataclass(frozen=True, eq=False)
class Embedding:
    """``hashed`` is the width of the vectors that stand in for features; 0 if there are some."""

    preprocessor: Preprocessor
    member: EmbedderMember
    hashed: int
    seed: int

    @classmethod
    def fit(
        cls,
        graph: Graph,
        labels: Sequence[str],
        options: EmbedOptions,
        remark: Callable[[str], None],
        progress: Progress,
    ) -> Self:
        """``labels`` names columns to leave out."""
        if graph.database is not None:  # a target also says whose rows to embed, unless --per has
            graph = aimed(graph, None if graph.source.options.per else labels[:1])[0]
        unwanted = [*labels, *several(options.split)]
        encoder = unlabelled_encoder(graph, pick(FeatureOptions, options), unwanted)
        member = EmbedderMember.chosen(options, encoder, graph.num_nodes)
        hashed = _HASHED_WIDTH if encoder.structure else 0
        self = cls(Preprocessor.of(graph, encoder), member, hashed, int(options.seed))

        # The loss and the hashed vectors take about as much memory as this many more outputs.
        known, pairs = settings_of(options.model), options.walk_length + options.negatives
        outputs = member.settings["outputs"] + 2 * pairs + hashed // 2
        network = known | member.settings | {"outputs": outputs}
        plan = training_plan(graph, encoder, network, options)
        remarks = [*graph.source.remarks, *encoder.remarks, *[HASHED] * bool(hashed)]
        for name in sorted(given(options, NetworkOptions).keys() - known.keys()):
            remarks.append(f"{flag(name)} is not used: {options.model} has no such setting.")
        remarks.append(plan.remark if member.recipe.epochs else "The network is left untrained.")
        for line in remarks:
            remark(line)

        inputs = self._inputs(graph, options.device, plan)
        with resumable(inputs, options, remark):
            member.learn(inputs, options, progress)
        return self

    def vectors(self, graph: Graph, device: str, memory: Any) -> np.ndarray:
        settings, where = [self.member.settings], checked_device(device)
        plan = prediction_plan(graph.topology, self.preprocessor.encoder, settings, where, memory)
        return finite(self.member.vectors(self._inputs(graph, device, plan)))

    def _inputs(self, graph: Graph, device: str, plan: Plan) -> Inputs:
        inputs = self.preprocessor.inputs(graph, NO_LABELS, device, plan)
        if not self.hashed:
            return inputs
        # Hashed vectors tell nodes apart; the structural features say what kind of node each is.
        features, own = inputs.features, inputs.features.matrix.shape[1]
        shape, spare = (inputs.count, own + self.hashed), plan.budget.piece
        matrix = scratch.zeros(shape, np.float32, spare if plan.sampled else plan.budget.memory)
        matrix[:, :own] = (
            features.matrix.toarray() if issparse(features.matrix) else features.matrix
        )
        for rows in scratch.slices(inputs.count, _ROWS):
            matrix[rows, own:] = hashed_vectors(graph.text_ids(rows), self.seed, self.hashed)
        groups = (*features.groups, ("id", "hashed", slice(own, shape[1])))
        return inputs.with_graph(inputs.topology, replace(features, matrix=matrix, groups=groups))

    def state(self) -> dict[str, Any]:
        return {
            "preprocessor": self.preprocessor.state(),
            "member": self.member.state(),
            "hashed": self.hashed,
            "seed": self.seed,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        parts = (
            Preprocessor.from_state(state["preprocessor"]),
            EmbedderMember.from_state(state["member"]),
        )
        return cls(*parts, state["hashed"], state["seed"])


def embedding_table(ids: np.ndarray, vectors: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
    """The columns ``id``, ``dim_0``, ``dim_1``... in pieces of bounded size."""
    for rows in scratch.slices(len(ids), _ROWS):
        yield {"id": ids[rows]} | {f"dim_{k}": column for k, column in enumerate(vectors[rows].T)}
