"""Opening a store. docs/large-graphs.md defines its formats, and every one must keep opening.

Each array is checked against its checksum when it is first needed: the links and ids at once, a
column or the edge rows when something asks for them.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

from nodewise import __version__
from nodewise.errors import InputError
from nodewise.files.container import CHECKSUMS, checksum, map_arrays
from nodewise.files.provenance import MARK
from nodewise.graph.graph import EdgeRows, Graph, LabelRows, Source
from nodewise.graph.topology import Topology
from nodewise.ops.adjacency import Adjacency, check_range
from nodewise.options.field import flag
from nodewise.options.reading import TIME_OPTIONS, ReadOptions, is_none
from nodewise.store.columns import Arrays, stored_column
from nodewise.store.database import stored_database
from nodewise.tables.views import LazyMapping

FORMAT = 2
# Those that are plain JSON. One that a store lacks takes its default.
_NOT_JSON = ("paths", "options", "lines", "masks", "labels")
SOURCE_FIELDS = tuple(spec.name for spec in fields(Source) if spec.name not in _NOT_JSON)


def open_store(path: Path, options: ReadOptions) -> Graph:
    """Of the reading options, the weights can still be left out; the rest were settled before."""
    graph = _read(path)
    made, topology = graph.source.options, graph.topology
    if is_none(options.weight) and topology.weighted:
        assert graph.arcs is not None
        loops = None if topology.loops is None else np.sign(topology.loops)
        topology = Topology(tuple(side.with_weights(None) for side in topology.sides), loops)
        source = replace(graph.source, options=replace(made, weight="none"))
        arcs = graph.arcs.with_weights(None)
        return replace(graph, topology=topology, arcs=arcs, both_ways=None, source=source)
    if options.weight and not is_none(options.weight) and is_none(made.weight):
        raise InputError(
            f"{path} was prepared without weights, but --weight or the model asks for "
            f"{options.weight!r}. Prepare it again with --weight."
        )
    heeded = "weight", "directed", "per", "schema", *TIME_OPTIONS
    given = {name: value for name, value in vars(options).items() if name not in heeded}
    late = [flag(name) for name, value in given.items() if value not in (None, vars(made)[name])]
    if not late:
        return graph
    remark = f"{path} is already prepared, so {', '.join(late)} had no effect."
    return replace(graph, source=replace(graph.source, remarks=(*graph.source.remarks, remark)))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (SafetensorError, OSError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} is truncated, damaged or not a store ({error}). Copy it again, or make it "
            "again with nodewise prepare."
        ) from error


def _read(path: Path) -> Graph:
    with _reading(path):
        mapped, metadata = map_arrays(path)
        mark = json.loads(metadata.get(MARK, "{}"))
        if mark.get("kind") != "store":
            raise InputError(f"{path} is not a graph. Give the store that nodewise prepare wrote.")
        if mark["format"] > FORMAT:
            raise InputError(
                f"{path} has format {mark['format']}, from a newer nodewise ({mark['version']}); "
                f"this one ({__version__}) reads up to format {FORMAT}. Upgrade nodewise."
            )
        arrays: Arrays = mapped
        if mark["format"] != 1:
            arrays = _checked(mapped, json.loads(metadata[CHECKSUMS]))
        elif zlib.crc32(mapped["description"].tobytes()) != mark["crc32"]:
            raise ValueError("its checksum does not match")
        return _graph(arrays, json.loads(arrays["description"].tobytes()), path)


def _checked(mapped: Arrays, sums: Mapping[str, str]) -> Arrays:
    if sums.keys() != mapped.keys():
        raise ValueError("its arrays are not those that its checksums list")

    def array(name: str) -> np.ndarray:
        if checksum(mapped[name]) != sums[name]:
            raise ValueError(f"the checksum of {name} does not match")
        return mapped[name]

    return LazyMapping(mapped, array)


def _graph(arrays: Arrays, about: Mapping[str, Any], path: Path) -> Graph:
    """The links are gone through once, even without checksums: kernels trust every index."""
    count = about["nodes"]
    keys = stored_column(arrays, "ids", about.get("ids", {"kind": "text"}), count)
    table = _table(arrays, "columns", about["columns"], count, path)
    sides = tuple(_links(arrays, key, count) for key in ("in", "out")[: 1 + about["directed"]])
    topology = Topology(sides, _per_node(arrays.get("loops"), count))
    vars(topology)["median_weight"] = about["median_weight"]  # cached, so as not to copy weights
    plain: dict[str, Any] = {k: v for k, v in about["source"].items() if k in SOURCE_FIELDS}
    plain |= {name: tuple(value) for name, value in plain.items() if isinstance(value, list)}
    if labels := about.get("labels"):
        plain["labels"] = LabelRows(labels["name"], tuple(labels["columns"]), arrays["label_lines"])
    known = {spec.name for spec in fields(ReadOptions)}
    source = Source(
        **plain,
        paths=(str(path.absolute()),),
        options=ReadOptions(**{k: v for k, v in about["options"].items() if k in known}),
        lines=arrays.get("lines"),
        masks={k[6:]: arrays[k] for k in arrays if k.startswith("masks.")} or None,
    )
    edges = _edge_rows(arrays, about["edges"], count, path) if "edges" in about else None
    arcs = _links(arrays, "arcs", count)
    graph = Graph(keys, table, topology, arcs, about["both_ways"], source, edges)
    if "database" not in about:
        return graph
    database = stored_database(arrays, about["database"])
    return replace(graph, database=database, node_table=about["node_table"], dated=about["dated"])


def _table(arrays: Arrays, key: str, columns: list[Any], count: int, path: Path) -> LazyMapping:
    positions = {column["name"]: position for position, column in enumerate(columns)}

    def column(name: str) -> Any:
        with _reading(path):
            at = positions[name]
            return stored_column(arrays, f"{key}.{at}", columns[at], count)

    return LazyMapping(positions, column)


def _edge_rows(arrays: Arrays, about: Mapping[str, Any], count: int, path: Path) -> EdgeRows:
    def end(name: str) -> np.ndarray:
        with _reading(path):
            check_range(numbers := arrays[f"edges.{name}"], count, "node numbers")
            return numbers

    table = _table(arrays, "edges.columns", about["columns"], about["rows"], path)
    names = about.get("end_names", Source.end_names)
    origin = Source("the edge table", decimal=about.get("decimal", "."), end_names=names)
    return EdgeRows(LazyMapping(("source", "target"), end), table, origin)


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
