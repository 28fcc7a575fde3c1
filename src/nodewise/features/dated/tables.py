"""Each table's converters, fitted on the training period, less the columns that may not be read."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from nodewise.features.cells import evenly
from nodewise.features.dated.encoder import keeping
from nodewise.features.dated.later import Columns, readable_columns, without_keep_all
from nodewise.features.encoder import Encoder
from nodewise.features.frame import Frame
from nodewise.features.giveaway import find_giveaways, giveaway_remarks
from nodewise.features.paths.related import frame_of
from nodewise.features.plan import ColumnUse, asked_roles
from nodewise.features.target import Labels, Target
from nodewise.features.words import quote
from nodewise.graph.database import Database, database_of
from nodewise.graph.graph import Graph
from nodewise.graph.timeline import at_rows, times_of
from nodewise.options.columns import FeatureOptions, several
from nodewise.tables.dates import DAY
from nodewise.tables.table import take

_SAMPLE = 20_000  # rows that a table's converters are fitted on
_MANY_NAMES = 50  # rows, from which so many different values mean something
_MANY_TIMES = 100  # from which the date itself is a feature


class Tables:
    """A table's encoder is fitted when it is first asked for. ``asked`` has each one's options."""

    def __init__(
        self,
        graph: Graph,
        asked: Mapping[str, FeatureOptions],
        target: Target | None,
        labels: Labels | None,
    ) -> None:
        self.database, self.root, self.asked = database_of(graph), graph.node_table, asked
        times, dates = times_of(self.database, self.root)
        self.end, self.remarks = float(times.max()), list[str]()
        self._columns: dict[str, Columns] = {}
        found, time = self.columns(self.root), self.database.tables[self.root].time or ""
        unread = [*found.dates, *found.left_out]
        if not dates or len(np.unique(times)) < _MANY_TIMES:
            unread.append(time)
        own = Encoder.fit(Frame.of(graph), self._ignoring(self.root, unread), target, labels)
        self.encoders = {self.root: _with_reasons(own, found, time)}
        self.remarks += own.remarks

    def columns(self, name: str) -> Columns:
        if name not in self._columns:
            about = self.database, name, self.root, self.asked[name], self.end
            self._columns[name] = readable_columns(*about)
            self.remarks += self._columns[name].remarks
        return self._columns[name]

    def encoder(self, name: str) -> Encoder:
        if name not in self.encoders:
            found, time = self.columns(name), self.database.tables[name].time
            options = self._ignoring(name, [*found.dates, *found.left_out, *filter(None, [time])])
            self.encoders[name] = Encoder([], [], [])
            if len(rows := training_rows(self.database, name, self.end)):
                frame = self._frame(name, rows)
                encoder = Encoder.fit(frame, options)
                self.encoders[name] = self._without_names(name, frame, encoder)
        return self.encoders[name]

    def _without_names(self, name: str, frame: Frame, encoder: Encoder) -> Encoder:
        """A category with about a value a row, such as a surname, only says whose example it is.
        Each has many examples, so a model would learn them by heart."""
        asked, names = asked_roles(frame, without_keep_all(self.asked[name])), []
        for block in encoder.blocks:
            if block.role == "category" and block.name not in asked:
                cells = frame.columns[block.name].drop_null()
                if len(cells) >= _MANY_NAMES and 2 * len(cells.unique()) > len(cells):
                    names.append(block.name)
        if names:
            self.remarks.append(f"{name}: left out as names: {quote(names)}.")
        return keeping(encoder, {block.name for block in encoder.blocks} - set(names))

    def whole_days(self) -> list[str]:
        """The tables whose times are dates with no time of day, and those that they date."""
        database, found = self.database, []
        for name in sorted(name for name, table in database.tables.items() if table.time):
            times, dates = times_of(database, name)
            if dates and not (times[times < self.end] % DAY).any():
                found.append(name)
        below = {key.table for key in database.keys if key.parent in found}
        return found + sorted(name for name in below if not database.tables[name].time)

    def drop_giveaways(self, name: str, rows: np.ndarray, target: Target, labels: Labels) -> None:
        """``rows`` has the row of the table that each example reads, or -1."""
        encoder, frame = self.encoder(name), self._frame(name, rows)
        kept = asked_roles(frame, without_keep_all(self.asked[name]))
        roles = {b.name: b.role for b in encoder.blocks if b.name in frame.columns.keys() - kept}
        found = find_giveaways(frame, roles, target, labels)
        self.remarks += giveaway_remarks({f"{name}.{n}": finding for n, finding in found.items()})
        certain = {column for column, finding in found.items() if finding.certain}
        self.encoders[name] = keeping(encoder, {block.name for block in encoder.blocks} - certain)

    def _frame(self, name: str, rows: np.ndarray) -> Frame:
        whole = frame_of(self.database, name)
        columns = {title: take(column, rows) for title, column in whole.columns.items()}
        lines = rows + 1
        if whole.source.lines is not None:
            lines = whole.source.lines.take(rows, mode="clip")
        return Frame(columns, len(rows), replace(whole.source, lines=lines))

    def _ignoring(self, name: str, columns: list[str]) -> FeatureOptions:
        options = without_keep_all(self.asked[name])
        return replace(options, ignore=[*several(options.ignore), *columns])


def training_rows(database: Database, name: str, end: float) -> np.ndarray:
    """A sample of the rows that are dated before ``end``, or of all if none has a time."""
    table = database.tables[name]
    rows = np.arange(table.length - table.padding)
    if table.time:
        rows = rows[times_of(database, name).values[rows] < end]
    for key, parents in sorted(database.keys.items()):
        if key.table == name and not table.time and database.tables[key.parent].time:
            rows = rows[at_rows(times_of(database, key.parent).values, parents[rows]) < end]
    return rows[evenly(len(rows), _SAMPLE)]


def _with_reasons(encoder: Encoder, found: Columns, time: str) -> Encoder:
    """Says why the examples' own columns that were set aside here are not plain features."""
    uses = dict.fromkeys(found.left_out, ("give-away", "filled in after its row's time"))
    uses |= dict.fromkeys(found.dates, ("date", "read as the time since"))
    if all(block.name != time for block in encoder.blocks):
        uses[time] = "time", "says when each example is"
    decisions = [
        ColumnUse(use.name, *uses[use.name]) if use.name in uses else use
        for use in encoder.decisions
    ]
    return replace(encoder, decisions=decisions)
