"""Any single table, from a file, a sheet or a frame, as Arrow columns."""

import os
import re
from collections.abc import Container
from functools import partial
from typing import Any

from nodewise.errors import InputError
from nodewise.io import limits
from nodewise.io.files import File, open_file
from nodewise.io.formats.delimited import text_grid
from nodewise.io.formats.frames import frame_table
from nodewise.io.formats.records import json_table
from nodewise.io.formats.workbook import sheet_grid
from nodewise.io.grid import Grid
from nodewise.options.reading import ReadOptions
from nodewise.tables.spill import IN_MEMORY, Spill
from nodewise.tables.table import Table

Opened = Table | Grid


def read_table(
    source: Any, role: str = "nodes", options: ReadOptions | None = None, spill: Spill = IN_MEMORY
) -> Table:
    """``source`` is a path or a frame. The ``role`` (``nodes``, ``edges`` or ``labels``) says
    which sheet to take, and what a header is likely to hold."""
    if isinstance(source, str | os.PathLike):
        source = open_file(source, spill.folder)
    return settled(open_table(source, role, options or ReadOptions(), spill), None)


def open_table(source: Any, role: str, options: ReadOptions, spill: Spill) -> Opened:
    """The first half of :func:`read_table`, for a caller that knows more about the header."""
    if not isinstance(source, File):
        return frame_table(source, role)
    if source.format == "text":
        return text_grid(source, role, options, spill)
    if source.format == "workbook":
        return sheet_grid(source, role, options)
    if source.format == "json":
        return json_table(source, role, options)
    if source.format not in ("parquet", "folder"):
        raise InputError(
            f"{source.name} is a whole graph, not a table of {role}. Give it as --graph."
        )
    from nodewise.io.formats.parquet import parquet_table, parts_table

    if source.format == "parquet":
        return parquet_table(source, role, spill)
    return parts_table(source, partial(read_table, role=role, options=options), spill)


def settled(opened: Opened, known: Container[str] | None) -> Table:
    """The second half. ``known`` holds ids that occur in another table."""
    table = opened.settle(known) if isinstance(opened, Grid) else opened
    limits.check_count(len(table.names), limits.COLUMNS, "columns", table.name)
    for position, name in enumerate(table.names):
        unnamed = position == 0 and not name and table.headed
        if unnamed or re.fullmatch("Unnamed: 0|__index_level_0__", name):
            table.index, table.names[position] = position, ""
    return table
