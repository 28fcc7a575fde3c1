"""Consistency training (Feng et al., 2020): noisy passes should agree, and be sure."""

from collections.abc import Sequence

import torch
from torch import Tensor

BALANCE = 0.4  # how far the consensus leans toward the training labels' class shares


def disagreement(passes: list[Tensor], prior: Sequence[float], temperature: float) -> Tensor:
    """The squared distance of each pass from their sharpened mean, summed over the passes."""
    shares = torch.stack([scores.t() for scores in passes]).softmax(1)  # long rows are faster
    mean = shares.detach().mean(0) + 1e-12
    # Leaning toward the training labels' shares keeps one class from swallowing the others.
    lean = mean.new_tensor(prior)[:, None] / mean.mean(1, keepdim=True)
    consensus = ((mean.log() + BALANCE * lean.log()) / temperature).softmax(0)
    return (shares - consensus).square().sum() / shares.shape[2]
