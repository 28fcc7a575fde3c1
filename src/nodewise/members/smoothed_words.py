"""Ridge regression on every word, smoothed far over the links.

The linear members keep a text's main directions only. Where rows have a handful of rare words and
share parents, as films share a director, that loses most of what the labels could teach.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nodewise.members.projection import times
from nodewise.members.smoothing import Smoother, restarting
from nodewise.members.student import Student, word_rarity
from nodewise.training.progress import Progress, silent
from nodewise.training.supervised import Problem

_ITERATIONS = 25
_PENALTY = 0.3  # of the mean squared length of a row


@dataclass(eq=False)
class SmoothedWords(Student):
    """It predicts as a student does, but learns from the labels alone. The smoothed words are
    never formed: each step of conjugate gradients smooths one column for each class."""

    kind = "smoothed words"
    powers = tuple(restarting(0.85, 10))

    def fit(self, problem: Problem, progress: Progress = silent) -> None:
        from scipy.sparse.linalg import LinearOperator, cg

        inputs, task, train = problem.inputs, problem.task, problem.train
        self.rarity = inputs.once("rarity", lambda: word_rarity(inputs), links=False)
        words, smoother = self._words(inputs), Smoother.of(inputs)
        given = problem.weights_of(train)
        roots = torch.tensor(np.sqrt(np.ones(len(train)) if given is None else given)).float()

        def forward(weights: Tensor) -> Tensor:
            return smoother(times(words, weights), self.powers, mean=True)[train]

        def backward(values: Tensor) -> Tensor:
            spread = torch.zeros(inputs.count, values.shape[1])
            spread[train] = values - values.mean(0)
            spread = smoother(spread / smoother.roots, self.powers) * smoother.roots
            return times(words.transpose, spread)

        probes = torch.randn(len(train), 8, generator=torch.Generator().manual_seed(0))
        penalty = _PENALTY * max(float(backward(probes).square().sum()) / probes.numel(), 1e-9)
        truth = torch.tensor(task.matrix(problem.values[train]))

        def as_rows(flat: np.ndarray) -> Tensor:
            return roots[:, None] * torch.tensor(flat).float().reshape(truth.shape)

        def applied(flat: np.ndarray) -> np.ndarray:
            found = forward(backward(as_rows(flat)))
            return (roots[:, None] * (found - found.mean(0))).numpy().ravel() + penalty * flat

        system = LinearOperator((truth.numel(),) * 2, applied, dtype=np.float64)
        wanted = (roots[:, None] * (truth - truth.mean(0))).numpy().ravel()
        weights = backward(as_rows(cg(system, wanted, rtol=1e-3, maxiter=_ITERATIONS)[0]))
        self.weights, self.bias = weights.numpy(), (truth - forward(weights)).mean(0).numpy()
