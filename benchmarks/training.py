"""A whole epoch, training step and validation pass, of the loop that ``NodeClassifier`` runs.

Each peer gets the same weights, and its outputs must agree with ours before it is timed. Its graph
is prepared beforehand. Cora's features are dense for the peers, as in their examples, except where
PyG is hand-fed a sparse tensor.

With ``--script``, our side is instead the peers' own script with our layers and dropout imported
into it, and with ``--script layers`` our layers alone.
"""

import contextvars
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch

import nodewise as nw
from benchmarks import graphs
from benchmarks.harness import Unavailable
from benchmarks.peers import dgl_layers, networks, our_layers, pyg_layers
from nodewise.ops.pool import reusing_memory
from nodewise.training.loop import Trainer

WIDE = {"layers": 3, "hidden": 256}
GAT = {"model": "gat", "attention_dropout": 0.0}  # which the peers would pay more for
SAGE = {"model": "sage", "combine": "add"}
DROP_INS = {
    "GCN": {"model": "gcn"},
    "AGNN": {"model": "agnn"},
    "GAT": GAT,
    "GATv2": GAT | {"attention_score": "gatv2"},
    "GraphSAGE": SAGE,
}
MODELS = DROP_INS | {"GLN": {"model": "gln"}, "Embedder": None}
MODELS |= {
    f"{a} aggregator": SAGE | {"aggregator": a} for a in ("gcn", "mean-pool", "max-pool", "lstm")
}
SIZED = {
    ("GCN, sparse input", "cora"): {"model": "gcn"},
    ("GCN 3 x 256", "large"): {"model": "gcn", **WIDE},
    ("AGNN 64", "large"): {"model": "agnn", "hidden": 64},
    ("GraphSAGE 3 x 256", "large"): SAGE | WIDE,
}
# A graph, and the width of the random features that it is given; None keeps its own.
MAIN = {"cora": None, "large": None, "tolokers": None, "twitter_ego": 100}
SHAPES = {"star": 100, "grid": 7, "dense": 602, "tiny_graphs": 100}


def arguments(parser):
    add = parser.add_argument_group("training").add_argument
    add("--shapes", action="store_true", help="train on the odd graphs instead")
    add("--script", nargs="?", const="both", choices=("both", "layers"), help="see above")


def main(bench):
    for name, width in (SHAPES if bench.args.shapes else MAIN).items():
        models = DROP_INS if bench.args.script else MODELS
        models = models | {label: options for (label, on), options in SIZED.items() if on == name}
        cases = {f"{label}, {name}": options for label, options in models.items()}
        if not any(map(bench.wants, cases)):
            continue
        try:
            data = _labelled(graphs.load(name, bench.args.scale), width)
        except Unavailable as reason:
            print(f"without {name}: {reason}", file=sys.stderr)
            continue
        for title in filter(bench.wants, cases):
            if cases[title] is None:
                _compare_embedder(bench, title, data)
            else:
                _compare(bench, title, data, cases[title])


def _labelled(data, width):
    if width is None:
        return replace(data, masks={k: np.atleast_2d(mask)[0] for k, mask in data.masks.items()})
    rng, count = np.random.default_rng(0), data.num_nodes
    part = rng.integers(3, size=count)
    masks = {name: part == number for number, name in enumerate(("train", "val", "test"))}
    x = rng.standard_normal((count, width), np.float32)
    edge_index = graphs.both_ways(data.edge_index, count)
    return graphs.Dataset(count, edge_index, x, rng.integers(5, size=count), masks)


def _prepared(estimator, data):
    """Set up on a graph of its own, so that the formats it derives count in its memory."""
    with mock.patch.object(Trainer, "run", autospec=True) as run:
        estimator.fit(nw.read_graph(data.to_pyg()))
    return estimator, run.call_args.args[0]


def _epochs(estimator, data, result):
    trainer = _prepared(estimator, data)[1]
    with reusing_memory():  # as in Trainer.run, whose epochs the steps are
        context = contextvars.copy_context()

    def step():
        context.run(trainer._epoch, None)
        return result

    return step


def _peers(peer):
    peers = {form: partial(peer, pyg_layers, form) for form in pyg_layers.FORMS}
    return peers | {"DGL": partial(peer, dgl_layers)}


def _compare(bench, title, data, options):
    fitted = _prepared(nw.NodeClassifier(**options), data)[0].fitted_
    member, sparse = fitted.predictor.members[0], "sparse" in title
    before = member.scores(fitted.inputs, fitted.predictor.task)[fitted.labels.val]
    script = partial(networks.epoch_of, fitted, torch.from_numpy(data.edge_index), sparse=sparse)
    ours = {
        None: lambda: _epochs(nw.NodeClassifier(**options), data, before),
        "both": partial(script, our_layers),
        "layers": partial(script, SimpleNamespace(layer_like=our_layers.layer_like)),
    }
    peers = _peers(script)
    if sparse:
        del peers["PyG compiled"], peers["DGL"]  # neither takes a sparse tensor
    bench.compare(title, ours[bench.args.script], peers)
    nw.nn.clear_cache()


def _compare_embedder(bench, title, data):
    estimator, trainer = _prepared(nw.NodeEmbedder(), data)
    member, batches = estimator.embedding_.member, trainer.objective.batches
    before, edge_index = member.outputs(batches.inputs), torch.from_numpy(data.edge_index)
    peer = partial(networks.walk_epoch_of, member, batches.inputs, batches, edge_index)
    bench.compare(title, lambda: _epochs(nw.NodeEmbedder(), data, before), _peers(peer))
