"""The memory that a job plans for, beside what it takes, on jobs of many shapes.

Each is one command in a process of its own, for two epochs. The peak is that of its resident
pages, libraries and mapped files included. It must be at most the plan, and at least a third of a
plan that passes 1 GB. Run it twice on a new machine, since the first run compiles kernels.
"""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import table

UNITS = {"kB": 1e-3, "MB": 1, "GB": 1e3}


@dataclass(frozen=True)
class Shape:
    """``hubs`` nodes, if any, are one end of every edge. ``words`` is the length of a text."""

    command: str
    nodes: int
    degree: int = 5
    features: int = 16
    classes: int = 5
    known: float = 0.2
    hubs: int = 0
    words: int = 0
    several_labels: bool = False


SHAPES = {
    "many classes": Shape("fit --model gcn", 12_000, classes=2_000, known=0.8),
    "many labels": Shape("fit --model sage", 20_000, classes=500, known=0.8, several_labels=True),
    "wide features": Shape("fit --model gat", 30_000, features=3_000),
    "wide network": Shape("fit --model sage --hidden 4096 --layers 4", 150),
    "deep": Shape("fit --model gcn --hidden 128 --layers 32 --residual --norm", 40_000),
    "hubs": Shape("fit --model sage --aggregator lstm", 10_000, degree=30, hubs=40, known=0.02),
    "star": Shape("fit --model gat --hidden 32", 400_000, degree=1, hubs=1, known=0.001),
    "many edges": Shape("fit --model agnn --directed", 50_000, degree=120),
    "text": Shape("fit --model sage", 50_000, words=80),
    "sampled": Shape(
        "fit --model sage --hidden 256 --layers 3 --memory 1500MB", 200_000, known=0.02
    ),
    "embeddings": Shape("embed", 100_000),
    "auto": Shape("fit", 100_000, known=0.3),
    "auto, star": Shape("fit", 400_000, degree=1, hubs=1, known=0.001),
    "auto, star, few labels": Shape("fit", 400_000, degree=1, hubs=1, known=0.00005),
    "auto, text": Shape("fit --directed", 40_000, features=100, words=40, known=0.05),
    "auto, many classes": Shape("fit", 6_000, classes=1_000, known=0.8),
}


def generate(shape, folder):
    rng, count = np.random.default_rng(0), shape.nodes
    classes = np.arange(count) % shape.classes
    labels = [f"c{c}" for c in classes]
    if shape.several_labels:
        labels = [f"{label};c{rng.integers(shape.classes)}" for label in labels]
    x = rng.standard_normal((count, shape.features), np.float32)
    x[np.arange(count), classes % shape.features] += 1
    nodes = {
        "id": np.arange(count),
        "x": pa.FixedSizeListArray.from_arrays(x.ravel(), shape.features),
        "label": pa.array(labels, mask=rng.random(count) > shape.known),
    }
    if shape.words:
        words = rng.zipf(1.2, (count, shape.words)) % 50_000
        nodes["text"] = [" ".join(f"w{word}" for word in row) for row in words]
    source = np.repeat(np.arange(count), shape.degree)
    edges = {"source": source, "target": rng.integers(shape.hubs or count, size=len(source))}
    pq.write_table(pa.table(nodes), folder / "nodes.parquet")
    pq.write_table(pa.table(edges), folder / "edges.parquet")


def measured(shape, folder, threads):
    """The plan and the peak, in megabytes."""
    out = "out.npy" if shape.command.startswith("embed") else "run"
    files = f"--nodes nodes.parquet --edges edges.parquet --target label --out {out}"
    words = [sys.executable, "-m", "nodewise", *f"{shape.command} {files} --epochs 2".split()]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, cwd=folder, env=environment, text=True, **pipes) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(said)
    number, unit = re.search(r"^Training on .*?about ([\d.,]+) (\w+)", said, re.M).groups()
    return float(number.replace(",", "")) * UNITS[unit], usage.ru_maxrss * 1024 / 1e6


def main(bench):
    rows, wrong = [], []
    for name, shape in SHAPES.items():
        if not re.search(bench.args.only, name):
            continue
        with tempfile.TemporaryDirectory() as folder:
            # A command's peak starts from this process's, which must therefore stay small.
            maker = get_context("fork").Process(target=generate, args=(shape, Path(folder)))
            maker.start()
            maker.join()
            plan, peak = measured(shape, folder, bench.args.threads)
        print(f"{name}: planned {plan:,.0f} MB, took {peak:,.0f}", file=sys.stderr)
        rows.append(
            (name, f"{shape.nodes:,}", f"`{shape.command}`", f"{plan:,.0f}", f"{peak:,.0f}")
        )
        if peak > plan or (plan > 1000 and peak < plan / 3):
            wrong.append(name)
    print(table(("Shape", "Nodes", "Command", "Plan, MB", "Peak, MB"), rows))
    if wrong:
        sys.exit(f"The plan is wrong for: {', '.join(wrong)}")
