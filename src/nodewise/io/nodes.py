"""A table of nodes or of labels: its ids, checked and numbered, and its other columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from nodewise.errors import InputError
from nodewise.io import keys, limits
from nodewise.io.decimals import column_mark
from nodewise.options.reading import is_none
from nodewise.tables import names
from nodewise.tables.cells import Column, is_numeric, is_text, text
from nodewise.tables.ids import IdIndex, check_ids
from nodewise.tables.numbers import parse_numbers
from nodewise.tables.table import Table, first_blank

_TOTAL = re.compile(r"(?i)((grand )?totals?|totale?|totaal|sum|summe|gesamt|итого|合计|合計)\W*")


@dataclass
class Nodes:
    table: Table
    id_name: str | None  # what the table calls its id column
    index: IdIndex
    positions: dict[str, int]  # of the other columns

    @property
    def columns(self) -> dict[str, Column]:
        return {name: self.table.columns[position] for name, position in self.positions.items()}

    @property
    def decimal(self) -> str | None:
        return column_mark(self.table, self.positions.values())


def read_nodes(table: Table, wanted: str | None, ends: set[str]) -> Nodes:
    """``wanted`` names the id column. ``ends`` holds some ids from elsewhere, to find it by."""
    limits.check_count(table.num_rows, limits.NODES, "nodes", table.name)
    index, position = IdIndex(), None
    if is_none(wanted) and wanted not in table.names:
        index.add(pa.array(np.arange(table.num_rows)))
    else:
        position = keys.id_column(table, wanted, ends)
        _number_ids(table, position, index)
        refuse_totals(table, position)
    kept = [(title, k) for k, title in enumerate(table.titles) if k != position]
    kept = [(title, k) for title, k in kept if not table.is_padding(k)]
    keys.refuse_repeated_names(table, [title for title, _ in kept])
    id_name = None if position is None else table.names[position]
    return Nodes(table, id_name or None, index, dict(kept))


def display_column(columns: Mapping[str, Column]) -> str | None:
    """A name-like column whose values are mostly distinct, as a column of classes is not."""
    for name in names.usual_display(list(columns)):
        if is_text(columns[name]):
            cells = columns[name][:1000].drop_null()
            if 2 * len(cells.unique()) > len(cells):
                return name
    return None


def _number_ids(table: Table, position: int, index: IdIndex) -> None:
    """Refuses a blank id and a repeated one."""
    ids = table.columns[position]
    check_ids(ids, table.where(position))
    if (row := first_blank(ids)) is not None:
        raise InputError(
            f"{table.place(row, position)}: the id is blank. "
            "Fill it in, delete the row, or name the right column with --id."
        )
    codes = index.add(ids)
    if len(index) < len(ids):
        row = int(np.argmax(codes != np.arange(len(ids))))
        raise InputError(
            f"{table.place(row, position)}: the id {names.listing([text(ids[row].as_py())])} is "
            f"repeated from row {table.line(codes[row])}. Keep one row per node, or name the right "
            "column with --id."
        )


def refuse_totals(table: Table, position: int) -> None:
    """A spreadsheet's last row of sums is no node, though a node may well be called Total."""
    ids = table.columns[position]
    if len(ids) < 3 or not _TOTAL.fullmatch(last := str(ids[-1].as_py())):
        return
    for column in (column for column in table.columns if is_text(column) or is_numeric(column)):
        values, _ = parse_numbers(column, table.decimal or ".")
        if values[-1] and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-3):
            raise InputError(
                f"{table.place(len(ids) - 1, position)}: {last!r} holds the sums of the rows "
                "above it. Delete the row; or if it is a node, move it up."
            )
