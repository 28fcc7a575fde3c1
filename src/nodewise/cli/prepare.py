"""``nodewise prepare``."""

from nodewise.cli.console import remark, say
from nodewise.cli.flags import GraphOptions, Out, Overwrite, with_options


@with_options
def prepare(out: Out, source: GraphOptions, overwrite: Overwrite = False) -> None:
    """Put a large graph on disk, for quick use.

    This writes one file, a store, which other commands take as --graph.
    """
    from nodewise.io import prepare as preparing

    graph = preparing.prepare(**vars(source), out=out, overwrite=overwrite)
    remark(*graph.source.remarks)
    kind = "directed" if graph.directed else "undirected"
    size = f"{graph.num_nodes:,} nodes and {graph.num_edges:,} {kind} edges"
    if graph.database is not None:
        tables = graph.database.tables.values()
        size = f"{len(tables):,} tables with {sum(t.length - t.padding for t in tables):,} rows"
    say(f"Wrote {size} to {out}")
