"""``--tables`` to a Graph."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nodewise.errors import InputError
from nodewise.files.atomic import whole_file
from nodewise.graph.database import Database
from nodewise.graph.focus import graph_of_table
from nodewise.graph.graph import Graph, Source
from nodewise.io.database.discovery import completed, discover
from nodewise.io.database.linking import ends_of, linked
from nodewise.io.database.manifest import (
    Schema,
    as_manifest,
    load_manifest,
    manifest_text,
    schema_of,
)
from nodewise.io.database.sources import Tables, open_tables
from nodewise.io.joining import DECIMAL_MARKS, graph_of_tables
from nodewise.options.reading import ReadOptions, is_none
from nodewise.tables.names import folded, listing
from nodewise.tables.spill import IN_MEMORY, Spill
from nodewise.tables.table import Table


@dataclass
class Found:
    """Tables as they were read, their keys, and questions about doubtful ones."""

    opened: Tables
    tables: dict[str, Table]
    schema: Schema
    questions: list[str]


def find_keys(given: Any, options: ReadOptions, spill: Spill, labels: Any = None) -> Found:
    """The file of ``labels`` is no table, even if it lies among them: it would give them away."""
    opened = open_tables(given, options, spill)
    schema, complete = opened.schema, opened.complete
    if isinstance(options.schema, str | os.PathLike):
        schema, complete = schema_of(load_manifest(options.schema), str(options.schema)), True
        opened.paths.append(str(Path(options.schema).absolute()))
    elif options.schema is not None:
        schema, complete = schema_of(options.schema, "schema"), True
    apart = opened.held_by(labels) + ([] if complete else opened.results())
    schema = {name: keys for name, keys in schema.items() if name not in apart}
    if apart:
        opened.remarks.append(
            f"Not read as tables, since they hold labels or results: {listing(apart)}."
        )
    if not complete:
        tables = {name: read() for name, read in opened.readers.items() if name not in apart}
        if not tables:
            raise InputError(f"{opened.name} holds only results. Give --tables the data's folder.")
        if any(keys.fkeys for keys in schema.values()):
            return Found(opened, tables, completed(tables, schema), [])
        return Found(opened, tables, *discover(tables, schema))
    readers = {folded(name): read for name, read in opened.readers.items()} | opened.readers
    absent = [name for name in schema if name not in readers and folded(name) not in readers]
    joined = {t for name, keys in schema.items() for p in keys.fkeys.values() for t in (name, p)}
    if absent and joined and joined.isdisjoint(absent):  # such as a workbook's sheet of notes
        opened.remarks.append(f"{opened.name} has no table {listing(absent)}, which no key needs.")
        schema = {name: keys for name, keys in schema.items() if name not in absent}
    elif absent:
        raise InputError(
            f"{opened.name} has no table {listing(absent)}, which the manifest or the model lists. "
            f"It has {listing(list(opened.readers))}."
        )
    spelled = {folded(name): name for name in schema}
    for keys in schema.values():
        keys.fkeys = {
            c: t if t in schema else spelled.get(folded(t), t) for c, t in keys.fkeys.items()
        }
    tables = {name: readers[name if name in readers else folded(name)]() for name in schema}
    return Found(opened, tables, schema, [])


def write_manifest(given: str, options: ReadOptions, out: Path) -> list[str]:
    """Returns the questions, which are written as comments. A manifest is never replaced."""
    if out.suffix.lower() not in (".yaml", ".yml") or out.exists():
        raise InputError(f"--manifest is {out}; name a new file that ends in .yaml.")
    found = find_keys(given, options, IN_MEMORY)
    assert found.opened.place is not None
    with whole_file(out, found.opened.paths, overwrite=False) as draft:
        text = manifest_text(found.schema, found.opened.place, out, found.questions)
        draft.write_text(text, "utf-8")
    return found.questions


def read_tables(given: Any, options: ReadOptions, spill: Spill, labels: Any = None) -> Graph:
    """Its nodes are the rows of the table that most keys refer to, until a target says which."""
    found = find_keys(given, options, spill, labels)
    if found.questions:
        raise InputError(
            f"{' '.join(found.questions)} Say so in a manifest: nodewise inspect --tables "
            f"{found.opened.place or 'PATH'} --manifest keys.yaml writes one to edit. (In Python, "
            "pass schema= to read_graph.)"
        )
    options = replace(options, schema=as_manifest(found.schema), per=None)
    paths, remarks = tuple(dict.fromkeys(found.opened.paths)), found.opened.remarks
    if graph := _nodes_and_edges(found, options, spill):
        weight = options.weight or ("weight" if graph.topology.weighted else "none")
        options = replace(options, directed=graph.directed, weight=weight)
        return replace(graph, source=replace(graph.source, paths=paths, options=options))
    if options.weight and not is_none(options.weight):
        raise InputError(
            "--weight is for one edge table. Several tables' columns are all inputs. Drop it."
        )
    database, dangling = linked(found.tables, found.schema, DECIMAL_MARKS[options.decimal])
    remarks += [remark for table in found.tables.values() for remark in table.remarks]
    whole = Source(paths=paths, options=options, remarks=(*remarks, *dangling, *_apart(database)))
    graph = graph_of_table(database, _central(database), whole, bool(options.directed))
    options = replace(graph.source.options, per=None)
    return replace(graph, source=replace(graph.source, options=options))


def _nodes_and_edges(found: Found, options: ReadOptions, spill: Spill) -> Graph | None:
    """Two tables that are a plain graph are read just as ``--nodes`` and ``--edges`` are."""
    if len(found.schema) != 2 or any(keys.time_col for keys in found.schema.values()):
        return None
    (nodes, own), (edges, keys) = sorted(found.schema.items(), key=lambda item: len(item[1].fkeys))
    ends = ends_of(keys)
    if own.fkeys or not own.pkey or not ends or list(keys.fkeys.values()) != [nodes, nodes]:
        return None
    table = found.tables[edges]
    if any(
        cells.null_count for n, cells in zip(table.names, table.columns, strict=True) if n in ends
    ):
        return None  # blank keys, which an edge table may not have
    options = replace(options, id=own.pkey, src=ends[0], dst=ends[1])
    return graph_of_tables(found.tables[nodes], table, options, spill)


def _central(database: Database) -> str:
    inward = Counter(key.parent for key in database.keys)
    tables = database.tables

    def weight(name: str) -> tuple[bool, bool, int, str]:
        return (
            tables[name].length > tables[name].padding,
            bool(tables[name].columns),
            inward[name],
            name,
        )

    return max(tables, key=weight)


def _apart(database: Database) -> list[str]:
    joined = {name for key in database.keys for name in (key.table, key.parent)}
    apart = sorted(database.tables.keys() - joined)
    if not apart or len(database.tables) == 1:
        return []
    return [
        f"No key joins {listing(apart)} to another table. If one should, add it to a manifest, "
        "which nodewise inspect --manifest writes."
    ]
