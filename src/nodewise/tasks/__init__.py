"""What a network's outputs mean: classes, several labels at once, or a number."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

RARE = 0.2  # a class with a smaller share of the labels is rare


@dataclass(frozen=True)
class Task:
    """Members work in *scores*: logits, or for regression the standardised value.

    Attributes:
        prior: each class's share of the training labels; for regression, their mean.
        spread: for regression, the training labels' standard deviation.
        amounts: for regression, no training label is negative, so no answer is.
    """

    name: str
    prior: tuple[float, ...]
    spread: float = 1.0
    amounts: bool = False

    @classmethod
    def fit(cls, name: str, classes: int, values: np.ndarray) -> "Task":
        if name == "regression":
            spread = float(values.std()) or 1.0
            return cls(name, (float(values.mean()),), spread, bool(values.min() >= 0))
        counts = values.sum(0) if name == "multilabel" else np.bincount(values, minlength=classes)
        return cls(name, tuple((counts / len(values)).tolist()))

    @property
    def width(self) -> int:
        return len(self.prior)

    @property
    def exclusive(self) -> bool:
        """Each node has exactly one class."""
        return self.name in ("binary", "multiclass")

    @property
    def imbalanced(self) -> bool:
        """Most answers are "no": there are several labels, or two classes of which one is rare."""
        return self.name == "multilabel" or (self.name == "binary" and min(self.prior) < RARE)

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """Labels as rows of a float32 matrix: one-hot, 0/1, or standardised."""
        if self.exclusive:
            return (values[:, None] == np.arange(self.width)).astype(np.float32)
        if self.name == "regression":
            values = (values[:, None] - self.prior[0]) / self.spread
        return values.astype(np.float32)

    def tensor(self, values: np.ndarray, device: torch.device) -> Tensor:
        return torch.tensor(values if self.exclusive else self.matrix(values), device=device)

    def loss(self, scores: Tensor, truth: Tensor) -> Tensor:
        if self.exclusive:
            return functional.cross_entropy(scores, truth)
        if self.name == "regression":
            return functional.mse_loss(scores, truth)
        # Averaged over many labels, the loss would be too faint beside the weight decay.
        return functional.binary_cross_entropy_with_logits(scores, truth) * self.width**0.5

    def link(self, scores: Tensor) -> Tensor:
        """Scores on the scale of :meth:`matrix`."""
        if self.name == "regression":
            return scores
        return scores.softmax(1) if self.exclusive else scores.sigmoid()

    def unlink(self, expected: np.ndarray, floor: float = 1e-4) -> np.ndarray:
        if self.name == "regression":
            return expected
        expected = np.clip(expected, floor, 1 - floor)
        return np.log(expected if self.exclusive else expected / (1 - expected))

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """Probabilities, or values in the target's own units."""
        if self.name == "regression":
            values = scores.astype(np.float64) * self.spread + self.prior[0]
            return np.maximum(values, 0) if self.amounts else values
        return self.link(torch.from_numpy(scores)).numpy()
