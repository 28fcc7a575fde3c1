"""Members' scores to calibrated outputs: a weighted sum, fitted on held-out labels.

Summing logits multiplies the members' evidence, and the weights' total is the inverse of a
temperature, so one convex fit both blends and calibrates.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nodewise.tasks import Task

_STEADY = 20.0  # how firmly the weights are held to what each member's own loss suggests
_FEW = 300  # held-out labels; with fewer, more firmly still
_HIGH_LOSS = 0.5  # below it, members are compared by the ratio of their losses
_LIKELIHOOD = 0.25  # and never by more than this power of their likelihood ratio
_PLAIN = 1.0  # and their total to 1, which is no calibration


@dataclass(frozen=True)
class Blend:
    weights: tuple[float, ...]
    bias: tuple[float, ...]

    def __call__(self, scores: Sequence[np.ndarray | None]) -> np.ndarray:
        """A member with no weight need not have been run."""
        terms = [w * s for w, s in zip(self.weights, scores, strict=True) if w and s is not None]
        return sum(terms, np.array(self.bias, np.float32))

    def state(self) -> dict[str, Any]:
        return {"weights": list(self.weights), "bias": list(self.bias)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "Blend":
        return cls(tuple(state["weights"]), tuple(state["bias"]))

    def of(self, members: np.ndarray) -> "Blend":
        """Of just these members."""
        return Blend(tuple(self.weights[at] for at in members), self.bias)

    @classmethod
    def fit(
        cls,
        task: Task,
        scores: np.ndarray,
        values: np.ndarray,
        trust: np.ndarray | None = None,
        counts: np.ndarray | None = None,
    ) -> "Blend":
        """``scores`` is members × held-out nodes × outputs. The weights start in proportion to
        ``trust``, and move from there only as far as the labels can justify. ``counts`` says how
        much each label counts."""
        trust = np.ones(len(scores)) if trust is None else trust
        weights, bias, chosen = trust / trust.sum(), np.zeros(task.width), np.flatnonzero(trust)
        if len(values):
            guess = np.ones(1)
            if len(chosen) > 1:
                guess = _guess(task, scores[chosen], values, trust[chosen], counts)
            weights[chosen], shift = _solve(
                task, scores[chosen], task.matrix(values), guess, counts
            )
            bias += shift * task.shift
        return cls(tuple(weights.tolist()), tuple(bias.tolist()))


def held_out_loss(
    task: Task, scores: np.ndarray, values: np.ndarray, counts: np.ndarray | None = None
) -> float:
    """One member's mean loss once calibrated, which judges it as a blend would."""
    return _alone(task, scores, values, counts)[1]


def _alone(
    task: Task, scores: np.ndarray, values: np.ndarray, counts: np.ndarray | None
) -> tuple[float, float, float]:
    """Its calibrating weight, its mean loss, and its shortfall if a metric was chosen."""
    blend = Blend.fit(task, scores[None], values, counts=counts)
    calibrated = blend([scores])
    loss = task.summed_loss(calibrated, task.matrix(values), _column(counts))[0] / len(values)
    short = task.shortfall(calibrated, values, counts) if task.chosen_metric else 0.0
    return blend.weights[0], loss, short


def _column(counts: np.ndarray | None) -> np.ndarray | float:
    return 1.0 if counts is None else counts[:, None] / counts.mean()


def _guess(
    task: Task, scores: np.ndarray, values: np.ndarray, trust: np.ndarray, counts: np.ndarray | None
) -> np.ndarray:
    """Weights for members taken one by one: a share falls as the loss rises above the best, the
    more steeply the more labels say so. A few labels cannot support much more than this."""
    scales, losses, shortfalls = np.array([_alone(task, own, values, counts) for own in scores]).T
    unit = np.clip(losses.min(), 1e-9, _HIGH_LOSS)
    behind = (losses - losses.min()) / unit
    if task.chosen_metric:
        behind = (behind + (shortfalls - shortfalls.min()) / max(shortfalls.mean(), 1e-9)) / 2
    steepness = min(0.5 * np.sqrt(len(values)), _LIKELIHOOD * len(values) * unit)
    shares = trust * np.exp(-steepness * behind)
    return scales * shares / shares.sum()


def _solve(
    task: Task, scores: np.ndarray, truth: np.ndarray, guess: np.ndarray, counts: np.ndarray | None
) -> tuple[np.ndarray, float]:
    from scipy.optimize import minimize

    members, count, width = scores.shape
    truth, steady = task.doubted(truth), _STEADY * max(1, _FEW / count)
    column = _column(counts)
    terms = np.concatenate([scores, np.broadcast_to(task.shift, (1, count, width))])
    terms = terms.reshape(members + 1, -1).astype(np.float64)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        loss, errors = task.summed_loss((point @ terms).reshape(count, width), truth, column)
        weights, shift = point[:-1], point[-1]
        astray, excess = weights - guess * (guess @ weights) / (guess @ guess), weights.sum() - 1
        loss += (steady * astray @ astray + _PLAIN * (excess**2 + 10 * shift**2)) / 2
        penalty = np.append(steady * astray + _PLAIN * excess, 10 * _PLAIN * shift)
        return loss / count, (terms @ errors.reshape(-1) + penalty) / count

    start = np.append(guess, 0.0)
    bounds = [(0.05 if members == 1 else 0.0, None)] * members + [(None, None)]
    point = minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    if not point[:-1].any():  # nothing helps: stay close to even odds
        point[:-1] = 0.05 / members
    return point[:-1], float(point[-1])
