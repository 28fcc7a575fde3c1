"""Whole processes against a PyG script. The kernel cache is warm except for the first fit.

Cora's GCN trains for its default 200 epochs, and the others' for 20. The script writes no report,
and its explanation is GNNExplainer's. ``--effort fast`` is set beside the script's one GCN.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import graphs
from benchmarks.harness import Unavailable
from benchmarks.jobs import EPOCHS, as_good, dataset, ordinary_node, unlike

SCRIPT = Path(__file__).parent / "peers" / "pyg_script.py"
GRAPHS = ("cora", "tolokers", *graphs.GENERATED)
JOBS = ("fit --model gcn", "predict", "embed", "explain", "fit --effort fast", "first fit")


def python(*args, result=lambda: 0.0, cold=False):
    def step():
        with tempfile.TemporaryDirectory() as empty:
            env = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
            subprocess.run(
                [sys.executable, *map(str, args)], check=True, capture_output=True, env=env
            )
        return result()

    return lambda: step


def main(bench):
    torch = {"import torch": python("-c", "import torch")}
    with tempfile.TemporaryDirectory() as scratch:
        for args in (["--help"], ["demo", "--out", scratch]):
            if bench.wants(args[0]):
                bench.compare(args[0], python("-m", "nodewise", *args), torch)
    for name in GRAPHS:
        if jobs := [job for job in JOBS if bench.wants(f"{job}, {name}")]:
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    _compare(bench, name, jobs, Path(scratch), torch)
            except Unavailable as reason:
                print(f"without {name}: {reason}", file=sys.stderr)


def _compare(bench, name, jobs, folder, torch):
    data, run = dataset(name, bench.args.scale), folder / "run"
    graph, table, peer_table = data.save(folder / "graph.npz"), run / "p.csv", folder / "pyg.csv"
    epochs, test = 200 if name == "cora" else EPOCHS, np.atleast_2d(data.masks["test"])[0]
    node = ordinary_node(np.bincount(data.edge_index[1]))

    def accuracy(path, **layout):
        def read():
            return np.mean((np.loadtxt(path, delimiter=",", **layout).argmax(1) == data.y)[test])

        return read

    def ours(*args, out=None, **options):
        if out:
            options["result"] = accuracy(out, skiprows=1, usecols=range(3, 4 + data.y.max()))
        return python("-m", "nodewise", *args, "--graph", graph, "--overwrite", **options)

    def pyg(job, number=0):
        answers = {"result": accuracy(peer_table)} if job in ("fit", "predict") else {}
        args = job, graph, folder / "pyg.pt", peer_table, number
        return {"PyG script": python(SCRIPT, *args, **answers)}

    gcn = "fit", "--model", "gcn", *(() if name == "cora" else ("--epochs", epochs)), "--out", run
    fit, pyg_fit = ours(*gcn, out=run / "predictions.csv"), pyg("fit", epochs)
    auto = ours("fit", "--effort", "fast", "--out", folder, out=folder / "predictions.csv")
    cases = {
        "fit --model gcn": (fit, pyg_fit, as_good),
        "predict": (ours("predict", run, "--out", table, out=table), pyg("predict"), as_good),
        "embed": (ours("embed", run, "--out", folder / "e.npy"), pyg("embed"), unlike),
        "explain": (ours("explain", run, "--node", node), pyg("explain", node), unlike),
        "fit --effort fast": (auto, pyg_fit, as_good),
        "first fit": (ours(*gcn, cold=True), {"with a warm cache": ours(*gcn)}, unlike),
    }
    if JOBS[0] not in jobs and {"predict", "embed", "explain"} & {*jobs}:
        fit()(), pyg_fit["PyG script"]()()
    for job in jobs:
        step, peers, agree = cases[job]
        bench.compare(f"{job}, {name}", step, peers, agree=agree)
        if (job, name) == ("predict", "cora"):
            bench.compare(f"{job}, {name}", step, torch, agree=unlike)
