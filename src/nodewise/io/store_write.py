"""A graph to a store."""

import json
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.sparse import issparse

from nodewise import __version__
from nodewise.files import scratch
from nodewise.files.atomic import PathLike, whole_file
from nodewise.files.provenance import MARK
from nodewise.graph.graph import Column, Graph
from nodewise.io.store import FORMAT, SOURCE_FIELDS, Arrays
from nodewise.io.store_file import write_arrays
from nodewise.io.store_texts import text_arrays
from nodewise.io.texts import Texts
from nodewise.ops.adjacency import Adjacency


def write_store(graph: Graph, path: PathLike, overwrite: bool = False) -> None:
    """Whole or not at all. Mapped arrays pass through in pieces."""
    source, topology, arrays = graph.source, graph.topology, Arrays()
    _put_column(arrays, "ids", graph.ids)
    columns = [
        {"name": name, **_put_column(arrays, f"columns.{at}", column)}
        for at, (name, column) in enumerate(graph.columns.items())
    ]
    for name, links in zip(("in", "out"), topology.sides, strict=False):
        _put_links(arrays, name, links)
        if links.weights is not None:
            arrays[f"{name}.degrees"] = _degrees(links)
    _put_links(arrays, "arcs", graph.adjacency if graph.arcs is None else graph.arcs)
    arrays |= {"loops": topology.loops, "lines": source.lines}
    arrays |= {f"masks.{part}": mask.astype(bool) for part, mask in (source.masks or {}).items()}
    description = {
        "nodes": graph.num_nodes,
        "directed": graph.directed,
        "both_ways": graph.both_ways,
        "median_weight": _median(topology.sides[0].weights),
        "columns": columns,
        "options": asdict(source.options),
        "source": {name: getattr(source, name) for name in SOURCE_FIELDS},
    }
    text = json.dumps(description, default=lambda number: number.item()).encode()
    arrays["description"] = np.frombuffer(text, np.uint8)
    mark = {"kind": "store", "format": FORMAT, "version": __version__, "crc32": zlib.crc32(text)}
    with whole_file(path, source.paths, overwrite) as draft:
        kept = {name: array for name, array in arrays.items() if array is not None}
        write_arrays(draft, kept, {MARK: json.dumps(mark)})


def _put_column(arrays: Arrays, key: str, column: Column) -> dict[str, Any]:
    if issparse(column):
        _put_links(arrays, key, column)
        arrays[f"{key}.indptr"] = column.indptr.astype(np.int64)
        return {"kind": "sparse", "width": column.shape[1]}
    if column.dtype != object:
        arrays[f"{key}.values"] = column
        return {"kind": "numbers"}
    texts = Texts.of(column)
    arrays |= text_arrays(key, texts)
    return {"kind": "lists" if texts.lists else "text"}


def _put_links(arrays: Arrays, key: str, matrix: Any) -> None:
    values = matrix.weights if isinstance(matrix, Adjacency) else matrix.data
    arrays[f"{key}.indptr"], arrays[f"{key}.values"] = matrix.indptr, values
    arrays[f"{key}.indices"] = matrix.indices.astype(np.int32, copy=False)


def _degrees(links: Adjacency) -> np.ndarray:
    spans = scratch.slices(links.shape[0], 1 << 14)
    return np.concatenate([links.take(np.arange(s.start, s.stop)).row_sums for s in spans])


def _median(weights: np.ndarray | None) -> float:
    if weights is None or not len(weights):
        return 1.0
    return float(np.median(scratch.spooled([weights], np.float32), overwrite_input=True))
