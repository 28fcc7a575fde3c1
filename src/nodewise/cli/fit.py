"""``nodewise fit``."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nodewise.cli.console import remark, say
from nodewise.cli.flags import GraphOptions, Out, Overwrite, Targets, with_options
from nodewise.cli.inspect import size_line
from nodewise.options.links import LinkOptions
from nodewise.options.running import fanout_list, memory_bytes
from nodewise.options.supervised import FitOptions

if TYPE_CHECKING:
    from nodewise.graph.graph import Graph


@with_options
def fit(
    out: Out,
    source: GraphOptions,
    options: FitOptions,
    links: LinkOptions,
    target: Targets = None,
    overwrite: Overwrite = False,
) -> None:
    """Train, and write predictions, a model and a report.

    \b
    Label nodes:     nodewise fit --nodes N.csv --edges E.csv --target COL --out run
    Label edges:     nodewise fit --edges E.csv --target edges.COL --out run
    Several tables:  nodewise fit --tables DIR --target TABLE.COL --out run
    Forecast:        nodewise fit --tables DIR --forecast "any(orders)" --per customers
                         --horizon 30d --out run
    Predict links:   nodewise fit --edges E.csv --task links --out run
    """
    from nodewise.files.atomic import check_folder
    from nodewise.io.read import read_graph

    memory_bytes(options.memory), fanout_list(options.fanout)  # a slip shows before any reading
    if os.environ.get("RANK", "0") == "0":
        check_folder(out, (), overwrite)
    if options.task == "links":
        from nodewise.cli.links import fit_links

        return fit_links(source, target, options, links, out, overwrite)
    fit_and_write(read_graph(**vars(source)), target, options, out, overwrite)


def fit_and_write(
    graph: "Graph", target: Any, options: FitOptions, out: Path, overwrite: bool
) -> None:
    """Under ``torchrun`` every process trains, and the first alone speaks and writes."""
    from nodewise.estimators.run import checkpoint_folder, write_run
    from nodewise.estimators.supervised import fit_either
    from nodewise.files.atomic import check_folder
    from nodewise.report.verdict import verdict
    from nodewise.training.checkpoints import remove_checkpoints
    from nodewise.training.team import joined

    folder = checkpoint_folder(out)
    with joined(options.device) as group:
        group.from_first(lambda: check_folder(out, graph.source.paths, overwrite))
        verbose, checkpoint = options.verbose and not group.rank, options.checkpoint or str(folder)
        model = fit_either(
            vars(replace(options, verbose=verbose, checkpoint=checkpoint)), graph, target
        )
    if group.rank:
        return
    remark(*write_run(model, out, overwrite))
    if not options.checkpoint:
        remove_checkpoints(folder)
    say(size_line(model.fitted_.data))
    for line in verdict(model.metrics_):
        say(line)
    files = "predictions.csv, held_out.csv, model.safetensors, metrics.json and report.html"
    say(f"Wrote {files} to {out}")
