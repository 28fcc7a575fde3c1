"""A graph of ogbn-products' size, from Parquet through ``prepare``, ``fit`` and ``predict``.

Each command is a process of its own. Its memory is the peak of its resident pages that no file
backs, read from ``/proc`` fifty times a second. ``--scale 0.1`` gives a tenth of the size.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import nodewise as nw
from benchmarks.harness import table
from nodewise.graph.sampling import Sampler

NODES, EDGES, FEATURES, CLASSES = 2_449_029, 61_859_140, 100, 47
BATCH, SHARES = 1024, [0.08, 0.02, 0.9]  # of train, val and test
NETWORK = f"--model sage --layers 3 --hidden 256 --epochs 1 --batch-size {BATCH} --lr 0.003"


def arguments(parser):
    add = parser.add_argument_group("large").add_argument
    add("--folder", help="where the files go, about 3 GB of them (default: the temporary folder)")


def generate(folder, scale):
    """Power-law degrees, shuffled ids, and two links in three within a class; 8% train."""
    rng, count = np.random.default_rng(0), round(NODES * scale)
    ids, means = rng.permutation(count), 0.15 * rng.standard_normal((CLASSES, FEATURES), np.float32)
    classes = np.argsort(ids) % CLASSES

    def nodes(rows):
        x = means[classes[rows]] + rng.standard_normal((len(rows), FEATURES), np.float32)
        split = rng.choice(["train", "val", "test"], len(rows), p=SHARES)
        x = pa.FixedSizeListArray.from_arrays(x.ravel(), FEATURES)
        return {"id": rows, "x": x, "label": classes[rows], "part": split}

    def edges(rows):
        source, target = ((count - CLASSES) * rng.random((2, len(rows))) ** 2.5).astype(np.int64)
        target += (source - target) % CLASSES * (rng.random(len(rows)) < 2 / 3)
        return {"source": ids[source], "target": ids[target]}

    for make, total, step in ((nodes, count, 100_000), (edges, round(EDGES * scale), 1_000_000)):
        pieces = (
            pa.table(make(np.arange(at, min(at + step, total)))) for at in range(0, total, step)
        )
        first, path = next(pieces), folder / f"{make.__name__}.parquet"
        with pq.ParquetWriter(path, first.schema, use_dictionary=False) as file:
            file.write_table(first)
            for piece in pieces:
                file.write_table(piece)


def measured(command, folder, threads):
    """Wall seconds, processor seconds and megabytes."""
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    words, start, peak = [sys.executable, "-m", "nodewise", *command.split()], time.monotonic(), 0
    process = subprocess.Popen(words, cwd=folder, env=environment, stdout=sys.stderr)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = max(peak, sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status))))
        time.sleep(0.02)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return time.monotonic() - start, ended[2].ru_utime + ended[2].ru_stime, peak * 1024 / 1e6


def sampled_edges(store):
    """In an epoch. A batch's neighbourhoods overlap less in a larger graph, so it has more."""
    topology = nw.read_graph(store).topology
    count, rng = topology.shape[0], np.random.default_rng(0)
    sample = Sampler(topology).sample(rng.choice(count, BATCH, replace=False), (15, 10, 5), 0)
    return sum(block.sides[0].num_edges for block in sample.blocks) * SHARES[0] * count / BATCH


def main(bench):
    commands = {
        "prepare": "prepare --nodes nodes.parquet --edges edges.parquet --out store",
        "fit": f"fit --graph store --target label --split part {NETWORK} --out run",
        "predict": "predict run --graph store --out all.parquet",
        "predict --only": "predict run --graph store --only 1,2,3 --out some.csv",
    }
    with tempfile.TemporaryDirectory(dir=bench.args.folder) as name:
        generate(folder := Path(name), bench.args.scale)
        results = {k: measured(c, folder, bench.args.threads) for k, c in commands.items()}
        rows = [
            (step, *(f"{figure:,.0f}" for figure in figures)) for step, figures in results.items()
        ]
        print(table(("Command", "Wall, s", "Processor, s", "Memory, MB"), rows))
        print(f"\nThe store takes {(folder / 'store').stat().st_size / 1e6:,.0f} MB.")
        print(f"The epoch samples about {sampled_edges(folder / 'store') / 1e6:,.0f} M edges.")
