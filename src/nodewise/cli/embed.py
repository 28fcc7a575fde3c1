"""``nodewise embed``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from nodewise.cli.console import remark
from nodewise.cli.flags import GraphOptions, NoLabels, Out, Overwrite, about, with_options
from nodewise.cli.predict import remark_on
from nodewise.errors import InputError
from nodewise.options.columns import PredictOptions
from nodewise.options.embedding import EmbedOptions
from nodewise.options.field import flag

MaybeRun = Annotated[
    Path | None,
    typer.Argument(metavar="RUN", help="A saved embedder, or what fit wrote: its hidden layer."),
]
LeftOut = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="COL", help="A column of labels, to leave out. May repeat."),
]
Save = Annotated[
    Path | None, typer.Option("--save", metavar="FILE", help="Keep the embedder, for new nodes.")
]
_AT_ANY_TIME = ("device", "memory", "verbose")


@with_options
def embed(
    out: Out,
    source: GraphOptions,
    options: EmbedOptions,
    checks: PredictOptions,
    run: MaybeRun = None,
    target: LeftOut = None,
    save: Save = None,
    no_labels: NoLabels = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a vector for each node.

    The vectors are learned without labels, or taken from RUN. --out is .parquet, .csv, .tsv or
    .npy. With --epochs 0 the network stays untrained.
    """
    from nodewise.estimators.embedder import NodeEmbedder
    from nodewise.io.read import read_graph
    from nodewise.io.write import write_table
    from nodewise.pipeline.embedding import embedding_table
    from nodewise.training.team import joined

    if run is not None and save is not None:
        raise InputError(f"{run} is saved already, and nothing is trained. Drop --save, or RUN.")
    # Under torchrun every process works, and the first alone speaks and writes.
    with joined(options.device) as group:
        options.verbose = not group.rank
        group.from_first(lambda: _check_outputs(out, save, (), overwrite))
        model = NodeEmbedder(**vars(options)) if run is None else _saved(run, options, target)
        model.set_params(**vars(checks))
        graph = (read_graph if run is None else model.read_graph)(**vars(source))
        group.from_first(lambda: _check_outputs(out, save, graph.source.paths, overwrite))
        if run is None:
            model.fit(graph, target)
        elif options.verbose:
            remark_on(model, graph)
        graph = model.read_graph(graph)  # of several tables, the one whose rows are embedded
        labels = {} if model.kind == "embedder" else {"use_labels": not no_labels}
        vectors = model.embed(graph, **labels)
    if group.rank:
        return
    table = embedding_table(graph.ids, vectors)
    remark(*write_table(out, table, inputs=graph.source.paths, overwrite=overwrite))
    remark(f"Wrote {len(vectors):,} embeddings of width {vectors.shape[1]:,} to {out}")
    if save is not None:
        model.save(save, overwrite)
        remark(f"Wrote the embedder to {save}")


def _saved(run: Path, options: EmbedOptions, target: list[str] | None) -> Any:
    from nodewise.estimators.loading import load

    defaults = vars(EmbedOptions(directed=options.directed))
    changed = [k for k, v in vars(options).items() if v != defaults[k] and k not in _AT_ANY_TIME]
    if changed := changed + ["target"] * bool(target):
        raise InputError(
            f"{run} is already trained, so {', '.join(map(flag, changed))} would change nothing. "
            "Drop that, or drop RUN to train a new embedder."
        )
    model = load(run)
    if model.kind == "links":
        raise InputError(f"{run} predicts links, and has no embeddings. Drop RUN to learn some.")
    return model.set_params(**{name: getattr(options, name) for name in _AT_ANY_TIME})


def _check_outputs(out: Path, save: Path | None, inputs: tuple[str, ...], overwrite: bool) -> None:
    from nodewise.files import atomic
    from nodewise.io import write

    write.check_output(out, inputs, overwrite)
    if save is None:
        return
    if save.suffix.lower() != ".safetensors":
        raise InputError(f"--save is {save}, but a model file ends in .safetensors. Rename it.")
    with about("--save"):
        atomic.check_output(save, inputs, overwrite)
