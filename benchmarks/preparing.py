"""``prepare`` against the usual script, on the Parquet files of the suite ``large``.

The script holds everything in memory: pyarrow reads the tables, a pandas index numbers the
endpoints, SciPy merges repeats and adds the reverse edges, and ``np.save`` writes the arrays. Both
flush their files to the disk. Memory here counts mapped files too; ``large`` leaves them out.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy.sparse import coo_array

import nodewise as nw
from benchmarks.large import EDGES, generate

_SMALLEST = 0.001


def usual_script(folder):
    nodes, edges = (pq.read_table(folder / f"{name}.parquet") for name in ("nodes", "edges"))
    ids = pd.Index(nodes["id"].to_numpy())
    src, dst = (ids.get_indexer(edges[end].to_numpy()).astype(np.int32) for end in (0, 1))
    src, dst = src[src != dst], dst[src != dst]
    links = coo_array((np.ones(len(src), bool), (dst, src)), (len(ids), len(ids))).tocsr()
    links += links.T
    arrays = {
        "ids": ids.to_numpy(),
        "x": nodes["x"].combine_chunks().flatten().to_numpy().reshape(len(ids), -1),
        "label": nodes["label"].to_numpy(),
        "part": nodes["part"].combine_chunks().dictionary_encode().indices.to_numpy(),
        "indptr": links.indptr,
        "indices": links.indices,
    }
    for name, array in arrays.items():
        with (folder / f"{name}.npy").open("wb") as file:
            np.save(file, array)
            os.fsync(file.fileno())
    return links.indptr, links.indices, arrays["x"]


def our_way(folder):
    tables = {name: folder / f"{name}.parquet" for name in ("nodes", "edges")}
    graph = nw.prepare(**tables, out=folder / "store", overwrite=True)
    (links,) = graph.topology.sides
    return links.indptr, links.indices, graph.columns["x"]


def same(ours, theirs):
    assert all(map(np.array_equal, ours, theirs)), "the links or the features differ"


def main(bench):
    for scale in sorted({max(bench.args.scale * share, _SMALLEST) for share in (0, 0.1, 1)}):
        if bench.wants(name := f"prepare, {round(EDGES * scale):,} edges"):
            with tempfile.TemporaryDirectory() as place:
                generate(folder := Path(place), scale)
                ours, script = (partial(partial, way, folder) for way in (our_way, usual_script))
                bench.compare(name, ours, {"script": script}, agree=same)
