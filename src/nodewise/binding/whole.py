"""What is worked out once for a bound graph."""

from collections import ChainMap
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from nodewise.binding.excerpt import IndexedTables
from nodewise.binding.tables import answers_entities
from nodewise.features.encoder import Encoder
from nodewise.features.labels import Labels
from nodewise.features.paths.encoder import PathEncoder
from nodewise.graph.database import EDGES, ENDS, NODES, Relation, database_of
from nodewise.graph.graph import Graph
from nodewise.graph.timeline import EXAMPLES
from nodewise.pipeline.predictions import joined, prediction_table
from nodewise.pipeline.predictor import Predictor
from nodewise.pipeline.reach import near_labels
from nodewise.tables.ids import IdIndex
from nodewise.tasks.base import Table
from nodewise.training.inputs import Inputs
from nodewise.training.known import FOLDS
from nodewise.training.states import Recording

Kept = Mapping[Hashable, np.ndarray]
INCIDENT = Relation(EDGES, ENDS, NODES, down=True)  # from a node to its edge rows


@dataclass(frozen=True)
class Settings:
    """``exact``: a part holds everything within the model's reach, so nothing is recorded."""

    exact: bool
    use_labels: bool
    device: str
    memory: Any

    def inputs(
        self, predictor: Predictor, graph: Graph, labels: Labels, rows: np.ndarray | None = None
    ) -> Inputs:
        evidence = labels if self.use_labels else None
        return predictor.inputs(graph, evidence, self.device, self.memory, rows)


@dataclass(frozen=True, eq=False)
class Whole:
    """
    Attributes:
        local: a part of the graph is enough to answer for a node.
        states: by the fold whose labels were hidden, or -1 for none.
        table: every node's answer.
        tables: of several tables, if an excerpt of them is enough to answer for new rows.
    """

    predictor: Predictor
    settings: Settings
    graph: Graph
    labels: Labels
    inputs: Inputs
    index: IdIndex
    local: bool
    states: Mapping[int, Kept] = field(default_factory=dict)
    table: Table | None = None
    tables: IndexedTables | None = None

    @classmethod
    def of(cls, predictor: Predictor, settings: Settings, graph: Graph, labels: Labels) -> Self:
        graph, index = predictor.preprocessor.orient(graph), IdIndex()
        index.add(graph.keys)
        inputs = settings.inputs(predictor, graph, labels)
        local = graph.database is None and not predictor.typed
        whole = cls(predictor, settings, graph, labels, inputs, index, local)
        _ = inputs.topology.degrees  # so that no request is the one to work these out
        if local and inputs.related:
            database_of(graph).adjacency(INCIDENT)
        if local and settings.exact:
            return whole
        passing = replace(inputs, topology=replace(inputs.topology), _of_features={}, _of_graph={})
        # A typed network follows the keys, and reads the links only through features of them.
        by_keys = settings.exact and predictor.typed and not inputs.structural
        linked = graph.num_edges > 0 and not by_keys
        excerpts = _takes_excerpts(graph) and not (linked and settings.exact)
        states = _recorded(predictor, passing) if local or (excerpts and linked) else {}
        answers = prediction_table(predictor, graph, passing, labels, predictor.outputs(passing))
        tables = IndexedTables.of(graph) if excerpts else None
        return replace(whole, states=states, table=joined(list(answers)), tables=tables)

    @property
    def answered_table(self) -> str:
        """For a forecast, the table of entities."""
        return self.graph.source.options.per or self.graph.node_table

    @property
    def own_encoder(self) -> Encoder:
        """Of the nodes' own columns."""
        encoder = self.predictor.preprocessor.encoder
        return encoder.own if isinstance(encoder, PathEncoder) else encoder


def _takes_excerpts(graph: Graph) -> bool:
    return graph.database is not None and (graph.node_table != EXAMPLES or answers_entities(graph))


def _recorded(predictor: Predictor, inputs: Inputs) -> dict[int, Kept]:
    """A known node's own label must not come back to it, so each fold has states without it."""

    def one_pass(shown: Inputs, labels: bool) -> dict[Hashable, np.ndarray]:
        recording = Recording()
        shown = replace(shown, states=recording)
        for member in predictor.members:
            if member.uses_labels == labels:
                member.scores(shown, predictor.task)
        if not labels:
            predictor.informed(shown)
        elif predictor.uses_labels:
            near_labels(shown)
        return recording.kept

    common, evidence = one_pass(inputs, False), inputs.evidence
    everything = ChainMap(one_pass(inputs, True), common)
    states: dict[int, Kept] = dict.fromkeys(range(-1, FOLDS), everything)
    for fold in np.unique(evidence.folds).tolist():
        shown = inputs.with_evidence(evidence.without_fold(fold))
        states[fold] = ChainMap(one_pass(shown, True), common)
    return states
