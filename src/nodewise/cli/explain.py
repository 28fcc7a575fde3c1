"""``nodewise explain``."""

from pathlib import Path
from typing import Annotated, Any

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
from nodewise.explain.text import SHOWN, aligned, answer, described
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
Top = Annotated[
    int | None,
    typer.Option("--top", metavar="K", help="List the K unlabelled nodes likeliest to be --class."),
]
ListFile = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Write the list of --top to a file.")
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
    top: Top = None,
    out: ListFile = None,
    attention: AttentionFile = None,
    json: Json = False,
    no_labels: NoLabels = False,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Give the reasons for an answer, or a list to review.

    --node shows the neighbours, columns and words behind one answer. --top lists the likeliest
    cases of a class, each with its main reasons.
    """
    if not (node or attention or top is not None):
        raise InputError("Give --node ID, or --top K for a list, or --attention FILE for weights.")
    if (node and top is not None) or (out and top is None):
        raise InputError("--top makes a list, and --out writes it. Give --node without them.")
    if out:
        check_table(out, (), overwrite)
    if attention:
        with about("--attention"):
            check_table(attention, (), overwrite)
    model = load_predictor(run, links=not (attention or label))
    if model.kind == "links":
        from nodewise.cli.links import explain_links

        if top is not None:
            raise InputError(
                f"{run} predicts links, so give --node ID. For everyone's list with reasons, use "
                "nodewise recommend --top K --reasons."
            )
        return explain_links(run, model, source, checks, node or [], limit, json)
    model.set_params(**vars(checks), device=device, verbose=True)
    graph = model.read_graph(**vars(source))
    remark_on(model, graph)
    found = model.explain(graph, node or [], label=label, limit=limit, use_labels=not no_labels)
    if attention:
        weights = model.attention(graph, use_labels=not no_labels)
        remark(*weights.save(attention, overwrite), f"Wrote {attention}")
    if top is not None:
        table = model.review(graph, label, top=top, limit=limit, use_labels=not no_labels)
        _show_list(table, out, json, graph.source.paths, overwrite)
    if found and json:
        plain = [one.to_dict() for one in found]
        say_json(plain if found[1:] else plain[0])
    elif found:
        say("\n\n".join(described(one, limit or SHOWN) for one in found))


def _show_list(
    table: Any, out: Path | None, json: bool, inputs: tuple[str, ...], overwrite: bool
) -> None:
    from nodewise.io.write import write_table
    from nodewise.pipeline.predictions import records

    rows = records(table)
    if out:
        remark(*write_table(out, [table], inputs=inputs, overwrite=overwrite), f"Wrote {out}")
    if json:
        say_json(rows)
    elif not out:
        say(_listed(rows) if rows else "Every node has a label.")


def _listed(rows: list[dict[str, Any]]) -> str:
    """Each row's reasons go below it, since they are too long to stand beside it."""
    reasons = [name for name in rows[0] if name.startswith("reason_")]
    filled = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    used = [name for name in filled if name not in reasons]
    cells = [["" if row[name] is None else answer(row[name]) for name in used] for row in rows]
    header, *lines = aligned([used, *cells]).split("\n")
    shown = [header]
    for line, row in zip(lines, rows, strict=True):
        shown += [line, *("      " + aligned([[row[name]]]) for name in reasons if row[name])]
    return "\n".join(shown)
