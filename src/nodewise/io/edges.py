"""An edge table's weights, directions and other columns, with every row accounted for."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.files.scratch import slices
from nodewise.io.decimals import column_mark
from nodewise.io.ends import EdgeColumns
from nodewise.tables import names
from nodewise.tables.cells import Column, is_flat, is_numeric, is_text, text
from nodewise.tables.ids import as_text, check_ids
from nodewise.tables.numbers import parse_numbers
from nodewise.tables.spill import Spill
from nodewise.tables.table import Table, first_blank

_PIECE = 1 << 21


def check_ends(table: Table, columns: EdgeColumns) -> None:
    blanks = []
    for end in (columns.src, columns.dst):
        check_ids(table.columns[end], table.where(end))
        if (row := first_blank(table.columns[end])) is not None:
            blanks.append((row, end))
    if blanks:
        place = table.place(*min(blanks))
        raise InputError(f"{place}: the endpoint is blank. Fill it in, or delete the row.")


def read_weights(table: Table, position: int, decimal: str | None, spill: Spill) -> np.ndarray:
    """``decimal`` is the mark that the user named."""
    column = table.columns[position]
    if not is_flat(column):
        raise InputError(f"{table.place(0, position)}: a weight is one number, not a list.")
    mark, where = decimal or column_mark(table, [position]), table.where(position)

    def pieces() -> Iterator[np.ndarray]:
        for span in slices(len(column), _PIECE):
            cells = column[span]
            weights, _ = parse_numbers(cells if is_numeric(cells) else as_text(cells), mark, where)
            if not (weights >= 0).all():
                row = span.start + int(np.argmin(weights >= 0))
                cell = text(column[row].as_py())
                raise InputError(
                    f"{table.place(row, position)}: the weight is "
                    f"{'blank' if cell is None else names.listing([cell])}, but must be a finite "
                    "number, 0 or more. Mend the row, or say --weight none to leave them out."
                )
            yield weights

    return spill.array(pieces(), np.float64)


def undirected_rows(table: Table) -> np.ndarray | bool:
    """Gephi's edge tables have a column ``Type`` that says Directed or Undirected."""
    for position, name in enumerate(table.names):
        if names.folded(name) == "type" and is_text(table.columns[position]):
            words = {cell.lower() for cell in table.sample(position)} - {""}
            if words and words <= {"directed", "undirected", "mutual"}:
                both = pc.match_substring_regex(
                    table.columns[position], "(?i)^(undirected|mutual)$"
                )
                return np.asarray(both.fill_null(False))
    return False


def other_columns(table: Table, columns: EdgeColumns) -> dict[str, Column]:
    """All but the ends. A column whose name is taken goes by its number."""
    others: dict[str, Column] = {}
    for position, title in enumerate(table.titles):
        if position not in (columns.src, columns.dst) and not table.is_padding(position):
            name = names.positional(position) if title in others else title
            others[name] = table.columns[position]
    return others


def edge_remarks(table: Table, columns: EdgeColumns) -> list[str]:
    remarks = []
    if table.headed and names.usual_ends(table.names) != (columns.src, columns.dst):
        ends = f"{table.label(columns.src)} to {table.label(columns.dst)}"
        remarks.append(f"{table.name}: edges run from column {ends}.")
    if columns.weight is not None:
        remarks.append(f"{table.name}: weights are in column {table.label(columns.weight)}.")
    return remarks
