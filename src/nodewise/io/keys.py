"""Which columns of a table are its ids, its endpoints and its weights."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.graph import Column
from nodewise.io import lookalikes, names
from nodewise.io.cells import text
from nodewise.io.table import Table
from nodewise.options.reading import ReadOptions

_INDEX = re.compile(r"|Unnamed: 0|__index_level_0__")  # what pandas leaves of a row number
_MEASURES = re.compile(r"date|time|year|lat|lon|port$")


@dataclass(frozen=True)
class EdgeColumns:
    src: int
    dst: int
    weight: int | None = None

    @property
    def positions(self) -> list[int]:
        return [self.src, self.dst] + ([] if self.weight is None else [self.weight])


def column_names(table: Table) -> list[str]:
    return [name or names.positional(position) for position, name in enumerate(table.names)]


def is_index(table: Table, position: int) -> bool:
    return table.headed and position == 0 and bool(_INDEX.fullmatch(table.names[0]))


def no_weight(options: ReadOptions) -> bool:
    return (options.weight or "").casefold() == "none"


def position_of(table: Table, wanted: str) -> int:
    known = column_names(table)
    name = names.find_column(known, wanted, table.name, whole=True)
    return _only(table, known.index(name))


def id_column(table: Table, columns: Sequence[Column], wanted: str | None, ends: set[str]) -> int:
    """The named column; else one with a usual name; else the one that holds most of ``ends``."""
    if wanted is not None:
        return position_of(table, wanted)
    if (usual := names.usual_id(table.names)) is not None:
        return usual
    flat = [k for k, column in enumerate(columns) if column.ndim == 1]
    if not flat:
        raise InputError(f"{table.name} has no column that could hold ids. Add one named id.")

    def merit(position: int) -> tuple[bool, int, bool]:
        column = columns[position]
        if 2 * len(set(first := column[:100].tolist())) < len(first):
            return False, 0, False
        values = set(column.tolist())
        if 4 * len(values) <= 3 * len(column) or (column.dtype.kind == "f" and not ends):
            return False, 0, False
        row_numbers = is_index(table, position) and _row_numbers(column)
        return True, len(ends.intersection(map(text, values))) if ends else 0, not row_numbers

    # With nothing to match, ids come first, or else straight after a frame's row numbers.
    best = max(flat if ends else flat[: 1 + is_index(table, 0)], key=merit)
    if best in (names.usual_ends(table.names) or ()):
        raise InputError(
            f"{table.name} has a source and a target column: give it as --edges. If it does list "
            "nodes, name its id column with --id."
        )
    if table.headed:
        table.remarks.append(
            f"{table.name}: ids are in column {table.label(best)} (--id names another)."
        )
    return best


def edge_columns(table: Table, options: ReadOptions, known: Container[str] | None) -> EdgeColumns:
    """``known`` holds the node table's ids, if there is one."""
    weight = names.usual_weight(table.names)
    if options.weight is not None:
        weight = None if no_weight(options) else position_of(table, options.weight)
    given = [
        None if name is None else position_of(table, name) for name in (options.src, options.dst)
    ]
    ends = [position for position in given if position is not None]
    if len(ends) < 2:
        guessed = names.usual_ends(table.names) or _guess_ends(table, {weight}, known)
        spare = [position for position in guessed if position not in ends]
        ends = [spare.pop(-k) if given[k] is None else ends[0] for k in (0, 1)]
    columns = EdgeColumns(ends[0], ends[1], weight)
    if len({_only(table, position) for position in columns.positions}) < len(columns.positions):
        raise InputError(f"{table.name}: --src, --dst and --weight must be different columns.")
    return columns


def edge_remarks(table: Table, columns: EdgeColumns) -> list[str]:
    remarks = []
    if table.headed and names.usual_ends(table.names) != (columns.src, columns.dst):
        ends = f"{table.label(columns.src)} to {table.label(columns.dst)}"
        remarks.append(f"{table.name}: edges run from column {ends}.")
    if columns.weight is not None:
        remarks.append(f"{table.name}: weights are in column {table.label(columns.weight)}.")
    unused = [
        name
        for position, name in enumerate(column_names(table))
        if position not in columns.positions and not is_index(table, position)
        if table.names[position] or any(table.sample(position))
    ]
    if unused:
        hint = " (--weight names a column of weights)" if columns.weight is None else ""
        remarks.append(f"{table.name}: edge columns not used: {names.listing(unused)}{hint}.")
    return remarks


def _guess_ends(
    table: Table, taken: set[int | None], known: Container[str] | None
) -> tuple[int, int]:
    free = [k for k in range(len(table.names)) if k not in taken and not is_index(table, k)]
    lookalikes.refuse_matrix(table)
    if known is not None and len(matching := [k for k in free[:50] if _among(table, k, known)]) > 1:
        free, own_id = matching, names.usual_id(table.names)
        free = [k for k in free if k != own_id] if len(free) > 2 else free
    elif (own_id := names.usual_id(table.names)) is not None and known is None:
        free = [k for k in free if k != own_id] if names.paired_ends(table.names) else []
    for src, dst in names.paired_ends(table.names):
        if src in free and dst in free and not _MEASURES.search(names.folded(table.names[src])):
            return src, dst
    if len(free) < 2:
        shown = [name for k, name in enumerate(column_names(table)) if not is_index(table, k)]
        raise InputError(
            f"{table.name} needs a source and a target column, and has "
            f"{names.listing(shown) or 'no columns'}. Name them with --src and "
            "--dst, or give it as --nodes if it lists nodes."
        )
    lookalikes.refuse_brackets(table, free[0])
    linked = len(free) > 2 and lookalikes.is_link(table, *free[:3])
    return free[0], free[1 + linked]


def _among(table: Table, position: int, known: Container[str]) -> bool:
    cells = table.sample(position)
    return 2 * sum(cell in known for cell in cells) > len(cells)


def _row_numbers(column: Column) -> bool:
    return column.dtype.kind == "i" or all(str(cell).isdigit() for cell in np.asarray(column[:100]))


def _only(table: Table, position: int) -> int:
    name = table.names[position]
    if name and table.names.count(name) > 1:
        raise InputError(f"{table.name} has two columns named {name!r}. Rename or delete one.")
    return position
