"""The one way in: files, frames and other libraries' graphs to a Graph."""

import os
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.build import oriented
from nodewise.graph.focus import focused
from nodewise.graph.graph import Graph
from nodewise.graph.naming import find_table
from nodewise.io.files import GRAPH_FORMATS, File, open_file
from nodewise.io.formats import arrays
from nodewise.io.formats.graph_files import read_network
from nodewise.io.formats.networks import from_networkx, network_graph
from nodewise.io.formats.records import holds_both
from nodewise.io.formats.workbook import visible_sheets
from nodewise.io.joining import graph_of_tables
from nodewise.io.labels import labelled_edges, with_labels
from nodewise.io.opening import open_table
from nodewise.options.field import check
from nodewise.options.reading import ReadOptions
from nodewise.store.read import open_store
from nodewise.tables.spill import IN_MEMORY, Spill


def read_graph(
    graph: Any = None,
    *,
    nodes: Any = None,
    edges: Any = None,
    labels: Any = None,
    tables: Any = None,
    **options: Any,
) -> Graph:
    """Read a graph from one source, or from a table of nodes, a table of edges, or both.

    Args:
        graph: a file (.npz, GraphML, GEXF, GML, Matrix Market, a workbook with both sheets, an
            edge list or a store), a NetworkX graph, PyG ``Data``, SciPy matrix or :class:`Graph`.
        nodes, edges: a file (CSV, TSV, Parquet, JSON Lines, a workbook) or a data frame.
        labels: a third table, whose columns join the nodes by id.
        tables: several tables with keys between them: a folder, a SQLite file, a workbook, a
            manifest, or a dict of data frames by name.
        **options: the fields of :class:`~nodewise.options.reading.ReadOptions`: ``id``, ``src``,
            ``dst``, ``weight``, ``directed``, ``bipartite``, ``header``, ``decimal``,
            ``encoding``, ``node_sheet``, ``edge_sheet``, ``schema``, ``per``, ``time``,
            ``forecast``, ``horizon``, ``as_of``, ``label_delay``.

    Raises:
        InputError: the input is malformed or ambiguous; the message says where, and what to do.

    What was decided on the way is in ``graph.source.remarks``.
    """
    return read_with(IN_MEMORY, graph, nodes, edges, labels, options, tables)


def read_with(
    spill: Spill,
    graph: Any,
    nodes: Any,
    edges: Any,
    labels: Any,
    options: dict[str, Any],
    tables: Any = None,
) -> Graph:
    """:func:`read_graph`, keeping long arrays where ``spill`` says."""
    settings = _settings(options)
    if tables is not None:
        from nodewise.io.database.read import read_tables

        if not (graph is nodes is edges is None):
            raise InputError("Give --tables alone, without --graph, --nodes or --edges.")
        graph = tables if _is_store(tables) else read_tables(tables, settings, spill, labels)
    elif isinstance(settings.schema, str | os.PathLike):
        raise InputError("--schema lists the keys between --tables. Give those, or drop it.")
    timed = settings.time or settings.forecast or settings.as_of is not None
    if settings.per is None and not timed:
        return _with_time_options(_read(spill, graph, nodes, edges, labels, settings), settings)
    whole = _read(spill, graph, nodes, edges, None, replace(settings, per=None))
    if timed or labels is not None:
        from nodewise.io.database.examples import dated_examples

        if examples := dated_examples(whole, labels, settings, spill):
            return examples
    if settings.per is not None:
        whole = focused(whole, find_table(whole, settings.per))
    return _with_time_options(_read(spill, whole, None, None, labels, settings), settings)


def _with_time_options(graph: Graph, settings: ReadOptions) -> Graph:
    """They take effect once a target says which table's rows are predicted."""
    given = {name: getattr(settings, name) for name in ("time", "horizon", "label_delay")}
    options = replace(graph.source.options, **{n: v for n, v in given.items() if v is not None})
    if options == graph.source.options:
        return graph
    return replace(graph, source=replace(graph.source, options=options))


def _read(
    spill: Spill, graph: Any, nodes: Any, edges: Any, labels: Any, settings: ReadOptions
) -> Graph:
    if store := next(filter(_is_store, (nodes, edges, labels)), None):
        raise InputError(f"{store} is a store or a model, not a table. Give a store as --graph.")
    if _is_store(graph):
        graph = open_store(Path(graph).expanduser(), settings)
    if isinstance(graph, Graph) and nodes is edges is labels is None:
        return _whole(graph, settings)
    sources = [
        open_file(given, spill.folder) if isinstance(given, str | os.PathLike) else given
        for given in (graph, nodes, edges, labels)
    ]
    result = _assembled(sources, settings, spill)
    paths = [path for source in sources if isinstance(source, File) for path in source.paths]
    paths = list(dict.fromkeys([*result.source.paths, *paths]))
    saved = result.source.options if isinstance(graph, Graph) else _saved(settings, result)
    return replace(result, source=replace(result.source, paths=tuple(paths), options=saved))


def _assembled(sources: list[Any], options: ReadOptions, spill: Spill) -> Graph:
    def table(source: Any, role: str) -> Any:
        return None if source is None else open_table(source, role, options, spill)

    graph, nodes, edges, labels = sources
    if graph is None and nodes is None and _is_whole(edges, bare_array=False):
        graph, edges = edges, None
    if graph is not None and (nodes is not None or edges is not None):
        raise InputError(
            "Give either one graph (--graph) or its tables (--nodes and --edges), not both. "
            "To add columns to a graph, give them as --labels."
        )
    if graph is not None and not _is_whole(graph):
        nodes = graph if _has_two_tables(graph, options) else None
        edges, graph = graph, None
    if graph is not None:
        result = _whole(graph, options)
    elif nodes is None and edges is None:
        raise InputError(
            "There is no graph to read. Give --nodes and --edges, --tables or --graph."
        )
    elif nodes is None and labels is not None:
        return labelled_edges(table(edges, "edges"), table(labels, "labels"), options, spill)
    else:
        result = graph_of_tables(table(nodes, "nodes"), table(edges, "edges"), options, spill)
    return result if labels is None else with_labels(result, table(labels, "labels"), options)


def _settings(options: dict[str, Any]) -> ReadOptions:
    known = [spec.name for spec in fields(ReadOptions)]
    if unknown := options.keys() - set(known):
        raise TypeError(f"read_graph has no option {min(unknown)!r}; it has {', '.join(known)}")
    if isinstance(options.get("header"), bool):
        options["header"] = "both" if options["header"] else "none"
    if options.get("decimal") in (".", ","):
        options["decimal"] = "point" if options["decimal"] == "." else "comma"
    for name in ("id", "src", "dst", "weight", "horizon", "as_of", "label_delay"):
        if options.get(name) is not None:
            options[name] = str(options[name])
    settings = ReadOptions(**options)
    check(settings)
    return settings


def _saved(settings: ReadOptions, graph: Graph) -> ReadOptions:
    """What the user said, and what a model fitted on this graph depends on: direction, weights."""
    weight = settings.weight or ("weight" if graph.topology.weighted else "none")
    return replace(settings, directed=graph.directed, weight=weight)


def _is_store(source: Any) -> bool:
    """A safetensors file starts with a 64-bit length, and then a JSON object."""
    if not isinstance(source, str | os.PathLike):
        return False
    with suppress(OSError):
        if (path := Path(source).expanduser()).is_file():
            with path.open("rb") as file:
                return file.read(10)[4:] == b'\0\0\0\0{"'
    return False


def _is_whole(source: Any, bare_array: bool = True) -> bool:
    if isinstance(source, File):
        return source.format in GRAPH_FORMATS
    if isinstance(source, np.ndarray):
        return bare_array
    kinds = ("tocoo", "is_multigraph", "edge_stores")  # SciPy, NetworkX, PyG
    return isinstance(source, Graph) or any(hasattr(type(source), kind) for kind in kinds)


def _has_two_tables(source: Any, options: ReadOptions) -> bool:
    if not isinstance(source, File):
        return False
    if source.format == "workbook":
        return len(visible_sheets(source)) > 1
    return source.format == "json" and holds_both(source, options)


def _whole(source: Any, options: ReadOptions) -> Graph:
    if isinstance(source, Graph):
        return source if options.directed is None else oriented(source, options.directed)
    if isinstance(source, File):
        if source.format == "npz":
            return arrays.read_npz(source, options)
        if source.format == "mtx":
            return arrays.read_matrix_market(source, options)
        return network_graph(read_network(source, options), source.name, options)
    if hasattr(source, "is_multigraph"):
        return network_graph(from_networkx(source), "the NetworkX graph", options)
    if hasattr(source, "edge_stores"):
        return arrays.from_pyg(source, options)
    return arrays.from_matrix(source, "the matrix", options)
