"""Rows, links and labels that lie over a bound graph without being built into it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack

from nodewise.features.encoder import Features
from nodewise.features.labels import Labels
from nodewise.graph.graph import Graph
from nodewise.tables.cells import TEXT, Column, chunks, is_arrow, is_numeric, text_column
from nodewise.tables.ids import as_text


def _nobody() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Additions:
    """New nodes are numbered after the graph's own.

    Attributes:
        ids: each new node's number, by its id as text.
        rows, edge_rows: the new nodes' and links' columns, in the pieces in which they came.
        source, target, weights: the new links.
        labelled, labels: nodes whose labels are new, and those labels. New nodes are all there.
    """

    ids: Mapping[str, int] = field(default_factory=dict)
    rows: tuple[Mapping[str, Column], ...] = ()
    features: Features | None = None
    source: np.ndarray = field(default_factory=_nobody)
    target: np.ndarray = field(default_factory=_nobody)
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0))
    edge_rows: tuple[Mapping[str, Column], ...] = ()
    labelled: np.ndarray = field(default_factory=_nobody)
    labels: Labels | None = None

    @cached_property
    def touched(self) -> np.ndarray:
        """The nodes that are not as they were in the graph, ascending."""
        return np.unique(np.concatenate([self.source, self.target, self.labelled]))

    def __add__(self, later: "Additions") -> "Additions":
        if not len(self.touched):
            return later
        labels = self.labels or later.labels
        features = self.features or later.features
        if self.features and later.features:
            features = stacked_features(self.features, later.features)
        if self.labels and later.labels:
            labels = _each(self.labels, later.labels, lambda *both: np.concatenate(both))
        return Additions(
            {**self.ids, **later.ids},
            self.rows + later.rows,
            features,
            np.append(self.source, later.source),
            np.append(self.target, later.target),
            np.append(self.weights, later.weights),
            self.edge_rows + later.edge_rows,
            np.append(self.labelled, later.labelled),
            labels,
        )

    def keys_of(self, graph: Graph, nodes: np.ndarray) -> pa.Array:
        """The ids of the ascending ``nodes``: whole numbers, if all of them are."""
        own, names = nodes[nodes < graph.num_nodes], list(self.ids)
        new = text_column([names[node - graph.num_nodes] for node in nodes[len(own) :]])
        keys = graph.keys.take(own)
        if keys.type != TEXT and all(map(_is_whole, new.to_pylist())):
            return pa.concat_arrays([keys, new.cast(keys.type)])
        return pa.concat_arrays([as_text(keys), new])

    def labels_of(self, own: Labels, nodes: np.ndarray) -> Labels:
        """Of the ascending ``nodes``. ``own`` is the graph's, and the latest given stands."""
        inside = np.isin(self.labelled, nodes)
        places = np.searchsorted(nodes, self.labelled[inside])

        def overlaid(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            found = old.take(nodes, axis=0, mode="clip")
            if len(places):
                found[places] = new[inside]
            return found

        return _each(own, self.labels or own, overlaid)


def _is_whole(name: str) -> bool:
    digits = name.removeprefix("-")
    return digits.isdecimal() and len(digits) < 19 and str(int(name)) == name


def _each(one: Labels, other: Labels, join: Callable[..., np.ndarray]) -> Labels:
    names = [spec.name for spec in fields(one) if isinstance(getattr(one, spec.name), np.ndarray)]
    arrays: dict[str, Any] = {
        name: join(getattr(one, name), getattr(other, name)) for name in names
    }
    return replace(one, **arrays)


def stacked_features(one: Features, other: Features) -> Features:
    matrix = stacked([one.matrix, other.matrix])
    return Features(matrix, np.append(one.present, other.present), one.groups)


def stacked(pieces: list[Column], decimal: str | None = None) -> Column:
    """One column. Where the pieces' types differ, numbers become floats, and all else text."""
    if isinstance(pieces[0], np.ndarray):
        return np.vstack(pieces)
    if not is_arrow(pieces[0]):
        return csr_array(vstack(pieces, format="csr"))
    filled = [piece for piece in pieces if piece.null_count < len(piece)] or pieces[:1]
    kind = filled[0].type
    if any(piece.type != kind for piece in filled):
        kind = pa.float64() if all(map(is_numeric, filled)) else TEXT
    cast = (chunk for piece in pieces for chunk in chunks(_as_type(piece, kind, decimal)))
    return pa.concat_arrays(list(cast))


def _as_type(piece: Column, kind: pa.DataType, decimal: str | None) -> Column:
    if piece.null_count == len(piece):
        return pa.nulls(len(piece), kind)
    if kind != TEXT or piece.type == TEXT:
        return piece.cast(kind, safe=False)
    return pc.replace_substring(as_text(piece), ".", decimal or ".")
