"""Sheets of Excel and OpenDocument workbooks. A formula is read as its saved result."""

import re
import warnings
from collections import Counter
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.io.files import File, reading
from nodewise.io.formats.sheet_xml import Merged, survey
from nodewise.io.grid import Grid, grid
from nodewise.io.layout import Layout, Row
from nodewise.options.reading import ReadOptions
from nodewise.tables.cells import text, text_column
from nodewise.tables.names import folded, listing
from nodewise.tables.spill import IN_MEMORY
from nodewise.tables.table import SAMPLE_ROWS

_SHEET_NAMES = {
    "nodes": "node|vertex|vertices|elements",
    "edges": "edge|link|relation|connection|ties$",
    "labels": "label|target|class",
}


def visible_sheets(file: File) -> list[str]:
    return _workbook(file)["visible"]


def sheet_grid(file: File, role: str, options: ReadOptions) -> Grid:
    book = _workbook(file)
    sheet = _chosen(file, role, options)
    name, rows = f"{file.name}, sheet {sheet!r}", book["rows"][sheet]
    if cell := book["unsaved"].get(sheet):
        raise InputError(
            f"{name}, cell {cell} is a formula with no saved result. Open the workbook in a "
            "spreadsheet program and save it, which computes them."
        )
    layout = Layout(name, rows[:SAMPLE_ROWS], role, options)
    rest = [row for row in rows if layout.body and row[0] >= layout.rows[1][0]]
    data = [row for row in rest if not row[1][0].startswith("# ") or any(row[1][1:])]
    columns = [text_column([cells[k] for _, cells in data]) for k in range(len(layout.first))]
    passed = Counter({"comment lines": len(rest) - len(data)})
    lines = np.array([line for line, _ in data], int)
    return grid(layout, [(columns, lines)], IN_MEMORY, "", passed)


def _chosen(file: File, role: str, options: ReadOptions) -> str:
    """The sheet that the options name, or the visible one whose name or header suits the role."""
    sheets, found = file.parsed["rows"], file.parsed["visible"]

    def named(role: str) -> list[str]:
        wanted = {"nodes": options.node_sheet, "edges": options.edge_sheet}.get(role)
        matches = [sheet for sheet in sheets if wanted and folded(sheet) == folded(wanted)]
        if wanted and not matches:
            raise InputError(f"{file.name} has no sheet {wanted!r}; it has {listing([*sheets])}.")
        return matches

    def suiting(role: str, among: list[str]) -> list[str]:
        by_name = [sheet for sheet in among if re.search(_SHEET_NAMES[role], folded(sheet))]
        layouts = [Layout(s, sheets[s][:SAMPLE_ROWS], role, options) for s in by_name or among]
        return named(role) or [it.name for it in layouts if it.named(it.first)] or by_name

    if len(sheets) > 1 and named(role):
        found = named(role)
    elif len(found) > 1:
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
    return found[0]


def _workbook(file: File) -> dict[str, Any]:
    """The ``rows`` of each sheet that has any, which sheets are ``visible``, and ``unsaved``."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if file.parsed:
        return file.parsed
    with reading(file.name, "workbook"), warnings.catch_warnings(action="ignore"):
        unsaved, merged = survey(file)
        book = CalamineWorkbook.from_filelike(file.open())
        rows = {name: _rows(book.get_sheet_by_name(name), merged) for name in book.sheet_names}
    rows = {name: sheet for name, sheet in rows.items() if sheet}
    if not rows:
        raise InputError(f"{file.name} has no rows on any sheet. Save it again, with its data.")
    shown = {it.name for it in book.sheets_metadata if it.visible == SheetVisibleEnum.Visible}
    file.parsed.update(rows=rows, visible=[name for name in rows if name in shown], unsaved=unsaved)
    return file.parsed


def _rows(sheet: Any, merged: dict[str, Merged] | None) -> list[Row]:
    """Less blank rows, and blank columns on the left. Cells merged downwards share their value."""
    cells = [[text(value) or "" for value in row] for row in sheet.to_python()]
    top, left = sheet.start or (0, 0)
    ranges = sheet.merged_cell_ranges if merged is None else merged.get(sheet.name)
    for (first, column), (last, _) in ranges or ():
        if 0 <= first - top < len(cells) and 0 <= column - left < len(cells[0]):
            for row in filter(any, cells[first - top + 1 : last - top + 1]):
                row[column - left] = cells[first - top][column - left]
    return [(line, row) for line, row in enumerate(cells, top + 1) if any(row)]
