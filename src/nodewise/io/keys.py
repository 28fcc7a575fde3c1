"""Which column of a table holds its ids."""

import re
from collections import Counter

import pyarrow.compute as pc

from nodewise.errors import InputError
from nodewise.tables import names
from nodewise.tables.cells import Column, is_flat, text_column
from nodewise.tables.ids import as_text
from nodewise.tables.numbers import is_number
from nodewise.tables.table import Table

ID_ADVICE = "Name the id column with --id, or say --id none to number the rows from 0."


def position_of(table: Table, wanted: str) -> int:
    """In a whole table, ``3`` names the third column, whatever it is called."""
    titles = table.titles
    if wanted not in titles and wanted.isdecimal() and 1 <= int(wanted) <= len(titles):
        return int(wanted) - 1
    name = names.find_column(titles, wanted, table.name)
    refuse_repeated_names(table, [title for title in titles if title == name])
    return titles.index(name)


def refuse_repeated_names(table: Table, titles: list[str]) -> None:
    for name, count in Counter(titles).items():
        if count > 1:
            raise InputError(f"{table.name} has two columns named {name!r}. Rename or delete one.")


def id_column(table: Table, wanted: str | None, ends: set[str]) -> int:
    """The named column; else one with a usual name; else the one that holds most of ``ends``,
    which are ids from another table; else the first, if it can."""
    if wanted is not None:
        return position_of(table, wanted)
    if (usual := names.usual_id(table.names)) is not None:
        return usual
    # A frame's index comes first, unless it only counts the rows.
    order = list(range(len(table.names)))
    if table.index is not None:
        order.remove(table.index)
        order.insert(1 if _counts_rows(table, table.index) else 0, table.index)
    candidates = [k for k in (order if ends else order[:2]) if _mostly_distinct(table, k)]
    wanted_ids = text_column(list(ends))
    held = {k: _count_in(table.columns[k], wanted_ids) for k in candidates}
    best = max(candidates, key=held.__getitem__, default=None)
    if best is None or not held[best]:
        firsts = [k for k in candidates if k in (order[0], table.index)]
        best = next((k for k in firsts if not is_fractional(table.sample(k))), None)
    elif table.index is not None and table.index != best and held.get(table.index) == held[best]:
        _refuse_two_id_columns(table, table.index, best)
    if ends_by_name := names.usual_ends(table.names):
        if best is None or best in ends_by_name:
            raise InputError(
                f"{table.name} has a source and a target column: give it as --edges. If it does "
                "list nodes, name its id column with --id."
            )
    elif best is None:
        raise InputError(f"{table.name} has no column that is sure to hold ids. {ID_ADVICE}")
    if table.headed:
        table.remarks.append(
            f"{table.name}: ids are in column {table.label(best)} (--id names another)."
        )
    return best


def is_fractional(cells: list[str]) -> bool:
    """Whether these are measurements: all numbers, and not all of them whole."""
    filled = list(filter(None, cells))
    fractions = (cell for cell in filled if re.search(r"[.,]\d*[1-9]", cell))
    return any(fractions) and all(map(is_number, filled))


def _mostly_distinct(table: Table, position: int) -> bool:
    column = table.columns[position]
    if not is_flat(column) or 2 * len(column[:100].unique()) < len(column[:100]):
        return False
    return 4 * len(column.unique()) > 3 * len(column) or not len(column)


def _counts_rows(table: Table, position: int) -> bool:
    """Whether an index is row numbers, perhaps with gaps where a frame was filtered."""
    return not table.names[position] and all(map(str.isdigit, table.sample(position)))


def _refuse_two_id_columns(table: Table, index: int, other: int) -> None:
    """pandas numbers rows from 0, so a frame's index that runs from 1 to n was set on purpose."""
    ends = [end.as_py() for end in pc.min_max(table.columns[index]).values()]
    if ends == [1, table.num_rows] and table.sample(index) != table.sample(other):
        raise InputError(
            f"{table.name}: both its index and column {table.label(other)} could hold the ids. "
            f"Say --id {index + 1} for the index, or --id {table.titles[other]!r}."
        )


def _count_in(column: Column, ids: Column) -> int:
    return pc.sum(pc.is_in(as_text(column), ids), min_count=0).as_py() if len(ids) else 0
