"""Embeddings learned without labels, judged by a linear model on the graph's own split.

The linear model is scikit-learn's ``LogisticRegression`` with its default penalty, fitted on the
training nodes. Seconds are those of ``fit_transform`` on a graph already read, with warm kernels.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import nodewise as nw
from benchmarks import graphs
from benchmarks.harness import Unavailable, duration, table

GRAPHS = ("cora", "citeseer", "pubmed", "amazon_photo", "polblogs", "airports_usa", "large")
VARIANTS = {"default": {}, "untrained": {"epochs": 0}, "sampled": {"batch_size": 512}}
VARIANTS |= {model: {"model": model} for model in ("gln", "agnn", "gat", "sage")}


def arguments(parser):
    add = parser.add_argument_group("embeddings").add_argument
    add("--seeds", type=int, default=5, help="runs of each case (default 5)")
    add("--part", choices=("val", "test"), default="test", help="the nodes that are scored")


def main(bench):
    print(table(("Case", f"Accuracy on {bench.args.part}, %", "Time"), []))
    for name in GRAPHS:
        cases = {f"{name}, {label}": options for label, options in VARIANTS.items()}
        if not any(map(bench.wants, cases)):
            continue
        try:
            data = graphs.load(name, bench.args.scale)
        except Unavailable as reason:
            print(f"without {name}: {reason}", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory() as folder:
            graph = nw.read_graph(data.save(Path(folder) / "graph.npz"))
        for title in filter(bench.wants, cases):
            runs = [_run(graph, data, cases[title], bench.args, s) for s in range(bench.args.seeds)]
            scores, seconds = np.array(runs).T
            row = title, f"{scores.mean():.1f} ± {scores.std():.1f}", duration(np.median(seconds))
            print(table(row, []).splitlines()[0], flush=True)


def _run(graph, data, options, args, seed):
    start = time.perf_counter()
    vectors = nw.NodeEmbedder(seed=seed, **options).fit_transform(graph)
    seconds = time.perf_counter() - start
    train, scored = (np.atleast_2d(data.masks[part])[0] for part in ("train", args.part))
    probe = LogisticRegression(max_iter=500).fit(vectors[train], data.y[train])
    return 100 * probe.score(vectors[scored], data.y[scored]), seconds
