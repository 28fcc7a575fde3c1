"""Option classes as command-line flags."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import Field, dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from nodewise.errors import InputError
from nodewise.options.field import check, flag, option
from nodewise.options.reading import ReadOptions

Out = Annotated[
    Path, typer.Option("--out", metavar="PATH", help="Where to write.", show_default=False)
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files that nodewise wrote.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Run = Annotated[
    Path, typer.Argument(metavar="RUN", help="The folder that fit wrote, or its model.")
]
Device = Annotated[str, typer.Option("--device", metavar="NAME", help="cpu, cuda or cuda:N.")]
NoLabels = Annotated[bool, typer.Option("--no-labels", help="Use no known label as evidence.")]
Targets = Annotated[
    list[str] | None,
    typer.Option(
        "--target", metavar="COL", help="The column to predict: COL, edges.COL or TABLE.COL."
    ),
]


@dataclass(kw_only=True)
class GraphFiles:
    nodes: str | None = option(None, "A table with a row for each node.", metavar="FILE")
    edges: str | None = option(None, "A table with a row for each link.", metavar="FILE")
    graph: str | None = option(None, "A whole graph in one file, or a store.", metavar="FILE")
    tables: str | None = option(
        None, "Several tables: a folder, SQLite file, workbook or manifest.", metavar="PATH"
    )
    labels: str | None = option(None, "A third table of labels, joined by id.", metavar="FILE")


@dataclass(kw_only=True)
class GraphOptions(ReadOptions, GraphFiles):
    """``read_graph(**vars(options))`` reads it."""


@contextmanager
def about(name: str) -> Iterator[None]:
    """Checks of an output speak of ``--out``; within this block, of another flag."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace(" --out", f" {name}")) from None


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is annotated with an option class by that class's flags.

    Classes that share an option share its flag. ``verbose`` is always on.
    """
    parameters = inspect.signature(command).parameters
    groups = {
        n: p.annotation
        for n, p in parameters.items()
        if hasattr(p.annotation, "__dataclass_fields__")
    }
    specs = {spec.name: spec for group in groups.values() for spec in fields(group)}
    specs.pop("verbose", None)

    @wraps(command)
    def run(**values: Any) -> None:
        given = {name: value for name in specs if (value := values.pop(name)) is not None}
        given["verbose"] = True
        for name, group in groups.items():
            values[name] = group(
                **{s.name: given[s.name] for s in fields(group) if s.name in given}
            )
            check(values[name])
        command(**values)

    own = [p.replace(kind=p.KEYWORD_ONLY) for n, p in parameters.items() if n not in groups]
    run.__signature__ = inspect.Signature([*own, *map(_parameter, specs.values())])  # type: ignore[attr-defined]
    run.__annotations__ = {}
    return run


def _parameter(spec: Field[Any]) -> inspect.Parameter:
    kinds = get_args(spec.type) or (spec.type,)
    kind: Any = list[str] if spec.type == Sequence[str] else str if str in kinds else kinds[0]
    rules, default = spec.metadata, spec.default
    shown = "" if default in (None, ()) or kind is bool else f" Default: {default}."
    if rules["choices"]:
        shown = f" One of {', '.join(rules['choices'])}.{shown}"
    metavar = rules["metavar"] or {int: "N", float: "X", str: "NAME"}.get(kind)
    info = typer.Option(flag(spec.name), help=rules["help"] + shown, metavar=metavar)
    annotation = Annotated[kind | None, info]
    return inspect.Parameter(
        spec.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
