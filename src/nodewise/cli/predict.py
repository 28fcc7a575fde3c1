"""``nodewise predict``."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from nodewise.cli.console import remark
from nodewise.cli.flags import Device, GraphOptions, NoLabels, Out, Overwrite, Run, with_options
from nodewise.errors import InputError
from nodewise.options.running import MEMORY_HELP, memory_bytes

Only = Annotated[
    list[str] | None,
    typer.Option(
        "--only", metavar="IDS", help="Just these ids: comma-separated, or a file of one a line."
    ),
]
Memory = Annotated[str | None, typer.Option("--memory", metavar="SIZE", help=MEMORY_HELP)]


@with_options
def predict(
    run: Run,
    out: Out,
    source: GraphOptions,
    only: Only = None,
    no_labels: NoLabels = False,
    device: Device = "cpu",
    memory: Memory = None,
    overwrite: Overwrite = False,
) -> None:
    """Apply a saved model to a graph, new nodes included."""
    from nodewise.io.write import check_output, write_table
    from nodewise.pipeline.predictions import predicted
    from nodewise.training.team import joined

    memory_bytes(memory)
    with joined(device) as team:
        team.from_first(lambda: check_output(out, (), overwrite))
        model = load_predictor(run)
        graph = model.read_graph(**vars(source))
        remark(*graph.source.remarks * (team.rank == 0))
        team.from_first(lambda: check_output(out, graph.source.paths, overwrite))
        ids = [name for given in only for name in _ids(given)] if only else None
        table = predicted(model.predictor_, graph, ids, not no_labels, device, memory)
    if team.rank:
        return
    remark(*write_table(out, table, inputs=graph.source.paths, overwrite=overwrite), f"Wrote {out}")


def load_predictor(run: Path) -> Any:
    from nodewise.estimators.loading import load

    model = load(run)
    if model.kind == "embedder":
        raise InputError(
            f"{run} was trained without labels, so it can only embed. Use nodewise embed."
        )
    return model


def _ids(given: str) -> list[str]:
    if not os.path.isfile(given):  # noqa: PTH113 - unlike Path's, it accepts any length
        return given.split(",")
    return [
        line for line in Path(given).read_text("utf-8-sig", "replace").splitlines() if line.strip()
    ]
