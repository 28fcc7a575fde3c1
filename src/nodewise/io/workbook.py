"""Sheets of Excel and OpenDocument workbooks. A formula is read as its saved result."""

import re
import warnings
from collections.abc import Iterator

from nodewise.errors import InputError
from nodewise.io.cells import text
from nodewise.io.files import File, damaged
from nodewise.io.grid import GridTable, Rows, batched
from nodewise.io.layout import Layout, Row
from nodewise.io.names import folded, listing
from nodewise.io.session import Session
from nodewise.io.table import SAMPLE_ROWS
from nodewise.options.reading import ReadOptions

_SHEET_NAMES = {
    "nodes": "node|vertex|vertices|elements",
    "edges": "edge|link|relation|connection|ties$",
    "labels": "label|target|class",
}


class SheetTable(GridTable):
    def __init__(self, layout: Layout, rows: list[Row], session: Session) -> None:
        super().__init__(layout, session)
        self._rows = [row for row in rows if row[0] >= layout.first_line]

    def rows(self) -> Iterator[Rows]:
        return batched(self._rows, self.width)

    def is_comment(self, cells: list[str]) -> bool:
        return cells[0].startswith("# ") and not any(cells[1:])


def has_several_sheets(file: File) -> bool:
    return len(_sheets(file)) > 1


def sheet_table(file: File, role: str, options: ReadOptions, session: Session) -> SheetTable:
    """The sheet that the options name, or whose name or header suits the ``role``."""
    sheets = _sheets(file)

    def layout(sheet: str, role: str) -> Layout:
        return Layout(f"{file.name}, sheet {sheet!r}", sheets[sheet][:SAMPLE_ROWS], role, options)

    def suiting(role: str, among: list[str]) -> list[str]:
        if wanted := {"nodes": options.node_sheet, "edges": options.edge_sheet}.get(role):
            if found := [sheet for sheet in sheets if folded(sheet) == folded(wanted)]:
                return found
            raise InputError(
                f"{file.name} has no sheet {wanted!r}; it has {listing(list(sheets))}."
            )
        by_name = [sheet for sheet in among if re.search(_SHEET_NAMES[role], folded(sheet))]
        layouts = {sheet: layout(sheet, role) for sheet in by_name or among}
        return [sheet for sheet, it in layouts.items() if it.named(it.first)] or by_name

    found = list(sheets)
    if len(found) > 1:
        edges = suiting("edges", found)
        others = [sheet for sheet in found if sheet not in edges]
        nodes = suiting("nodes", others)
        rest = [sheet for sheet in found if sheet not in nodes]
        found = edges or rest if role == "edges" else suiting(role, others) or nodes or others
    if len(found) != 1:
        flag = "--edge-sheet" if role == "edges" else "--node-sheet"
        raise InputError(
            f"{file.name}: which sheet holds the {role}? Name one of {listing(list(sheets))} "
            f"with {flag}."
        )
    return SheetTable(layout(found[0], role), sheets[found[0]], session)


def _sheets(file: File) -> dict[str, list[Row]]:
    """The non-blank rows of each sheet that has any, less blank columns on the left."""
    from python_calamine import CalamineError, CalamineWorkbook

    if tables := file.parsed:
        return tables
    try:
        with file.path.open("rb") as raw, warnings.catch_warnings(action="ignore"):
            book = CalamineWorkbook.from_filelike(raw)
            sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except CalamineError as error:
        raise damaged(file.name, "workbook", error) from error
    for name, sheet in sheets.items():
        cells = ([text(value) or "" for value in row] for row in sheet.to_python())
        top = sheet.start[0] if sheet.start else 0
        if rows := [(line, row) for line, row in enumerate(cells, top + 1) if any(row)]:
            tables[name] = rows
    if not tables:
        raise InputError(f"{file.name} has no rows on any sheet. Save it again, with its data.")
    return tables
