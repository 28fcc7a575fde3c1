"""What a network is shown and asked in training."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import log_softmax, softmax

from nodewise.models import MLP, Diffusion
from nodewise.models.inputs import Context
from nodewise.models.recipe import Recipe
from nodewise.ops.noise import derive
from nodewise.training.consistency import BALANCE
from nodewise.training.loop import Trainer
from nodewise.training.memory import Budget
from nodewise.training.supervised import Supervised
from tests.training.problems import CLASSES, papers

SAMPLED = {"sampled": True, "budget": Budget(batch_size=16)}


class Spy(Diffusion):
    """Notes, for each step, whose labels it is shown and whose it is asked for."""

    def run(self, x, graph, context, evidence=None):
        nodes = np.arange(len(evidence)) if graph.inputs is None else graph.inputs
        self.shown.append(set(nodes[evidence.any(1).numpy()]))
        return super().run(x, graph, context, evidence)


@pytest.mark.parametrize("settings", [{}, SAMPLED], ids=["whole", "sampled"])
@pytest.mark.parametrize("consistency", [0.0, 1.0])
def test_a_network_is_never_shown_the_label_that_it_is_asked_for(settings, consistency):
    problem = papers(**settings)
    asked = []

    class Numbered:
        """A task whose labels are the nodes' numbers, so the loss sees who is asked."""

        prior = problem.task.prior

        def tensor(self, values, device):
            return torch.tensor(values)

        def weighted_loss(self, scores, truth, weights):
            asked[-1] = set(truth.tolist())
            return scores.sum()

    network = Spy(1000, CLASSES, layers=2, evidence=CLASSES + 1, seed=0)
    network.shown = []
    numbered = replace(problem, task=Numbered(), values=np.arange(problem.inputs.count))
    objective = Supervised(network, numbered, Recipe(consistency=consistency), False)
    for seed in range(12):
        losses = objective.losses(seed)
        for _ in range(objective.batches.steps):
            asked.append(set())
            next(losses)
    assert all(not (shown & wanted) for shown, wanted in zip(network.shown, asked, strict=True))
    assert set().union(*network.shown) == set().union(*asked) == set(problem.train)


def test_labels_as_inputs_teach_nothing_without_links():
    """If its own label reached a node, this network would copy it and its loss would vanish."""
    problem = papers(labels=200)
    network = MLP(1000, CLASSES, input_dropout=0.999, evidence=CLASSES + 1, seed=0)
    recipe = Recipe(epochs=40)
    trainer = Trainer(network, Supervised(network, problem, recipe, False), recipe, 0)
    trainer.run()
    assert np.mean([epoch["train_loss"] for epoch in trainer.history[-10:]]) > 1


def test_the_loss_is_cross_entropy_plus_each_pass_s_distance_from_the_consensus():
    problem = papers(labels=42)  # unequal classes
    network = MLP(1000, CLASSES, seed=0)
    network.head.weight.matrix.data *= 100  # so that the passes differ
    recipe = Recipe(consistency=3.0, passes=2, temperature=0.4)
    found = next(Supervised(network, problem, recipe, False).losses(5))

    x, graph = problem.inputs.layer_input(), problem.inputs.topology
    contexts = [Context(derive(derive(5, 0), number)) for number in range(2)]
    scores = np.stack([network.run(x, graph, context).detach().numpy() for context in contexts])
    entropy = -log_softmax(scores, 2)[:, problem.train, problem.values[problem.train]].mean()
    shares = softmax(scores, 2)
    mean = shares.mean(0)
    consensus = (mean * (np.array(problem.task.prior) / mean.mean(0)) ** BALANCE) ** (1 / 0.4)
    consensus /= consensus.sum(1, keepdims=True)
    distance = ((shares - consensus) ** 2).sum(2).mean()
    assert distance > 0.05
    assert found.item() == pytest.approx(entropy + 3 * distance, rel=1e-4)


def test_consistency_makes_a_network_surer_of_the_unlabelled_nodes():
    problem = papers()

    def confidence(consistency):
        network = Diffusion(1000, CLASSES, layers=2, seed=0)
        recipe = Recipe(epochs=60, consistency=consistency, passes=2)
        Trainer(network, Supervised(network, problem, recipe, True), recipe, 0).run()
        scores = network.eval()(problem.inputs.layer_input(unit=True), problem.inputs.topology)
        return scores[problem.val].softmax(1).amax(1).mean().item()

    assert confidence(2.0) > confidence(0.0) + 0.05
