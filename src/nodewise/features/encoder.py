"""A table to one matrix, by rules that are frozen at fit."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from nodewise.errors import InputError
from nodewise.features import structure
from nodewise.features.blocks.base import Block, Matrix, densified
from nodewise.features.blocks.kinds import KINDS
from nodewise.features.cells import ALL, Cells, Rows
from nodewise.features.changes import Baseline, Change
from nodewise.features.frame import Frame, lookup
from nodewise.features.plan import ColumnUse, plan
from nodewise.features.structure import Structure
from nodewise.features.target import Labels, Target
from nodewise.features.words import quote
from nodewise.graph.database import Database
from nodewise.graph.graph import Graph
from nodewise.graph.paths import Path
from nodewise.graph.topology import Topology
from nodewise.options.columns import FeatureOptions

_SPARSE = 0.25  # the share of non-zeros below which a sparse product is the faster
_CHUNK_ROWS, _CHUNK_VALUES = 200_000, 4_000_000  # encoded at a time


@dataclass(frozen=True, eq=False)
class Features:
    """Encoded rows.

    Attributes:
        matrix: float32; a C-contiguous array, or a ``csr_array`` with sorted int32 indices.
        present: the row has a feature value of its own. Structural features do not count.
        groups: the name, role and matrix columns of each table column in use.
    """

    matrix: Matrix
    present: np.ndarray
    groups: tuple[tuple[str, str, slice], ...]


@dataclass(eq=False)
class Encoder:
    """Make one with :meth:`fit`. Remarks and reasons quote cells, so they are not saved."""

    blocks: list[Block]
    decisions: list[ColumnUse]
    remarks: list[str]
    sparse: bool = False
    structure: Structure | None = None
    baselines: list[Baseline] = field(default_factory=list)  # one for each block, or none

    @classmethod
    def fit(
        cls,
        table: Graph | Frame,
        options: FeatureOptions,
        target: Target | None = None,
        labels: Labels | None = None,
    ) -> "Encoder":
        """A graph with no usable column is described by its links; another table has width 0."""
        frame = Frame.of(table)
        encoder = cls(*plan(frame, options, target, labels))
        if not encoder.blocks and isinstance(table, Graph):
            encoder.structure = Structure.fit(table.topology)
            encoder.remarks.append("No column is a feature, so the links' local structure is used.")
        encoder.baselines = [Baseline.of(block, frame) for block in encoder.blocks]
        stored = sum(baseline.stored for baseline in encoder.baselines)
        encoder.sparse = (
            bool(encoder.blocks) and encoder.width >= 32 and stored < _SPARSE * encoder.width
        )
        return encoder

    @cached_property
    def groups(self) -> tuple[tuple[str, str, slice], ...]:
        if self.structure:
            return (("structure", "structure", slice(0, len(self.structure.names()))),)
        ends = np.cumsum([0, *(block.width for block in self.blocks)]).tolist()
        return tuple((b.name, b.role, slice(*ends[i : i + 2])) for i, b in enumerate(self.blocks))

    @property
    def width(self) -> int:
        return int(self.groups[-1][2].stop) if self.groups else 0

    def paths(self, database: Database) -> list[Path]:
        """Those along which it reads other rows than the one that it encodes."""
        return []

    @property
    def reads_labels(self) -> bool:
        """Some features are made of other rows' labels."""
        return False

    @property
    def structure_hops(self) -> int:
        """How far from a node a link can change its features."""
        return structure.HOPS if self.structure else 0

    def transform(self, table: Graph | Frame, rows: Rows = ALL) -> Features:
        """Encode ``rows`` (a slice or row numbers), reading no others."""
        if self.structure:
            assert isinstance(table, Graph)
            matrix = self.structure.encode(table.topology)[rows]
            return Features(matrix, np.zeros(len(matrix), bool), self.groups)
        frame = self.select(table)
        count = len(range(frame.length)[rows] if isinstance(rows, slice) else rows)
        present, pieces = np.zeros(count, bool), []
        dense = None if self.sparse else np.empty((count, self.width), np.float32)
        for block, (_, _, place) in zip(self.blocks, self.groups, strict=True):
            columns, parts = [frame.cells(name, rows) for name in block.columns], []
            for span in _chunks(columns[0], block.width, dense is not None):
                matrix, filled = block.encode(*(cells.take(span) for cells in columns))
                present[span] |= filled
                if dense is None:
                    parts.append(csr_array(matrix))
                else:
                    dense[span, place] = densified(matrix)
            if dense is None:
                pieces.append(parts[0] if len(parts) == 1 else vstack(parts, format="csr"))
        return Features(side_by_side(pieces) if dense is None else dense, present, self.groups)

    def with_topology(self, features: Features, topology: Topology) -> Features:
        """The same nodes' features under other links."""
        if self.structure is None:
            return features
        return replace(features, matrix=self.structure.encode(topology))

    def changes(self, table: Graph | Frame) -> list[Change]:
        """How this table's columns differ from those at fit."""
        frame, pairs = self.select(table), zip(self.blocks, self.baselines, strict=False)
        found = (baseline.compare(block, frame) for block, baseline in pairs)
        return [change for change in found if change]

    def select(self, table: Graph | Frame) -> Frame:
        """The columns that are read, under the names that they had at fit."""
        frame = Frame.of(table)
        found = {name: lookup(frame.columns, name) for b in self.blocks for name in b.columns}
        if absent := [name for name, match in found.items() if match is None]:
            raise InputError(
                f"{frame.source.name} has no column {quote(absent)}, which the model was fitted "
                "on. Add it, or fit again with --ignore."
            )
        return replace(frame, columns={n: frame.columns[m] for n, m in found.items() if m})

    def state(self) -> dict[str, Any]:
        return {
            "blocks": [block.state() for block in self.blocks],
            "decisions": [[use.name, use.role, use.width] for use in self.decisions],
            "sparse": bool(self.sparse),
            "structure": asdict(self.structure) if self.structure else None,
            "baselines": [asdict(baseline) for baseline in self.baselines],
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Encoder":
        blocks = [KINDS[block["kind"]].from_state(block) for block in state["blocks"]]
        decisions = [ColumnUse(name, role, "", width) for name, role, width in state["decisions"]]
        links = Structure(**state["structure"]) if state["structure"] else None
        baselines = [Baseline(**baseline) for baseline in state["baselines"]]
        return cls(blocks, decisions, [], state["sparse"], links, baselines)


def _chunks(cells: Cells, width: int, dense: bool) -> list[slice]:
    """Row ranges small enough that a block's temporary arrays stay small."""
    step = _CHUNK_ROWS // 4
    if dense or isinstance(cells.column, np.ndarray):
        step = min(_CHUNK_ROWS, max(2_000, _CHUNK_VALUES // width))
    return [slice(start, start + step) for start in range(0, max(len(cells), 1), step)]


def side_by_side(pieces: Sequence[csr_array]) -> csr_array:
    matrix = pieces[0] if len(pieces) == 1 else hstack(pieces, format="csr")
    matrix.sort_indices()
    kind = np.int32 if matrix.nnz < 2**31 else np.int64
    indices, indptr = (array.astype(kind, copy=False) for array in (matrix.indices, matrix.indptr))
    return csr_array((matrix.data.astype(np.float32, copy=False), indices, indptr), matrix.shape)
