"""A table of nodes or of labels: its ids, checked and numbered, and its other columns."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Column
from nodewise.io import keys, limits, names
from nodewise.io.decimals import column_mark
from nodewise.io.index import IdIndex
from nodewise.io.numbers import parse_numbers
from nodewise.io.table import Table
from nodewise.io.texts import Texts, objects

_TOTAL = re.compile(r"(?i)((grand )?totals?|totale?|totaal|sum|summe|gesamt|итого|合计|合計)\W*")


@dataclass
class Nodes:
    table: Table
    position: int
    ids: np.ndarray
    columns: dict[str, Column]
    index: IdIndex

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.ids.tolist())

    @property
    def decimal(self) -> str | None:
        positions = {name: k for k, name in enumerate(keys.column_names(self.table))}
        return column_mark(self.table, {positions[name]: c for name, c in self.columns.items()})

    def __contains__(self, cell: object) -> bool:
        return cell in self._known


def read_nodes(table: Table, wanted: str | None, ends: set[str]) -> Nodes:
    """``wanted`` names the id column. ``ends`` holds some ids from elsewhere, to find it by."""
    columns = table.read(range(len(table.names))) if table.names else []
    position = keys.id_column(table, columns, wanted, ends)
    limits.check_count(len(columns[position]), limits.NODES, "nodes", table.name)
    index = _number_ids(table, position, table.ids(position, columns[position]))
    ids = objects(index.texts)
    _refuse_totals(table, position, ids, columns)
    kept = [
        (name, column)
        for k, (name, column) in enumerate(zip(keys.column_names(table), columns, strict=True))
        if k != position and not _padding(table, k, column)
    ]
    for name, count in Counter(name for name, _ in kept).items():
        if count > 1:
            raise InputError(f"{table.name} has two columns named {name!r}. Rename or delete one.")
    return Nodes(table, position, ids, dict(kept), index)


def _number_ids(table: Table, position: int, ids: Column) -> IdIndex:
    """Refuses a blank id and a repeated one."""
    codes = (index := IdIndex()).add(ids)
    if (blank := index.find([""])[0]) >= 0:
        raise InputError(
            f"{table.place(int(np.argmax(codes == blank)), position)}: the id is blank. "
            "Fill it in, delete the row, or name the right column with --id."
        )
    if len(index.texts) < len(ids):
        row = int(np.argmax(codes != np.arange(len(ids))))
        earlier = codes[row] + 1 if table.lines is None else table.lines[codes[row]]
        raise InputError(
            f"{table.place(row, position)}: the id {names.listing([ids[row]])} is repeated from "
            f"row {earlier}. Keep one row per node, or name the right column with --id."
        )
    return index


def display_column(columns: dict[str, Column]) -> str | None:
    """A name-like column whose values are mostly distinct, as a column of classes is not."""
    for name in names.usual_display(list(columns)):
        if columns[name].dtype.kind == "O":
            cells = [cell for cell in columns[name][:1000] if isinstance(cell, str)]
            if 2 * len(set(cells)) > len(cells):
                return name
    return None


def _refuse_totals(table: Table, position: int, ids: np.ndarray, columns: list[Column]) -> None:
    """A spreadsheet's last row of sums is no node, though a node may well be called Total."""
    if len(ids) < 3 or not _TOTAL.fullmatch(ids[-1]):
        return
    for column in (column for column in columns if column.ndim == 1):
        values, _ = parse_numbers(column, table.decimal or ".")
        if values[-1] and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-3):
            raise InputError(
                f"{table.place(len(ids) - 1, position)}: {ids[-1]!r} holds the sums of the rows "
                "above it. Delete the row; or if it is a node, move it up."
            )


def _padding(table: Table, position: int, column: Column) -> bool:
    """A column without a name that is empty, or is a data frame's row numbers."""
    if keys.is_index(table, position):
        return True
    if table.names[position] or column.dtype != object:
        return False
    return not Texts.of(column).lengths().any()
