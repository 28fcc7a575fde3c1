"""Running totals, such as a customer's number of orders, which count later rows too."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from nodewise.errors import InputError
from nodewise.features.frame import Frame
from nodewise.features.paths.related import frame_of
from nodewise.graph.database import Database, Relation
from nodewise.graph.forecast import steps_down
from nodewise.graph.timeline import at_rows, extending_rows, is_dated, owners_and_times

_FEWEST, _MOST = 10, 0.9  # of the rows with several events: how many, and the share that agrees
_SAMPLE = 200  # rows that show whether a column holds numbers


def running_totals(database: Database, name: str) -> list[str]:
    """The table's columns that equal a count or a sum over all of a row's dated events."""
    own, found = dict(_numbers(frame_of(database, name))), set[str]()
    for owner, rows in owning_tables(database, name).items() if own else ():
        for path in steps_down(database, owner):
            if is_dated(database, path):
                columns = {column: at_rows(values, rows) for column, values in own.items()}
                found.update(_totals_along(database, path, columns))
    return [column for column in own if column in found]


def owning_tables(database: Database, name: str) -> dict[str, np.ndarray]:
    """The table, and those that it only adds columns to; and for each of their rows, its row."""
    owners = {name: np.arange(database.tables[name].length)}
    for key in sorted(database.keys):
        if key.table == name and (rows := extending_rows(database, key)) is not None:
            owners[key.parent] = rows
    return owners


def _totals_along(
    database: Database, path: tuple[Relation, ...], columns: dict[str, np.ndarray]
) -> Iterator[str]:
    owners, length = owners_and_times(database, path)[0], database.tables[path[0].parent].length
    owned = owners >= 0
    counts = np.bincount(owners[owned], minlength=length)
    if np.count_nonzero(several := counts > 1) < _FEWEST:
        return
    totals: list[np.ndarray] = [counts]
    for _, values in _numbers(frame_of(database, path[-1].table)):
        totals.append(np.bincount(owners[owned], np.nan_to_num(values[owned]), length))
    for total in totals:
        telling = several & (total != 0)
        if np.count_nonzero(telling) >= _FEWEST and np.ptp(total[several]) > 0:
            for column, values in columns.items():
                if np.isclose(values[telling], total[telling], 1e-3, 0).mean() >= _MOST:
                    yield column


def _numbers(frame: Frame) -> Iterator[tuple[str, np.ndarray]]:
    for column in frame.columns:
        some = frame.cells(column, frame.sample(_SAMPLE))
        with suppress(InputError):  # a doubtful decimal mark is asked about where it is read
            if some.form in ("numbers", "text") and some.filled.any() and not some.strays.any():
                yield column, frame.cells(column).numbers
