"""Columns that were filled in or changed after the time at which they would be read."""

from dataclasses import dataclass, field, replace

import numpy as np

from nodewise.features.cells import evenly
from nodewise.features.dated.totals import owning_tables, running_totals
from nodewise.features.frame import Frame
from nodewise.features.paths.giveaway import WHOLE_TABLE
from nodewise.features.paths.related import frame_of
from nodewise.features.plan import asked_roles
from nodewise.features.roles import guess_role
from nodewise.features.words import quote
from nodewise.graph.database import Database
from nodewise.graph.dating import STRAY
from nodewise.graph.forecast import steps_down
from nodewise.graph.timeline import (
    EXAMPLES,
    at_rows,
    holds_events,
    is_dated,
    owners_and_times,
    times_of,
)
from nodewise.options.columns import FeatureOptions, several
from nodewise.tables.times import holds_dates

_SAMPLE = 20_000  # rows that are looked at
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
    that they refer to, so may everything else have been; and in an event, its status."""
    frame, time = frame_of(database, name), database.tables[name].time
    asked, others = (
        asked_roles(frame, without_keep_all(options)),
        [n for n in frame.columns if n != time],
    )
    dates = [column for column in others if holds_dates(frame.columns[column])]
    if dates and not times_of(database, root).dates:
        suspect, why = dates, "dates cannot be compared with times that are plain numbers"
    elif late := _later(frame, dates, *_mentions(database, name, root, end)):
        suspect, why = late, f"{quote(late)} is later than the examples"
        if name != root:
            suspect = [column for column in others if column in late or column not in dates]
            why += ", so the table is a later snapshot"
    elif holds_events(database, name) and (
        late := _later(frame, dates, *_own(database, name, end))
    ):
        suspect = [n for n in others if n not in dates and _may_be_a_status(frame, n)]
        why = f"{quote(late)} shows that its rows are changed after their time"
    elif name != root and not holds_events(database, name):
        suspect = running_totals(database, name)
        why = f"{quote(suspect)} adds up later rows too"
    else:
        suspect, why = [], ""
    left_out = [column for column in suspect if column not in asked]
    if _KEEP_ALL in several(options.column):
        left_out = [column for column in left_out if column in dates]
    usable = [n for n in dates if n not in left_out and asked.get(n) != "ignore"]
    found = Columns(usable if times_of(database, root).dates else [], left_out)
    if left_out:
        found.remarks.append(
            f"{name}: {why}. Left out: {quote(left_out, 8)}. --column {name}.COL=keep keeps a "
            "column that does not change."
        )
    return found


def _later(frame: Frame, dates: list[str], rows: np.ndarray, times: np.ndarray) -> list[str]:
    """The columns that are later, in these rows, than these times."""
    if not len(rows):
        return []
    return [n for n in dates if np.mean(frame.cells(n).dates.seconds()[rows] > times) > STRAY]


def _may_be_a_status(frame: Frame, column: str) -> bool:
    return guess_role(frame.cells(column, frame.sample(_SAMPLE))).role in ("category", "boolean")


def _own(database: Database, name: str, end: float) -> tuple[np.ndarray, np.ndarray]:
    rows = np.flatnonzero(times_of(database, name).values <= end)
    return rows, times_of(database, name).values[rows]


def _mentions(
    database: Database, name: str, root: str, end: float
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the table, and times up to ``end`` at which they are read as they stand."""
    if name == root:
        return _own(database, name, end)
    table, found, when = database.tables[name], [np.zeros(0, int)], [np.zeros(0)]
    examples = [step for step in database.relations(True) if step.down and step.table == EXAMPLES]
    for owner, own in owning_tables(database, name).items():
        for path in steps_down(database, owner) + [(s,) for s in examples if s.parent == owner]:
            if is_dated(database, path) and (path[-1].table == root or not table.time):
                rows, times = owners_and_times(database, path)
                rows = at_rows(own, rows, -1)
                wanted = np.flatnonzero((rows >= 0) & (times <= end))
                wanted = wanted[evenly(len(wanted), _SAMPLE)]
                found.append(rows[wanted])
                when.append(times[wanted])
    return np.concatenate(found), np.concatenate(when)


def without_keep_all(options: FeatureOptions) -> FeatureOptions:
    return replace(options, column=[e for e in several(options.column) if e != _KEEP_ALL])
