"""``nodewise predict``."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from nodewise.cli.console import remark
from nodewise.cli.flags import Device, GraphOptions, NoLabels, Out, Overwrite, Run, with_options
from nodewise.errors import InputError
from nodewise.options.columns import PredictOptions
from nodewise.options.running import MEMORY_HELP, memory_bytes

Only = Annotated[
    list[str] | None,
    typer.Option(
        "--only", metavar="IDS", help="Just these ids: comma-separated, or a file of one a line."
    ),
]
PairsFile = Annotated[
    Path | None, typer.Option("--pairs", metavar="FILE", help="Score these pairs (links only).")
]
Memory = Annotated[str | None, typer.Option("--memory", metavar="SIZE", help=MEMORY_HELP)]


@with_options
def predict(
    run: Run,
    out: Out,
    source: GraphOptions,
    checks: PredictOptions,
    only: Only = None,
    pairs: PairsFile = None,
    no_labels: NoLabels = False,
    device: Device = "cpu",
    memory: Memory = None,
    overwrite: Overwrite = False,
) -> None:
    """Apply a saved model, to new nodes too.

    --out is .csv, .tsv or .parquet.
    """
    from nodewise.io.write import write_table
    from nodewise.pipeline.damage import applying
    from nodewise.training.team import joined

    memory_bytes(memory)
    with joined(device) as group, applying(run):
        group.from_first(lambda: check_table(out, (), overwrite))
        model = load_predictor(run, links=True)
        if pairs or model.kind == "links":
            from nodewise.cli.links import score_pairs

            return score_pairs(run, model, source, checks, pairs, only, out, overwrite)
        model.set_params(**vars(checks), verbose=not group.rank)
        graph = model.read_graph(**vars(source))
        if not group.rank:
            remark_on(model, graph)
        group.from_first(lambda: check_table(out, graph.source.paths, overwrite))
        model.set_params(device=device, memory=memory)
        table = model.predict_batches(graph, only=listed_ids(only), use_labels=not no_labels)
    if group.rank:
        return
    with applying(run):  # the table is made as it is written
        remarks = write_table(out, table, inputs=graph.source.paths, overwrite=overwrite)
    remark(*remarks, f"Wrote {out}")


def load_predictor(run: Path, links: bool = False) -> Any:
    """``links`` says that a model of links will do."""
    from nodewise.estimators.loading import load

    model = load(run)
    if model.kind == "embedder":
        raise InputError(
            f"{run} was trained without labels, so it can only embed. Use nodewise embed."
        )
    if model.kind == "links" and not links:
        raise InputError(f"{run} predicts links, not labels. Use nodewise recommend.")
    return model


def remark_on(model: Any, graph: Any) -> None:
    """What to know about a graph that is given to a saved model."""
    from nodewise.features.unlabelled import HASHED

    remark(*graph.source.remarks)
    if not graph.num_edges and graph.database is None:
        remark("The graph has no links, so each node stands alone. --edges gives them.")
    if model.kind == "embedder" and model.embedding_.hashed:
        remark(HASHED)


def check_table(path: Path, inputs: tuple[str, ...], overwrite: bool) -> None:
    """For a table that has text beside its ids, which an .npy file cannot hold."""
    from nodewise.io.write import check_output

    if path.suffix.lower() not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"{path} must end in .csv, .tsv or .parquet. Change --out.")
    check_output(path, inputs, overwrite)


def listed_ids(only: list[str] | None) -> list[str] | None:
    ids = [name for given in only for name in _ids(given) if name.strip()] if only else None
    if ids == []:
        raise InputError("--only names no node. Give ids, or drop it to predict every node.")
    return ids


def _ids(given: str) -> list[str]:
    if not os.path.isfile(given):  # noqa: PTH113 - unlike Path's, it accepts any length
        return given.split(",")
    return Path(given).read_text("utf-8-sig", "replace").splitlines()
