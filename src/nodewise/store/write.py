"""A graph to a store."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from nodewise import __version__
from nodewise.files import scratch
from nodewise.files.atomic import PathLike, whole_file
from nodewise.files.container import write_arrays
from nodewise.files.provenance import MARK
from nodewise.graph.graph import Graph
from nodewise.ops.adjacency import Adjacency
from nodewise.store.columns import put_column, put_table
from nodewise.store.database import put_database
from nodewise.store.read import FORMAT, SOURCE_FIELDS


def write_store(graph: Graph, path: PathLike, overwrite: bool = False) -> None:
    """Whole or not at all. Mapped arrays pass through in pieces."""
    source, topology, arrays = graph.source, graph.topology, dict[str, Any]()
    for name, links in zip(("in", "out"), topology.sides, strict=False):
        _put_links(arrays, name, links)
        if links.weights is not None:
            arrays[f"{name}.degrees"] = _degrees(links)
    _put_links(arrays, "arcs", graph.adjacency if graph.arcs is None else graph.arcs)
    arrays |= {"loops": topology.loops, "lines": source.lines}
    arrays |= {f"masks.{part}": mask.astype(bool) for part, mask in (source.masks or {}).items()}
    description: dict[str, Any] = {
        "nodes": graph.num_nodes,
        "directed": graph.directed,
        "both_ways": graph.both_ways,
        "median_weight": _median(topology.sides[0].weights),
        "ids": put_column(arrays, "ids", graph.keys),
        "columns": put_table(arrays, "columns", graph.table),
        "options": asdict(source.options),
        "source": {name: getattr(source, name) for name in SOURCE_FIELDS},
    }
    if graph.edges is not None:
        arrays |= {f"edges.{name}": numbers for name, numbers in graph.edges.ends.items()}
        columns = put_table(arrays, "edges.columns", graph.edges.table)
        description["edges"] = {"rows": len(graph.edges.source), "columns": columns}
        description["edges"]["decimal"] = graph.edges.origin.decimal
        description["edges"]["end_names"] = graph.edges.origin.end_names
    if graph.database is not None:
        description["database"] = put_database(arrays, graph.database)
        description |= {"node_table": graph.node_table, "dated": graph.dated}
    if source.labels is not None:
        arrays["label_lines"] = source.labels.lines
        description["labels"] = {"name": source.labels.name, "columns": source.labels.columns}
    text = json.dumps(description, default=lambda number: number.item()).encode()
    arrays["description"] = np.frombuffer(text, np.uint8)
    mark = {"kind": "store", "format": FORMAT, "version": __version__}
    with whole_file(path, source.paths, overwrite) as draft:
        kept = {name: array for name, array in arrays.items() if array is not None}
        write_arrays(draft, kept, {MARK: json.dumps(mark)}, checksums=True)


def _put_links(arrays: dict[str, Any], key: str, links: Adjacency) -> None:
    arrays[f"{key}.indptr"], arrays[f"{key}.indices"] = links.indptr, links.indices
    arrays[f"{key}.values"] = links.weights


def _degrees(links: Adjacency) -> np.ndarray:
    spans = scratch.slices(links.shape[0], 1 << 14)
    return np.concatenate([links.take(np.arange(s.start, s.stop)).row_sums for s in spans])


def _median(weights: np.ndarray | None) -> float:
    if weights is None or not len(weights):
        return 1.0
    return float(np.median(scratch.spooled([weights], np.float32), overwrite_input=True))
