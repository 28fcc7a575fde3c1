"""Linear and logistic regression with a ridge penalty, for any task."""

import torch
from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.aggregate import neighbor_sum
from nodewise.ops.linear import product
from nodewise.tasks import Task

_BIAS_INPUT = 0.3  # the constant column; smaller than a row, so the bias is held more firmly


def scores_of(task: Task, rows: Tensor, weights: Tensor) -> Tensor:
    """``weights`` has a last row for the bias. With all of them zero, the scores are the prior."""
    return product(rows, weights[:-1], prior_scores(task) + _BIAS_INPUT * weights[-1])


def regress(
    task: Task,
    rows: Tensor,
    truth: Tensor,
    counts: Tensor,
    penalty: float,
    start: Tensor | None = None,
    steps: int = 40,
) -> Tensor:
    """The weights that fit rows of ``task.matrix``, each of which ``counts`` so many times.

    Newton's method with momentum, and a fixed bound in place of the Hessian (Böhning, 1992), so
    that one matrix is inverted once. For a number the bound is exact, and so is the first step.
    """
    rows = torch.cat([rows, rows.new_full((len(rows), 1), _BIAS_INPUT)], 1)
    counted, prior = (rows * counts[:, None]).T.contiguous(), prior_scores(task)
    bound = task.curvature * product(counted, rows).double() + penalty * torch.eye(rows.shape[1])
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(bound)).float()
    weights = ahead = rows.new_zeros(rows.shape[1], task.width) if start is None else start
    for step in range(1 if task.numeric else steps):
        errors = task.link(product(rows, ahead, prior)).sub_(truth)
        moved = ahead - inverse @ (product(counted, errors) + penalty * ahead)
        weights, ahead = moved, moved + step / (step + 3) * (moved - weights)
    return weights


def sparse_ridge(
    rows: Adjacency, truth: Tensor, counts: Tensor, penalty: float, steps: int = 10
) -> Tensor:
    """Least squares by conjugate gradients, for each column of ``truth``. There is no bias."""
    residual = neighbor_sum(rows.transpose, counts * truth)
    weights, direction = torch.zeros_like(residual), residual.clone()
    size = residual.square().sum(0)
    for _ in range(steps):
        bent = neighbor_sum(rows.transpose, counts * neighbor_sum(rows, direction))
        bent.add_(direction, alpha=penalty)
        length = size / (direction * bent).sum(0).clamp(min=1e-30)
        weights += length * direction
        residual -= length * bent
        before, size = size, residual.square().sum(0)
        direction = residual + size / before.clamp(min=1e-30) * direction
    return weights


def prior_scores(task: Task) -> Tensor:
    return torch.tensor(task.unlink(task.mean_label), dtype=torch.float32)
