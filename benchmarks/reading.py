"""Two CSV files with text ids to a Graph, against pandas and a dict.

    python benchmarks/reading.py [--edges 1000000 10000000] [--rounds 3] [--only nodewise]

Each reading runs in a fresh process, the readers taking turns; imports are not timed. The peer
stops at two arrays of node numbers. nodewise also merges repeats, adds the reverse edges and
builds the CSR adjacency. Both must arrive at the same set of edges.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

EDGES_PER_NODE = 10


def generate(folder, edges):
    """Ids of 16 characters, and endpoints drawn uniformly, which no cache helps with."""
    rng, nodes = np.random.default_rng(0), edges // EDGES_PER_NODE
    ids = np.array([f"user_{n:011x}" for n in rng.choice(16**11, nodes, replace=False)], "S16")
    (folder / "nodes.csv").write_bytes(b"id\n" + b"\n".join(ids.tolist()) + b"\n")
    with (folder / "edges.csv").open("wb") as file:
        file.write(b"source,target\n")
        for start in range(0, edges, 100_000):
            rows = np.empty(min(100_000, edges - start), "S16,S1,S16,S1")
            rows["f0"], rows["f2"] = ids[rng.integers(nodes, size=(2, len(rows)))]
            rows["f1"], rows["f3"] = b",", b"\n"
            file.write(rows.tobytes())


def with_nodewise():
    from nodewise.io.read import read_graph

    read_graph(nodes={"id": ["a"]}, edges=[("a", "a")])  # loads DuckDB and the cached kernels

    def read(folder):
        arcs = read_graph(nodes=folder / "nodes.csv", edges=folder / "edges.csv").arcs
        return arcs.indices, arcs.targets()

    return read


def with_pandas():
    import pandas as pd

    def read(folder):
        nodes, edges = (
            pd.read_csv(folder / f"{name}.csv", dtype=str) for name in ("nodes", "edges")
        )
        number = {id_: k for k, id_ in enumerate(nodes["id"])}
        return edges["source"].map(number).to_numpy(), edges["target"].map(number).to_numpy()

    return read


READERS = {"nodewise": with_nodewise, "pandas": with_pandas}


def peak_megabytes():
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def measure(reader, folder):
    read = READERS[reader]()
    before, start = peak_megabytes(), time.perf_counter()
    src, dst = read(folder)
    seconds, megabytes = time.perf_counter() - start, peak_megabytes() - before
    keys = np.sort(src.astype(np.int64) << 32 | dst)
    digest = int(np.bitwise_xor.reduce(keys[np.diff(keys, prepend=-1) != 0] * 1_000_003))
    return {"seconds": seconds, "megabytes": megabytes, "digest": digest}


def compare(edges, rounds, readers):
    runs = {reader: [] for reader in readers}
    with tempfile.TemporaryDirectory() as folder:
        # A child inherits its parent's peak memory, so the parent stays small.
        subprocess.run([sys.executable, __file__, "--child", str(edges), folder], check=True)
        for _ in range(rounds):
            for reader in readers:
                command = [sys.executable, __file__, "--child", reader, folder]
                runs[reader].append(json.loads(subprocess.check_output(command)))
    if len({run["digest"] for results in runs.values() for run in results}) != 1:
        raise SystemExit("the readers disagree about the edges")
    seconds = {name: statistics.median(r["seconds"] for r in runs[name]) for name in readers}
    for name in readers:
        megabytes = max(run["megabytes"] for run in runs[name])
        ratio = seconds[name] / seconds[readers[0]]
        print(
            f"{edges:>11,} edges  {name:9}{seconds[name]:6.2f} s {ratio:5.1f}x {megabytes:6.0f} MB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--edges", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=READERS)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child is None:
        for edges in args.edges:
            compare(edges, args.rounds, [args.only] if args.only else list(READERS))
    elif args.child[0] in READERS:
        print(json.dumps(measure(args.child[0], Path(args.child[1]))))
    else:
        generate(Path(args.child[1]), int(args.child[0]))


if __name__ == "__main__":
    main()
