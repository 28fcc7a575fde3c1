"""What calamine does not tell of an .xlsx file: its extent, and formulas never computed."""

import re
import zipfile
from functools import reduce
from xml.etree import ElementTree

from nodewise.io import limits
from nodewise.io.files import File

_FILLED = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
# A formula whose result is an empty text is marked t="str".
_UNSAVED = re.compile(rb'<c r="(\w+)"(?![^>]*"str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?!<v>[^<])')


def unsaved_formulas(file: File) -> dict[str, str]:
    """By sheet, the first such cell. Refuses a sheet too sparse for calamine's dense table."""
    if file.data[:2] != b"PK":
        return {}
    archive, found = zipfile.ZipFile(file.open()), {}
    for sheet, member in _members(archive).items():
        xml = archive.read(member)
        if cells := _FILLED.findall(xml):
            column = max({letters for letters, _ in cells}, key=lambda name: (len(name), name))
            width = reduce(lambda number, letter: 26 * number + letter - 64, column, 0)
            height = max(int(digits) for _, digits in cells)
            where = f"{file.name}, sheet {sheet!r}, up to {column.decode()}{height},"
            limits.check_blanks(width * height, len(cells), where)
        if b"<f" in xml and (formula := _UNSAVED.search(xml)):
            found[sheet] = formula[1].decode()
    return found


def _members(archive: zipfile.ZipFile) -> dict[str, str]:
    """The file in the archive that holds each sheet."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    members = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet"):
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        members[sheet.get("name", "")] = "xl/" + re.sub("^/?xl/", "", targets[link])
    return members
