"""Whatever ``--tables`` names, as tables by name, with any keys that it declares."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from nodewise.errors import InputError
from nodewise.files.provenance import holds_results
from nodewise.io.database import sqlite
from nodewise.io.database.manifest import Schema, load_manifest, schema_of
from nodewise.io.files import File, open_file
from nodewise.io.formats.workbook import visible_sheets
from nodewise.io.opening import open_table, settled
from nodewise.options.reading import ReadOptions
from nodewise.tables.spill import Spill
from nodewise.tables.table import Table

_DATA = re.compile(
    r"(?i)(.+?)\.(csv|tsv|tab|parquet|pq|json|jsonl|ndjson|xlsx|xls|ods)(\.(gz|gzip|bz2|xz|zip))?"
)
_MANIFESTS = ("manifest.yaml", "manifest.yml")


@dataclass
class Tables:
    """
    Attributes:
        place: the folder or file that holds them.
        readers: each table is read only if it is wanted.
        schema: the keys that came with them.
        complete: that schema is all there is to know, so no key is looked for.
        paths: the files read so far.
        files: of the tables that have one each, in a folder.
    """

    name: str
    place: Path | None = None
    readers: dict[str, Callable[[], Table]] = field(default_factory=dict)
    schema: Schema = field(default_factory=dict)
    complete: bool = False
    paths: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    files: dict[str, Path] = field(default_factory=dict)

    def results(self) -> list[str]:
        """Earlier runs' files, which hold known labels and what was learned from them."""
        return [name for name, path in self.files.items() if holds_results(path)]

    def held_by(self, file: Any) -> list[str]:
        if not isinstance(file, str | os.PathLike) or len(self.files) < 2:
            return []
        wanted = Path(file).expanduser().resolve()
        return [name for name, path in self.files.items() if path.resolve() == wanted]


def open_tables(given: Any, options: ReadOptions, spill: Spill) -> Tables:
    options = replace(options, header="both")  # keys are known by their names
    manifest = None
    if isinstance(given, Mapping):
        tables = Tables("the tables")
        for name, source in given.items():
            tables.readers[str(name)] = partial(_table, tables, name, source, options, spill)
    elif isinstance(given, str | os.PathLike):
        place = Path(given).expanduser()
        manifest = _manifest_of(place)
        content = load_manifest(manifest) if manifest else None
        if manifest:
            inside = content.get("source", ".") if isinstance(content, dict) else "."
            place = manifest.parent / str(inside)
        tables = _in_place(place, options, spill)
        if manifest:
            tables.schema, tables.complete = schema_of(content, str(manifest)), True
            tables.paths.append(str(manifest.absolute()))
    else:
        raise InputError(
            f"tables is a {type(given).__name__}. Give a path, or a dict of data frames by name."
        )
    if not tables.readers:
        raise InputError(
            f"{tables.name}: there are no tables. Give CSV or Parquet files, one each."
        )
    return tables


def _manifest_of(place: Path) -> Path | None:
    if place.suffix.lower() in (".yaml", ".yml") and not place.is_dir():
        return place
    return next((place / name for name in _MANIFESTS if (place / name).is_file()), None)


def _in_place(place: Path, options: ReadOptions, spill: Spill) -> Tables:
    tables = Tables(str(place), place)
    if place.is_dir():
        tables.files = _files(place)
        for name, path in tables.files.items():
            tables.readers[name] = partial(_table, tables, name, path, options, spill)
    elif sqlite.is_sqlite(place):
        tables.paths.append(str(place.absolute()))
        tables.schema, tables.remarks = sqlite.declared_keys(place)
        tables.readers = {name: partial(sqlite.sqlite_table, place, name) for name in tables.schema}
    elif (file := open_file(place, spill.folder)).format == "workbook":
        for name in visible_sheets(file):
            sheet = replace(options, node_sheet=name)
            tables.readers[name] = partial(_table, tables, name, file, sheet, spill)
    else:
        name = place.name.partition(".")[0]
        tables.readers[name] = partial(_table, tables, name, file, options, spill)
    return tables


def _files(folder: Path) -> dict[str, Path]:
    """The data files in a folder and in its ``db``. A table in parts is a folder, NAME.parquet."""
    found: dict[str, Path] = {}
    for path in sorted([*folder.glob("*"), *folder.glob("db/*")]):
        match = _DATA.fullmatch(path.name)
        if not match or path.name.startswith((".", "_", "~$")):
            continue
        if (other := found.setdefault(match[1], path)) != path:
            raise InputError(f"{other} and {path} are both table {match[1]!r}. Remove one.")
    return found


def _table(tables: Tables, name: str, source: Any, options: ReadOptions, spill: Spill) -> Table:
    if isinstance(source, str | os.PathLike):
        source = open_file(source, spill.folder)
    table = settled(open_table(source, "nodes", options, spill), None)
    if isinstance(source, File):
        tables.paths += source.paths
    else:
        table.name = f"table {name!r}"
    return table
