"""Rows that stand for the rest: those nearest the centres of a weighted k-means."""

import numpy as np
import torch
from torch import Tensor

_TRIES, _ITERATIONS = 6, 10  # candidates for each first centre; rounds of moving them
_BLOCK = 512  # centres compared at a time


def representatives(
    rows: Tensor, weights: Tensor, appeal: Tensor, covered: Tensor, count: int, seed: int
) -> np.ndarray:
    """``count`` distinct rows, those that stand for the most weight first.

    Args:
        appeal: a row's squared distance from a centre is divided by this when one is picked.
        covered: centres that exist already. They do not move, and rows near them need no other.
    """
    settled = _nearest(rows, covered)[0] if len(covered) else torch.full((len(rows),), 1e6)
    centers = _spread_out(rows, weights, settled, count, np.random.default_rng(seed))
    for _ in range(_ITERATIONS):
        distances, nearest = _nearest(rows, centers)
        pull = weights * (distances <= settled)
        sizes = torch.zeros(count).index_add_(0, nearest, pull)
        sums = torch.zeros_like(centers).index_add_(0, nearest, rows * pull[:, None])
        centers = torch.where(sizes[:, None] > 0, sums / sizes[:, None], centers)
    picked: list[int] = []
    for center in centers[torch.argsort(sizes, descending=True, stable=True)]:
        distances = (rows - center).square().sum(1) / appeal
        distances[picked] = torch.inf
        picked.append(int(distances.argmin()))
    return np.array(picked, np.int64)


def _spread_out(
    rows: Tensor, weights: Tensor, distances: Tensor, count: int, rng: np.random.Generator
) -> Tensor:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
    chosen = []
    for _ in range(count):
        chances = (weights * distances).double().numpy() + 1e-12
        tried = rng.choice(len(rows), _TRIES, p=chances / chances.sum())
        after = torch.minimum(torch.cdist(rows[tried], rows).square(), distances)
        best = int((after @ weights).argmin())
        chosen.append(tried[best])
        distances = after[best]
    return rows[np.array(chosen)]


def _nearest(rows: Tensor, centers: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's squared distance from its nearest centre, and which centre that is."""
    blocks = [torch.cdist(rows, block).min(1) for block in centers.split(_BLOCK)]
    distances, block = torch.stack([found.values for found in blocks]).min(0)
    within = torch.stack([found.indices for found in blocks]).gather(0, block[None])[0]
    return distances.square(), block * _BLOCK + within
