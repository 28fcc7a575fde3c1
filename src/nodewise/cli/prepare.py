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
    say(f"Wrote {graph.num_nodes:,} nodes and {graph.num_edges:,} {kind} edges to {out}")
