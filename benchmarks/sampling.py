"""Neighbour sampling alone, and an epoch of sampled GraphSAGE.

Draws are random, so results are compared as counts of nodes, and as mean losses from the same
initial weights. pyg-lib is built for one version of torch: run this again in an environment
that has it, with ``--peers pyg``.
"""

from functools import partial

import numpy as np
import torch

from benchmarks import graphs
from benchmarks.harness import close
from benchmarks.peers import loaders
from nodewise.features.encoder import Features
from nodewise.graph.sampling import Sampler
from nodewise.graph.topology import Topology
from nodewise.models import GraphSAGE
from nodewise.models.recipe import Recipe
from nodewise.ops.adjacency import Adjacency
from nodewise.tasks import fit_task
from nodewise.training.inputs import Inputs
from nodewise.training.known import KnownLabels
from nodewise.training.loop import Trainer
from nodewise.training.memory import Budget
from nodewise.training.supervised import Problem, Supervised

BATCHES = 16  # different ones in each timed step, so that the cache does not hold their rows
TRAINING_SHARE = 0.08  # of the nodes, as in ogbn-products
EPOCHS = {"2 × 256": ((25, 10), 512), "3 × 256": ((15, 10, 5), 1024)}


def main(bench):
    if bench.wants(name := "sampling 25, 10 for 1,024 of 1 M nodes"):
        _sampling(bench, name, graphs.large(bench.args.scale * 1e6 / 169_343, features=1))
    for size, (fanouts, batch) in EPOCHS.items():
        if bench.wants(name := f"epoch of GraphSAGE {size}, fan-outs {fanouts}, batch {batch}"):
            _epoch(bench, name, graphs.load("large", bench.args.scale), fanouts, batch)


def _topology(data):
    source, target = data.edge_index
    indptr = np.searchsorted(target, np.arange(data.num_nodes + 1))
    return Topology((Adjacency(indptr, source, (data.num_nodes,) * 2),))


def _sampling(bench, name, data, fanouts=(25, 10)):
    order = np.random.default_rng(0).permutation(data.num_nodes)
    batches = order[: BATCHES * 1024].reshape(BATCHES, -1)

    def ours():
        sampler = Sampler(_topology(data))
        return lambda: [
            len(sampler.sample(rows, fanouts, k).nodes) for k, rows in enumerate(batches)
        ]

    peers = {"pyg-lib": loaders.pyg_sampler, "DGL": loaders.dgl_sampler}
    peers = {peer: partial(build, data, batches, fanouts) for peer, build in peers.items()}
    bench.compare(name, ours, peers, agree=partial(close, tolerance=0.1), per=BATCHES)


def _epoch(bench, name, data, fanouts, batch):
    rng, (count, width), classes = np.random.default_rng(0), data.x.shape, int(data.y.max()) + 1
    train = np.sort(rng.permutation(count)[: int(TRAINING_SHARE * count)])
    recipe = Recipe(lr=0.003, weight_decay=0.0)

    def network():
        style = {"combine": "add", "dropout": 0.5, "input_dropout": 0.0, "seed": 0}  # as the peers
        return GraphSAGE(width, classes, 256, len(fanouts), **style)

    def ours():
        features = Features(data.x, np.ones(count, bool), (("x", "vector", slice(0, width)),))
        task = fit_task("multiclass", classes, data.y[train])
        evidence, budget = (
            KnownLabels(train, task.matrix(data.y[train]), train % 5),
            Budget(fanout=fanouts, batch_size=batch),
        )
        inputs = Inputs(
            _topology(data), features, evidence, torch.device("cpu"), sampled=True, budget=budget
        )
        model, problem = network(), Problem(inputs, task, data.y, train, train[:0], 0)
        trainer = Trainer(model, Supervised(model, problem, recipe, False), recipe, 0)

        def step():
            trainer.run(trainer.epoch + 1)
            return trainer.history[-1]["train_loss"]

        return step

    weights = [(h.conv.sides[0].weight.matrix.t(), h.conv.own.matrix.t()) for h in network().hops]
    job = data, train, fanouts, batch, weights, recipe.lr
    peers = {"PyG": partial(loaders.pyg_epoch, *job), "DGL": partial(loaders.dgl_epoch, *job)}
    bench.compare(name, ours, peers, agree=partial(close, tolerance=0.1))
