"""What calamine does not tell of a workbook, read from its XML.

Calamine holds each sheet as a dense table, so one that is too sparse is refused here first.
"""

import re
import zipfile
from functools import reduce
from typing import NamedTuple
from xml.etree import ElementTree

from nodewise.io import limits
from nodewise.io.files import File

Merged = list[tuple[tuple[int, int], tuple[int, int]]]  # first and last cells, counted from 0
_FILLED = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
# A formula whose result is an empty text is marked t="str".
_UNSAVED = re.compile(rb'<c r="(\w+)"(?![^>]*"str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?!<v>[^<])')


class Survey(NamedTuple):
    unsaved: dict[str, str]  # by sheet, the first formula that was never computed
    merged: dict[str, Merged] | None = None  # by sheet, where calamine cannot tell


def survey(file: File) -> Survey:
    if file.data[:2] != b"PK":
        return Survey({})
    archive = zipfile.ZipFile(file.open())
    if "content.xml" in archive.namelist():
        content = ElementTree.parse(archive.open("content.xml"))
        sheets = content.iterfind(".//{*}spreadsheet/{*}table")
        return Survey({}, {_own(sheet)["name"]: _ods_sheet(sheet, file.name) for sheet in sheets})
    if "xl/workbook.xml" not in archive.namelist():
        return Survey({}, {})
    unsaved = {}
    for sheet, member in _xlsx_members(archive).items():
        xml = archive.read(member)
        if cells := _FILLED.findall(xml):
            column = max({letters for letters, _ in cells}, key=lambda name: (len(name), name))
            width = reduce(lambda number, letter: 26 * number + letter - 64, column, 0)
            height = max(int(digits) for _, digits in cells)
            where = f"{file.name}, sheet {sheet!r}, up to {column.decode()}{height},"
            limits.check_blanks(width * height, len(cells), where)
        if b"<f" in xml and (formula := _UNSAVED.search(xml)):
            unsaved[sheet] = formula[1].decode()
    return Survey(unsaved)


def _xlsx_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """The file in the archive that holds each sheet."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")
    return {s.attrib["name"]: "xl/" + re.sub("^/?xl/", "", targets[_own(s)["id"]]) for s in sheets}


def _ods_sheet(sheet: ElementTree.Element, name: str) -> Merged:
    """OpenDocument gives no cell its place, but counts repeats of rows and of cells."""
    merged, top, width, height, filled = [], 0, 0, 0, 0
    for row in sheet.iterfind(".//{*}table-row"):
        left, bottom = 0, top + int(_own(row).get("number-rows-repeated", 1))
        for cell in map(_own, row):
            right = left + int(cell.get("number-columns-repeated", 1))
            if "value-type" in cell:
                width, height, filled = max(width, right), bottom, filled + 1
            if "number-rows-spanned" in cell:
                merged.append(((top, left), (top + int(cell["number-rows-spanned"]) - 1, left)))
            left = right
        top = bottom
    limits.check_blanks(width * height, filled, f"{name}, sheet {_own(sheet)['name']!r},")
    return merged


def _own(element: ElementTree.Element) -> dict[str, str]:
    """Its attributes, without their namespaces."""
    return {key.rpartition("}")[2]: value for key, value in element.items()}
