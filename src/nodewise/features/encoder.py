"""A node table to one matrix, by rules that are frozen at fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from nodewise.errors import InputError
from nodewise.features import structure
from nodewise.features.blocks.base import Block, Matrix
from nodewise.features.blocks.categories import Category, Tags
from nodewise.features.blocks.dates import Date
from nodewise.features.blocks.numbers import Boolean, Number
from nodewise.features.blocks.sentences import Sentences
from nodewise.features.blocks.text import Text
from nodewise.features.blocks.vectors import Bag, ColumnBag, DenseVector, SparseVector
from nodewise.features.cells import Cells, Rows, evenly
from nodewise.features.plan import ColumnUse, plan
from nodewise.features.split import lookup
from nodewise.features.structure import Structure
from nodewise.features.target import Labels, Target
from nodewise.features.words import quote
from nodewise.graph.graph import Column, Graph, Source
from nodewise.graph.topology import Topology
from nodewise.options.columns import FeatureOptions

_SPARSE = 0.25  # the share of non-zeros below which a sparse product is the faster
_CHUNK = 4_000_000  # dense values encoded at a time
_KINDS: dict[str, type[Block]] = {
    kind.kind: kind
    for kind in (
        *(Number, Boolean, Category, Tags, Date, Text, Sentences),
        *(DenseVector, SparseVector, Bag, ColumnBag),
    )
}


@dataclass(frozen=True, eq=False)
class Features:
    """Encoded nodes.

    Attributes:
        matrix: float32; a C-contiguous array, or a ``csr_array`` with sorted int32 indices.
        present: the node has a feature value of its own. Structural features do not count.
        groups: the name, role and matrix columns of each table column in use.
    """

    matrix: Matrix
    present: np.ndarray
    groups: tuple[tuple[str, str, slice], ...]


@dataclass(eq=False)
class Encoder:
    """Make one with :meth:`fit` or :meth:`from_state`. Remarks are not saved."""

    blocks: list[Block]
    decisions: list[ColumnUse]
    remarks: list[str]
    sparse: bool = False
    structure: Structure | None = None

    @classmethod
    def fit(
        cls,
        graph: Graph,
        options: FeatureOptions,
        target: Target | None = None,
        labels: Labels | None = None,
    ) -> "Encoder":
        encoder = cls(*plan(graph, options, target, labels))
        if not encoder.blocks:
            encoder.structure = Structure.fit(graph.topology)
            encoder.remarks.append("No column is a feature, so the links' local structure is used.")
            return encoder
        rows = evenly(graph.num_nodes, 500)
        stored = (
            block.stored or _stored(_encode(block, graph.columns, graph.source, rows)[0])
            for block in encoder.blocks
        )
        encoder.sparse = encoder.width >= 32 and sum(stored) < _SPARSE * encoder.width
        return encoder

    @cached_property
    def groups(self) -> tuple[tuple[str, str, slice], ...]:
        if self.structure:
            return (("structure", "structure", slice(0, len(self.structure.names()))),)
        ends = np.cumsum([0, *(block.width for block in self.blocks)]).tolist()
        return tuple((b.name, b.role, slice(*ends[i : i + 2])) for i, b in enumerate(self.blocks))

    @property
    def width(self) -> int:
        return int(self.groups[-1][2].stop)

    @property
    def structure_hops(self) -> int:
        """How far from a node a link can change its features."""
        return structure.HOPS if self.structure else 0

    def names(self) -> list[str]:
        """A readable name for each matrix column."""
        if self.structure:
            return self.structure.names()
        return [name for block in self.blocks for name in block.names()]

    def transform(self, graph: Graph) -> Features:
        if self.structure is None:
            return self.transform_columns(graph.columns, graph.source)
        matrix = self.structure.encode(graph.topology)
        return Features(matrix, np.zeros(graph.num_nodes, bool), self.groups)

    def with_topology(self, features: Features, topology: Topology) -> Features:
        """The same nodes' features under other links."""
        if self.structure is None:
            return features
        return replace(features, matrix=self.structure.encode(topology))

    def transform_columns(
        self, columns: Mapping[str, Column], source: Source, rows: Rows = slice(None)
    ) -> Features:
        """Encode just ``rows`` (a slice or node numbers), reading no others."""
        if self.structure:
            raise ValueError("structural features come from the whole graph: use transform")
        columns = self._select(columns, source)
        nodes = rows if isinstance(rows, np.ndarray) else None
        span = (
            range(*rows.indices(_length(columns))) if isinstance(rows, slice) else range(len(rows))
        )
        present, pieces = np.zeros(len(span), bool), []
        dense = None if self.sparse else np.empty((len(span), self.width), np.float32)
        for block, (_, _, place) in zip(self.blocks, self.groups, strict=True):
            parts = []
            for out in _chunks(len(span), block, place, columns):
                part = span[out]
                chunk = slice(part.start, part.stop, part.step) if nodes is None else nodes[out]
                matrix, filled = _encode(block, columns, source, chunk)
                present[out] |= filled
                if dense is None:
                    parts.append(csr_array(matrix))
                else:
                    dense[out, place] = (
                        matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
                    )
            if dense is None:
                pieces.append(parts[0] if len(parts) == 1 else vstack(parts, format="csr"))
        return Features(_joined(pieces) if dense is None else dense, present, self.groups)

    def _select(self, columns: Mapping[str, Column], source: Source) -> dict[str, Column]:
        found = {name: lookup(columns, name) for block in self.blocks for name in block.columns}
        if absent := [name for name, match in found.items() if match is None]:
            raise InputError(
                f"{source.name} has no column {quote(absent)}, which the model was fitted on. "
                "Add it (blank cells are fine), or fit again with --ignore."
            )
        return {name: columns[match] for name, match in found.items() if match is not None}

    def state(self) -> dict[str, Any]:
        return {
            "blocks": {str(at): block.state() for at, block in enumerate(self.blocks)},
            "decisions": [list(decision) for decision in self.decisions],
            "sparse": bool(self.sparse),
            "structure": asdict(self.structure) if self.structure else None,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Encoder":
        saved = state.get("blocks", {})
        blocks = [_KINDS[saved[at]["kind"]].from_state(saved[at]) for at in sorted(saved, key=int)]
        decisions = [ColumnUse(*decision) for decision in state["decisions"]]
        links = Structure(**state["structure"]) if state.get("structure") else None
        return cls(blocks, decisions, [], state["sparse"], links)


def _length(columns: Mapping[str, Column]) -> int:
    return int(next(iter(columns.values())).shape[0])


def _chunks(
    count: int, block: Block, place: slice, columns: Mapping[str, Column]
) -> Iterator[slice]:
    """Row ranges small enough that a block's temporary arrays stay small."""
    lean = isinstance(block, Category | Tags | Text) or not isinstance(
        columns[block.columns[0]], np.ndarray
    )
    step = 50_000 if lean else max(2_000, _CHUNK // (place.stop - place.start))
    return (slice(start, start + step) for start in range(0, max(count, 1), step))


def _encode(
    block: Block, columns: Mapping[str, Column], source: Source, rows: Rows
) -> tuple[Matrix, np.ndarray]:
    return block.encode(*(Cells(name, columns[name], source, rows) for name in block.columns))


def _stored(matrix: Matrix) -> float:
    count = np.count_nonzero(matrix) if isinstance(matrix, np.ndarray) else matrix.nnz
    return float(count / matrix.shape[0])


def _joined(pieces: Sequence[csr_array]) -> csr_array:
    matrix = pieces[0] if len(pieces) == 1 else hstack(pieces, format="csr")
    matrix.sort_indices()
    kind = np.int32 if matrix.nnz < 2**31 else np.int64
    indices, indptr = (array.astype(kind, copy=False) for array in (matrix.indices, matrix.indptr))
    return csr_array((matrix.data.astype(np.float32, copy=False), indices, indptr), matrix.shape)
