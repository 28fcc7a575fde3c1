"""The estimator's jobs, from a graph that is already read.

``gcn``: against PyG, which is given our encoder. Both train for 20 epochs (200 on Cora), and ours
also calibrates. PyG predicts with our weights. The report is set beside t-SNE of 2,000 points.
``auto``: at ``effort="fast"``, beside the time that its members spend training. Each job runs once,
so the first explanation also encodes the graph.
``growth``: each job of a GCN at ``--scale``, as a multiple of its cost at a tenth of that size. It
is in processor seconds, so give it ``--threads 1``.
"""

import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch

import nodewise as nw
from benchmarks import graphs, tasks
from benchmarks.harness import Unavailable, close, duration, table
from nodewise.io.write import write_table
from nodewise.members.network import NetworkMember
from nodewise.members.trees import Trees

GRAPHS = ("cora", "tolokers", "facebook_pages", *graphs.GENERATED)
JOBS = ("fit", "predict", "predict to CSV", "embed", "explain", "explain the hub", "report")
EPOCHS = 20


def dataset(name, scale):
    """A bare shape gets four classes, 32 noisy features, and a tenth each to train and validate."""
    data, rng = graphs.load(name, scale), np.random.default_rng(0)
    if data.y is not None:
        return data
    y, part = rng.integers(4, size=data.num_nodes), rng.choice(3, data.num_nodes, p=[0.1, 0.1, 0.8])
    x = 0.3 * rng.standard_normal((4, 32))[y] + rng.standard_normal((data.num_nodes, 32))
    masks = {name: part == number for number, name in enumerate(("train", "val", "test"))}
    return replace(data, x=x.astype(np.float32), y=y, masks=masks)


def ordinary_node(degrees):
    return int(np.argsort(degrees, kind="stable")[len(degrees) // 2])


def as_good(ours, theirs):
    """Short trainings from other random numbers differ by several points, but not by ten."""
    assert ours > theirs - 0.1, f"the test accuracies are {ours:.3f} and {theirs:.3f}"


def unlike(ours, theirs):
    """For two methods whose results are not meant to be equal."""


def cases(bench, titles, names=GRAPHS, scale=1.0):
    for name in names:
        if not any(bench.wants(f"{title}, {name}") for title in titles):
            continue
        try:
            if name in tasks.TABLES:
                case = tasks.load(name, 0)
                yield name, case.graph, case.target
            else:
                with tempfile.TemporaryDirectory() as folder:
                    path = dataset(name, scale * bench.args.scale).save(Path(folder) / "graph.npz")
                    graph = nw.read_graph(path)
                yield name, graph, None
        except (Unavailable, nw.InputError) as reason:
            print(f"without {name}: {reason}", file=sys.stderr)


def uses(model, graph, folder):
    """What is done with a fitted model. The estimator keeps the graph that it last explained."""
    degrees = graph.adjacency.counts
    node, hub = graph.ids[[ordinary_node(degrees), degrees.argmax()]]
    return {
        "predict": lambda: model.predict_proba(graph),
        "predict to CSV": lambda: write_table(
            folder / "ours.csv", model.predict_batches(graph), overwrite=True
        ),
        "embed": lambda: model.embed(graph),
        "explain": lambda: model.explain(graph, node),
        "explain the hub": lambda: model.explain(graph, hub),
        "report": lambda: model.save_report(folder / "report.html"),
    }


def gcn(bench, folder):
    from benchmarks.peers.pyg_jobs import Jobs

    for name, graph, target in cases(bench, [f"gcn {job}" for job in JOBS]):
        epochs = 200 if name == "cora" else EPOCHS
        model = nw.NodeClassifier(model="gcn", epochs=epochs)

        def fit(model=model, graph=graph, target=target):
            return model.fit(graph, target).metrics_["test"]["accuracy"]

        fit()
        degrees, peer = graph.adjacency.counts, Jobs(model.fitted_)
        peers = {
            "fit": ("PyG", partial(peer.fit, epochs), as_good),
            "predict": ("PyG", peer.predict, close),
            "predict to CSV": ("PyG, pandas", partial(peer.write, folder / "pyg.csv"), unlike),
            "embed": ("PyG", peer.embed, close),
            "explain": ("GNNExplainer", peer.explainer(ordinary_node(degrees)), unlike),
            "explain the hub": ("GNNExplainer", peer.explainer(degrees.argmax()), unlike),
            "report": ("t-SNE", peer.map, unlike),
        }
        for job, step in ({"fit": fit} | uses(model, graph, folder)).items():
            title, theirs, agree = peers[job]
            rival = {title: lambda theirs=theirs: theirs}
            if bench.wants(case := f"gcn {job}, {name}"):
                bench.compare(case, lambda step=step: step, rival, agree=agree)


def seconds(step, clock=time.perf_counter):
    start = clock()
    step()
    return clock() - start


def auto(bench, folder):
    spent, rows = [], []

    def clocked(kind):
        original = kind.fit

        def fit(*args, **options):
            spent.append(seconds(lambda: original(*args, **options)))

        return mock.patch.object(kind, "fit", fit)

    model = nw.NodeClassifier(effort="fast")
    with tempfile.TemporaryDirectory() as other:  # warms the kernels and the imports
        small = nw.read_graph(dataset("grid", 0.05).save(Path(other) / "graph.npz"))
    for step in uses(model.set_params(epochs=2).fit(small), small, folder).values():
        step()
    for name, graph, target in cases(bench, ["auto"]):
        spent.clear()
        with clocked(NetworkMember), clocked(Trees):
            fit = seconds(lambda g=graph, t=target: model.set_params(epochs=None).fit(g, t))
        times = {job: seconds(step) for job, step in uses(model, graph, folder).items()}
        rows.append(
            [name, duration(fit), f"{sum(spent) / fit:.0%}", *map(duration, times.values())]
        )
    if rows:
        print(table(["auto", "fit", "Of that, training", *times], rows))


def growth(bench, folder):
    def times(graph):
        model = nw.NodeClassifier(model="gcn", epochs=EPOCHS)
        steps = {"fit": lambda: model.fit(graph)} | uses(model, graph, folder)
        rounds = range(1 + bench.args.repeats)
        return {k: min(seconds(do, time.process_time) for _ in rounds) for k, do in steps.items()}

    rows, sizes = [], (cases(bench, ["growth"], graphs.GENERATED, scale) for scale in (0.1, 1))
    for (name, small, _), (_, large, _) in zip(*sizes, strict=True):
        before, after = times(small), times(large)
        rows.append([name, *(f"{after[job] / before[job]:.1f}x" for job in after)])
    if rows:
        print(table(["At ten times the size", *after], rows))


def main(bench):
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        for part in (gcn, auto, growth):
            part(bench, Path(folder))
            print()
