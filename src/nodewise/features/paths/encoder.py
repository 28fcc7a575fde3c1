"""The encoder of a graph with edge columns or other tables: its own columns, then aggregates."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from nodewise.errors import InputError
from nodewise.features.cells import ALL, Rows
from nodewise.features.changes import Change
from nodewise.features.encoder import Encoder, Features, side_by_side
from nodewise.features.frame import Frame
from nodewise.features.paths.aggregates import Aggregate, Amounts, ByKind, Count, Means
from nodewise.features.paths.related import Related, Walker, frame_of
from nodewise.features.paths.subtrees import Subtrees
from nodewise.graph.database import Database, database_of
from nodewise.graph.graph import Graph
from nodewise.graph.paths import Path, restored_path
from nodewise.graph.topology import Topology

KINDS: dict[str, type[Aggregate]] = {k.kind: k for k in (Count, Amounts, Means, ByKind, Subtrees)}


@dataclass(eq=False, kw_only=True)
class PathEncoder(Encoder):
    """What it inherits describes the nodes' own columns, but ``sparse`` is of the whole matrix.

    Attributes:
        encoders: one for each table that a path reaches, and one for the ``node_table``.
    """

    node_table: str
    encoders: dict[str, Encoder]
    aggregates: list[Aggregate]
    label_paths: list[Path] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        node_table: str,
        encoders: dict[str, Encoder],
        aggregates: list[Aggregate],
        label_paths: list[Path],
    ) -> "PathEncoder":
        own = encoders[node_table]
        return cls(
            own.blocks,
            own.decisions,
            list(own.remarks),
            own.sparse or any(isinstance(aggregate, Subtrees) for aggregate in aggregates),
            own.structure,
            own.baselines,
            node_table=node_table,
            encoders=encoders,
            aggregates=aggregates,
            label_paths=label_paths,
        )

    @property
    def own(self) -> Encoder:
        return self.encoders[self.node_table]

    def paths(self, database: Database) -> list[Path]:
        read = (path for aggregate in self.aggregates for path in aggregate.paths(database))
        return [*self.label_paths, *read]

    @cached_property
    def groups(self) -> tuple[tuple[str, str, slice], ...]:
        groups, start = list(self.own.groups), self.own.width
        for aggregate in self.aggregates:
            groups.append((aggregate.name, aggregate.role, slice(start, start + aggregate.width)))
            start += aggregate.width
        return tuple(groups)

    def related(self, graph: Graph) -> Related:
        if graph.database is None and graph.edges is None:
            raise InputError(
                f"{graph.source.name} does not keep its edges' rows, which the model reads. "
                "Prepare the store again."
            )
        database = database_of(graph)
        if absent := sorted(self.encoders.keys() - database.tables.keys()):
            raise InputError(
                f"The model reads the table {absent[0]!r}, which the input lacks. Give the tables "
                "that it was fitted on, as --tables."
            )
        parts = self.node_table, graph.directed, self.encoders, self.label_paths
        return database.derived(self, lambda: Related(database, *parts))

    def transform(self, table: Graph | Frame, rows: Rows = ALL) -> Features:
        assert isinstance(table, Graph)
        wanted = np.arange(table.num_nodes)[rows]
        distinct, places = np.unique(wanted, return_inverse=True)
        matrix, present = self.aggregated(Walker(self.related(table), distinct))
        if not np.array_equal(distinct, wanted):
            matrix, present = matrix[places], present[places]
        if self.own.width:
            own = self.own.transform(table, rows)
            matrix, present = self.joined([own.matrix, matrix]), present | own.present
        return Features(matrix, present, self.groups)

    def aggregated(self, walker: Walker) -> tuple[Any, np.ndarray]:
        """The aggregates of the walker's rows, and which of those rows lead anywhere."""
        pieces = [np.zeros((len(walker.rows), 0), np.float32)]
        present = np.zeros(len(walker.rows), bool)
        for aggregate in self.aggregates:
            pieces.append(aggregate.encode(walker))
            present |= walker.walk(aggregate.path).count > 0
        return self.joined(pieces), present

    def joined(self, pieces: list[Any]) -> Any:
        if self.sparse:
            return side_by_side([csr_array(piece) for piece in pieces])
        return np.hstack([piece.toarray() if issparse(piece) else piece for piece in pieces])

    def with_topology(self, features: Features, topology: Topology) -> Features:
        if self.structure is None:
            return features
        pieces = [self.structure.encode(topology), features.matrix[:, self.own.width :]]
        return replace(features, matrix=self.joined(pieces))

    def changes(self, table: Graph | Frame) -> list[Change]:
        assert isinstance(table, Graph)
        found, database = self.own.changes(table), self.related(table).database
        for name, encoder in self.encoders.items():
            if name != self.node_table and database.tables[name].length:
                changes = encoder.changes(frame_of(database, name))
                found += [change._replace(column=f"{name}.{change.column}") for change in changes]
        return found

    def state(self) -> dict[str, Any]:
        return {
            "node_table": self.node_table,
            "encoders": [[name, encoder.state()] for name, encoder in self.encoders.items()],
            "aggregates": [aggregate.state() for aggregate in self.aggregates],
            "label_paths": self.label_paths,
        }


def restore_encoder(state: Mapping[str, Any]) -> Encoder:
    if "summaries" in state:
        from nodewise.features.dated.encoder import DatedEncoder

        return DatedEncoder.from_state(state)
    if "aggregates" not in state:
        return Encoder.from_state(state)
    return PathEncoder.of(
        state["node_table"],
        {name: Encoder.from_state(encoder) for name, encoder in state["encoders"]},
        [KINDS[aggregate["kind"]].from_state(aggregate) for aggregate in state["aggregates"]],
        [restored_path(path) for path in state["label_paths"]],
    )
