"""``nodewise inspect``."""

from typing import Any

from nodewise.cli.console import remark, say, say_json
from nodewise.cli.flags import GraphOptions, Json, Targets, with_options
from nodewise.explain.text import aligned
from nodewise.options.columns import FeatureOptions, TargetOptions

_MOST_ROWS = 60


@with_options
def inspect(
    source: GraphOptions,
    meaning: TargetOptions,
    columns: FeatureOptions,
    target: Targets = None,
    json: Json = False,
) -> None:
    """Show what was read, and how each column will be used."""
    from nodewise.features.encoder import Encoder
    from nodewise.features.summary import describe
    from nodewise.features.target import infer_target
    from nodewise.io.read import read_graph

    graph = read_graph(**vars(source))
    chosen, labels, remarks = None, None, list[str]()
    if target or graph.source.target:
        chosen, remarks = infer_target(graph, target, meaning)
        labels = chosen.read(graph)
    data = describe(graph, Encoder.fit(graph, columns, chosen, labels), chosen, labels)
    data["remarks"] += remarks
    remark(*data["remarks"])
    if json:
        return say_json(data)
    say(size_line(data))
    say("\nColumns")
    _say_some([(name, role, data["reasons"][name]) for name, role in data["columns"].items()])
    if data["classes"]:
        say("\nClasses")
        _say_some([(name, f"{count:,}") for name, count in data["classes"].items()])


def size_line(data: dict[str, Any]) -> str:
    kind = ("weighted " if data["weighted"] else "") + (
        "directed" if data["directed"] else "undirected"
    )
    line = (
        f"{data['nodes']:,} nodes, {data['edges']:,} {kind} edges, {data['features']:,} features."
    )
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
