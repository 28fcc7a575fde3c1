"""What turns calibrated outputs into answers. It is chosen on held-out labels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

_FEWEST = 5  # held-out positives needed to choose a threshold


@dataclass(frozen=True)
class Decision:
    """
    Attributes:
        threshold: the probability from which a rare class, or each of several labels, is given.
        at_least_one: for several labels, every known node has one, so the likeliest always is.
        cutoff: how surprising a label may be and still enter a set or interval (split conformal).
            None if there were too few labels to promise ``coverage``; then everything enters.
        error_curve: for a number, pairs of a prediction and its typical error, ascending. An
            error's surprise is its size over the typical one. With no pairs, that is 1.
        factors: what each of many classes' probabilities is multiplied by before the highest wins.
    """

    threshold: float | None = None
    at_least_one: bool = False
    coverage: float | None = None
    cutoff: float | None = None
    error_curve: tuple[tuple[float, float], ...] = ()
    factors: tuple[float, ...] = ()

    def state(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "at_least_one": self.at_least_one,
            "coverage": self.coverage,
            "cutoff": self.cutoff,
            "error_curve": [list(pair) for pair in self.error_curve],
            "factors": list(self.factors),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        curve = tuple((float(at), float(error)) for at, error in state["error_curve"])
        plain = {name: state[name] for name in ("threshold", "at_least_one", "coverage", "cutoff")}
        return cls(**plain, error_curve=curve, factors=tuple(state["factors"]))


def conformal_cutoff(surprises: np.ndarray, coverage: float | None) -> float | None:
    """The surprise that a new label stays under with probability ``coverage``."""
    if coverage is None:
        return None
    rank = math.ceil((len(surprises) + 1) * coverage)
    return float(np.sort(surprises)[rank - 1]) if rank <= len(surprises) else None


def best_f1_threshold(chances: np.ndarray, positive: np.ndarray) -> float | None:
    if positive.sum() < _FEWEST:
        return None
    order = np.argsort(-chances, kind="stable")
    ranked, hits = chances[order], np.cumsum(positive[order])
    f1 = hits / (np.arange(1, len(hits) + 1) + hits[-1])
    f1[:-1][ranked[:-1] == ranked[1:]] = 0  # a threshold cannot part equal chances
    best = int(f1.argmax())
    around = ranked[best : best + 2]
    return float(around.mean() if around.mean() > around[-1] else around[0])
