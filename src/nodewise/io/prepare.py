"""Tables to a store, out of core. Memory holds the ids, but no edge list and no whole table."""

from pathlib import Path
from typing import Any

from nodewise.files.atomic import PathLike, check_output
from nodewise.graph.graph import Graph
from nodewise.io.read import read_graph, read_with
from nodewise.store.write import write_store
from nodewise.tables.spill import Spill


def prepare(
    graph: Any = None,
    *,
    out: PathLike,
    nodes: Any = None,
    edges: Any = None,
    labels: Any = None,
    tables: Any = None,
    overwrite: bool = False,
    **options: Any,
) -> Graph:
    """Write what :func:`nodewise.read_graph` would read to the store ``out``, and open that.

    Temporary files go beside ``out``. Only text and Parquet tables are read out of core.
    """
    files = [given for given in (graph, nodes, edges, labels) if isinstance(given, str | Path)]
    check_output(out, files, overwrite)
    folder = next(up for up in Path(out).expanduser().resolve().parents if up.exists())
    read = read_with(Spill(folder), graph, nodes, edges, labels, options, tables)
    write_store(read, out, overwrite)
    return read_graph(out)
