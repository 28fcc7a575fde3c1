"""The keys between tables, in RelBench's manifest: ``tables: {NAME: {pkey, time_col, fkeys}}``."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nodewise.errors import InputError
from nodewise.io.files import open_file, reading
from nodewise.tables.names import listing

FIRST_LINE = "# The keys between the tables. Edit them, and give this file as --tables."
_FORM = "tables: {NAME: {pkey: COL, time_col: COL, fkeys: {COL: TABLE}}}"


@dataclass
class TableKeys:
    """One table's entry. ``fkeys`` gives the table whose ids each column holds."""

    pkey: str | None = None
    time_col: str | None = None
    fkeys: dict[str, str] = field(default_factory=dict)


Schema = dict[str, TableKeys]


def load_manifest(path: str | os.PathLike[str]) -> Any:
    import yaml

    file = open_file(path)
    with reading(file.name, "YAML"):
        # Every scalar stays text: a table may be called "no", and a column "on".
        return yaml.load(bytes(file.data), yaml.BaseLoader)


def schema_of(manifest: Any, name: str) -> Schema:
    """``manifest`` is a loaded one, or just what it holds under ``tables``."""
    tables = manifest.get("tables", manifest) if isinstance(manifest, Mapping) else None
    if not isinstance(tables, Mapping) or not tables:
        raise InputError(f"{name} lists no tables. Write it as {_FORM}.")
    return {
        str(table): _entry(entry, f"{name}, table {table!r}") for table, entry in tables.items()
    }


def _entry(entry: Any, where: str) -> TableKeys:
    entry = _given(entry) or {}
    if not isinstance(entry, Mapping):
        raise InputError(f"{where} is not a mapping. Write the manifest as {_FORM}.")
    if unknown := [name for name in entry if name not in ("pkey", "time_col", "fkeys")]:
        raise InputError(
            f"{where} has {listing(unknown)}, but only pkey, time_col and fkeys exist."
        )
    pkey, time, fkeys = (_given(entry.get(name)) for name in ("pkey", "time_col", "fkeys"))
    fkeys = fkeys or {}
    names = [pkey or "", time or "", *(fkeys.values() if isinstance(fkeys, Mapping) else [None])]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{where}: a key is one column. Write the manifest as {_FORM}.")
    return TableKeys(pkey, time, {str(column): parent for column, parent in fkeys.items()})


def _given(value: Any) -> Any:
    return None if value in ("", "null", "~") else value


def as_manifest(schema: Schema) -> dict[str, Any]:
    entries = {name: {k: v for k, v in vars(keys).items() if v} for name, keys in schema.items()}
    return {"tables": entries}


def manifest_text(schema: Schema, source: Path, out: Path, questions: Sequence[str]) -> str:
    """``source`` holds the tables. It is named, unless it is the folder that ``out`` is in."""
    import yaml

    manifest = as_manifest(schema)
    if (relative := os.path.relpath(source.resolve(), out.resolve().parent)) != ".":
        manifest = {"source": relative} | manifest
    comments = [FIRST_LINE, *(f"# {' '.join(question.split())}" for question in questions)]
    if questions:
        comments.append("# For yes, add COLUMN: TABLE to that table's fkeys. For no, do nothing.")
    return "\n".join([*comments, yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True)])
