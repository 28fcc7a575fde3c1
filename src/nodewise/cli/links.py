"""What ``fit``, ``predict`` and ``explain`` do for links."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from nodewise.cli.console import remark, say, say_json
from nodewise.cli.flags import GraphOptions
from nodewise.cli.predict import check_table
from nodewise.errors import InputError
from nodewise.estimators.links import LinkPredictor, write_run
from nodewise.explain.text import SHOWN, aligned, chance
from nodewise.files.atomic import check_folder
from nodewise.graph.graph import Graph
from nodewise.io.read import read_graph
from nodewise.io.write import write_table
from nodewise.links.ends import find_title
from nodewise.links.summary import reading_remarks, size_line, verdict
from nodewise.options.columns import PredictOptions
from nodewise.options.field import flag
from nodewise.options.links import LinkOptions
from nodewise.options.supervised import FitOptions


def fit_links(
    source: GraphOptions,
    target: list[str] | None,
    given: FitOptions,
    options: LinkOptions,
    out: Path,
    overwrite: bool,
) -> None:
    for spec in fields(given):
        usable = spec.name == "task" or hasattr(options, spec.name)
        if not usable and getattr(given, spec.name) != spec.default:
            raise InputError(f"{flag(spec.name)} is not used with --task links. Drop it.")
    if target and len(target) > 1:
        raise InputError("With --task links, --target names one table of links.")
    graph = read_graph(**vars(source))
    check_folder(out, graph.source.paths, overwrite)
    model = LinkPredictor(**vars(options)).fit(graph, target[0] if target else None)
    remark(*write_run(model, out, overwrite))
    say(size_line(model.fitted_.data))
    for line in verdict(model.metrics_):
        say(line)
    say(f"Wrote held_out.csv, model.safetensors, metrics.json and report.html to {out}")
    say("Next: nodewise recommend lists the likeliest links, and predict --pairs scores your own.")


def graph_for(run: Path, model: Any, source: GraphOptions, checks: PredictOptions) -> Graph:
    if not isinstance(model, LinkPredictor):
        raise InputError(f"{run} does not predict links. Fit a model with --task links.")
    graph = model.set_params(**vars(checks), verbose=True).read_graph(**vars(source))
    remark(*reading_remarks(graph, model.model_.bipartite, model.model_.time is not None))
    return graph


def score_pairs(
    run: Path,
    model: Any,
    source: GraphOptions,
    checks: PredictOptions,
    pairs: Path | None,
    only: list[str] | None,
    out: Path,
    overwrite: bool,
) -> None:
    if model.kind == "links" and (only or pairs is None):
        raise InputError(
            f"{run} predicts links. Give --pairs FILE, without --only, to score some; or use "
            "nodewise recommend to list each node's likeliest."
        )
    graph = graph_for(run, model, source, checks)
    inputs = (*graph.source.paths, str(pairs))
    check_table(out, inputs, overwrite)
    table = model.predict_table(graph, pairs)
    if model.time and not find_title(table, model.time):
        remark(f"{pairs} has no column {model.time!r}, so each pair sees all the links.")
    remark(*write_table(out, table, inputs=inputs, overwrite=overwrite), f"Wrote {out}")


def explain_links(
    run: Path,
    model: LinkPredictor,
    source: GraphOptions,
    checks: PredictOptions,
    nodes: list[str],
    limit: int | None,
    json: bool,
) -> None:
    graph = graph_for(run, model, source, checks)
    found = model.explain(graph, nodes, SHOWN if limit is None else limit)
    if json:
        return say_json([row._asdict() for row in found])
    rows = [(row.source, row.target, chance(row.score), row.reasons) for row in found]
    say(aligned([("Source", "Suggested", "Chance", "In common"), *rows]))
