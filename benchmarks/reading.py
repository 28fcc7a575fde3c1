"""Files and other libraries' graphs to a ``Graph``, against the usual way to a SciPy adjacency.

For tables that is pandas: read both, number the endpoints with an index of the ids, and let SciPy
merge repeats and add the reverse edges. Both sides must arrive at the same links.
"""

import tempfile
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy.sparse import coo_array

import nodewise as nw
from nodewise.tables.cells import single_chunk
from nodewise.tables.convert import as_column
from nodewise.tables.ids import IdIndex


def tables(edges, ids="user_{:011x}", columns=0, star=False):
    """Ten edges a node, with endpoints drawn uniformly, which no cache helps with."""
    rng, count = np.random.default_rng(0), edges // (1 if star else 10)
    numbers = rng.choice(16**11, count, replace=False) if ids else rng.permutation(count)
    names = np.array([ids.format(n) for n in numbers.tolist()], object) if ids else numbers
    src, dst = (np.zeros(count, int), np.arange(count)) if star else rng.choice(count, (2, edges))
    values = {f"word_{k}": (rng.random(count) < 0.02).astype(int) for k in range(columns)}
    nodes = pd.DataFrame({"id": names} | values)
    return nodes, pd.DataFrame({"source": names[src], "target": names[dst]})


def undirected(src, dst, count):
    src, dst = src[src != dst], dst[src != dst]
    links = coo_array((np.ones(len(src), bool), (dst, src)), (count, count)).tocsr()
    return links + links.T


def numbered(nodes, edges):
    ids = pd.Index(nodes["id"])
    return ids.get_indexer(edges["source"]), ids.get_indexer(edges["target"]), len(ids)


def frames(_, nodes, edges):
    return {"nodes": nodes, "edges": edges}, lambda: undirected(*numbered(nodes, edges))


def files(form, folder, *both):
    paths = {role: folder / f"{role}.{form}" for role in ("nodes", "edges")}
    for frame, path in zip(both, paths.values(), strict=True):
        getattr(frame, f"to_{form}")(path, index=False)
    return paths, lambda: undirected(*numbered(*map(getattr(pd, f"read_{form}"), paths.values())))


def workbook(folder, nodes, edges):
    with pd.ExcelWriter(path := folder / "graph.xlsx") as book:
        nodes.to_excel(book, sheet_name="nodes", index=False)
        edges.to_excel(book, sheet_name="edges", index=False)
    read = partial(pd.read_excel, path, sheet_name=None)
    return {"graph": path}, lambda: undirected(*numbered(**read()))


def _arrays(*both):
    *ends, count = numbered(*both)
    return {"edge_index": np.stack(ends), "x": np.ones((count, 100), np.float32)}


def _from_arrays(arrays):
    return undirected(*np.asarray(arrays["edge_index"]), len(arrays["x"]))


def npz(folder, *both):
    np.savez(path := folder / "graph.npz", **_arrays(*both))
    return {"graph": path}, lambda: _from_arrays(np.load(path))


def pyg(_, *both):
    import torch
    from torch_geometric.data import Data

    data = Data(**{name: torch.from_numpy(array) for name, array in _arrays(*both).items()})
    return {"graph": data}, partial(_from_arrays, data)


def networkx(_, nodes, edges):
    network = nx.Graph()
    network.add_nodes_from(nodes["id"], size=1.5)
    network.add_edges_from(edges.query("source != target").itertuples(index=False))

    def usual():
        pd.DataFrame([values for _, values in network.nodes(data=True)])
        return nx.to_scipy_sparse_array(network)

    return {"graph": network}, usual


CSV, PARQUET = partial(files, "csv"), partial(files, "parquet")
# How it is given, its shape, and its numbers of edges.
CASES = {
    "CSV": (CSV, {}, (5_000, 1_000_000, 10_000_000)),
    "CSV, whole-number ids": (CSV, {"ids": None}, (5_000, 1_000_000, 10_000_000)),
    "CSV, ids of 100 characters": (CSV, {"ids": "{:011x}".rjust(96, "x")}, (500_000,)),
    "CSV, a star": (CSV, {"star": True}, (500_000,)),
    "CSV, 1,500 columns": (CSV, {"columns": 1_500}, (30_000,)),
    "Parquet": (PARQUET, {}, (5_000, 1_000_000)),
    "Parquet, whole-number ids": (PARQUET, {"ids": None}, (5_000, 1_000_000)),
    "data frames": (frames, {}, (5_000, 1_000_000)),
    "data frames, whole-number ids": (frames, {"ids": None}, (5_000, 1_000_000)),
    "workbook": (workbook, {}, (5_000,)),
    ".npz": (npz, {"ids": None}, (5_000, 1_000_000)),
    "PyG": (pyg, {"ids": None}, (5_000, 1_000_000)),
    "NetworkX": (networkx, {}, (5_000, 200_000)),
}


def same(graph, links):
    (ours,) = graph.topology.sides
    links.sort_indices()
    assert np.array_equal(ours.indptr, links.indptr), "the degrees differ"
    assert np.array_equal(ours.indices, links.indices), "the neighbours differ"


def numbering(bench, edges):
    """The id index against Arrow's own look-up, which it has to beat to be worth its kernel."""
    nodes, links = tables(edges)
    ids, ends = as_column(nodes["id"].to_numpy()), as_column(links["source"].to_numpy())

    def ours():
        index = IdIndex()
        index.add(ids)
        return index.add(ends)

    arrow = {"index_in": lambda: lambda: pc.index_in(ends, single_chunk(ids))}
    name = f"numbering ids, {edges:,} endpoints"
    bench.compare(name, lambda: ours, arrow, agree=np.testing.assert_array_equal)


def main(bench):
    if bench.wants("numbering ids"):
        numbering(bench, max(100, round(10_000_000 * bench.args.scale)))
    for kind, (give, shape, sizes) in CASES.items():
        for edges in (max(100, round(size * bench.args.scale)) for size in sizes):
            if bench.wants(name := f"{kind}, {edges:,} edges"):
                with tempfile.TemporaryDirectory() as folder:
                    given, usual = give(Path(folder), *tables(edges, **shape))
                    ours = partial(partial, nw.read_graph, **given)
                    bench.compare(name, ours, {"usual": lambda step=usual: step}, agree=same)
