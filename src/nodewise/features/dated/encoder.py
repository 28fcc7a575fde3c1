"""The encoder of dated examples: their own columns, those of the rows that they refer to, and
summaries of their past."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from nodewise.errors import InputError
from nodewise.features.blocks.base import densified
from nodewise.features.cells import ALL, Rows
from nodewise.features.changes import Change
from nodewise.features.dated.branches import ROOT, Branch, Neighbors
from nodewise.features.dated.reader import Reader
from nodewise.features.dated.routes import Route
from nodewise.features.dated.summaries import Sources, Summary
from nodewise.features.encoder import Encoder, Features, side_by_side
from nodewise.features.frame import Frame
from nodewise.features.paths.related import frame_of
from nodewise.features.scaling import Scale, scaled
from nodewise.features.target import Target
from nodewise.files import scratch
from nodewise.graph.database import Database, database_of
from nodewise.graph.graph import Graph
from nodewise.graph.paths import Path, path_name, restored_path
from nodewise.graph.timeline import times_of

_MOST_CLASSES = 8  # whose shares among earlier labels are features
_AT_ONCE = 16  # summaries that are scaled and written together


@dataclass(eq=False, kw_only=True)
class DatedEncoder(Encoder):
    """What it inherits describes the examples' own columns, but ``sparse`` is of the whole matrix.

    Attributes:
        encoders: the converters of each table whose columns are read, the examples' among them.
        lookups: paths to single rows, whose columns are features as they stand.
        branches: the earlier rows that a named network reads.
        scale: of all the summaries, side by side.
        dates: the times are dates, and not plain numbers.
        whole_days: the tables whose times had no time of day.
        ends: what the user's table calls an edge's source and target.
        target, label_delay: where earlier labels are inputs, how to read them and from when.
    """

    root: str
    encoders: dict[str, Encoder]
    lookups: list[Path]
    summaries: list[Summary]
    branches: list[Branch]
    scale: Scale
    dates: bool
    whole_days: Sequence[str]
    ends: dict[str, str]
    target: Target | None
    label_delay: float | None

    @classmethod
    def of(cls, **parts: Any) -> "DatedEncoder":
        own = parts["encoders"][parts["root"]]
        read = [own, *(parts["encoders"][path[-1].end] for path in parts["lookups"])]
        sparse = sum(encoder.width for encoder in read if encoder.sparse) > 1_000
        return cls(own.blocks, own.decisions, [], sparse, None, own.baselines, **parts)

    @property
    def reads_labels(self) -> bool:
        return any(summary.reads_labels for summary in self.summaries)

    def paths(self, database: Database) -> list[Path]:
        branches: dict[int, Path] = {ROOT: ()}
        for number, branch in enumerate(self.branches):
            branches[number] = (*branches[branch.parent], *branch.route.path)
        return [*self.lookups, *(one.route.path for one in self.summaries), *branches.values()]

    @cached_property
    def groups(self) -> tuple[tuple[str, str, slice], ...]:
        parts = [(block.name, block.role, block.width) for block in self.blocks]
        for path in self.lookups:
            for block in self.encoders[path[-1].end].blocks:
                role = "number" if block.role == "vector" else block.role
                parts.append((f"{path_name(path)}.{block.name}", role, block.width))
        parts += [(one.name(self.dates, self.ends), "history", one.width) for one in self.summaries]
        ends = np.cumsum([0, *(width for _, _, width in parts)]).tolist()
        return tuple((*part[:2], slice(*ends[at : at + 2])) for at, part in enumerate(parts))

    def transform(self, table: Graph | Frame, rows: Rows = ALL) -> Features:
        assert isinstance(table, Graph)
        return self.features(self.sources(table, np.arange(table.num_nodes)[rows]))

    def sources(self, graph: Graph, rows: np.ndarray) -> Sources:
        database = self._database(graph)
        labels = database.derived((self, "labels"), lambda: label_values(graph, self.target))
        return Sources(self._reader(graph, rows), self.encoders, labels)

    def _reader(self, graph: Graph, rows: np.ndarray) -> Reader:
        return Reader(self._database(graph), self.root, rows, self.label_delay, self.whole_days)

    def neighbors(self, graph: Graph) -> Neighbors | None:
        if not self.branches:
            return None
        reader = self._reader(graph, np.arange(graph.num_nodes))
        return Neighbors(reader, self.branches, self.encoders)

    def features(self, sources: Sources) -> Features:
        return self.by_rows(sources)(ALL)

    def by_rows(self, sources: Sources, limit: int = sys.maxsize) -> Callable[[Rows], Features]:
        """Gives the features of any of the reader's examples. All are summarised first, on disk
        beyond ``limit`` bytes, or each piece of them would read a hub's whole history again."""
        reader, parts = sources.reader, [self._summarised(sources, limit)]
        for path in reversed([(), *self.lookups]):
            name = Route(path).end(self.root)
            if (encoder := self.encoders[name]).width:
                parts.insert(0, _looked_up(encoder, reader.database, name, reader.readable(path)))
        present = np.logical_or.reduce([filled for _, filled in parts])

        def joined(rows: Rows) -> Features:
            pieces = [matrix[rows] for matrix, _ in parts]
            if self.sparse:
                matrix = side_by_side([csr_array(piece) for piece in pieces])
            else:
                matrix = np.hstack([densified(piece) for piece in pieces], dtype=np.float32)
            return Features(matrix, present[rows], self.groups)

        return joined

    def _summarised(self, sources: Sources, limit: int) -> tuple[Any, np.ndarray]:
        """The scaled summaries, and which examples have any."""
        count, width = len(sources.reader.rows), sum(one.width for one in self.summaries)
        matrix, present = scratch.zeros((count, width), np.float32, limit), np.zeros(count, bool)
        start = 0
        for first in range(0, len(self.summaries), _AT_ONCE):
            some = self.summaries[first : first + _AT_ONCE]
            values = np.hstack([summary.values(sources) for summary in some])
            place = slice(start, start + values.shape[1])
            matrix[:, place] = scaled(values, {k: v[place] for k, v in self.scale.items()})
            present |= (np.abs(values) > 0).any(axis=1)
            start = place.stop
        return matrix, present

    def changes(self, table: Graph | Frame) -> list[Change]:
        """Dated tables hold all of history, which drifts, so a change in them is only remarked."""
        assert isinstance(table, Graph)
        database, found = self._database(table), []
        for name, encoder in self.encoders.items():
            for change in encoder.changes(frame_of(database, name)):
                if name != self.root:
                    serious = change.serious and not _holds_history(database, name)
                    found.append(Change(f"{name}.{change.column}", change.what, serious))
                elif change.column != database.tables[name].time:
                    found.append(change)
        return found

    def _database(self, graph: Graph) -> Database:
        database = database_of(graph)
        if absent := sorted(self.encoders.keys() - database.tables.keys()):
            raise InputError(
                f"The model reads the table {absent[0]!r}, which the input lacks. Give the tables "
                "that it was fitted on, as --tables."
            )
        if times_of(database, self.root).dates != self.dates:
            form = "dates" if self.dates else "plain numbers"
            raise InputError(f"The model's times were {form}, and these are not. Write them so.")
        return database

    def state(self) -> dict[str, Any]:
        return {
            "root": self.root,
            "encoders": [[name, encoder.state()] for name, encoder in self.encoders.items()],
            "lookups": self.lookups,
            "summaries": [summary.state() for summary in self.summaries],
            "branches": self.branches,
            "scale": dict(self.scale),
            "dates": self.dates,
            "whole_days": self.whole_days,
            "ends": self.ends,
            "target": self.target and self.target.state(),
            "label_delay": self.label_delay,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "DatedEncoder":
        restored = {
            "encoders": {name: Encoder.from_state(own) for name, own in state["encoders"]},
            "lookups": [restored_path(path) for path in state["lookups"]],
            "summaries": [Summary.from_state(summary) for summary in state["summaries"]],
            "branches": [Branch.restored(branch) for branch in state["branches"]],
            "target": state["target"] and Target.from_state(state["target"]),
        }
        return cls.of(**{**state, **restored})


def label_values(graph: Graph, target: Target | None) -> np.ndarray:
    """Examples × outputs, with NaN for the labels that are not evidence."""
    if target is None:
        return np.zeros((0, 1))
    labels = target.read(graph)
    values = labels.values.reshape(graph.num_nodes, -1)[:, :_MOST_CLASSES]
    if target.task == "multiclass":
        values = values == np.arange(min(len(target.classes), _MOST_CLASSES))
    return np.where((labels.evidence & labels.known)[:, None], values, np.nan)


def _holds_history(database: Database, name: str) -> bool:
    parents = [key.parent for key in database.keys if key.table == name]
    return any(database.tables[table].time for table in (name, *parents))


def _looked_up(
    encoder: Encoder, database: Database, table: str, rows: np.ndarray
) -> tuple[Any, np.ndarray]:
    """The encoded rows, with zeros for each -1; and which of them have any value."""
    distinct, places = np.unique(rows[rows >= 0], return_inverse=True)
    present = np.zeros(len(rows), bool)
    if not len(distinct):
        return csr_array((len(rows), encoder.width), dtype=np.float32), present
    found = encoder.transform(frame_of(database, table), distinct)
    present[rows >= 0] = found.present[places]
    picks = np.ones(len(places), np.float32), (np.flatnonzero(rows >= 0), places)
    return csr_array(picks, (len(rows), len(distinct))) @ found.matrix, present


def keeping(encoder: Encoder, names: set[str]) -> Encoder:
    """The encoder with only these of its blocks."""
    kept = [at for at, block in enumerate(encoder.blocks) if block.name in names]
    blocks, baselines = [encoder.blocks[at] for at in kept], [encoder.baselines[at] for at in kept]
    return replace(encoder, blocks=blocks, baselines=baselines)
