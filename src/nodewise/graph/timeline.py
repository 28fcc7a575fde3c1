"""When each row of each table happened, and so from when it may be read."""

import re

import numpy as np
import pyarrow.compute as pc

from nodewise.graph.database import Database, Key, Relation
from nodewise.tables.ids import as_text
from nodewise.tables.names import folded
from nodewise.tables.times import Times, read_times

EXAMPLES = "dated examples"  # the table of (who, when, label) rows, where that is not the user's
_BEGINNING = re.compile(
    "sign(ed)?up|join|regist|enrol|open|since|hire|first|launch|release|found|establ|member|acqui"
)


def column_times(database: Database, table: str, column: str) -> Times:
    source, cells = database.tables[table].source, database.tables[table].columns[column]
    where = f"{source.name_of(column)}, column {column!r}"
    return database.derived(
        ("times", table, column),
        lambda: read_times(cells, where, lambda row: source.place(row, column)),
    )


def times_of(database: Database, table: str) -> Times:
    """Of a dated table. A row whose time is blank is before nothing, so it is never read."""
    column = database.tables[table].time
    assert column is not None
    return column_times(database, table, column)


def marks_a_beginning(database: Database, table: str, column: str) -> bool:
    """The column says when a lasting thing began, as a customer does, not when an event was."""
    keys = database.keys
    referred_to_only = any(k.parent == table for k in keys) and all(k.table != table for k in keys)
    name = folded(column)
    return bool(_BEGINNING.search(name)) or (referred_to_only and "creat" in name)


def holds_events(database: Database, table: str) -> bool:
    column = database.tables[table].time
    return column is not None and not marks_a_beginning(database, table, column)


def dating_keys(database: Database, step: Relation) -> list[Key]:
    """For a step down to an undated table, its other keys that date its rows: an order's lines
    are as old as the order, and an edge as its other end."""
    ends = database.tables[step.table].ends or ()
    return [
        key
        for key in sorted(database.keys)
        if key.table == step.table
        and key.column not in step.columns
        and database.tables[key.parent].time
        and (key.column in ends or holds_events(database, key.parent))
    ]


def is_dated(database: Database, down: tuple[Relation, ...]) -> bool:
    """Whether the rows at the end of these steps down have a time."""
    last = down[-1]
    if database.tables[last.table].time or dating_keys(database, last):
        return True
    return len(down) > 1 and holds_events(database, last.parent)


def extending_rows(database: Database, key: Key) -> np.ndarray | None:
    """Each parent's row, if the key's table only adds columns to nearly every parent. A table that
    lists just some of them, without a time, may tell what became of them."""
    parents, whole = database.keys[key], database.tables[key.parent]
    listed = np.flatnonzero(parents >= 0)
    if database.tables[key.table].time or not 0.95 * whole.length <= len(listed) <= whole.length:
        return None
    rows = np.full(whole.length, -1)
    rows[parents[listed]] = listed
    return rows if np.count_nonzero(rows >= 0) == len(listed) else None


def id_ranks(database: Database, table: str) -> np.ndarray:
    """Each row's place in the order of the ids, which breaks ties. Without ids, all are 0."""
    ids, length = database.tables[table].ids, database.tables[table].length
    if ids is None:
        return np.zeros(length, np.int64)
    return database.derived(("id ranks", table), lambda: np.argsort(pc.sort_indices(as_text(ids))))


def at_rows(values: np.ndarray, rows: np.ndarray, blank: float = np.nan) -> np.ndarray:
    """``values[rows]``, with ``blank`` for each -1."""
    found = np.full(len(rows), blank, values.dtype)
    found[rows >= 0] = values[rows[rows >= 0]]
    return found


def owners_and_times(
    database: Database, down: tuple[Relation, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """For each row at the end of the steps, the row at their start; and the latest time of all
    the rows between."""
    rows = np.arange(database.tables[down[-1].table].length)
    times = np.full(len(rows), -np.inf)
    for step in reversed(down):
        if database.tables[step.table].time:
            times = np.maximum(times, at_rows(times_of(database, step.table).values, rows))
        else:
            for key in dating_keys(database, step):
                parents = at_rows(database.keys[key], rows, -1)
                times = np.maximum(times, at_rows(times_of(database, key.parent).values, parents))
        rows = at_rows(database.parents(step)[0], rows, -1)
    return rows, times
