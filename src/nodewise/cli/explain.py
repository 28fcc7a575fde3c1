"""``nodewise explain``."""

from pathlib import Path
from typing import Annotated

import typer

from nodewise.cli.console import remark, say, say_json
from nodewise.cli.flags import (
    Device,
    GraphOptions,
    Json,
    NoLabels,
    Overwrite,
    Run,
    about,
    with_options,
)
from nodewise.cli.predict import check_table, load_predictor, remark_on
from nodewise.errors import InputError
from nodewise.explain.text import SHOWN, described
from nodewise.options.columns import PredictOptions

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
    checks: PredictOptions,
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
    if not (node or attention):
        raise InputError("Name a node with --node ID, or a file for the weights with --attention.")
    if attention:
        with about("--attention"):
            check_table(attention, (), overwrite)
    model = load_predictor(run).set_params(**vars(checks), device=device, verbose=True)
    graph = model.read_graph(**vars(source))
    remark_on(model, graph)
    found = model.explain(graph, node or [], label=label, limit=limit, use_labels=not no_labels)
    if attention:
        weights = model.attention(graph, use_labels=not no_labels)
        remark(*weights.save(attention, overwrite), f"Wrote {attention}")
    if found and json:
        plain = [one.to_dict() for one in found]
        say_json(plain if found[1:] else plain[0])
    elif found:
        say("\n\n".join(described(one, limit or SHOWN) for one in found))
