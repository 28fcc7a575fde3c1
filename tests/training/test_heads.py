"""A head of another kind trains through the same loop."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from nodewise.models import NETWORKS
from nodewise.models.heads import Head
from nodewise.models.inputs import Context
from nodewise.models.recipe import Recipe
from nodewise.models.weights import Weight
from nodewise.training.batches import Batches
from nodewise.training.loop import Trainer
from tests.training.problems import papers

PAPERS = papers()


class PairHead(Head):
    def __init__(self, width):
        super().__init__()
        self.weight, self.bias = Weight(width, width), torch.nn.Parameter(torch.tensor(-1.0))

    def forward(self, vectors, examples, context):
        sources, targets = examples.T
        return (self.weight(vectors)[sources] * vectors[targets]).sum(1) + self.bias


class SameClass:
    held_out = None

    def __init__(self, network, seed):
        self.network, self.batches = network, Batches(PAPERS.inputs, None, network.reach, True)
        pairs = np.random.default_rng(seed).integers(PAPERS.inputs.count, size=(10_000, 2))
        self.pairs = torch.tensor(pairs)
        self.same = torch.tensor(PAPERS.values[pairs[:, 0]] == PAPERS.values[pairs[:, 1]])

    def scores(self, seed):
        (batch,) = self.batches.epoch(seed)
        return self.network.run(batch.x, batch.graph, Context(seed), examples=self.pairs)

    def losses(self, seed):
        yield functional.binary_cross_entropy_with_logits(self.scores(seed), self.same.float())

    def validate(self):
        return {}


@pytest.mark.parametrize("model", ["gcn", "sage", "diffusion"])
def test_a_pair_head_learns_which_nodes_share_a_class(model):
    network = NETWORKS[model](1000, 16, layers=2, dropout=0.1, seed=0)
    network.use_head(PairHead(network.width))
    Trainer(network, SameClass(network, 0), Recipe(epochs=60, weight_decay=0), 0).run()
    unseen = SameClass(network, 1)
    assert ((unseen.scores(None) > 0) == unseen.same).float().mean() > 0.9  # always "no": 0.75


@pytest.mark.parametrize("model", NETWORKS)
def test_node_examples_are_rows_of_the_outputs(model):
    network, rows = NETWORKS[model](1000, 4, seed=0), torch.tensor([7, 2])
    given = PAPERS.inputs.layer_input(), PAPERS.inputs.topology, Context(seed=1)
    assert torch.equal(network.run(*given, examples=rows), network.run(*given)[rows])
