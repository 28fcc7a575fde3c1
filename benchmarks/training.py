"""A whole epoch, training step and validation pass, of the loop that ``NodeClassifier`` runs.

Each peer gets the same weights, and its outputs must agree with ours before it is timed. Its graph
is prepared beforehand. Cora's features are dense for the peers, as in their examples, except where
PyG is hand-fed a sparse tensor.
"""

import contextvars
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import torch

import nodewise as nw
from benchmarks import graphs
from benchmarks.peers import dgl_layers, networks, pyg_layers
from nodewise.ops.pool import reusing_memory
from nodewise.training.loop import Trainer

WIDE = {"layers": 3, "hidden": 256}
GAT = {"model": "gat", "attention_dropout": 0.0}  # which the peers would pay more for
CASES = {
    "GCN, cora": ("cora", {"model": "gcn"}),
    "GCN, cora, sparse input": ("cora", {"model": "gcn"}),
    "AGNN, cora": ("cora", {"model": "agnn"}),
    "GAT, cora": ("cora", GAT),
    "GraphSAGE, cora": ("cora", {"model": "sage", "combine": "add"}),
    "GCN 3 x 256, large": ("large", {"model": "gcn", **WIDE}),
    "AGNN 64, large": ("large", {"model": "agnn", "hidden": 64}),
    "GAT, large": ("large", GAT),
    "GraphSAGE 3 x 256, large": ("large", {"model": "sage", "combine": "add", **WIDE}),
}
SHAPES = {
    f"{label}, {name}, {width} features": (name, options, width)
    for name, width in (
        ("star", 100),
        ("grid", 7),
        ("dense", 602),
        ("tiny_graphs", 100),
        ("tolokers", 7),
    )
    for label, options in (("GCN", {"model": "gcn", "hidden": 64}), ("GAT", GAT))
}


def arguments(parser):
    parser.add_argument("--shapes", action="store_true", help="train on the odd graphs instead")


def main(bench):
    for title, (name, options, *width) in (SHAPES if bench.args.shapes else CASES).items():
        if bench.wants(title):
            data = graphs.load(name, bench.args.scale)
            _compare(bench, title, _labelled(data, *width) if width else data, options)


def _labelled(data, width):
    rng, count = np.random.default_rng(0), data.num_nodes
    part = rng.integers(3, size=count)
    masks = {name: part == number for number, name in enumerate(("train", "val", "test"))}
    x = rng.standard_normal((count, width), np.float32)
    return replace(data, x=x, y=rng.integers(5, size=count), masks=masks)


def _compare(bench, title, data, options):
    graph = nw.read_graph(data.to_pyg())
    with mock.patch.object(Trainer, "run", autospec=True):  # set up, but not trained
        fitted = nw.NodeClassifier(**options).fit(graph).fitted_
    member = fitted.predictor.members[0]
    before = member.scores(fitted.inputs, fitted.predictor.task)[fitted.labels.val]

    def ours():
        # A graph of its own, so that the formats it derives count in our memory.
        with mock.patch.object(Trainer, "run", autospec=True) as run:
            nw.NodeClassifier(**options).fit(nw.read_graph(data.to_pyg()))
        with reusing_memory():  # as in Trainer.run, whose epochs the steps are
            trainer, context = run.call_args.args[0], contextvars.copy_context()

        def step():
            context.run(trainer._epoch, None)
            return before

        return step

    peer = partial(networks.epoch_of, fitted, torch.from_numpy(data.edge_index))
    sparse = "sparse" in title
    peers = {form: partial(peer, pyg_layers, form, sparse=sparse) for form in pyg_layers.FORMS}
    if sparse:
        del peers["PyG compiled"]  # it does not compile sparse tensors
    else:
        peers["DGL"] = partial(peer, dgl_layers)
    bench.compare(title, ours, peers)
