"""``nodewise suggest``."""

from pathlib import Path
from typing import Annotated

import typer

from nodewise.cli.console import remark
from nodewise.cli.flags import GraphOptions, Out, Overwrite, with_options
from nodewise.cli.predict import check_table, load_predictor

MaybeRun = Annotated[
    Path | None, typer.Argument(metavar="RUN", help="What fit wrote, to build on its labels.")
]
Count = Annotated[int, typer.Option("--count", metavar="N", help="How many nodes.")]
Target = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="COL", help="The column of labels. It need not exist yet."),
]
Ignore = Annotated[
    list[str] | None, typer.Option("--ignore", metavar="COL", help="A column to leave out.")
]
Random = Annotated[bool, typer.Option("--random", help="Draw at random, for an honest score.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="Another seed gives other nodes.")]


@with_options
def suggest(
    out: Out,
    count: Count,
    source: GraphOptions,
    run: MaybeRun = None,
    target: Target = None,
    ignore: Ignore = None,
    random: Random = False,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Choose the nodes to label next.

    Fill in the table that this writes, and give it to fit as --labels.
    """
    import numpy as np

    from nodewise.estimators.suggest import of_target, suggested_nodes
    from nodewise.features.frame import display_names, lookup
    from nodewise.io.read import read_graph
    from nodewise.io.write import write_table
    from nodewise.tables.names import SHOWN_AS

    check_table(out, (), overwrite)
    model = None if run is None else load_predictor(run)
    graph = (read_graph if model is None else model.read_graph)(**vars(source))
    if model is None:
        graph, target = of_target(graph, target)
    remark(*graph.source.remarks)
    check_table(out, graph.source.paths, overwrite)
    if model is not None and not model.predictor_.target.read(graph).known.any():
        remark("This graph has no labels, so labelled nodes may come up again. Add --labels FILE.")
    existing = [name for name in target or () if model is not None or lookup(graph.table, name)]
    nodes = suggested_nodes(graph, count, model, existing, ignore or (), random, seed)

    columns = list(model.predictor_.target.columns) if model is not None else target or ["label"]
    table = {"id": graph.typed_ids(nodes)} | {name: np.full(count, None) for name in columns}
    if any(names := display_names(graph, nodes, columns)):
        table[SHOWN_AS] = np.array(names, object)
    remark(*write_table(out, [table], inputs=graph.source.paths, overwrite=overwrite))
    earlier = ", with the rows of your earlier labels added," if model or existing else ""
    per = "" if graph.database is None else f"--per {graph.node_table} "
    remark(
        f"Wrote {count:,} nodes to {out}. Fill in their labels, and give the file{earlier} to "
        f"fit as --labels, with {per}--target {columns[0]}."
    )
