"""``nodewise inspect``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from nodewise.cli.console import remark, say, say_json
from nodewise.cli.flags import GraphOptions, Json, Targets, with_options
from nodewise.errors import InputError
from nodewise.explain.text import aligned
from nodewise.options.columns import FeatureOptions, TargetOptions

_MOST_ROWS = 60
Manifest = Annotated[
    Path | None,
    typer.Option("--manifest", metavar="FILE", help="Write the keys between --tables, to edit."),
]


@with_options
def inspect(
    source: GraphOptions,
    meaning: TargetOptions,
    columns: FeatureOptions,
    target: Targets = None,
    json: Json = False,
    manifest: Manifest = None,
) -> None:
    """Show what was read, and how each column is used."""
    from nodewise.features.paths.fit import fit_encoder
    from nodewise.features.summary import describe
    from nodewise.features.target import infer_target
    from nodewise.graph.dating import dated_if_timed
    from nodewise.graph.naming import aimed, without_table
    from nodewise.io.read import read_graph

    if manifest is not None and not _write_manifest(source, manifest):
        return None
    graph, target = aimed(read_graph(**vars(source)), target)
    graph = dated_if_timed(graph, columns.ignore, target or ())
    meaning.split = without_table(graph, meaning.split)
    chosen, labels, remarks = None, None, list[str]()
    if target or graph.source.target:
        chosen, remarks = infer_target(graph, target, meaning)
        labels = chosen.read(graph)
    data = describe(graph, fit_encoder(graph, columns, chosen, labels), chosen, labels)
    data["remarks"] += remarks
    remark(*data["remarks"])
    if json:
        return say_json(data)
    say(size_line(data))
    if "tables" in data:
        _say_tables(data)
    say("\nColumns")
    _say_some([(name, role, data["reasons"][name]) for name, role in data["columns"].items()])
    if data["classes"]:
        say("\nClasses")
        _say_some([(name, f"{count:,}") for name, count in data["classes"].items()])


def _write_manifest(source: GraphOptions, out: Path) -> bool:
    """Whether the keys are sure. Doubts are written into the file, for the user to settle."""
    from nodewise.io.database.read import write_manifest

    if source.tables is None:
        raise InputError("--manifest lists the keys between --tables. Give those, or drop it.")
    questions = write_manifest(source.tables, source, out)
    remark(*questions, f"Wrote the keys to {out}. Edit it, and give it as --tables.")
    return not questions


def _say_tables(data: dict[str, Any]) -> None:
    say("\nTables")
    lines = []
    for name, table in data["tables"].items():
        own = [("primary key", table["pkey"]), ("dated by", table["time_col"])]
        about = ", ".join(f"{what} {column}" for what, column in own if column)
        lines.append((name, f"{table['rows']:,} rows", about))
    _say_some(lines)
    lines = []
    for key in data["keys"]:
        about = ", ".join(f"{key[what]:,} {what}" for what in ("blank", "dangling") if key[what])
        lines.append((f"{key['table']}.{key['column']}", f"-> {key['parent']}", about))
    if lines:
        say("\nKeys")
        _say_some(lines)


def size_line(data: dict[str, Any]) -> str:
    from nodewise.graph.database import EDGES
    from nodewise.graph.timeline import EXAMPLES

    kind = ("weighted " if data["weighted"] else "") + (
        "directed" if data["directed"] else "undirected"
    )
    line = (
        f"{data['nodes']:,} nodes, {data['edges']:,} {kind} edges, {data['features']:,} features."
    )
    if "table" in data:
        rows = data["table"] if data["table"] in (EDGES, EXAMPLES) else f"rows of {data['table']}"
        line = f"{data['nodes']:,} {rows}, {data['features']:,} features."
    if data["task"]:
        line += (
            f" Target {', '.join(data['target'])}: {data['task']}, {data['labelled']:,} labelled."
        )
    return line


def _say_some(rows: list[Any]) -> None:
    if len(rows) > _MOST_ROWS:
        gap = ["...", f"{len(rows) - _MOST_ROWS:,} more", "--json lists all"][: len(rows[0])]
        rows = [*rows[: _MOST_ROWS - 10], gap, *rows[-10:]]
    say(aligned(rows))
