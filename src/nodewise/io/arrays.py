"""Graphs that are arrays over numbered nodes: .npz files, PyG's Data, and sparse matrices."""

import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from nodewise.errors import InputError
from nodewise.graph.build import build_graph
from nodewise.graph.graph import Column, Graph, Source
from nodewise.io import limits, node_arrays
from nodewise.io.files import File, damaged
from nodewise.io.keys import no_weight
from nodewise.io.names import listing
from nodewise.io.texts import objects
from nodewise.options.reading import ReadOptions

DIRECTED = "{} says that its edges are directed; that counts only with --directed."
_PYG = "the Data object"
_USED = {"edge_index", "num_nodes", "directed", "x", "y", "class_names"}


def read_npz(file: File, options: ReadOptions) -> Graph:
    try:
        with file.path.open("rb") as raw, np.load(raw, allow_pickle=False) as archive:
            arrays = dict(archive)
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        if "allow_pickle" in str(error):
            raise InputError(
                f"{file.name} holds pickled data, which is never loaded. Save plain arrays only."
            ) from error
        raise damaged(file.name, "NumPy .npz", error) from error
    if {"format", "shape", "data"} <= arrays.keys():
        from scipy.sparse import load_npz

        return from_matrix(load_npz(file.path), file.name, options)
    return from_arrays(arrays, file.name, options)


def read_matrix_market(file: File, options: ReadOptions) -> Graph:
    from scipy.io import mminfo, mmread

    try:
        rows, columns, entries, *_, symmetry = mminfo(file.path)
        limits.check_count(max(rows, columns), limits.NODES, "nodes", file.name)
        if entries > 2 * file.path.stat().st_size:
            raise ValueError(f"it announces {entries:,} entries, more than it can hold")
        matrix = mmread(file.path, spmatrix=False)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise damaged(file.name, "Matrix Market", error) from error
    return from_matrix(matrix, file.name, options, first=1, symmetric=symmetry == "symmetric")


def from_matrix(
    matrix: Any, name: str, options: ReadOptions, first: int = 0, symmetric: bool = False
) -> Graph:
    """Entry ``(i, j)`` is the weight of an edge from ``i`` to ``j``. Ids count from ``first``."""
    from scipy.sparse import coo_array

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

    need("edge_index" in arrays, f"there is no array edge_index, only {listing(list(arrays))}")
    edges, x, y = (
        np.asarray(arrays["edge_index"]),
        node_arrays.features(arrays, name),
        arrays.get("y"),
    )
    whole = edges.dtype.kind in "iu" or not edges.size
    need(edges.ndim == 2 and len(edges) == 2 and whole, "edge_index must be 2 × E whole numbers")
    sizes = [np.shape(part)[0] for part in (x, y) if part is not None and np.ndim(part)]
    declared = np.ravel(arrays.get("num_nodes", sizes[0] if sizes else edges.max(initial=-1) + 1))
    need(len(declared) == 1 and declared.dtype.kind in "iu", "num_nodes must be a whole number")
    count = int(declared[0])
    limits.check_count(count, limits.NODES, "nodes", name)
    need(count > 0, "there are no nodes")
    inside = not edges.size or 0 <= edges.min() <= edges.max() < count
    need(inside, f"edge_index must hold node numbers from 0 to {count - 1}")
    need(set(sizes) <= {count}, f"x and y must have one row for each of the {count:,} nodes")
    columns: dict[str, Column] = {} if x is None else {"x": x}
    class_names = None
    if y is not None:
        columns["y"], class_names = node_arrays.labels(
            np.asarray(y), arrays.get("class_names"), name
        )
    weights, weight_key = _weights(arrays, edges + first if first else edges, name, options)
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
    ids = objects(list(map(str, range(first, first + count))))
    directed, symmetric = bool(options.directed), declared_directed is False
    src, dst = edges
    return build_graph(
        ids, columns, src, dst, weights, directed=directed, source=source, symmetric=symmetric
    )


def _weights(
    arrays: Mapping[str, Any], edges: np.ndarray, name: str, options: ReadOptions
) -> tuple[np.ndarray | None, str]:
    key = options.weight or "weight"
    key = "edge_weight" if key == "weight" and key not in arrays else key
    if no_weight(options) or (options.weight is None and key not in arrays):
        return None, ""
    if key not in arrays:
        raise InputError(f"{name} has no weights named {options.weight!r}. Say --weight none.")
    weights = np.ravel(arrays[key])
    if len(weights) != edges.shape[1] or weights.dtype.kind not in "biuf":
        raise InputError(f"{name}: {key} must hold one number for each edge.")
    if not (good := (weights >= 0) & np.isfinite(weights)).all():
        bad = int(np.argmin(good))
        raise InputError(
            f"{name}: the edge from {edges[0, bad]} to {edges[1, bad]} weighs {weights[bad]}, but "
            "a weight is a finite number, 0 or more. Mend it, or say --weight none."
        )
    return weights, key
