"""The default fit's processor time and accuracy, beside another checkout's, such as a release's.

Each side runs in a process of its own, which first makes a small fit to load the kernels.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import graphs, tasks
from benchmarks.auto import row
from benchmarks.harness import table

_WORKER = """
import sys, time
import pandas as pd, torch
import nodewise as nw

folder, threads = sys.argv[1:]
torch.set_num_threads(int(threads))
nodes, edges = (pd.read_parquet(f"{folder}/{name}") for name in ("nodes", "edges"))
few = nodes.sort_values("split", ascending=False)[:1500]
links = edges[edges.source.isin(few.id) & edges.target.isin(few.id)]
nw.NodeClassifier(split="split", epochs=2).fit(nw.read_graph(nodes=few, edges=links), "label")
graph, start = nw.read_graph(nodes=f"{folder}/nodes", edges=f"{folder}/edges"), time.process_time()
model = nw.NodeClassifier(split="split").fit(graph, "label")
print(time.process_time() - start, model.metrics_["test"]["accuracy"])
"""


def arguments(parser):
    parser.add_argument("--baseline", type=Path, help="the other checkout's src folder")


def facebook_pages(scale):
    """5% known."""
    nodes, edges = (
        pd.read_csv(tasks.FILES / "facebook_pages" / name)
        for name in tasks.TABLES["facebook_pages"][:2]
    )
    nodes = nodes.rename(columns={"page_type": "label"})
    return nodes, edges.set_axis(["source", "target"], axis=1), len(nodes) // 20


def pubmed(scale):
    """15 labels."""
    data = graphs.load("pubmed")
    nodes = pd.DataFrame({"id": range(data.num_nodes), "x": list(data.dense_x), "label": data.y})
    return nodes, pd.DataFrame(data.edge_index.T, columns=["source", "target"]), 15


def mixed(scale):
    """200,000 generated nodes with numbers, a category, a date and a text; 5% known."""
    data, rng = graphs.large(scale * 200_000 / 169_343, 6, 8), np.random.default_rng(0)
    count, y = data.num_nodes, data.y
    nodes = pd.DataFrame(data.x + (y[:, None] % 6 == np.arange(6)) / 2, columns=list("abcdef"))
    nodes["region"] = np.char.add(
        "r", np.where(rng.random(count) < 0.2, y, rng.integers(30, size=count)).astype(str)
    )
    nodes["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        rng.integers(900, size=count) + 20 * y, "D"
    )
    words = (
        np.where(rng.random((count, 6)) < 0.1, 50 * y[:, None], 0)
        + rng.zipf(1.3, (count, 6)) % 2000
    )
    vocabulary = np.array(["".join(rng.choice(list("aeioubdklmnprst"), 6)) for _ in range(2400)])
    nodes["note"] = [" ".join(text) for text in vocabulary[words]]
    edges = pd.DataFrame(data.edge_index.T, columns=["source", "target"])
    return nodes.assign(id=range(count), label=y), edges[edges.source < edges.target], count // 20


def run(src, folder, threads):
    command = [sys.executable, "-c", _WORKER, folder, str(threads)]
    path = os.pathsep.join([str(src), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": path}, check=True, stdout=subprocess.PIPE
    )
    return map(float, done.stdout.split())


def main(bench):
    print(table(["Job", "Seconds", "Accuracy", "Baseline's seconds", "Its accuracy", "Ratio"], []))
    for make in (facebook_pages, pubmed, mixed):
        if not bench.wants(make.__name__):
            continue
        nodes, edges, known = make(bench.args.scale)
        order = np.random.default_rng(0).permutation(len(nodes))
        nodes["split"] = np.where(order < known, "train", "test")
        with tempfile.TemporaryDirectory() as folder:
            nodes.to_parquet(f"{folder}/nodes")
            edges.to_parquet(f"{folder}/edges", index=False)
            seconds, accuracy = run(Path(__file__).parents[1] / "src", folder, bench.args.threads)
            cells = [f"{seconds:.1f}", f"{accuracy:.1%}"]
            if bench.args.baseline:
                before, accuracy = run(bench.args.baseline, folder, bench.args.threads)
                cells += [f"{before:.1f}", f"{accuracy:.1%}", f"{seconds / before:.2f}"]
        row(make.__name__, *cells)
