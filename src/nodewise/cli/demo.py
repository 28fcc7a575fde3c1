"""``nodewise demo``."""

from pathlib import Path
from typing import Annotated

import typer

from nodewise.cli.console import say
from nodewise.cli.fit import fit_and_write
from nodewise.cli.flags import Overwrite
from nodewise.explain.text import aligned
from nodewise.options.supervised import FitOptions


def demo(
    out: Annotated[Path, typer.Option("--out", help="Where to write.")] = Path("nodewise-demo"),
    overwrite: Overwrite = False,
) -> None:
    """Run the main job on a built-in graph, offline."""
    from nodewise.files.atomic import check_folder
    from nodewise.io.read import read_graph
    from nodewise.io.sample import write_sample

    out = out.expanduser()
    # A run beside the demo's tables is an earlier demo. write_sample refuses any other tables.
    overwrite = overwrite or (out / "papers.csv").exists()
    check_folder(out, (), overwrite)
    nodes, edges, hidden = write_sample(out)
    say("A made-up citation graph, with most topics blank. This is the same as running:")
    say(
        f"  nodewise fit --nodes {nodes} --edges {edges} --target topic --effort fast --out {out}\n"
    )
    options = FitOptions(effort="fast", verbose=True)
    fit_and_write(read_graph(nodes=nodes, edges=edges), "topic", options, out, overwrite)

    table = read_graph(nodes=out / "predictions.csv")
    answers = zip(table.ids, table.columns["prediction"], table.columns["confidence"], strict=True)
    rows = [
        (name, answer, f"{float(p):.2f}", hidden[name])
        for name, answer, p in answers
        if name in hidden
    ]
    right = sum(answer == truth for _, answer, _, truth in rows)
    say(f"\nOf the {len(rows):,} blank topics it got {right / len(rows):.1%} right:")
    say(aligned([("id", "prediction", "confidence", "truth"), *rows[:5]]))
