"""Named networks learn from a few labels at any depth, and from long texts."""

import numpy as np
import pytest
import torch

from nodewise.models import GCN
from nodewise.models.recipe import Recipe, for_labels
from nodewise.options.supervised import FitOptions
from nodewise.selection.named import named_network
from nodewise.training.loop import Trainer
from nodewise.training.progress import silent
from nodewise.training.supervised import Supervised
from tests.training.problems import CLASSES, papers

PAPERS = papers()
MODELS = [{"model": model} for model in ("gcn", "gln", "agnn", "gat", "sage")]
MODELS += [{"model": "sage", "aggregator": kind} for kind in ("max-pool", "mean-pool", "lstm")]


def fitted(problem, **options):
    """The member, and its accuracy on the nodes that it was not trained on."""
    trial = named_network(problem, FitOptions(**options), silent).finalists[0]
    return trial.member, np.mean(trial.scores[0].argmax(1) == problem.values[problem.val])


@pytest.mark.parametrize("deeper", [{"depth": 3}, {"layers": 4}], ids=str)
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_deep_network_learns(model, deeper):
    _, accuracy = fitted(PAPERS, epochs=60, **model, **deeper)
    assert accuracy > 0.75  # a constant guess gets 0.25


def test_long_texts_are_learned_as_short_ones_are():
    member, accuracy = fitted(papers(words=400), model="gcn", epochs=60, weight_decay=2e-3)
    assert member.unit
    assert accuracy > 0.9


def test_the_published_recipe_is_left_alone():
    member, _ = fitted(PAPERS, model="gat", epochs=1)
    rates = [member.settings[name] for name in ("dropout", "input_dropout", "attention_dropout")]
    assert rates == [0.6, 0.6, 0.6]
    assert not member.unit
    assert not member.network.inner_parameters()


def test_a_deep_network_keeps_as_much_as_a_shallow_one_unless_told_otherwise():
    member, _ = fitted(PAPERS, model="gcn", depth=2, epochs=1)
    assert (1 - member.settings["dropout"]) ** 4 == pytest.approx(0.5)
    member, _ = fitted(PAPERS, model="gcn", depth=2, epochs=1, dropout=0.3)
    assert member.settings["dropout"] == 0.3


@pytest.mark.parametrize(("labels", "inner_step"), [(300, 1e-4), (3000, 0.01), (10**6, 0.01)])
def test_inner_layers_learn_at_a_rate_that_grows_with_the_labels(labels, inner_step):
    network = GCN(1000, CLASSES, layers=3, seed=0)
    matrices = [hop.conv.neighbors[0].matrix for hop in network.hops]
    before = [matrix.detach().clone() for matrix in matrices]
    recipe = for_labels(Recipe(epochs=1), labels)
    Trainer(network, Supervised(network, PAPERS, recipe, False), recipe, 0).run()
    # Adam's first step moves a weight by the learning rate.
    steps = [torch.max(abs(new - old)).item() for new, old in zip(matrices, before, strict=True)]
    assert steps == pytest.approx([0.01, inner_step, 0.01], rel=0.01)
