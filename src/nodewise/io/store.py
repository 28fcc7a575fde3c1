"""The store: a graph in one memory-mapped file. docs/large-graphs.md defines the format.

Every later version must open format 1. Add to it only what an older reader may ignore; for
anything else, raise ``FORMAT`` and keep reading the old one.
"""

import json
import zlib
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from scipy.sparse import csr_array

from nodewise import __version__
from nodewise.errors import InputError
from nodewise.files.provenance import MARK
from nodewise.graph.graph import Column, Graph, Source
from nodewise.graph.topology import Topology
from nodewise.io.keys import no_weight
from nodewise.io.store_file import map_arrays
from nodewise.io.store_texts import stored_texts
from nodewise.ops.adjacency import Adjacency
from nodewise.options.field import flag
from nodewise.options.reading import ReadOptions

FORMAT = 1
# Those that are plain JSON. One that a store lacks takes its default.
SOURCE_FIELDS = tuple(
    spec.name for spec in fields(Source) if spec.name not in ("paths", "options", "lines", "masks")
)
Arrays = dict[str, Any]


def open_store(path: Path, options: ReadOptions) -> Graph:
    """Of the reading options, the weights can still be left out; the rest were settled before."""
    graph = _read(path)
    made, topology = graph.source.options, graph.topology
    if no_weight(options) and topology.weighted:
        assert graph.arcs is not None
        loops = None if topology.loops is None else np.sign(topology.loops)
        topology = Topology(tuple(side.with_weights(None) for side in topology.sides), loops)
        source = replace(graph.source, options=replace(made, weight="none"))
        return Graph(
            graph.ids, graph.columns, topology, graph.arcs.with_weights(None), None, source
        )
    if options.weight and not no_weight(options) and no_weight(made):
        raise InputError(
            f"{path} was prepared without weights, but --weight or the model asks for "
            f"{options.weight!r}. Prepare it again with --weight."
        )
    given = {
        name: value for name, value in vars(options).items() if name not in ("weight", "directed")
    }
    late = [flag(name) for name, value in given.items() if value not in (None, vars(made)[name])]
    remarks = [f"{path} is already prepared, so {', '.join(late)} had no effect."] * bool(late)
    return replace(graph, source=replace(graph.source, remarks=(*graph.source.remarks, *remarks)))


def _read(path: Path) -> Graph:
    """Nothing is loaded, but the links are gone through once: kernels trust every index."""
    try:
        arrays, metadata = map_arrays(path)
        mark = json.loads(metadata.get(MARK, "{}"))
        if mark.get("kind") != "store":
            raise InputError(f"{path} is not a graph. Give the store that nodewise prepare wrote.")
        if mark["format"] > FORMAT:
            raise InputError(
                f"{path} has format {mark['format']}, from a newer nodewise ({mark['version']}); "
                f"this one ({__version__}) reads up to format {FORMAT}. Upgrade nodewise."
            )
        if zlib.crc32(text := arrays["description"].tobytes()) != mark["crc32"]:
            raise ValueError("its checksum does not match")
        return _graph(arrays, json.loads(text), path)
    except InputError:
        raise
    except (SafetensorError, OSError, KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is truncated, damaged or not a store ({error}). Copy it again, or make it "
            "again with nodewise prepare."
        ) from error


def _graph(arrays: Arrays, about: Mapping[str, Any], path: Path) -> Graph:
    count = about["nodes"]
    ids = _column(arrays, "ids", {"kind": "text"}, count)
    columns = {
        column["name"]: _column(arrays, f"columns.{at}", column, count)
        for at, column in enumerate(about["columns"])
    }
    sides = tuple(_links(arrays, key, count) for key in ("in", "out")[: 1 + about["directed"]])
    topology = Topology(sides, _per_node(arrays.get("loops"), count))
    vars(topology)["median_weight"] = about["median_weight"]  # cached, so as not to copy weights
    plain: dict[str, Any] = {k: v for k, v in about["source"].items() if k in SOURCE_FIELDS}
    plain |= {name: tuple(value) for name, value in plain.items() if isinstance(value, list)}
    known = {spec.name for spec in fields(ReadOptions)}
    source = Source(
        **plain,
        paths=(str(path.absolute()),),
        options=ReadOptions(**{k: v for k, v in about["options"].items() if k in known}),
        lines=arrays.get("lines"),
        masks={k[6:]: mask for k, mask in arrays.items() if k.startswith("masks.")} or None,
    )
    return Graph(ids, columns, topology, _links(arrays, "arcs", count), about["both_ways"], source)


def _column(arrays: Arrays, key: str, about: Mapping[str, Any], count: int) -> Column:
    if about["kind"] == "numbers":
        return _per_node(arrays[f"{key}.values"], count)
    if about["kind"] == "sparse":
        parts = arrays[f"{key}.values"], arrays[f"{key}.indices"], arrays[f"{key}.indptr"]
        checked = Adjacency(parts[2], parts[1], (count, about["width"]))
        narrow = np.int32 if checked.num_edges < 2**31 else np.int64  # or SciPy copies the indices
        return csr_array((*parts[:2], parts[2].astype(narrow)), checked.shape)
    lists = {"text": False, "lists": True}[about["kind"]]
    return _per_node(stored_texts(key, arrays, lists), count)


def _links(arrays: Arrays, key: str, count: int) -> Adjacency:
    parts = arrays[f"{key}.indptr"], arrays[f"{key}.indices"]
    links = Adjacency(*parts, (count, count), arrays.get(f"{key}.values"))
    if f"{key}.degrees" in arrays:
        vars(links)["row_sums"] = _per_node(arrays[f"{key}.degrees"], count)
    return links


def _per_node(array: Any, count: int) -> Any:
    if array is not None and len(array) != count:
        raise ValueError(f"an array has {len(array)} rows for {count} nodes")
    return array
