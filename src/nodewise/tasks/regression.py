"""A number for each node, with an interval whose width follows the prediction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from torch import Tensor
from torch.nn import functional

from nodewise.tasks.base import ClassNames, Table, Task
from nodewise.tasks.decision import Decision, conformal_cutoff

Curve = tuple[tuple[float, float], ...]
_COVERAGE = 0.9
_MOST_BINS = 20
_SMALLEST_BIN = 12  # held-out labels


@dataclass(frozen=True)
class Regression(Task):
    """The prior is the training labels' mean.

    Attributes:
        spread: their standard deviation.
        amounts: none of them is negative, so no answer is.
    """

    name = "regression"
    numeric = True
    curvature = 1.0
    metric_names = ("r2", "rmse", "mae")
    dtype = np.float64
    spread: float = 1.0
    amounts: bool = False

    @classmethod
    def fit(cls, classes: int, values: np.ndarray) -> Self:
        return cls((float(values.mean()),), float(values.std()) or 1.0, bool(values.min() >= 0))

    def state(self) -> dict[str, Any]:
        return super().state() | {"spread": self.spread, "amounts": self.amounts}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(tuple(state["prior"]), state["spread"], state["amounts"])

    def matrix(self, values: np.ndarray) -> np.ndarray:
        return ((values[:, None] - self.prior[0]) / self.spread).astype(np.float32)

    @property
    def mean_label(self) -> np.ndarray:
        return np.zeros(1)

    def loss(self, scores: Tensor, truth: Tensor, reduction: str = "mean") -> Tensor:
        loss = functional.l1_loss if self.metric == "mae" else functional.mse_loss
        return loss(scores, truth, reduction=reduction)

    def link(self, scores: Tensor) -> Tensor:
        return scores

    def unlink(self, expected: np.ndarray, floor: float = 1e-4) -> np.ndarray:
        return expected

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        return self._possible(scores.astype(np.float64) * self.spread + self.prior[0])

    def summed_loss(
        self, scores: np.ndarray, truth: np.ndarray, counts: np.ndarray | float = 1.0
    ) -> tuple[float, np.ndarray]:
        """Of normal errors that are half as wide as the labels' spread."""
        errors = scores - truth
        if self.metric == "mae":  # Laplace's instead, rounded at 0 so that it has a gradient
            sizes = np.hypot(errors, 0.01)
            return float((sizes * counts).sum() * 2), errors / sizes * 2 * counts
        return float((errors**2 * counts).sum() * 2), errors * 4 * counts

    def doubted(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def decide(self, outputs: np.ndarray, values: np.ndarray, coverage: float | None) -> Decision:
        coverage, predicted = coverage or _COVERAGE, outputs[:, 0]
        errors = np.abs(predicted - values)
        curve = _error_curve(predicted, errors, coverage)
        # A bin's width is an estimate. Half its standard error keeps the unlucky bins covered.
        margin = (coverage * (1 - coverage) * len(curve) / (8 * len(errors))) ** 0.5 if curve else 0
        aim = max(coverage, min(coverage + margin, 1 - 2 / (len(errors) + 1)))
        cutoff = conformal_cutoff(errors / _typical_error(curve, predicted), aim)
        return Decision(coverage=coverage, cutoff=cutoff, error_curve=curve)

    def answers(self, decision: Decision, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def confidence(self, decision: Decision, outputs: np.ndarray) -> np.ndarray:
        return np.full(len(outputs), decision.coverage)

    def sets(self, decision: Decision, outputs: np.ndarray) -> np.ndarray:
        cutoff = np.inf if decision.cutoff is None else decision.cutoff
        half = cutoff * _typical_error(decision.error_curve, outputs[:, 0])
        return self._possible(outputs + np.column_stack([-half, half]))

    def covered(self, decision: Decision, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        lower, upper = self.sets(decision, outputs).T
        return (lower <= values) & (values <= upper)

    def shown(self, answers: np.ndarray, names: ClassNames) -> np.ndarray:
        return answers

    def detail_columns(self, decision: Decision, outputs: np.ndarray, names: ClassNames) -> Table:
        lower, upper = self.sets(decision, outputs).T
        return {"lower": lower, "upper": upper}

    def _possible(self, numbers: np.ndarray) -> np.ndarray:
        return np.maximum(numbers, 0) if self.amounts else numbers

    def _figures(
        self, answers: np.ndarray, outputs: np.ndarray, values: np.ndarray, quick: bool
    ) -> dict[str, Any]:
        square, variance = ((answers - values) ** 2).mean(), values.var()
        r2 = 1 - square / variance if variance else np.nan
        return {"r2": r2, "rmse": np.sqrt(square), "mae": np.abs(answers - values).mean()}


def _error_curve(predicted: np.ndarray, errors: np.ndarray, coverage: float) -> Curve:
    """In bins of rising predictions, the mean of the errors in the tail that an interval cuts.

    That is steadier than the quantile itself. More labels give both more bins and fuller ones,
    and the bins overlap by half.
    """
    bins = min(int(len(errors) ** 0.5 / 3), len(errors) // _SMALLEST_BIN, _MOST_BINS)
    if bins < 2 or not errors.any():
        return ()
    halves = np.array_split(np.argsort(predicted, kind="stable"), 2 * bins)
    least = 1e-3 * errors.mean()  # a bin of exact answers must not make a width of nothing
    curve: dict[float, float] = {}
    for first in range(len(halves) - 1):
        rows = np.concatenate(halves[first : first + 2])
        tail = np.sort(errors[rows])[int(len(rows) * (2 * coverage - 1)) :]
        at, error = float(np.median(predicted[rows])), float(tail.mean())
        curve[at] = max(error, least, curve.get(at, 0.0))
    return tuple(curve.items())


def _typical_error(curve: Curve, predicted: np.ndarray) -> np.ndarray:
    """Past either end, an error that was rising toward it goes on rising."""
    if not curve:
        return np.ones(len(predicted))
    at, errors = np.array(curve).T
    typical, middle = np.interp(predicted, at, errors), len(curve) // 2
    for end in (0, len(curve) - 1):
        if end != middle and errors[end] > errors[middle]:
            beyond = np.maximum((predicted - at[end]) / (at[end] - at[middle]), 0)
            typical += beyond * (errors[end] - errors[middle])
    return typical
