"""``nodewise fit``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from nodewise.cli.console import remark, say
from nodewise.cli.flags import GraphOptions, Out, Overwrite, Targets, with_options
from nodewise.cli.inspect import size_line
from nodewise.options.supervised import FitOptions

if TYPE_CHECKING:
    from nodewise.graph.graph import Graph


@with_options
def fit(
    out: Out,
    source: GraphOptions,
    options: FitOptions,
    target: Targets = None,
    overwrite: Overwrite = False,
) -> None:
    """Train, and write predictions, a model and a report."""
    from nodewise.io.atomic import check_folder
    from nodewise.io.read import read_graph

    check_folder(out, (), overwrite)
    fit_and_write(read_graph(**vars(source)), target, options, out, overwrite)


def fit_and_write(
    graph: "Graph", target: Any, options: FitOptions, out: Path, overwrite: bool
) -> None:
    from nodewise.io.atomic import check_folder

    check_folder(out, graph.source.paths, overwrite)
    from nodewise.estimators.run import write_run
    from nodewise.estimators.supervised import fit_either
    from nodewise.report.verdict import verdict

    model = fit_either(vars(options), graph, target)
    remark(*write_run(model, out, overwrite))
    say(size_line(model.fitted_.data))
    for line in verdict(model.metrics_):
        say(line)
    say(f"Wrote predictions.csv, model.safetensors, metrics.json and report.html to {out}")
