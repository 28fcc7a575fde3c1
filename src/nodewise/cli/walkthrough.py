"""``nodewise walkthrough``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from nodewise.cli.console import remark, say
from nodewise.cli.embed import LeftOut
from nodewise.cli.flags import GraphOptions, with_options
from nodewise.errors import InputError
from nodewise.options.columns import FeatureOptions
from nodewise.options.field import option

Picture = Annotated[Path, typer.Option("--out", help="The picture: a .png file, or its folder.")]
_NAME = "karate.png"


@dataclass(kw_only=True)
class Draws:
    seed: int = option(0, "Decides the random weights and vectors.", least=0, below=2**63)


@with_options
def walkthrough(
    source: GraphOptions,
    columns: FeatureOptions,
    draws: Draws,
    target: LeftOut = None,
    out: Picture = Path(_NAME),
) -> None:
    """Work through a graph network by hand.

    This prints every step, on four nodes or on a small graph of your own.
    """
    from nodewise.files.atomic import check_output
    from nodewise.io.read import read_graph
    from nodewise.walkthrough.example import built_in, of_graph

    out = out / _NAME if out.is_dir() or not out.suffix else out
    if out.suffix.lower() != ".png":
        raise InputError(f"{out} must end in .png. Change --out.")
    if any((source.graph, source.nodes, source.edges, source.labels)):
        example = of_graph(read_graph(**vars(source)), columns, target or [], draws.seed)
    else:
        example = built_in()
    check_output(out, example.graph.source.paths, overwrite=True)
    remark(*example.remarks)

    from nodewise.walkthrough.karate import LAYERS, karate_club, save_picture
    from nodewise.walkthrough.lesson import lesson, paragraph

    for part in lesson(example):
        say(part + "\n")
    club = karate_club(draws.seed)
    save_picture(club, out, example.graph.source.paths)
    say("The same on a real graph")
    say(
        paragraph(
            f"Zachary's karate club has {len(club.side)} members, and it split in two. It has no "
            "features, so each member starts from a random vector hashed from its id and the seed. "
            f"{LAYERS} GCN layers, with the mean D⁻¹Â and random, untrained weights, bring that "
            "down to two numbers. Mixing with neighbours is enough for a straight line to put "
            f"{club.separated} members on the side that they chose. Try another --seed."
        )
    )
    say(f"\nWrote the picture to {out}")
