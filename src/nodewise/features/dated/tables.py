"""Each table's converters, fitted on the training period, less the columns filled in later."""

from dataclasses import dataclass, field, replace

import numpy as np

from nodewise.features.cells import evenly
from nodewise.features.encoder import Encoder
from nodewise.features.frame import Frame
from nodewise.features.paths.giveaway import WHOLE_TABLE
from nodewise.features.paths.related import frame_of
from nodewise.features.plan import ColumnUse, asked_roles
from nodewise.features.words import quote
from nodewise.graph.database import Database
from nodewise.graph.forecast import steps_down
from nodewise.graph.timeline import EXAMPLES, at_rows, is_dated, owners_and_times, times_of
from nodewise.options.columns import FeatureOptions, several
from nodewise.tables.table import take
from nodewise.tables.times import holds_dates

_SAMPLE = 20_000  # rows that a table's converters are fitted on
_STRAY = 0.01  # of the rows; fewer late dates are taken for slips
_KEEP_ALL = f"{WHOLE_TABLE}=keep"


@dataclass
class Columns:
    """What may be read of one table.

    Attributes:
        dates: are read as the time since, and never when they are later than the example.
        left_out: were filled in later, or may have changed since.
    """

    dates: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def readable_columns(
    database: Database, name: str, root: str, options: FeatureOptions, end: float
) -> Columns:
    """A date that is later than the examples shows that it was written after them. In a table
    that they refer to, so may everything else have been."""
    frame, time = frame_of(database, name), database.tables[name].time
    asked = asked_roles(frame, _plain(options))
    dates = [n for n in frame.columns if n != time and holds_dates(frame.columns[n])]
    rows, times = _mentions(database, name, root, end)
    late = []
    for column in dates if times_of(database, root).dates and len(rows) else ():
        if np.mean(frame.cells(column).dates.seconds()[rows] > times) > _STRAY:
            late.append(column)
    if not times_of(database, root).dates:
        late = dates  # nothing says when they are on a clock of plain numbers
    suspect = late
    if late and name != root and _KEEP_ALL not in several(options.column):
        suspect = [n for n in frame.columns if n != time and (n in late or n not in dates)]
    left_out = [column for column in suspect if column not in asked]
    usable = [n for n in dates if n not in left_out and asked.get(n) != "ignore"]
    found = Columns(usable if times_of(database, root).dates else [], left_out)
    if left_out:
        keep = f"--column {name}.{left_out[0]}=keep"
        why = "it was filled in later" if name == root else "the table is a later snapshot"
        found.remarks.append(
            f"{name}: {quote(late)} cannot be shown to come before the examples, so {why}. Left "
            f"out: {quote(left_out, 8)}. {keep} keeps a column that has not changed."
        )
    return found


def _mentions(
    database: Database, name: str, root: str, end: float
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the table, and times up to ``end`` at which they are read as they stand."""
    if name == root:
        return np.arange(database.tables[name].length), times_of(database, name).values
    table, pairs = database.tables[name], [(np.zeros(0, int), np.zeros(0))]
    extended = [k for k in database.keys if k.table == name and k.column == table.source.id_column]
    for owner in [name, *(key.parent for key in extended)]:
        examples = [r for r in database.relations(True) if r.down and r.table == EXAMPLES]
        paths = steps_down(database, owner) + [(r,) for r in examples if r.parent == owner]
        for path in paths:
            if is_dated(database, path) and (path[-1].table == root or not table.time):
                rows, times = owners_and_times(database, path)
                if owner != name:
                    own, parents = (
                        np.full(database.tables[owner].length, -1),
                        database.keys[extended[0]],
                    )
                    own[parents[parents >= 0]] = np.flatnonzero(parents >= 0)
                    rows = at_rows(own, rows, -1)
                wanted = np.flatnonzero((rows >= 0) & (times <= end))
                wanted = wanted[evenly(len(wanted), _SAMPLE)]
                pairs.append((rows[wanted], times[wanted]))
    return np.concatenate([pair[0] for pair in pairs]), np.concatenate([pair[1] for pair in pairs])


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


def table_encoder(
    database: Database, name: str, options: FeatureOptions, rows: np.ndarray, unread: list[str]
) -> Encoder:
    if not len(rows):
        return Encoder([], [], [])
    whole = frame_of(database, name)
    columns = {title: take(column, rows) for title, column in whole.columns.items()}
    lines = rows + 1 if whole.source.lines is None else whole.source.lines[rows]
    frame = Frame(columns, len(rows), replace(whole.source, lines=lines))
    return Encoder.fit(frame, ignoring(options, unread))


def ignoring(options: FeatureOptions, columns: list[str]) -> FeatureOptions:
    return replace(_plain(options), ignore=[*several(options.ignore), *columns])


def with_reasons(encoder: Encoder, found: Columns, time: str) -> Encoder:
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


def _plain(options: FeatureOptions) -> FeatureOptions:
    return replace(options, column=[e for e in several(options.column) if e != _KEEP_ALL])
