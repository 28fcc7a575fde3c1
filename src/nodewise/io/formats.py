"""Which kind of table reads a file or a frame."""

from typing import Any

from nodewise.errors import InputError
from nodewise.io.delimited import TextTable
from nodewise.io.files import File
from nodewise.io.frames import frame_table
from nodewise.io.records import json_table
from nodewise.io.session import Session
from nodewise.io.sql import SqlTable, parquet_scan
from nodewise.io.store_columns import SpooledTable
from nodewise.io.table import Table
from nodewise.io.utf8 import document
from nodewise.io.workbook import sheet_table
from nodewise.options.reading import ReadOptions


def open_table(source: Any, role: str, options: ReadOptions, session: Session) -> Table:
    """``source`` is a File or a frame; ``role`` is ``nodes``, ``edges`` or ``labels``.

    Call ``settle`` on the result before using its names.
    """
    if not isinstance(source, File):
        return frame_table(source, role, session)
    if source.format == "text":
        return TextTable(source, role, options, session)
    if source.format == "parquet":
        kind = SpooledTable if session.piece else SqlTable
        return kind(source.name, parquet_scan(source), session)
    if source.format == "workbook":
        return sheet_table(source, role, options, session)
    if source.format == "json":
        content, remarks = document(source, options.encoding, session)
        table = json_table(source.name, content, role, session)
        table.remarks += remarks
        return table
    raise InputError(f"{source.name} is a whole graph, not a table of {role}. Give it as --graph.")
