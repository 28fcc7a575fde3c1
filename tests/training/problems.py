"""Small seeded problems, as a member is given them."""

import numpy as np
import torch
from scipy.sparse import csr_array

from nodewise.features.encoder import Features
from nodewise.tasks import MultiClass
from nodewise.training.inputs import Inputs
from nodewise.training.known import FOLDS, KnownLabels
from nodewise.training.supervised import Problem
from tests.graphs import of_edges

CLASSES = 4


def papers(words=20, count=300, labels=40, vocabulary=1000, **settings):
    """Papers that mostly cite their own class, each with a bag of ``words`` that sums to 1."""
    rng = np.random.default_rng(0)
    values = np.arange(count) % CLASSES
    source = np.repeat(np.arange(count), 2)
    inside = (source + CLASSES * rng.integers(1, count // CLASSES, len(source))) % count
    target = np.where(rng.random(len(source)) < 0.95, inside, rng.integers(count, size=len(source)))
    bags = np.zeros((count, vocabulary), np.float32)
    for node, value in enumerate(values):
        odds = np.where(np.arange(vocabulary) % CLASSES == value, 4.0, 1.0)
        bags[node, rng.choice(vocabulary, words, replace=False, p=odds / odds.sum())] = 1 / words
    features = Features(csr_array(bags), None, (("words", "bag", slice(0, vocabulary)),))
    train, val = np.arange(labels), np.arange(labels, count)
    task = MultiClass.fit(CLASSES, values[train])
    known = KnownLabels(train, task.matrix(values[train]), train % FOLDS)
    topology = of_edges(count, np.column_stack([source, target])).topology
    inputs = Inputs(topology, features, known, torch.device("cpu"), **settings)
    return Problem(inputs, task, values, train, val, seed=0)
