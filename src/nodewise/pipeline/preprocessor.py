"""How a fitted model reads a graph: the choices made on its training graph, frozen."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch

from nodewise.errors import InputError
from nodewise.features.dated.encoder import DatedEncoder
from nodewise.features.encoder import Encoder
from nodewise.features.key_changes import joined_shares
from nodewise.features.paths.encoder import PathEncoder, restore_encoder
from nodewise.graph.build import oriented
from nodewise.graph.focus import as_at_fit
from nodewise.graph.graph import Graph
from nodewise.options.reading import ReadOptions
from nodewise.pipeline.encoding import encoded
from nodewise.pipeline.planning import Plan
from nodewise.training.inputs import Inputs
from nodewise.training.known import FOLDS, KnownLabels

NO_LABELS = KnownLabels.none()


@dataclass(frozen=True, eq=False)
class Preprocessor:
    options: ReadOptions
    directed: bool
    weighted: bool
    both_ways: str | None
    loop_weight: float
    encoder: Encoder
    joined: dict[str, float] = field(default_factory=dict)  # by key, the share of rows at fit
    end_names: Sequence[str] = ()

    @classmethod
    def of(cls, graph: Graph, encoder: Encoder) -> Self:
        links = graph.topology
        choices = links.directed, links.weighted, graph.both_ways, links.median_weight
        return cls(
            graph.source.options, *choices, encoder, joined_shares(graph, encoder), graph.end_names
        )

    def orient(self, graph: Graph) -> Graph:
        if isinstance(self.options.time, dict):
            from nodewise.graph.forecast import dated_as_at_fit

            return oriented(dated_as_at_fit(graph, self.options), self.directed)
        graph = as_at_fit(graph, self.options)
        if graph.topology.weighted and self.options.weight == "none":
            raise InputError(
                "The model was fitted without edge weights, and this graph was read with them. "
                "Read it with --weight none, or fit again on weighted edges."
            )
        listed = graph.topology.sides[0] if graph.arcs is None else graph.arcs
        if listed.num_edges and self.weighted and listed.weights is None:
            raise InputError(
                "The model was fitted on weighted edges, and these have no weights. "
                "Add the weight column, or name it with --weight."
            )
        return oriented(graph, self.directed, self.both_ways)

    def inputs(
        self,
        graph: Graph,
        evidence: KnownLabels,
        device: str,
        plan: Plan,
        nodes: np.ndarray | None = None,
    ) -> Inputs:
        """If the ascending ``nodes`` are given, only they are encoded."""
        graph, where = self.orient(graph), checked_device(device)
        topology = graph.topology.with_loop_weight(self.loop_weight)
        sampled, budget, _ = plan
        if sampled or nodes is not None:
            features = encoded(self.encoder, graph, budget.piece, nodes)
        else:
            features = self.encoder.transform(graph)
        related = self.encoder.related(graph) if isinstance(self.encoder, PathEncoder) else None
        if related is not None and len(evidence.nodes) and related.row_names is not None:
            folds = (related.row_names[evidence.nodes] % FOLDS).astype(np.int64)
            evidence = replace(evidence, folds=folds)
        inputs = Inputs(topology, features, evidence, where, sampled=sampled, budget=budget)
        if isinstance(self.encoder, DatedEncoder):
            return replace(inputs, neighbors=self.encoder.neighbors(graph))
        return replace(inputs, related=related)

    def state(self) -> dict[str, Any]:
        return vars(self) | {"options": asdict(self.options), "encoder": self.encoder.state()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        parts = ReadOptions(**state["options"]), restore_encoder(state["encoder"])
        return cls(**{**state, "options": parts[0], "encoder": parts[1]})


def checked_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.empty(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"--device {name} cannot be used here ({reason}). Use cpu.") from error
    return device
