"""What every task can do."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from nodewise.tasks.decision import Decision
from nodewise.tasks.metrics import ERRORS, gain, in_proportion

Table = dict[str, np.ndarray]


class ClassNames(NamedTuple):
    """The classes as text and in their own type, and the mark that joins several in a cell."""

    text: np.ndarray
    values: np.ndarray
    mark: str

    def joined(self, chosen: np.ndarray) -> np.ndarray:
        return np.array([self.mark.join(self.text[row]) for row in chosen], object)


@dataclass(frozen=True)
class Task:
    """Labels come as *values*: class numbers, 0/1 rows or numbers. Members give *scores*: logits,
    or a standardised number. Users get *outputs*: probabilities, or the number in its own units.

    Attributes:
        prior: the outputs of a node about which nothing is known.
        chosen_metric: the one of ``metric_names`` that the user asked for, if any.
    """

    name: ClassVar[str]
    exclusive: ClassVar[bool] = False  # each node has exactly one class
    numeric: ClassVar[bool] = False  # there are no classes
    curvature: ClassVar[float]  # a bound on the second derivative of the loss by a score
    dtype: ClassVar[type] = np.float32  # of the outputs
    metric_names: ClassVar[tuple[str, ...]] = ()  # that it can be judged by
    prior: tuple[float, ...]
    chosen_metric: str | None = field(default=None, kw_only=True)

    @classmethod
    def fit(cls, classes: int, values: np.ndarray) -> Self:
        raise NotImplementedError

    @property
    def width(self) -> int:
        return len(self.prior)

    @property
    def imbalanced(self) -> bool:
        """Most answers are "no": there are several labels, or two classes of which one is rare."""
        return False

    @property
    def metric(self) -> str:
        """The one figure by which the task is judged."""
        return self.chosen_metric or self.metric_names[0]

    def with_even_shares(self, how_far: float) -> Self:
        """For labels that say little about how common each class is: from 0, as they are, to 1."""
        return self

    def state(self) -> dict[str, Any]:
        return {"name": self.name, "prior": list(self.prior), "metric": self.chosen_metric}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(tuple(state["prior"]))

    # Labels

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """Labels as rows of a float32 matrix: one-hot, 0/1, or standardised."""
        raise NotImplementedError

    @property
    def mean_label(self) -> np.ndarray:
        """The prior, as a row of :meth:`matrix`."""
        return np.array(self.prior)

    def tensor(self, values: np.ndarray, device: torch.device) -> Tensor:
        """Labels as :meth:`loss` takes them."""
        return torch.tensor(self.matrix(values), device=device)

    def strata(self, values: np.ndarray) -> np.ndarray:
        """A key by which to sort labels before they are dealt into folds."""
        return values

    def can_hold_out(self, values: np.ndarray) -> np.ndarray:
        return np.full(len(values), len(values) > 2)

    # Scores

    def loss(self, scores: Tensor, truth: Tensor, reduction: str = "mean") -> Tensor:
        raise NotImplementedError

    def weighted_loss(self, scores: Tensor, truth: Tensor, weights: Tensor | None) -> Tensor:
        if weights is None:
            return self.loss(scores, truth)
        return (self.loss(scores, truth, "none").reshape(len(truth), -1) * weights[:, None]).mean()

    def link(self, scores: Tensor) -> Tensor:
        """Scores on the scale of :meth:`matrix`."""
        raise NotImplementedError

    def unlink(self, expected: np.ndarray, floor: float = 1e-4) -> np.ndarray:
        raise NotImplementedError

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        return self.link(torch.from_numpy(scores)).numpy()

    # Calibration

    def summed_loss(
        self, scores: np.ndarray, truth: np.ndarray, counts: np.ndarray | float = 1.0
    ) -> tuple[float, np.ndarray]:
        """The negative log-likelihood of rows of :meth:`matrix`, and its gradient by the scores.

        ``counts`` is a column that says how many times each row counts.
        """
        raise NotImplementedError

    def doubted(self, truth: np.ndarray) -> np.ndarray:
        """By the rule of succession, n right answers do not prove that none is ever wrong."""
        doubt = 1 / (len(truth) + 2)
        return truth * (1 - doubt) + doubt * self.mean_label

    @property
    def shift(self) -> np.ndarray:
        """The one direction in which calibration may move all scores."""
        return np.ones(self.width)

    # Answers

    def decide(self, outputs: np.ndarray, values: np.ndarray, coverage: float | None) -> Decision:
        """Choose thresholds and cut-offs, from held-out outputs."""
        raise NotImplementedError

    def decide_weighted(
        self,
        outputs: np.ndarray,
        values: np.ndarray,
        coverage: float | None,
        weights: np.ndarray | None,
    ) -> Decision:
        """Weights move the answers. Sets and intervals still cover so many of all the nodes."""
        decision = self.decide(outputs, values, coverage)
        if weights is None or self.numeric or not len(values):
            return decision
        rows = in_proportion(weights)
        weighted = self.decide(outputs[rows], values[rows], None)
        return replace(decision, threshold=weighted.threshold, factors=weighted.factors)

    def answers(self, decision: Decision, outputs: np.ndarray) -> np.ndarray:
        """In the form of the labels' values."""
        raise NotImplementedError

    def confidence(self, decision: Decision, outputs: np.ndarray) -> np.ndarray:
        """The chance that the answer is right; for a number, that it is in its interval."""
        raise NotImplementedError

    def sets(self, decision: Decision, outputs: np.ndarray) -> np.ndarray:
        """Which classes each node's set holds; for a number, each interval's two ends."""
        answers = self.matrix(self.answers(decision, outputs)) > 0
        if decision.cutoff is None:
            return np.ones_like(answers)
        return answers | (1 - outputs <= decision.cutoff)

    def covered(self, decision: Decision, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.asarray((self.sets(decision, outputs) >= self.matrix(values)).all(1))

    def shown(self, answers: np.ndarray, names: ClassNames) -> np.ndarray:
        """Answers as the column ``prediction`` has them."""
        raise NotImplementedError

    def detail_columns(self, decision: Decision, outputs: np.ndarray, names: ClassNames) -> Table:
        """The columns that follow ``prediction`` and ``confidence``."""
        return {f"p_{name}": outputs[:, at] for at, name in enumerate(names.text)}

    # Metrics

    def measure(
        self, decision: Decision, outputs: np.ndarray, values: np.ndarray, quick: bool = False
    ) -> dict[str, Any]:
        """The figures that suit the task; None where these nodes leave one undefined.

        ``quick`` leaves out the areas under each of many classes' curves.
        """
        if not len(values):
            return {"nodes": 0}
        figures = self._figures(self.answers(decision, outputs), outputs, values, quick)
        if decision.coverage is not None:
            figures["coverage"] = self.covered(decision, outputs, values).mean()
        plain = {name: float(x) if np.isfinite(x) else None for name, x in figures.items()}
        return {"nodes": len(values), **plain}

    def score(
        self,
        decision: Decision,
        outputs: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> float | None:
        if weights is not None and len(values):
            rows = in_proportion(weights)
            outputs, values = outputs[rows], values[rows]
        return self.measure(decision, outputs, values, quick=True).get(self.metric)

    def shortfall(
        self, scores: np.ndarray, values: np.ndarray, weights: np.ndarray | None
    ) -> float:
        """How far a member's held-out scores are from perfect by the metric, for choosing."""
        outputs = self.outputs(scores)
        decision = self.decide_weighted(outputs, values, None, weights)
        score = self.score(decision, outputs, values, weights)
        if score is None:
            return 1.0
        return gain(self.metric, self.perfect) - gain(self.metric, score)

    @property
    def perfect(self) -> float:
        return 0.0 if self.metric in ERRORS else 1.0

    def _figures(
        self, answers: np.ndarray, outputs: np.ndarray, values: np.ndarray, quick: bool
    ) -> dict[str, Any]:
        raise NotImplementedError
