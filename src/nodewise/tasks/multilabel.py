"""Any number of labels for each node."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from torch import Tensor
from torch.nn import functional

from nodewise.tasks import metrics
from nodewise.tasks.base import ClassNames, Task
from nodewise.tasks.decision import Decision, best_f1_threshold, conformal_cutoff


@dataclass(frozen=True)
class MultiLabel(Task):
    """A value is a row of 0 and 1."""

    name = "multilabel"
    curvature = 0.25
    metric_names = ("micro_f1", "macro_f1", "accuracy", "auc", "pr_auc")

    @classmethod
    def fit(cls, classes: int, values: np.ndarray) -> Self:
        return cls(tuple((values.sum(0) / len(values)).tolist()))

    @property
    def imbalanced(self) -> bool:
        return True

    def matrix(self, values: np.ndarray) -> np.ndarray:
        return values.astype(np.float32)

    def strata(self, values: np.ndarray) -> np.ndarray:
        """Each node's rarest label."""
        return np.where(values > 0, self.mean_label, 2).argmin(1)

    def loss(self, scores: Tensor, truth: Tensor, reduction: str = "mean") -> Tensor:
        # Averaged over many labels, the loss would be too faint beside the weight decay.
        loss = functional.binary_cross_entropy_with_logits(scores, truth, reduction=reduction)
        return loss * self.width**0.5

    def link(self, scores: Tensor) -> Tensor:
        return scores.sigmoid()

    def unlink(self, expected: np.ndarray, floor: float = 1e-4) -> np.ndarray:
        expected = np.clip(expected, floor, 1 - floor)
        return np.log(expected / (1 - expected))

    def summed_loss(
        self, scores: np.ndarray, truth: np.ndarray, counts: np.ndarray | float = 1.0
    ) -> tuple[float, np.ndarray]:
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        loss = (softplus * counts).sum() - (scores * truth * counts).sum()
        return float(loss), (np.exp(scores - softplus) - truth) * counts

    def decide(self, outputs: np.ndarray, values: np.ndarray, coverage: float | None) -> Decision:
        surprises = ((1 - outputs) * values).max(1)
        return Decision(
            threshold=best_f1_threshold(outputs.reshape(-1), values.reshape(-1) > 0),
            at_least_one=bool(len(values) and values.any(1).all()),
            coverage=coverage,
            cutoff=conformal_cutoff(surprises, coverage),
        )

    def answers(self, decision: Decision, outputs: np.ndarray) -> np.ndarray:
        chosen = outputs >= (0.5 if decision.threshold is None else decision.threshold)
        chosen[np.arange(len(outputs)), outputs.argmax(1)] |= decision.at_least_one
        return chosen

    def confidence(self, decision: Decision, outputs: np.ndarray) -> np.ndarray:
        return np.where(self.answers(decision, outputs), outputs, 1 - outputs).prod(1)

    def shown(self, answers: np.ndarray, names: ClassNames) -> np.ndarray:
        return names.joined(answers)

    def _figures(
        self, answers: np.ndarray, outputs: np.ndarray, values: np.ndarray, quick: bool
    ) -> dict[str, Any]:
        truth = values > 0
        figures = metrics.agreement(truth, answers)
        figures["micro_f1"] = 2 * (truth & answers).sum() / max(truth.sum() + answers.sum(), 1)
        if quick and self.metric in figures:
            return figures
        return figures | metrics.mean_areas(outputs, truth, range(self.width))
