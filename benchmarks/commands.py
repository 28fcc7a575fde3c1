"""Whole processes on Cora. The kernel cache is warm except in the last case."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import graphs

SCRIPT = Path(__file__).parent / "peers" / "pyg_script.py"


def python(*args, result=lambda: 0.0, cold=False):
    def step():
        with tempfile.TemporaryDirectory() as empty:
            env = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
            subprocess.run(
                [sys.executable, *map(str, args)], check=True, capture_output=True, env=env
            )
        return result()

    return lambda: step


def mostly_agree(ours, theirs):
    """Two trainings from different random numbers give most nodes the same class."""
    assert np.mean(ours == theirs) > 0.85


def main(bench):
    with tempfile.TemporaryDirectory() as scratch:
        _compare(bench, Path(scratch))


def _compare(bench, folder):
    graph, run = graphs.load("cora").save(folder / "cora.npz"), folder / "run"
    table, peer_table = run / "predictions.csv", folder / "pyg.csv"

    def classes(path, **layout):
        return lambda: np.loadtxt(path, delimiter=",", **layout).argmax(1)

    def ours(*args, **options):
        answers = classes(table, skiprows=1, usecols=range(3, 10))
        return python(
            "-m", "nodewise", *args, "--graph", graph, "--overwrite", result=answers, **options
        )

    def pyg(job):
        return {
            "PyG script": python(
                SCRIPT, job, graph, folder / "pyg.pt", peer_table, result=classes(peer_table)
            )
        }

    fit, predict = ("fit", "--model", "gcn", "--out", run), ("predict", run, "--out", table)
    torch = {"import torch": python("-c", "import torch")}
    if bench.wants("--help"):
        bench.compare("--help", python("-m", "nodewise", "--help"), torch)
    if bench.wants("fit and predict"):
        bench.compare("fit --model gcn", ours(*fit), pyg("fit"), agree=mostly_agree)
        bench.compare("predict", ours(*predict), pyg("predict"), agree=mostly_agree)
        bench.compare("predict", ours(*predict), torch, agree=lambda *_: None)
    if bench.wants("first fit"):
        warm = {"with a warm cache": ours(*fit)}
        bench.compare("first fit --model gcn", ours(*fit, cold=True), warm)
