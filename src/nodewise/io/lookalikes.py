"""Columns and rows that would pass for endpoints, and are not."""

import re

import numpy as np

from nodewise.errors import InputError
from nodewise.tables.names import listing
from nodewise.tables.numbers import is_number
from nodewise.tables.table import Table

_FIX = "List one edge per row, in columns named source and target"
_BIT = re.compile(r"[01](\.0*(e\+00)?)?")


def refuse_matrix(table: Table) -> None:
    if (width := len(table.names)) < 3:
        return
    columns = [table.sample(position) for position in range(3)]
    rows = len(columns[0]) + table.headed
    cells = {cell for column in columns for cell in column}
    numeric = all(map(is_number, [*cells, *filter(None, table.names)]))
    labelled = table.headed and width > 3 and columns[0][:3] == table.names[1:4]
    bits = numeric and rows > 2 and all(map(_BIT.fullmatch, cells))
    if labelled or bits or (numeric and 4 < width == len(columns[0])):
        raise InputError(
            f"{table.name} looks like an adjacency matrix. {_FIX}, or pass a SciPy sparse matrix "
            "to read_graph."
        )
    if numeric and rows == 2 and width > 4:
        raise InputError(
            f"{table.name} looks like a row of sources above a row of targets. {_FIX}."
        )


def refuse_brackets(table: Table, src: int) -> None:
    """Python prints an edge as ``(1, 2)``."""
    if (cells := table.sample(src)) and all(re.fullmatch(r"[(\[][^)\]]*", c) for c in cells):
        raise InputError(
            f"{table.name} has brackets around its edges, as in {listing(cells[:1])}. {_FIX}."
        )


def refuse_counts(table: Table, ends: tuple[int, int], src: np.ndarray, dst: np.ndarray) -> None:
    """Many programs begin a list with the numbers of its nodes and of its edges."""
    if table.headed or table.lines is None or len(src) < 4:
        return
    nodes, edges = (table.sample(end)[0] for end in ends)
    counted = edges == str(len(src) - 1) and nodes.isascii() and nodes.isdigit()
    if counted and float(nodes) >= len(np.union1d(src[1:], dst[1:])):
        raise InputError(
            f"{table.name} starts with {nodes} and {edges}, which could be an edge, or the numbers "
            "of its nodes and edges. Delete that row, or if it is an edge, put the names source "
            "and target above it."
        )


def refuse_units(table: Table, ends: tuple[int, int]) -> None:
    """A second line of the header may give each column's unit, or say more about it."""
    columns = [table.sample(end) for end in ends]
    if not table.headed or table.lines is None or len(columns[0]) < 4:
        return
    for fits in (is_number, lambda cell: not re.fullmatch(r"\(.*\)|\[.*\]", cell)):
        if all(not fits(first) and all(map(fits, rest)) for first, *rest in columns):
            raise InputError(
                f"{table.name}, row {table.line(0)}: {listing([cells[0] for cells in columns])} "
                "looks like a second line of the header, and not an edge. Delete that row, or if "
                "it is an edge, move it down."
            )


def is_link(table: Table, before: int, position: int, after: int) -> bool:
    """Whether a column says how its neighbours are linked: ``a -> b``, or ``a knows b``."""
    left, middle, right = (set(table.sample(at)) for at in (before, position, after))
    if middle and not any(map(str.isalnum, "".join(middle))):
        return True
    words = not any(map(is_number, middle))
    return (
        words
        and middle.isdisjoint(left | right)
        and len(middle) < len(right)
        and bool(left & right)
    )
