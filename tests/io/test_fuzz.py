"""Damaged files end in a result or an InputError, and a damaged store never in another result."""

import random
from contextlib import suppress
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io

from nodewise import InputError, prepare, read_graph
from tests.io.ods import write_ods

EDGES = pd.DataFrame(
    {"source": ["a", "b,é", "c"], "target": ["c", "a", "c"], "weight": [1.5, 2, 3]}
)
NETWORK = nx.from_pandas_edgelist(EDGES, edge_attr=True)
WRITERS = {
    "csv": EDGES.to_csv,
    "csv.gz": EDGES.to_csv,
    "txt": lambda path: nx.write_edgelist(nx.path_graph(5), path),
    "jsonl": lambda path: EDGES.to_json(path, orient="records", lines=True),
    "parquet": EDGES.to_parquet,
    "xlsx": EDGES.to_excel,
    "ods": lambda path: write_ods(path, [list(EDGES), *EDGES.values.tolist()]),
    "graphml": lambda path: nx.write_graphml(NETWORK, path),
    "gexf": lambda path: nx.write_gexf(NETWORK, path),
    "gml": lambda path: nx.write_gml(NETWORK, path),
    "npz": lambda path: np.savez(path, edge_index=[[0], [1]], x=np.eye(2), y=[0, 1]),
    "mtx": lambda path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(NETWORK)),
}


def damaged_copies(path, count):
    rng, whole = random.Random(0), path.read_bytes()
    for trial in range(count):
        content = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content) + 1)
            patch = rng.choices(b'",;\t \n\r#[]{}<0-9\0\xff', k=rng.randrange(3))
            content[at : at + rng.choice([0, 1, 1, 20])] = patch
        damaged = path.with_name(f"{'graph' if trial % 4 else 'nodes'}-{trial}-{path.name}")
        damaged.write_bytes(content)
        yield damaged


def test_damaged_files(tmp_path, read_capped):
    whole = [tmp_path / f"whole.{suffix}" for suffix in WRITERS]
    for path, write in zip(whole, WRITERS.values(), strict=True):
        write(path)
    damaged = [copy for path in whole for copy in damaged_copies(path, 60)]
    results = read_capped(whole + damaged)
    assert all(isinstance(nodes, int) for nodes in results[: len(whole)])
    assert len(results) == len(whole + damaged) and all(results)


def everything(graph):
    links = [side.to_scipy().toarray() for side in (graph.arcs, *graph.topology.sides)]
    rows = [*graph.edges.ends.values(), *map(np.asarray, graph.edges.table.values())]
    arrays = [graph.ids, *graph.columns.values(), *links, *rows, graph.topology.loops]
    return repr([array.tolist() for array in arrays]), graph.source.remarks


def test_a_flipped_bit_in_a_store_is_refused_or_changes_nothing(tmp_path):
    nodes = {"id": ["a", "b,é", "c"], "n": [1, None, 3], "v": [[1, 2], [3, 4], None]}
    expected = everything(prepare(nodes=nodes, edges=EDGES, out=tmp_path / "store"))
    rng, whole = random.Random(0), (tmp_path / "store").read_bytes()
    for trial in range(400):
        content = bytearray(whole)
        content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        (damaged := tmp_path / str(trial)).write_bytes(content)
        with suppress(InputError):
            assert everything(read_graph(damaged)) == expected


def test_format_2_still_opens():
    """The fixture is never written again."""
    graph = read_graph(Path(__file__).parents[1] / "fixtures" / "format-2.store")
    assert graph.typed_ids(slice(None)).tolist() == [7, 3, 9]
    assert {name: column.tolist()[:2] for name, column in graph.columns.items()} == {
        "word": ["é", None],
        "n": [1, 2],
        "flag": ["true", "false"],
        "day": ["2024-01-31", None],
        "tags": [("p", "q"), None],
        "v": [[1, 2], [3, 4]],
    }
    assert (graph.edges.source.tolist(), graph.edges.target.tolist()) == ([0, 0, 1], [1, 1, 2])
    assert graph.edges.table["weight"].to_pylist() == [1, 2, 0.5]
    assert graph.arcs.weights.tolist() == [3, 0.5]
