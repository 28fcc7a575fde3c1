import numpy as np
import pytest
import torch

from nodewise.features.encoder import Features
from nodewise.training.inputs import Inputs
from nodewise.training.memory import Budget
from nodewise.training.unsupervised import TEMPERATURE, WalkBatches, walk_loss
from tests.graphs import of_edges


def test_the_loss_and_its_gradient_are_a_cross_entropy_over_cosines():
    rng = np.random.default_rng(0)
    outputs = torch.tensor(rng.normal(size=(9, 5)), dtype=torch.float32, requires_grad=True)
    pairs = np.column_stack([[1, 2, 5, 8], rng.integers(9, size=(4, 2 + 3))])
    logits = [
        torch.cosine_similarity(outputs[[start]], outputs[[near, *others[2:]]]) / TEMPERATURE
        for start, *others in pairs.tolist()
        for near in others[:2]
    ]
    expected = torch.nn.functional.cross_entropy(torch.stack(logits), torch.zeros(8).long())
    found = walk_loss(outputs, pairs, length=2)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, outputs) for loss in (found, expected)))


@pytest.mark.parametrize(("most", "walks"), [(None, 200), (50, 50)])
def test_sampled_batches_keep_to_their_size_and_hold_their_walks(most, walks):
    ring = of_edges(210, [(n, (n + 1) % 200) for n in range(200)], directed=True)  # 10 isolated
    features = Features(np.zeros((210, 1), np.float32), None, (("x", "number", slice(0, 1)),))
    settings = {"sampled": True, "budget": Budget(batch_size=50)}
    inputs = Inputs(ring.topology, features, None, torch.device("cpu"), **settings)
    batches, starts = WalkBatches(inputs, 2, length=3, negatives=4, most=most), []
    for batch in batches.epoch(7):
        nodes = batch.rows[batches.pairs]
        assert len(batch.rows) <= 50
        assert np.array_equal(nodes[:, :4], (nodes[:, :1] + np.arange(4)) % 200)
        assert (np.diff(batches.pairs[:, 0]) > 0).all()
        assert nodes.max() < 200
        starts += nodes[:, 0].tolist()
    assert len(starts) == len(set(starts)) == walks
