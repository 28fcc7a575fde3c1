"""Graphs that are arrays over numbered nodes: .npz files, PyG's Data, and sparse matrices."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import coo_array, load_npz

from nodewise.errors import InputError
from nodewise.graph.build import build_graph
from nodewise.graph.graph import Graph, Source
from nodewise.io import limits
from nodewise.io.files import File, reading
from nodewise.io.formats import node_arrays
from nodewise.options.reading import ReadOptions, is_none
from nodewise.tables.cells import Column
from nodewise.tables.convert import as_column
from nodewise.tables.names import listing

DIRECTED = "{} says that its edges are directed; that counts only with --directed."
_PYG = "the Data object"
_USED = {"edge_index", "num_nodes", "directed", "x", "y", "class_names", "edge_attr"}


def read_npz(file: File, options: ReadOptions) -> Graph:
    with reading(file.name, "NumPy .npz"):
        try:
            arrays = dict(np.load(file.open(), allow_pickle=False))
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise InputError(
                f"{file.name} holds pickled data, which is never loaded. Save plain arrays only."
            ) from error
        sparse = {"format", "shape", "data"} <= arrays.keys()
        matrix = node_arrays.checked(load_npz(file.open())) if sparse else None
    if matrix is None:
        return from_arrays(arrays, file.name, options)
    return from_matrix(matrix, file.name, options)


def read_matrix_market(file: File, options: ReadOptions) -> Graph:
    from scipy.io import mminfo, mmread

    with reading(file.name, "Matrix Market"):
        if b"\0" in (content := bytes(file.data) + b"\n"):
            raise ValueError("it is not text")
        _, _, entries, *_, symmetry = mminfo(io.BytesIO(content))
        if entries > 2 * len(content):
            raise ValueError(f"it announces {entries:,} entries, more than it can hold")
        matrix = mmread(io.BytesIO(content), spmatrix=False)
    return from_matrix(matrix, file.name, options, first=1, symmetric=symmetry == "symmetric")


def from_matrix(
    matrix: Any, name: str, options: ReadOptions, first: int = 0, symmetric: bool = False
) -> Graph:
    """Entry ``(i, j)`` is the weight of an edge from ``i`` to ``j``. Ids count from ``first``."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{name} has shape {matrix.shape} and type {matrix.dtype}, but an adjacency matrix is "
            "square and real. Give a list of edges as edges= instead."
        )
    entries = coo_array(matrix)
    stored = entries.data != 0
    arrays = {"edge_index": np.stack(entries.coords)[:, stored], "num_nodes": matrix.shape[0]}
    arrays["weight"] = entries.data[stored]
    return from_arrays(arrays | ({"directed": False} if symmetric else {}), name, options, first)


def from_pyg(data: Any, options: ReadOptions) -> Graph:
    if hasattr(data, "node_types"):
        raise InputError("The graph has several node types. Pass data.to_homogeneous().")
    arrays = {key: node_arrays.from_torch(value) for key, value in data.to_dict().items()}
    if "adj_t" in arrays and "edge_index" not in arrays:
        entries = arrays.pop("adj_t").tocoo()
        arrays |= {"edge_index": np.stack(entries.coords[::-1]), "edge_weight": entries.data}
    arrays.setdefault("edge_index", np.empty((2, 0), int))
    return from_arrays(arrays, _PYG, options)


def from_arrays(
    arrays: Mapping[str, Any], name: str, options: ReadOptions, first: int = 0
) -> Graph:
    def need(holds: object, rule: str) -> None:
        if not holds:
            raise InputError(f"{name}: {rule}.")

    need(
        "edge_index" in arrays,
        f"there is no array edge_index, only {listing(list(arrays))}. Save the edges as edge_index "
        "(a row of sources above a row of targets), any features as x and any labels as y",
    )
    need(not options.bipartite, "its nodes share one numbering, so --bipartite does not apply")
    edges = np.asarray(arrays["edge_index"])
    x, y = node_arrays.features(arrays, name), arrays.get("y")
    whole = edges.dtype.kind in "iu" or not edges.size
    need(edges.ndim == 2 and len(edges) == 2 and whole, "edge_index must be 2 × E whole numbers")
    sizes = [np.shape(part)[0] for part in (x, y) if part is not None and np.ndim(part)]
    last = int(edges.max()) if edges.size else -1
    declared = np.ravel(arrays.get("num_nodes", sizes[0] if sizes else last + 1))
    need(len(declared) == 1 and declared.dtype.kind in "iu", "num_nodes must be a whole number")
    count = int(declared[0])
    limits.check_count(count, limits.NODES, "nodes", name)
    need(count > 0, "there are no nodes")
    need(
        sizes or count <= limits.BARE_NODES + 10 * edges.size,
        f"it numbers {count:,} nodes for only {edges.shape[1]:,} edges. If those numbers are ids, "
        "give the edges as a table with the columns source and target",
    )
    inside = not edges.size or 0 <= edges.min() <= edges.max() < count
    need(inside, f"edge_index must hold node numbers from 0 to {count - 1}")
    need(set(sizes) <= {count}, f"x and y must have one row for each of the {count:,} nodes")
    columns: dict[str, Column] = {} if x is None else {"x": x}
    class_names = None
    if y is not None:
        columns["y"], class_names = node_arrays.labels(
            np.asarray(y), arrays.get("class_names"), name
        )
    weights, weight_key = _weights(arrays, edges, first, name, options)
    declared_directed = bool(np.all(arrays["directed"])) if "directed" in arrays else None
    remarks = [DIRECTED.format(name)] if declared_directed and not options.directed else []
    used = {*_USED, weight_key, *node_arrays.CSR, *node_arrays.MASKS.values()}
    if unused := [key for key in arrays if key not in used]:
        remarks.append(f"{name}: not used: {listing(unused)}.")
    source = Source(
        name=name,
        decimal=".",
        target=None if y is None else "y",
        class_names=class_names,
        masks=node_arrays.masks(arrays, count, name, name == _PYG),
        remarks=tuple(remarks),
    )
    edge_columns = {} if weights is None else {weight_key: as_column(weights)}
    extra = np.asarray(arrays.get("edge_attr", np.empty(0)))
    if extra.size and extra.shape[:1] == edges.shape[1:] and extra.dtype.kind in "biuf":
        edge_columns["edge_attr"] = extra.reshape(len(extra), -1).astype(np.float32)
    src, dst = edges.astype(np.int32)
    return build_graph(
        np.arange(first, first + count),
        columns,
        src,
        dst,
        weights,
        directed=bool(options.directed),
        source=source,
        symmetric=declared_directed is False,
        edge_columns=edge_columns,
    )


def _weights(
    arrays: Mapping[str, Any], edges: np.ndarray, first: int, name: str, options: ReadOptions
) -> tuple[np.ndarray | None, str]:
    key = options.weight or "weight"
    key = "edge_weight" if key == "weight" and key not in arrays else key
    if is_none(options.weight) or (options.weight is None and key not in arrays):
        return None, ""
    if key not in arrays:
        raise InputError(f"{name} has no weights named {options.weight!r}. Say --weight none.")
    weights = np.ravel(arrays[key])
    if len(weights) != edges.shape[1] or weights.dtype.kind not in "biuf":
        raise InputError(f"{name}: {key} must hold one number for each edge.")
    if not (good := (weights >= 0) & np.isfinite(weights)).all():
        bad = int(np.argmin(good))
        src, dst = edges[:, bad] + first
        raise InputError(
            f"{name}: the edge from {src} to {dst} weighs {weights[bad]}, but "
            "a weight is a finite number, 0 or more. Mend it, or say --weight none."
        )
    return weights, key
