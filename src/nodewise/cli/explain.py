"""``nodewise explain``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nodewise.cli.console import remark, say, say_json, say_table
from nodewise.cli.flags import Device, GraphOptions, Json, NoLabels, Overwrite, Run, with_options
from nodewise.cli.predict import load_predictor
from nodewise.errors import InputError

if TYPE_CHECKING:
    from nodewise.explain.results import Explanation

_SHOWN = 10
Nodes = Annotated[
    list[str] | None, typer.Option("--node", metavar="ID", help="A node to explain; repeatable.")
]
Class = Annotated[
    str | None,
    typer.Option("--class", metavar="NAME", help="Explain this class, not the predicted one."),
]
Limit = Annotated[
    int | None,
    typer.Option("--limit", metavar="N", help="Measure and list up to N links, columns and words."),
]
AttentionFile = Annotated[
    Path | None,
    typer.Option("--attention", metavar="FILE", help="Write every attention weight (agnn, gat)."),
]


@with_options
def explain(
    run: Run,
    source: GraphOptions,
    node: Nodes = None,
    label: Class = None,
    limit: Limit = None,
    attention: AttentionFile = None,
    json: Json = False,
    no_labels: NoLabels = False,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Show the neighbours, columns and words behind a node's answer."""
    from nodewise.io.write import check_output

    if not (node or attention):
        raise InputError("Name a node with --node ID, or a file for the weights with --attention.")
    if attention:
        check_output(attention, (), overwrite)
    model = load_predictor(run).set_params(device=device)
    graph = model.read_graph(**vars(source))
    remark(*graph.source.remarks)
    found = []
    if node:
        found = model.explain(graph, node, label=label, limit=limit, use_labels=not no_labels)
    if attention:
        weights = model.attention(graph, use_labels=not no_labels)
        remark(*weights.save(attention, overwrite), f"Wrote {attention}")
    if json and node:
        plain = [explanation.to_dict() for explanation in found]
        return say_json(plain if node[1:] else plain[0])
    for number, explanation in enumerate(found):
        if number:
            say()
        _say_answer(explanation)
        _say_reasons(explanation, limit or _SHOWN)


def _say_answer(one: "Explanation") -> None:
    from nodewise.explain.html import effect, number

    title = " ".join(f"{one.id} ({one.name})".split()) if one.name else one.id
    chance = f" The probability of {one.explained} is {one.value:.1%}." if one.explained else ""
    say(f"{title}: predicted {number(one.prediction) or 'no label'}.{chance}")
    if one.known_label:
        say(f"Its known label, {one.known_label}, is not used as evidence here.")
    start = f"{one.baseline:.1%}" if one.explained else number(one.baseline)
    own, graph = (effect(share or 0.0, one.explained) for share in (one.from_node, one.from_graph))
    unit = " points" if one.explained else ""
    say(f"From a baseline of {start}, the node itself adds {own} and the graph {graph}{unit}.")
    say(f"An effect is how much the answer falls{unit and ', in points,'} without that one thing.")


def _say_reasons(one: "Explanation", most: int) -> None:
    from nodewise.explain.html import effect, number

    def section(title: str, rows: list[dict[str, str | None]]) -> None:
        used = [key for key in (rows[0] if rows else ()) if any(row[key] for row in rows)]
        if rows:
            say(f"\n{title}")
            say_table([used, *([row[key] or "" for key in used] for row in rows)])

    links = [
        {
            "effect": effect(link.effect, one.explained),
            "attention": None if link.attention is None else f"{link.attention:.0%}",
            "id": link.id,
            "direction": link.direction,
            "known": link.known_label,
            "predicted": None if link.known_label else number(link.prediction),
            "name": link.name,
        }
        for link in one.neighbors[:most]
    ]
    section(f"Neighbours ({len(links):,} of {one.links:,})", links)
    for title, items in ("Columns, on every node", one.columns), ("Its own words", one.words):
        rows = [{"effect": "", **vars(item)} for item in items[:most]]
        section(title, [row | {"effect": effect(row["effect"], one.explained)} for row in rows])
