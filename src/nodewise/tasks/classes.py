"""One class for each node."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nodewise.tasks import metrics
from nodewise.tasks.base import ClassNames, Task
from nodewise.tasks.decision import Decision, best_f1_threshold, conformal_cutoff

RARE = 0.2  # of two classes, one with a smaller share of the labels is rare
_LIFTS = (0.0, 0.25, 0.5, 0.75, 1.0)  # powers of a class's share that its probability is divided by


@dataclass(frozen=True)
class MultiClass(Task):
    """A value is a class's number, or -1 for a class that the model lacks."""

    name = "multiclass"
    exclusive = True
    curvature = 0.5
    metric_names: ClassVar[tuple[str, ...]] = (
        "accuracy",
        "balanced_accuracy",
        "macro_f1",
        "auc",
        "pr_auc",
    )

    @classmethod
    def fit(cls, classes: int, values: np.ndarray) -> Self:
        return cls(tuple((np.bincount(values, minlength=classes) / len(values)).tolist()))

    @property
    def metric(self) -> str:
        return self.chosen_metric or ("auc" if self.imbalanced else "accuracy")

    def with_even_shares(self, how_far: float) -> Self:
        """A rare class is still rare, however the labels were picked."""
        if self.imbalanced:
            return self
        seen = self.mean_label > 0
        shares = (1 - how_far) * self.mean_label + how_far * seen / seen.sum()
        return replace(self, prior=tuple(shares.tolist()))

    def matrix(self, values: np.ndarray) -> np.ndarray:
        return (values[:, None] == np.arange(self.width)).astype(np.float32)

    def tensor(self, values: np.ndarray, device: torch.device) -> Tensor:
        return torch.tensor(values, device=device)

    def can_hold_out(self, values: np.ndarray) -> np.ndarray:
        """The only example of a class cannot be."""
        return np.bincount(values)[values] > 1

    def loss(self, scores: Tensor, truth: Tensor, reduction: str = "mean") -> Tensor:
        return functional.cross_entropy(scores, truth, reduction=reduction)

    def link(self, scores: Tensor) -> Tensor:
        return scores.softmax(1)

    def unlink(self, expected: np.ndarray, floor: float = 1e-4) -> np.ndarray:
        return np.log(np.clip(expected, floor, 1 - floor))

    def summed_loss(
        self, scores: np.ndarray, truth: np.ndarray, counts: np.ndarray | float = 1.0
    ) -> tuple[float, np.ndarray]:
        scores = scores - scores.max(1, keepdims=True)
        chances = np.exp(scores)
        totals = chances.sum(1, keepdims=True)
        chances /= totals
        loss = (np.log(totals) * counts).sum() - (scores * truth * counts).sum()
        return float(loss), (chances - truth) * counts

    def doubted(self, truth: np.ndarray) -> np.ndarray:
        doubt = 1 / (len(truth) + 2)
        return truth * (1 - doubt) + doubt / self.width

    @property
    def shift(self) -> np.ndarray:
        return np.zeros(self.width)

    def decide(self, outputs: np.ndarray, values: np.ndarray, coverage: float | None) -> Decision:
        surprises = 1 - outputs[np.arange(len(values)), values]
        decision = Decision(coverage=coverage, cutoff=conformal_cutoff(surprises, coverage))
        if self.metric not in ("balanced_accuracy", "macro_f1") or not len(values):
            return decision
        # These count every class alike, so it pays to name a rare class on less evidence.
        shares = np.where(self.mean_label > 0, self.mean_label, 1)
        lifted = [self._lifted(decision, shares**-power) for power in _LIFTS]
        return max(lifted, key=lambda one: self.score(one, outputs, values) or 0.0)

    def _lifted(self, decision: Decision, factors: np.ndarray) -> Decision:
        return replace(decision, factors=tuple(factors.tolist()))

    def answers(self, decision: Decision, outputs: np.ndarray) -> np.ndarray:
        return (outputs * decision.factors if decision.factors else outputs).argmax(1)

    def confidence(self, decision: Decision, outputs: np.ndarray) -> np.ndarray:
        return outputs[np.arange(len(outputs)), self.answers(decision, outputs)]

    def covered(self, decision: Decision, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        return super().covered(decision, outputs, values) & (values >= 0)

    def shown(self, answers: np.ndarray, names: ClassNames) -> np.ndarray:
        return names.values[answers]

    def _figures(
        self, answers: np.ndarray, outputs: np.ndarray, values: np.ndarray, quick: bool
    ) -> dict[str, Any]:
        truth, given = self.matrix(values) > 0, self.matrix(answers) > 0
        figures = metrics.agreement(truth, given)
        figures["balanced_accuracy"] = metrics.mean_ratio((truth & given).sum(0), truth.sum(0))
        figures["log_loss"] = -np.log(np.maximum((outputs * truth).sum(1), 1e-12)).mean()
        if ranked := self._ranked_classes(quick):
            figures |= metrics.mean_areas(outputs, truth, ranked)
        right = outputs.argmax(1) == values
        return figures | {"calibration_error": metrics.calibration_error(outputs.max(1), right)}

    def _ranked_classes(self, quick: bool) -> list[int]:
        """The classes whose curves are worth measuring."""
        skewed = min(self.prior) * self.width < 2 * RARE
        wanted = self.metric in ("auc", "pr_auc") or (skewed and not quick)
        return list(range(self.width)) if wanted else []


@dataclass(frozen=True)
class Binary(MultiClass):
    name = "binary"
    positives_only: bool = False  # the second class is ranked, however many labels it has

    def state(self) -> dict[str, Any]:
        return super().state() | {"positives_only": self.positives_only}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return replace(super().from_state(state), positives_only=state.get("positives_only", False))

    @property
    def rarer(self) -> int:
        """The positive class."""
        return int(self.positives_only or self.prior[1] <= self.prior[0])

    @property
    def imbalanced(self) -> bool:
        return self.positives_only or min(self.prior) < RARE

    @property
    def shift(self) -> np.ndarray:
        return np.array([-0.5, 0.5])

    def decide(self, outputs: np.ndarray, values: np.ndarray, coverage: float | None) -> Decision:
        decision = super().decide(outputs, values, coverage)
        if not self.imbalanced or self.metric not in ("auc", "pr_auc"):
            return decision
        threshold = best_f1_threshold(outputs[:, self.rarer], values == self.rarer)
        if threshold is None or threshold <= min(self.prior):
            return decision  # so low a one would name the rare class for a node with no evidence
        return replace(decision, threshold=threshold)

    def _lifted(self, decision: Decision, factors: np.ndarray) -> Decision:
        return replace(decision, threshold=float(factors[1 - self.rarer] / factors.sum()))

    def answers(self, decision: Decision, outputs: np.ndarray) -> np.ndarray:
        if decision.threshold is None:
            return outputs.argmax(1)
        return np.where(outputs[:, self.rarer] >= decision.threshold, self.rarer, 1 - self.rarer)

    def _ranked_classes(self, quick: bool) -> list[int]:
        return [self.rarer]
