"""``nodewise recommend``."""

from typing import Annotated

import typer

from nodewise.cli.console import remark
from nodewise.cli.flags import GraphOptions, Out, Overwrite, Run, with_options
from nodewise.cli.predict import Only, check_table, listed_ids
from nodewise.options.columns import PredictOptions

Top = Annotated[int, typer.Option("--top", metavar="K", help="Targets for each source.")]
Repeats = Annotated[bool, typer.Option("--repeats", help="Known links are candidates too.")]
Reasons = Annotated[bool, typer.Option("--reasons", help="Say what each pair has in common.")]


@with_options
def recommend(
    run: Run,
    out: Out,
    source: GraphOptions,
    checks: PredictOptions,
    top: Top = 10,
    only: Only = None,
    repeats: Repeats = False,
    reasons: Reasons = False,
    overwrite: Overwrite = False,
) -> None:
    """List each node's likeliest new links.

    RUN comes from fit --task links. --out is .csv, .tsv or .parquet.
    """
    from nodewise.cli.links import graph_for
    from nodewise.estimators.loading import load
    from nodewise.io.write import write_table
    from nodewise.pipeline.damage import applying

    check_table(out, (), overwrite)
    model = load(run)
    graph = graph_for(run, model, source, checks)
    check_table(out, graph.source.paths, overwrite)
    table = model.recommend_batches(
        graph, top, only=listed_ids(only), repeats=repeats, reasons=reasons
    )
    with applying(run):  # the table is made as it is written
        remarks = write_table(out, table, inputs=graph.source.paths, overwrite=overwrite)
    remark(*remarks, f"Wrote {out}")
